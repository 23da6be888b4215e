"""A metric against length, capacity or budget. The rows are those of `support.tables`."""

import pandas as pd
from matplotlib.axes import Axes

from memfront.core import plots, style

LABELS = {
    "query_mass": "query mass",
    "belief_mass": "belief mass",
    "empty_rate": "programs with no slot left",
    "recall": "recall",
    "total_variation": "total variation",
    "exact_rate": "programs with an exact belief",
}
STARTS = {
    "stride": ("stride start", style.BLUE),
    "random": ("random start", style.ORANGE),
    "lazy": ("lazy start", style.GREEN),
}


def label(ax: Axes, title: str, xlabel: str, metric: str) -> Axes:
    ax.set(title=title, xlabel=xlabel, ylabel=LABELS.get(metric, metric.replace("_", " ")))
    if metric in LABELS:
        ax.set_ylim(-0.04, 1.04)
        style.percent(ax.yaxis)
    return ax


def _paper(ax: Axes, published: pd.DataFrame | None, x: str, metric: str) -> None:
    if published is not None and len(cells := published[published.metric == metric]):
        ax.plot(cells[x], cells.published, label="the paper", **style.published())


def _title(given: str | None, rows: pd.DataFrame, metric: str, against: str) -> str:
    usual = f"{LABELS.get(metric, metric).capitalize()} by {against}, p = {rows.modulus.max()}"
    return usual if given is None else given


@style.applied()
def by_length(
    rows: pd.DataFrame,
    metric: str,
    published: pd.DataFrame | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A `metric` of the `rows` of `at_full_budget` against length, with a line for each memory.

    `published` are the paper's cells, drawn hollow. `title` replaces ours, and "" leaves it out.
    On an `ax` of your own, the fonts and sizes are yours. Returns the axes.
    """
    names = rows.slot_capacity.astype(str) + " slots"
    if rows.duplicated(["slot_capacity", "length"]).any():
        for name in ("run", "init_strategy", "observe_mod"):
            if name in rows and rows[name].nunique() > 1:
                names += ", " + rows[name].astype(str).str.replace("$", r"\$")
    named = rows.assign(line=names).sort_values(["slot_capacity", "line"])
    ax = plots.curves(named, "length", metric, "line", ax=ax)
    _paper(ax, published, "length", metric)
    ax.set_xticks(sorted(rows.length.unique()))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return label(ax, _title(title, rows, metric, "length"), "program length L (steps)", metric)


@style.applied()
def by_capacity(
    rows: pd.DataFrame,
    metric: str,
    published: pd.DataFrame | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """At the longest length: a line for each way to start."""
    longest = rows.length.max()
    rows = rows[rows.length == longest].assign(line=lambda r: r.get("init_strategy", "measured"))
    ax = plots.curves(rows, "slot_capacity", metric, "line", looks=STARTS, ax=ax)
    if published is not None:
        _paper(ax, published[published.length == longest], "slot_capacity", metric)
    ax.axvline(rows.modulus.max(), color=style.GREY, linestyle=":", label="S = p")
    ax.legend()
    xlabel = f"slots S (programs of {longest} steps)"
    return label(ax, _title(title, rows, metric, "capacity"), xlabel, metric)


@style.applied()
def by_budget(
    rows: pd.DataFrame, metric: str, title: str | None = None, ax: Axes | None = None
) -> Axes:
    """For the largest capacity: a line for each length."""
    largest = rows[rows.slot_capacity == rows.slot_capacity.max()].sort_values("length")
    largest = largest.assign(line=largest.length.map("L = {}".format))
    ax = plots.curves(largest, "k", metric, "line", ax=ax)
    ax.set_xticks(sorted(rows.k.unique()))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return label(ax, _title(title, rows, metric, "budget"), "budget K (steps run)", metric)
