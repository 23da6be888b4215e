"""Figures of our own findings on paper 1."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, ScalarFormatter

from memfront.core import style
from memfront.support.branching import GOAL
from memfront.support.learned.lessons import TRAIN_LENGTHS
from memfront.support.plots.curves import LABELS, START_COLOURS, by_capacity, curve, label

EVICT_COLOURS = {"heaviest": style.BLUE, "resample": style.ORANGE, "grow": style.GREEN}
MODEL_COLOURS = {"dense": style.RED, "routed slots": style.BLUE, "tabled slots": style.PURPLE}


@style.applied()
def honest_curves(rows: pd.DataFrame, title: str) -> Axes:
    """The capacity curve in the paper's metric, and in three that see what is missing."""
    panels = style.panels(2, 2, size=(8.6, 6.4))
    metrics = ("belief_mass", "recall", "total_variation", "exact_rate")
    for ax, metric in zip(panels, metrics, strict=True):
        by_capacity(rows, metric, title=LABELS[metric].capitalize(), ax=ax)
        ax.set_ylabel("share of programs" if metric == "exact_rate" else "mean over programs")
        if ax is not panels[0]:
            ax.get_legend().remove()  # type: ignore[union-attr]
    panels[0].figure.suptitle(title)
    return panels[0]


@style.applied()
def empty_prediction(rows: pd.DataFrame, title: str) -> Axes:
    panels = style.panels(2, sharey=True)
    for ax, (start, own) in zip(panels, rows.groupby("init_strategy"), strict=True):
        for capacity, part in own.groupby("slot_capacity"):
            curve(ax, part, "length", "empty_rate", label=f"{capacity} slots")
        for index, (_, part) in enumerate(own.groupby("slot_capacity")):
            name = None if index else "predicted"
            ax.plot(part.length, part.predicted, "--", color=style.BLACK, lw=1, label=name)
        label(ax, f"{start.capitalize()} start", "program length L (steps)", "empty_rate")
    panels[0].legend(ncols=2, loc="upper left")
    panels[0].figure.suptitle(title)
    return panels[0]


@style.applied()
def aliasing(rows: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax)
    for start, part in rows.groupby("init_strategy"):
        look = {"color": START_COLOURS[start], "label": f"{start} start"}
        curve(ax, part, "observe_mod", "query_mass", **look)
    label(ax, title, "observation modulus m", "query_mass")
    ax.set(xticks=sorted(rows.observe_mod.unique()), ylim=(rows.query_mass.min() - 0.08, 1.01))
    ax.legend()
    return ax


def _by_noise(rows: pd.DataFrame, title: str) -> list[tuple[Axes, pd.DataFrame]]:
    panels = style.panels(rows.noise.nunique(), sharey=True)
    panels[0].figure.suptitle(title)
    parts = list(rows.groupby("noise"))
    for ax, (noise, _) in zip(panels, parts, strict=True):
        ax.set_title(f"{noise:.0%} of observations wrong" if noise else "Exact observations")
    return [(ax, part) for ax, (_, part) in zip(panels, parts, strict=True)]


@style.applied()
def variation_by_slots(rows: pd.DataFrame, title: str) -> Axes:
    """Total variation against capacity, for one number of branches."""
    panels = _by_noise(rows, title)
    for ax, own in panels:
        for evict, part in own.groupby("evict"):
            look = {"color": EVICT_COLOURS[evict], "label": evict, "markersize": 3}
            curve(ax, part, "slot_capacity", "total_variation", **look)
        ax.axhline(GOAL, color=style.GREY, linestyle=":", label="the goal")
        ax.set(xscale="log", yscale="log", ylim=(1e-3, 1.3), xlabel="slots S")
    first = panels[0][0]
    first.set_ylabel("mean total variation")
    first.legend()
    return first


@style.applied()
def slots_needed(rows: pd.DataFrame, modulus: int, title: str) -> Axes:
    panels = _by_noise(rows, title)
    for ax, own in panels:
        for evict, part in own.groupby("evict"):
            name = "grow (mean peak)" if evict == "grow" else evict
            curve(ax, part, "branches", "slots", color=EVICT_COLOURS[evict], label=name)
        ax.axhline(modulus**2, color=style.GREY, linestyle=":", label="p², a dense filter")
        ax.set(yscale="log", xlabel="branches of a split", xticks=sorted(own.branches.unique()))
    first = panels[0][0]
    first.set_ylabel(f"slots for a total variation under {GOAL}")
    first.legend()
    return first


@style.applied()
def learned(rows: pd.DataFrame, title: str, published: pd.DataFrame | None = None) -> Axes:
    panels = style.panels(3, size=(10, 3.9))
    metrics = ("query_mass", "belief_mass", "total_variation")
    for ax, metric in zip(panels, metrics, strict=True):
        widths = cycle([":", "-.", "-"])
        for (model, size), part in rows.groupby(["model", "state_size"]):
            name = f"dense, width {size}" if model == "dense" else model
            line = next(widths) if model == "dense" else "--" if model == "tabled slots" else "-"
            curve(ax, part, "length", metric, color=MODEL_COLOURS[model], label=name, ls=line)
        ax.axvspan(
            3, TRAIN_LENGTHS[-1], color="#eeeeee", zorder=0, label="lengths seen in training"
        )
        if published is not None:
            own = published[published.metric == metric]
            ax.plot(own.length, own.published, label="the authors' follow-up", **style.PUBLISHED)
        label(ax, LABELS[metric].capitalize(), "program length L (steps)", metric)
        ax.set(xscale="log", xticks=[4, 8, 24, 96], xlim=(3, 120), ylabel="mean over programs")
        ax.xaxis.set_major_formatter(ScalarFormatter())
        ax.xaxis.set_minor_formatter(NullFormatter())
    figure = panels[0].figure
    figure.suptitle(title)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return panels[0]
