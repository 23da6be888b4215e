"""A metric against length, capacity or budget. The rows are those of `support.tables`."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from memfront.core import style

LABELS = {
    "query_mass": "query mass",
    "belief_mass": "belief mass",
    "empty_rate": "programs with no slot left",
    "recall": "recall",
    "total_variation": "total variation",
    "exact_rate": "programs with an exact belief",
}
START_COLOURS = {"stride": style.BLUE, "random": style.ORANGE, "lazy": style.GREEN}


def curve(ax: Axes, rows: pd.DataFrame, x: str, metric: str, **look: Any) -> None:
    """One line, over a band for its interval if the rows have one."""
    rows = rows.sort_values(x)
    (line,) = ax.plot(rows[x], rows[metric], marker="o", **look)
    if f"{metric}_low" in rows:
        low, high = rows[f"{metric}_low"], rows[f"{metric}_high"]
        ax.fill_between(rows[x], low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def label(ax: Axes, title: str, xlabel: str, metric: str) -> Axes:
    ax.set(title=title, xlabel=xlabel, ylabel=LABELS.get(metric, metric.replace("_", " ")))
    if metric in LABELS:
        ax.set_ylim(-0.04, 1.04)
        style.percent(ax.yaxis)
    return ax


def _paper(ax: Axes, published: pd.DataFrame | None, x: str, metric: str) -> None:
    if published is not None and len(cells := published[published.metric == metric]):
        ax.plot(cells[x], cells.published, label="the paper", **style.PUBLISHED)


def _title(rows: pd.DataFrame, metric: str, against: str) -> str:
    return f"{LABELS.get(metric, metric).capitalize()} by {against}, p = {rows.modulus.max()}"


@style.applied()
def by_length(
    rows: pd.DataFrame,
    metric: str,
    published: pd.DataFrame | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A line for each capacity; or for each run, where several runs share a capacity."""
    ax = style.axes(ax)
    runs = [
        n for n in ("run", "init_strategy", "observe_mod") if n in rows and rows[n].nunique() > 1
    ]
    shared = rows.duplicated(["slot_capacity", "length"]).any()
    for (capacity, *run), part in rows.groupby(["slot_capacity", *(runs if shared else [])]):
        name = ", ".join([f"{capacity} slots", *map(str, run)])
        curve(ax, part, "length", metric, label=name.replace("$", r"\$"))
    _paper(ax, published, "length", metric)
    ax.set_xticks(sorted(rows.length.unique()))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return label(ax, title or _title(rows, metric, "length"), "program length L (steps)", metric)


@style.applied()
def by_capacity(
    rows: pd.DataFrame,
    metric: str,
    published: pd.DataFrame | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """At the longest length: a line for each way to start."""
    ax, longest = style.axes(ax), rows.length.max()
    rows = rows[rows.length == longest]
    starts = rows.init_strategy if "init_strategy" in rows else ["stride"] * len(rows)
    for start, part in rows.groupby(pd.Series(starts, rows.index), sort=False):
        look = {"color": START_COLOURS[start], "markersize": 5 if len(part) < 12 else 2.5}
        name = f"{start} start" if "init_strategy" in rows else "measured"
        curve(ax, part, "slot_capacity", metric, label=name, **look)
    if published is not None:
        _paper(ax, published[published.length == longest], "slot_capacity", metric)
    ax.axvline(rows.modulus.max(), color=style.GREY, linestyle=":", label="S = p")
    ax.legend()
    xlabel = f"slots S (programs of {longest} steps)"
    return label(ax, title or _title(rows, metric, "capacity"), xlabel, metric)


@style.applied()
def by_budget(
    rows: pd.DataFrame, metric: str, title: str | None = None, ax: Axes | None = None
) -> Axes:
    """For the largest capacity: a line for each length."""
    ax = style.axes(ax)
    for length, part in rows[rows.slot_capacity == rows.slot_capacity.max()].groupby("length"):
        curve(ax, part, "k", metric, label=f"L = {length}")
    ax.set_xticks(sorted(rows.k.unique()))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return label(ax, title or _title(rows, metric, "budget"), "budget K (steps run)", metric)
