"""The four papers side by side: for the first notebook, the last, and the report's front page."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from memfront.core import paths
from memfront.report import closing, ledger, results
from memfront.report.ledger import OUTCOME_OF, OUTCOMES
from memfront.report.outputs import show_output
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


def _listing(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]


def tally(claims: pd.DataFrame) -> str:
    """As in `1 holds, 1 fails and 3 are undecided`."""
    counts = claims.verdict.map(OUTCOME_OF).value_counts()
    named = [(counts[name], verbs) for name, verbs in _VERBS.items() if name in counts]
    return _listing([f"{count} {verbs[int(count > 1)]}" for count, verbs in named] or ["none"])


def score(claims: pd.DataFrame) -> pd.DataFrame:
    """How many of each paper's claims have each outcome."""
    counts = pd.crosstab(claims.paper, claims.verdict.map(OUTCOME_OF))
    return counts.reindex(claims.paper.unique(), columns=list(OUTCOMES), fill_value=0)


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    question: str
    concludes: str
    found: str  # by our own run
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
