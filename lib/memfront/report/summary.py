"""The four papers side by side: for the summary notebook and the report's front page."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd
from matplotlib.axes import Axes

from memfront.core import paths, plots, style
from memfront.report import closing, ledger, results
from memfront.report.layout import Layout
from memfront.report.ledger import OUTCOME_OF, OUTCOMES
from memfront.report.outputs import image_bundle, show_output
from memfront.report.running import current

KINDS = {
    "experiment": "experiments",
    "table_cell": "table cells",
    "arithmetic": "arithmetic",
    "our_reading": "our readings",
}
_VERBS = {
    "holds": ("holds", "hold"),
    "fails": ("fails", "fail"),
    "undecided": ("is undecided", "are undecided"),
    "not run": ("was not run", "were not run"),
}


_SENTENCES = {  # how each opens, and what joins its clauses
    "holds": ("It holds", "that"),
    "fails": ("It does not hold", "that"),
    "undecided": ("We cannot tell", "whether"),
    "not run": ("It is still to be measured", "whether"),
}


def _listing(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]


def tally(claims: pd.DataFrame) -> str:
    """As in `1 holds, 1 fails and 3 are undecided`."""
    counts = claims.verdict.map(OUTCOME_OF).value_counts()
    named = [(counts[name], verbs) for name, verbs in _VERBS.items() if name in counts]
    return _listing([f"{count} {verbs[int(count > 1)]}" for count, verbs in named] or ["none"])


def in_words(claims: pd.DataFrame) -> str:
    """The verdicts on the claims that have a gist, which can say no more than those do."""
    sentences, told = [], claims[claims.gist != ""]
    for outcome, (opening, joint) in _SENTENCES.items():
        own = told[told.verdict.map(OUTCOME_OF) == outcome]
        for model, same in own.groupby(own.model.mask(own.verdict == "not_run", ""), sort=False):
            lead = f"On {model}, {opening.lower()}" if model else opening
            sentences.append(f"{lead} {_listing([f'{joint} {gist}' for gist in same.gist])}.")
    return " ".join(sentences)


def score(claims: pd.DataFrame) -> pd.DataFrame:
    """Outcomes by paper: the headline claims, then all the claims of each kind."""
    rows = []
    for paper, own in claims.groupby("paper", sort=False):
        groups = {"headline": own[own.headline]}
        groups |= {name: own[own.kind == kind] for kind, name in KINDS.items()}
        for name, part in groups.items():
            counts = {key: int(part.verdict.isin(v).sum()) for key, v in OUTCOMES.items()}
            rows += [{"paper": paper, "claims": name} | counts] if len(part) else []
    return pd.DataFrame(rows, columns=["paper", "claims", *OUTCOMES])


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    question: str
    concludes: str
    setup: str
    source: str
    url: str
    home: str  # its project's page
    models: str  # the paper's own
    number: int
    claims: pd.DataFrame
    findings: pd.DataFrame
    key_figure: dict[str, str] | None

    @property
    def headline(self) -> pd.DataFrame:
        return self.claims[self.claims.headline]

    @property
    def others(self) -> pd.DataFrame:
        return self.claims[~self.claims.headline]

    @property
    def found(self) -> str:
        if (self.claims.verdict == "not_run").all():
            return f"None of its {len(self.claims)} claims has been run."
        return in_words(self.claims) or f"Of these claims, {tally(self.claims)}."


def papers(measurements: results.Measurements, only: Sequence[str] | None = None) -> list[Paper]:
    """With `only`, the claims of other notebooks are left out."""
    claims, findings = results.claims(measurements), results.findings(measurements)
    claims = claims if only is None else claims[claims.notebook.isin(only)]
    listed = ledger.published("papers").fillna("").set_index("paper").to_dict("index")
    figures = {
        results.paper_of(notebook): stored["key_figure"] | {"notebook": notebook}
        for notebook, stored in measurements.items()
        if stored["key_figure"]
    }
    return [
        Paper(
            name=name,
            number=number,
            **about,
            claims=claims[claims.paper == name],
            findings=findings[findings.paper == name],
            key_figure=figures.get(name),
        )
        for number, (name, about) in enumerate(listed.items(), 1)
    ]


def contents() -> None:
    """A link to every notebook, under its paper."""
    titles = dict(ledger.published("papers")[["paper", "title"]].to_numpy())
    parts: dict[str, list[str]] = {}
    for path in paths.notebooks():
        if path.stem != current().notebook:
            title = titles.get(paper := results.paper_of(path.stem), paper.capitalize())
            parts.setdefault(title, []).append(f"- `{path.stem[:2]}` {closing.link(path)}")
    text = "\n\n".join(f"**{title}**\n\n" + "\n".join(links) for title, links in parts.items())
    show_output({"text/markdown": text, "text/plain": "A link to every notebook."}, kind="note")


def gathered() -> results.Measurements:
    """This folder's measurements and, saying so, the committed ones of notebooks not run in it."""
    here, committed = results.standing(current().layout), results.load(Layout(paths.ROOT))
    absent = sorted({claim.notebook for claim in ledger.claims().values()} - here.keys())
    if borrowed := [name for name in absent if name in committed]:
        print(f"Not run into this folder, so shown as committed: {', '.join(borrowed)}.")
    if missing := [name for name in absent if name not in committed]:
        print(f"Not run into this folder, so their claims count as not run: {', '.join(missing)}.")
    return dict(sorted(({name: committed[name] for name in borrowed} | here).items()))


