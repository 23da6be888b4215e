"""Estimates drawn with their intervals, which seaborn is given and never computes."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes

from memfront.core import stats, style


@style.applied()
def dots(
    frame: pd.DataFrame,
    value: str,
    rows: str,
    series: str | None = None,
    *,
    looks: Mapping[str, tuple[str, str]] | None = None,
    published: Mapping[str, float | Sequence[float]] | None = None,
    reference: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A line for each of `rows`, top down, with a dot and its interval for each of `series`.

    `value` names an estimate's columns (see `stats.estimates`). `looks` gives the label and colour
    of a series or, without series, of a row. `published` holds the paper's values by row, drawn
    hollow. `reference` draws a vertical line, such as zero. The caller adds titles and a `legend`.
    """
    import seaborn.objects as so

    names, looks = list(frame[rows].unique()), looks or {}
    defaults = zip(frame[series or rows].unique(), cycle(style.PALETTE if series else [style.BLUE]))
    shown = {name: looks.get(str(name), (str(name), colour)) for name, colour in defaults}
    ax = style.axes(ax, (7.0, 1.4 + len(names) * (0.2 + 0.1 * (len(shown) if series else 1))))
    middle, low, high = np.array(stats.estimates(frame, value)).T
    low, high = np.fmin(low, middle), np.fmax(high, middle)  # or a dot without them is dropped
    data = {"x": middle, "xmin": low, "xmax": high, "y": [*map(names.index, frame[rows])]}
    layer = {"orient": "y", "legend": False}
    apart = [so.Dodge()] if series else []
    plot = so.Plot(**data, color=frame[series or rows].to_numpy())
    plot = plot.add(so.Range(linewidth=0.8 * rcParams["lines.linewidth"]), *apart, **layer)
    plot = plot.add(so.Dot(pointsize=rcParams["lines.markersize"]), *apart, **layer)
    draw(plot, shown, ax, "o" if series else "")
    for line, name in enumerate(names):
        if published and name in published:
            theirs = np.atleast_1d(published[name])
            ax.plot(theirs, np.full(len(theirs), line), label="the paper", **style.published())
        if series and line % 2 == 0:
            ax.axhspan(line - 0.5, line + 0.5, color="#f4f4f4", zorder=0)
    if reference is not None:
        ax.axvline(reference, color=style.BLACK, linewidth=0.8)
    labels = [str(name) if series else shown[name][0] for name in names]
    ax.set_yticks(range(len(names)), labels, parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)
    return ax


@style.applied()
def curves(
    frame: pd.DataFrame,
    x: str,
    value: str,
    series: str,
    *,
    looks: Mapping[str, tuple[str, str]] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A line for each of `series`, over a band if `value` has an interval. See `dots`."""
    import seaborn.objects as so

    ax, looks = style.axes(ax), looks or {}
    defaults = zip(frame[series].unique(), cycle(style.PALETTE))
    shown = {name: looks.get(str(name), (str(name), colour)) for name, colour in defaults}
    plot = so.Plot(frame.reset_index(drop=True), x=x, y=value, color=series)
    if f"{value}_low" in frame:
        plot = plot.add(so.Band(), ymin=f"{value}_low", ymax=f"{value}_high", legend=False)
    crowded = frame[x].nunique() >= 12
    size = rcParams["lines.markersize"] / (2 if crowded else 1)
    plot = plot.add(so.Line(marker="o", pointsize=size), legend=False)
    draw(plot, shown, ax, "o-")
    return ax


def draw(plot: Any, shown: Mapping[Any, tuple[str, str]], ax: Axes, mark: str) -> None:
    """Draw a seaborn `Plot` in our style, with the label and colour of each of its series.

    seaborn would give each panel a legend of its own, so a `mark` stands for each series in ours.
    """
    import seaborn.objects as so

    colours = so.Nominal({name: colour for name, (_, colour) in shown.items()}, order=[*shown])
    plot.scale(color=colours).theme(rcParams).on(ax).plot()
    for label, colour in shown.values() if mark else ():
        ax.plot([], [], mark, color=colour, label=label)


@style.applied()
def legend(ax: Axes, columns: int = 3) -> None:
    """One legend under the whole figure, naming once each thing that any of its panels labels."""
    if not style.is_ours(ax):  # the rest of that figure is the caller's
        ax.legend()
        return
    figure = ax.get_figure(root=True)
    assert figure is not None
    handles = {
        label: handle
        for panel in figure.axes
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if handles:
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)
