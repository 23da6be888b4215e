"""What the closing article quotes and draws. Every number comes from stored measurements."""

import re
import textwrap

import pandas as pd
from matplotlib.axes import Axes

from memfront.core import paths, plots, style
from memfront.report import ledger, results
from memfront.report.layout import Layout
from memfront.report.outputs import show_output
from memfront.report.running import current


def gathered() -> results.Measurements:
    """This folder's measurements and, saying so, the committed ones of notebooks not run in it."""
    here, committed = results.standing(current().layout), results.load(Layout(paths.ROOT))
    borrowed = sorted(committed.keys() - here.keys() - {"00_start", current().notebook})
    print(f"Notebooks quoted as committed, and not as run here: {', '.join(borrowed) or 'none'}.")
    return dict(sorted((committed | here).items()))


def text(template: str, measurements: results.Measurements) -> None:
    """Show Markdown in which `{id}` is a claim's or a finding's number, with its interval.

    `{id:value}` is the number alone, and `{id:verdict}` says whether the claim holds.
    """
    claims, findings = results.claims(measurements), results.findings(measurements)
    rows = {row.id: row for table in (claims, findings) for row in table.itertuples()}

    def quoted(found: re.Match[str]) -> str:
        if found[1] not in rows:  # a finding of a notebook that failed, or had other parameters
            return "(not measured)"
        row = rows[found[1]]
        if found[2] == "verdict":
            return ledger.OUTCOME_OF[row.verdict]
        if pd.isna(row.measured):
            return "(not measured)"
        value, low, high = (_number(x, row.unit) for x in (row.measured, row.low, row.high))
        value += " points" if row.unit == "points" else ""
        return f"{value} ({low} to {high})" if row.low < row.high and not found[2] else value

    filled = re.sub(r"\{([\w.]+)(?::(value|verdict))?\}", quoted, textwrap.dedent(template).strip())
    show_output({"text/markdown": filled, "text/plain": filled}, kind="note")


def _number(value: float, unit: str) -> str:
    """With no more digits than a sentence needs."""
    if unit in ("share", "points") or abs(value) >= 10:
        return ledger.in_unit(value, unit).removeprefix("+")
    return f"{value:#.2g}"


def tradeoff_points(measurements: results.Measurements) -> pd.DataFrame:
    """The points of every paper's panel, with its labels."""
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
    """A panel for each paper."""
    figure = style.figure((10.5, 7.6))
    parts = figure.subfigures(2, 2, squeeze=False).flat
    for number, (part, paper) in enumerate(
        zip(parts, ledger.published("papers").paper, strict=True)
    ):
        ax, own = part.add_subplot(), points[points.paper == paper]
        if own.empty:
            ax.text(0.5, 0.5, f"Paper {number + 1} has not run", ha="center")
            ax.set_axis_off()
            continue
        labels = own.iloc[0]
        part.suptitle(textwrap.fill(f"{number + 1}. {labels.title}", 52))
        own = own.rename(columns={"low": "accuracy_low", "high": "accuracy_high"})
        if isinstance(labels.memory, str):
            plots.dots(own, "accuracy", "memory", ax=ax)
            ax.set(xlabel=labels.ylabel, ylabel=labels.xlabel, xlim=(0, 1))
            style.percent(ax.xaxis)
            continue
        plots.curves(own.astype({"memory": float}), "memory", "accuracy", "series", ax=ax)
        ax.set(xlabel=labels.xlabel, ylabel=labels.ylabel, ylim=(-0.03, 1.03))
        if labels.log:
            ax.set_xscale("log")
        else:
            ax.locator_params("x", integer=True)
        style.percent(ax.yaxis)
        ax.legend()
    return ax