def show(paper: Paper) -> None:
    """One paper's question, key figure and score."""
    failures = paper.claims[paper.claims.verdict.isin(ledger.FAILING)]
    lines = [(paper.title, paper.question), ("It concludes", paper.concludes)]
    lines += [("We found", paper.found), *(("Fails", text) for text in failures.statement)]
    for row in paper.findings[paper.findings.headline].itertuples():
        lines.append(("Beyond the paper", results.sentences(row)))
    html = "".join(f"<p><b>{escape(k)}.</b> {escape(v)}</p>" for k, v in lines)
    text = "\n".join(f"{k}. {v}" for k, v in lines)
    show_output({"text/html": html, "text/plain": text})
    if figure := paper.key_figure:
        drawn = [
            (at.figures / f"{figure['name']}.png") for at in (current().layout, Layout(paths.ROOT))
        ]
        for png in [path for path in drawn if path.exists()][:1]:
            show_output(image_bundle(png.read_bytes(), figure["alt"]), alt=figure["alt"])


def tradeoff_points(measurements: results.Measurements) -> pd.DataFrame:
    """Every paper's curve of accuracy against memory, with its labels."""
    curves = [
        pd.DataFrame(tradeoff["points"]).assign(
            paper=results.paper_of(notebook),
            **{name: tradeoff[name] for name in ("title", "xlabel", "ylabel", "log")},
        )
        for notebook, stored in measurements.items()
        if (tradeoff := stored["tradeoff"])
    ]
    columns = ["paper", "series", "memory", "accuracy", "low", "high"]
    columns += ["title", "xlabel", "ylabel", "log"]
    return (pd.concat(curves) if curves else pd.DataFrame()).reindex(columns=columns)


@style.applied()
def tradeoff_figure(points: pd.DataFrame) -> Axes:
    panels = style.panels(2, 2, size=(10.5, 8.0))
    for number, (ax, paper) in enumerate(
        zip(panels, ledger.published("papers").paper, strict=True)
    ):
        own = points[points.paper == paper]
        if own.empty:
            ax.text(0.5, 0.5, f"Paper {number + 1} has not run", ha="center")
            ax.set_axis_off()
            continue
        ends = {"low": "accuracy_low", "high": "accuracy_high"}
        plots.curves(own.rename(columns=ends), "memory", "accuracy", "series", ax=ax)
        labels = own.iloc[0]
        ax.set_title(textwrap.fill(f"{number + 1}. {labels.title}", 46))
        ax.set(xlabel=labels.xlabel, ylabel=labels.ylabel, ylim=(-0.03, 1.03))
        ax.set_xscale("log" if labels.log else "linear")
        style.percent(ax.yaxis)
        ax.legend(fontsize=8.5, ncols=2 if own.series.nunique() > 3 else 1)
    return panels[0]
