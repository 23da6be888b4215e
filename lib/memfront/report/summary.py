"""The four papers side by side: for the summary notebook and the report's front page."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from memfront.core import paths, style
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


def tally(claims: pd.DataFrame) -> str:
    """As in `1 holds, 1 fails and 3 are undecided`."""
    counts = claims.verdict.map(OUTCOME_OF).value_counts()
    *parts, last = [
        f"{counts[name]} {verbs[int(counts[name] > 1)]}"
        for name, verbs in _VERBS.items()
        if name in counts
    ] or ["none"]
    return f"{', '.join(parts)} and {last}" if parts else last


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
    claims: pd.DataFrame
    findings: pd.DataFrame
    key_figure: dict[str, str] | None

    @property
    def headline(self) -> pd.DataFrame:
        return self.claims[self.claims.headline]

    @property
    def found(self) -> str:
        if (self.claims.verdict == "not_run").all():
            return f"None of its {len(self.claims)} claims has been run."
        others = self.claims[~self.claims.headline & (self.claims.kind == "experiment")]
        more = f" Of its {len(others)} other experiments, {tally(others)}." if len(others) else ""
        return f"Of its {len(self.headline)} headline claims, {tally(self.headline)}.{more}"

    @property
    def recorded_models(self) -> list[str]:
        """The language models that the paper's recordings name."""
        texts = (
            path.read_text("utf-8") for path in paths.recorded(self.name).rglob("manifest.json")
        )
        named = (re.findall(r'"([\w.-]+/[\w.-]+)"', "".join(_models(json.loads(t)))) for t in texts)
        return sorted({name for names in named for name in names})


def _models(value: Any) -> Iterator[str]:
    """Whatever a manifest holds under the keys `model` and `models`, at any depth, as JSON."""
    if isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from [json.dumps(item)] if key in ("model", "models") else _models(item)


def papers(measurements: results.Measurements) -> list[Paper]:
    claims, findings = results.claims(measurements), results.findings(measurements)
    figures = {
        results.paper_of(notebook): stored["key_figure"] | {"notebook": notebook}
        for notebook, stored in measurements.items()
        if stored["key_figure"]
    }
    return [
        Paper(
            name=name,
            **about,
            claims=claims[claims.paper == name],
            findings=findings[findings.paper == name],
            key_figure=figures.get(name),
        )
        for name, about in ledger.published("papers").set_index("paper").to_dict("index").items()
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


def source() -> Layout:
    """This run's folder; or, saying so, the committed results if no paper has run there."""
    layout, committed = current().layout, Layout(paths.ROOT)
    ran_here = any(stored["claims"] for stored in results.load(layout).values())
    if ran_here or not results.load(committed):
        return layout
    print("No paper's notebook has run into this folder yet: these are the committed results.")
    return committed


def show(paper: Paper, layout: Layout) -> None:
    """One paper's question, key figure and score."""
    failures = paper.claims[paper.claims.verdict.isin(ledger.FAILING)]
    lines = [(paper.title, paper.question), ("It concludes", paper.concludes)]
    lines += [("We found", paper.found), *(("Fails", text) for text in failures.statement)]
    lines += [("Beyond the paper", t) for t in paper.findings[paper.findings.headline].statement]
    html = "".join(f"<p><b>{escape(k)}.</b> {escape(v)}</p>" for k, v in lines)
    text = "\n".join(f"{k}. {v}" for k, v in lines)
    show_output({"text/html": html, "text/plain": text})
    if paper.key_figure and (png := layout.figures / f"{paper.key_figure['name']}.png").exists():
        alt = paper.key_figure["alt"]
        show_output(image_bundle(png.read_bytes(), alt), alt=alt)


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
        for series, curve in own.groupby("series", sort=False):
            curve = curve.sort_values("memory")
            (line,) = ax.plot(curve.memory, curve.accuracy, marker="o", ms=4, label=series)
            ax.vlines(curve.memory, curve.low, curve.high, color=line.get_color(), linewidth=1)
        labels = own.iloc[0]
        ax.set_title(textwrap.fill(f"{number + 1}. {labels.title}", 46))
        ax.set(xlabel=labels.xlabel, ylabel=labels.ylabel, ylim=(-0.03, 1.03))
        ax.set_xscale("log" if labels.log else "linear")
        style.percent(ax.yaxis)
        ax.legend(fontsize=8.5)
    return panels[0]
