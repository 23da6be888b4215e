"""Figures of the tables in `analysis`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from memfront.core import style
from memfront.guard.analysis.tables import in_order

FAMILY_COLOURS = {"M0": style.BLACK, "M1": style.SKY, "M2": style.ORANGE, "M3": style.BLUE}
FAMILY_COLOURS |= {"M4": style.GREEN, "B0": style.PURPLE, "B1": style.RED}
SUFFIX_MARKERS = {"W": "s", "G": "^", "Q": "D"}
SELECTOR_LOOKS = {
    "first": ("first sample", style.BLACK),
    "majority": ("majority vote", style.ORANGE),
    "solver": ("real solver", style.BLUE),
    "oracle": ("oracle (reads the key)", style.RED),
    "oracle on guesses": ("oracle on blind guesses", style.GREY),
}


def plain(text: str) -> str:
    """A name without its publisher, and safe from being read as a formula."""
    return str(text).rstrip("/").rpartition("/")[2].removesuffix("-Instruct").replace("$", r"\$")


def _panels(table: pd.DataFrame, title: str, height: float) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """One panel for each model and task."""
    cells = list(table.groupby(["model", "task"], sort=False))
    columns = min(len(cells), 2 if len(cells) == 4 else 3)
    rows = -(-len(cells) // columns)
    axes = style.panels(columns, rows, (max(7.0, 3.3 * columns), height * rows + 0.5))
    axes[0].figure.suptitle(title)
    for ax in axes[len(cells) :]:
        ax.set_visible(False)
    for ax, ((model, task), cell) in zip(axes, cells, strict=False):
        ax.set_title(f"{plain(task)}\n{plain(model)}, {cell.problems.max()} problems", size=10)
        yield ax, cell


def _dot(ax: Axes, y: float, value: float, low: float, high: float, color: str) -> None:
    spread = [[max(value - low, 0)], [max(high - value, 0)]]
    ax.errorbar(value, y, xerr=spread, fmt="o", color=color)


def _colour(strategy: str) -> str:
    return FAMILY_COLOURS.get(strategy[:2], style.GREY)


def _distinct(cell: pd.DataFrame) -> pd.DataFrame:
    return cell[cell.same_as == ""]


def accuracy(table: pd.DataFrame, title: str = "Accuracy of each strategy") -> Axes:
    """Strategies with one prompt share a line. Dashes mark blind guessing."""
    height = 1.3 + 0.24 * _distinct(table).groupby(["model", "task"]).size().max()
    for ax, cell in _panels(table, title, height):
        labels = []
        for y, row in enumerate(_distinct(cell).itertuples()):
            _dot(ax, y, row.accuracy, row.low, row.high, color=_colour(row.strategy))
            twins = [plain(name) for name in cell.strategy[cell.same_as == row.strategy]]
            twins = twins if len(twins) < 3 else [f"{len(twins)} more"]
            labels.append(" = ".join([plain(row.strategy), *twins]))
        if cell.chance.any():
            ax.axvline(cell.chance.mean(), color=style.GREY, linestyle="--", linewidth=1)
        ax.set_yticks(range(len(labels)), labels, size=9)
        ax.set(xlim=(-0.03, 1.03), ylim=(len(labels) - 0.5, -0.5), xlabel="accuracy")
        style.percent(ax.xaxis)
    return ax


def pareto(table: pd.DataFrame, title: str = "Accuracy against tokens spent") -> Axes:
    """The line joins the strategies that nothing cheaper matches."""
    marks = {}
    for ax, cell in _panels(table, title, 3.6):
        points = _distinct(cell).sort_values("tokens")
        best = points[points.pareto]
        ax.step(best.tokens, best.accuracy, where="post", color=style.GREY, linewidth=1.2)
        for row in points.itertuples():
            colour, marker = _colour(row.strategy), SUFFIX_MARKERS.get(row.strategy[2:], "o")
            ax.vlines(row.tokens, row.low, row.high, color=colour, alpha=0.35)
            (marks[row.strategy],) = ax.plot(row.tokens, row.accuracy, marker, color=colour, ms=7)
        ax.set(xlabel="tokens read and written", ylabel="accuracy", ylim=(-0.04, 1.04))
        style.percent(ax.yaxis)
    names = in_order([*marks])
    ax.figure.legend([marks[n] for n in names], [*map(plain, names)], loc="outside right center")
    return ax


def effects(
    table: pd.DataFrame,
    title: str,
    published: dict[tuple[str, str], list[float]] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Paired differences, one a line, named by a `label` column.

    `published` holds the paper's differences by (task, label).
    """
    ax = style.axes(ax, (8.0, 1.4 + 0.3 * len(table)))
    colours = dict(zip(table.label.unique(), style.PALETTE * 8, strict=False))
    for y, row in enumerate(table.itertuples()):
        values = 100 * np.array([row.difference, row.low, row.high])
        _dot(ax, y, values[0], values[1], values[2], color=colours[row.label])
        if theirs := (published or {}).get((row.task, row.label)):
            ax.plot(100 * np.array(theirs), [y] * len(theirs), label="paper", **style.PUBLISHED)
    labels = [f"{plain(r.task)}, {plain(r.model)}: {r.label}" for r in table.itertuples()]
    ax.axvline(0, color=style.BLACK, linewidth=0.8)
    ax.set_yticks(range(len(labels)), labels, size=9)
    ax.set(ylim=(len(labels) - 0.5, -0.5), xlabel="change in accuracy (points, 95% interval)")
    ax.figure.suptitle(title)
    if handles := ax.get_legend_handles_labels()[0]:
        ax.legend(handles[:1], ["the paper's models"], loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def selectors(table: pd.DataFrame, title: str = "Accuracy of each selector") -> Axes:
    """One strategy's selectors. A row named "solver alone" is drawn as needing no model."""
    looks = SELECTOR_LOOKS | {"solver alone": ("solver alone, no model", style.GREEN)}
    for ax, cell in _panels(table, title, 3.3):
        shown = cell[cell.selector.isin(looks) & (cell.strategy == cell.strategy.iloc[0])]
        for y, row in enumerate(shown.itertuples()):
            colour = looks[row.selector][1]
            _dot(ax, y, row.accuracy, row.accuracy_low, row.accuracy_high, color=colour)
            ax.annotate(f"{row.accuracy:.0%}", (row.accuracy, y - 0.17), ha="center", size=9)
        first_column = ax is ax.figure.axes[0] or table.task.nunique() > 1
        labels = [looks[name][0] if first_column else "" for name in shown.selector]
        ax.set_yticks(range(len(shown)), labels)
        ax.set(xlim=(-0.05, 1.1), ylim=(len(shown) - 0.5, -0.7))
        ax.set_xlabel(f"accuracy, {shown.n.iloc[0]} samples of {plain(shown.strategy.iloc[0])}")
        style.percent(ax.xaxis)
    return ax


def resolution(table: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax)
    for size, curve in table.groupby("problems"):
        ax.plot(100 * curve.effect, curve.power, label=f"{size} problems")
    ax.axhline(0.8, color=style.GREY, linestyle="--", linewidth=1)
    ax.set(title=title, xlabel="true gain (points)", ylabel="chance of p < 0.05", ylim=(0, 1.02))
    ax.legend(loc="lower right")
    style.percent(ax.yaxis)
    return ax
