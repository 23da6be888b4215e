"""The four papers side by side: for the summary notebook and the report's front page."""

import textwrap
from dataclasses import dataclass
from html import escape

import pandas as pd
from matplotlib.axes import Axes

from memfront.core import paths, style
from memfront.report import ledger, results
from memfront.report.layout import Layout
from memfront.report.outputs import image_bundle, show_output
from memfront.report.running import current


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    question: str
    source: str
    claims: pd.DataFrame
    findings: pd.DataFrame
    key_figure: dict[str, str] | None

    @property
    def headline(self) -> pd.DataFrame:
        return self.claims[self.claims.headline]

    @property
    def failures(self) -> pd.DataFrame:
        failing = self.claims[self.claims.verdict.isin(ledger.FAILING)]
        return failing.sort_values("headline", ascending=False, kind="stable")

    @property
    def holding(self) -> str:
        parts = [
            f"{rows.verdict.isin(ledger.HOLDING).sum()} of {len(rows)}"
            for rows in (self.headline, self.claims)
        ]
        return f"{parts[0]} headline claims hold; {parts[1]} in all."

    @property
    def failed(self) -> str:
        if (self.claims.verdict == "not_run").all():
            return "Not run."
        if self.failures.empty:
            return "Nothing."
        others = len(self.failures) - 1
        more = f", and {others} more" if others else ""
        return f"“{self.failures.statement.iloc[0].rstrip('.')}”{more}."

    @property
    def beyond(self) -> str:
        chosen = self.findings[self.findings.headline].head(2)
        return " ".join(f"{text.rstrip('.')}." for text in chosen.statement) or "Not run."


def papers(measurements: results.Measurements) -> list[Paper]:
    claims, findings = results.claims(measurements), results.findings(measurements)
    figures = {
        results.paper_of(notebook): stored["key_figure"]
        for notebook, stored in measurements.items()
        if stored["key_figure"]
    }
    return [
        Paper(
            row.paper,
            row.title,
            row.question,
            row.source,
            claims[claims.paper == row.paper],
            findings[findings.paper == row.paper],
            figures.get(row.paper),
        )
        for row in ledger.published("papers").itertuples()
    ]


def source() -> Layout:
    """This run's folder; or, saying so, the committed results if no paper has run there."""
    layout, committed = current().layout, Layout(paths.ROOT)
    ran_here = any(results.paper_of(name) != "summary" for name in results.load(layout))
    if ran_here or not results.load(committed):
        return layout
    print("No paper's notebook has run into this folder yet: these are the committed results.")
    return committed


def show(paper: Paper, layout: Layout) -> None:
    """One paper's question, key figure and score."""
    lines = {
        paper.title: paper.question,
        "Claims": paper.holding,
        "What failed": paper.failed,
        "Beyond the paper": paper.beyond,
    }
    html = "".join(f"<p><b>{escape(k)}.</b> {escape(v)}</p>" for k, v in lines.items())
    text = "\n".join(f"{k}. {v}" for k, v in lines.items())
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
