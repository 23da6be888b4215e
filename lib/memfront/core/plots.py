"""The figure that more than one paper needs: estimates as dots, with their intervals."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from memfront.core import stats, style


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
    names, looks = list(frame[rows].unique()), looks or {}
    parts = list(frame.groupby(series or rows, sort=False))
    ax = style.axes(ax, (7.0, 1.4 + len(names) * (0.2 + 0.1 * (len(parts) if series else 1))))
    colours = cycle(style.PALETTE if series else [style.BLUE])
    for place, ((name, part), default) in enumerate(zip(parts, colours, strict=False)):
        label, colour = looks.get(str(name), (str(name), default))
        shift = 0.7 * ((place + 0.5) / len(parts) - 0.5) if series else 0.0
        y = np.array([names.index(row) for row in part[rows]]) + shift
        middle, low, high = np.array(stats.estimates(part, value)).T
        ax.hlines(y, low, high, color=colour, linewidth=1.4)
        ax.plot(middle, y, "o", color=colour, label=label if series else None)
    for line, name in enumerate(names):
        if published and name in published:
            theirs = np.atleast_1d(published[name])
            ax.plot(theirs, np.full(len(theirs), line), label="the paper", **style.PUBLISHED)
        if series and line % 2 == 0:
            ax.axhspan(line - 0.5, line + 0.5, color="#f4f4f4", zorder=0)
    if reference is not None:
        ax.axvline(reference, color=style.BLACK, linewidth=0.8)
    labels = [str(name) if series else looks.get(str(name), (str(name),))[0] for name in names]
    ax.set_yticks(range(len(names)), labels, parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)
    return ax


def legend(ax: Axes, columns: int = 3) -> None:
    """One legend under the whole figure, naming once each thing that any of its panels labels."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    handles = {
        label: handle
        for panel in figure.axes
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if handles:
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)
