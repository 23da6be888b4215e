"""Figures of paper 2. A family has the same colour everywhere."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.ticker import MaxNLocator

from memfront.core import style
from memfront.core.plots import draw, legend
from memfront.parity.benchmark import leaderboard
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.isa import READS, read_cost

__all__ = ["bits", "frontier", "memory_grid", "phases", "read_trace"]

LOOKS = {
    "try-each": (style.BLUE, "s"),
    "mask": (style.GREEN, "D"),
    "enum": (style.GREEN, "D"),
    "isd": (style.ORANGE, "^"),
    "scan": (style.SKY, "o"),
    "weight-scan": (style.BLUE, "v"),
    "record": (style.RED, "o"),
    "the paper": (style.SKY, "o"),
    "ours": (style.RED, "o"),
    "certain": (style.PURPLE, "P"),
}
PAPERS_FAMILIES = ("try-each", "mask", "enum", "isd", "scan", "weight-scan")
ENERGY = "energy (sum of read distances)"


@style.applied()
def frontier(
    points: pd.DataFrame,
    title: str = "",
    published: pd.DataFrame | None = None,
    accuracy: str | None = None,
    ax: Axes | None = None,
    records: pd.DataFrame | None = None,
) -> Axes:
    """The `points` of a sweep: energy against accuracy by family, and the step line E*(A).

    `published` are the paper's points, and `records` the leaderboard's, which the step line takes
    in. `accuracy` names the column to draw. On an `ax` of your own, the fonts and sizes are yours.
    """
    ax = style.axes(ax, (7.2, 4.6))
    accuracy = accuracy or ("advantage" if "advantage" in points else "accuracy")
    stretch = 2 if accuracy == "advantage" else 1
    best = leaderboard.frontier(pd.concat([points, records]), accuracy)
    steps = [0, *best[accuracy]], [best.energy.iloc[0], *best.energy]
    ax.step(*steps, where="pre", color=style.GREY, label="frontier E*(A)")
    if records is not None:
        name = f"public records, {records.date.max()}"
        ax.plot(records.accuracy, records.energy, label=name, **style.published())
    spare = cycle([(style.BLACK, "*"), (style.PURPLE, "X"), (style.RED, "h"), (style.GREY, "p")])
    for family, rows in points.sort_values("energy").groupby("family", sort=False):
        colour, marker = LOOKS.get(str(family)) or next(spare)
        errors = stretch * np.abs([rows.accuracy - rows.low, rows.high - rows.accuracy])
        size = rcParams["lines.markersize"] * (2 if marker == "*" else 0.8)
        look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": size}
        # Settings between two of a family's exist. Between two files, or two designs, none does.
        look["linestyle"] = "-" if family in PAPERS_FAMILIES else "none"
        ax.errorbar(rows[accuracy], rows.energy, xerr=errors, lw=0.9, label=family, **look)
    if published is not None:
        ax.plot(
            published[accuracy], published.energy, label="the paper's points", **style.published()
        )
    xlabel = "advantage η" if stretch == 2 else "secrets recovered"
    ax.set(title=title, xlabel=xlabel, ylabel=ENERGY, yscale="log", xlim=(-0.02, 1.03))
    style.percent(ax.xaxis)
    legend(ax, 4)
    return ax


@style.applied()
def memory_grid(
    circuit: Circuit,
    title: str = "Reads on the memory grid",
    rings: int = 64,
    ax: Axes | None = None,
) -> Axes:
    """Reads of each cell, where it lies. Ring r is r steps from the processor, at the origin."""
    ax, cost = style.axes(ax, (7.2, 4.0)), read_cost(circuit.addresses)
    shown = (circuit.reads > 0) & (cost <= rings)
    ring, reach = cost[shown], int(cost[shown].max(initial=1))
    x = circuit.addresses[shown].astype(np.int64) - (ring - 1) ** 2 - ring
    grid = np.full((reach, 2 * reach - 1), np.nan)
    grid[ring - abs(x) - 1, x + reach - 1] = circuit.reads[shown]
    extent = (0.5 - reach, reach - 0.5, 0.5, reach + 0.5)
    norm = LogNorm(1, max(circuit.reads.max(initial=0), 10))
    image = ax.imshow(
        grid, origin="lower", extent=extent, norm=norm, cmap="viridis", interpolation="none"
    )
    ax.plot(0, 0, "^", color=style.RED, clip_on=False)
    beyond = circuit.reads[cost > rings].sum()
    note = f" ({beyond:,} reads lie beyond ring {rings})" if beyond else ""
    ax.set(
        title=title,
        xlabel=f"cells from the processor{note}",
        ylabel="cells",
        ylim=(-0.5, reach + 0.5),
    )
    ax.grid(False)
    ax.figure.colorbar(image, ax=ax, label="reads", shrink=0.7)
    return ax


@style.applied()
def phases(profiles: dict[str, pd.DataFrame], title: str = "", ax: Axes | None = None) -> Axes:
    """A bar for each circuit, split by the phases of its `energy_profile`."""
    import seaborn.objects as so

    ax = style.axes(ax, (7.2, 2.2 + 0.35 * len(profiles)))
    table = pd.concat(profiles, names=["circuit"]).reset_index("circuit").reset_index(drop=True)
    order = dict.fromkeys([*max(profiles.values(), key=len).phase, *table.phase])
    colours = cycle([*style.PALETTE, style.YELLOW, "#dddddd"])
    plot = so.Plot(table, x="energy", y="circuit", color="phase")
    plot = plot.add(so.Bar(alpha=1, edgewidth=0), so.Stack(), orient="y", legend=False)
    draw(plot, {phase: (phase, next(colours)) for phase in order}, ax, "s")
    ax.set(title=title, xlabel=ENERGY, ylabel="")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_major_locator(MaxNLocator(5))
    legend(ax, 4)
    return ax


@style.applied()
def read_trace(circuit: Circuit, title: str = "", ax: Axes | None = None) -> Axes:
    """Each read, by the instruction that makes it and the distance that it travels."""
    ax, code = style.axes(ax, (7.2, 3.6)), circuit.code
    when, slot = np.nonzero(READS[code[:, 0], None] > np.arange(3))
    cost = read_cost(circuit.addresses)[code[when, 2 + slot]]
    bins = np.linspace(0, len(code), 161), np.arange(cost.max() + 1) + 0.5
    image = ax.hist2d(when, cost, bins, norm=LogNorm(), cmap="viridis", rasterized=True)[3]
    ax.set(title=title, xlabel="instruction", ylabel="distance of the read")
    ax.grid(False)
    ax.figure.colorbar(image, ax=ax, label="reads")
    return ax


@style.applied()
def bits(
    matrix: np.ndarray, names: list[str], marked: list[bool], title: str, ax: Axes | None = None
) -> Axes:
    """A 0/1 matrix, with the ones of the `marked` columns in colour."""
    ax = style.axes(ax, (7.2, 4.2))
    colours = ListedColormap(["#f4f4f4", style.GREY, "#fbe3d0", style.RED])
    ax.pcolormesh(matrix + 2 * np.array(marked), cmap=colours, vmin=0, vmax=3, edgecolors="white")
    ax.set_xticks(np.arange(len(names)) + 0.5, names, fontsize="x-small")
    ax.set(title=title, xlabel="column", ylabel="row", yticks=[], aspect="equal")
    ax.invert_yaxis()
    ax.grid(False)
    return ax
