"""Figures of paper 3. Each takes a table and the message that it should carry as its title."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from memfront.core import style
from memfront.memory.controller import RULES, Controller, compose

# The label and colour of each thing, the same in every figure.
LOOKS = {
    "gold_memory": ("own memory", style.BLUE),
    "retrieved_query_memory": ("retrieved by query", style.SKY),
    "pooled": ("one pooled controller", style.GREY),
    "two_shot": ("two examples in the prompt", style.BLACK),
    "composed_all_memories": ("sum of all", style.RED),
    "composed_mean": ("mean of all", style.ORANGE),
    "composed_ties": ("sign-elected mean", style.GREEN),
    "scored": ("scored gates", style.BLUE),
    "random": ("random gates", style.GREY),
    "lexical": ("lexical", style.ORANGE),
    "embedding": ("embedding", style.PURPLE),
    "hybrid": ("hybrid", style.GREEN),
    "snippets": ("snippets (ours)", style.BLUE),
    "forced": ("always take the best memory", style.RED),
    "abstaining": ("abstain below the threshold", style.BLUE),
}


def _dots(ax: Axes, frame: pd.DataFrame, rows: str, series: str, value: str) -> None:
    """One band for each of `rows`, with a dot and its interval for each of `series`."""
    names, kinds = list(frame[rows].unique()), list(frame[series].unique())
    for i, kind in enumerate(kinds):
        own, (label, colour) = frame[frame[series] == kind], LOOKS[kind]
        y = own[rows].map(names.index) + 0.7 * ((i + 0.5) / len(kinds) - 0.5)
        ax.hlines(y, own[f"{value}_low"], own[f"{value}_high"], color=colour, linewidth=1.4)
        ax.plot(own[value], y, "o", color=colour, label=label)
    for band in range(0, len(names), 2):
        ax.axhspan(band - 0.5, band + 0.5, color="#f4f4f4", zorder=0)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)


def _legend(ax: Axes, columns: int) -> None:
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def cross_task(table: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """`tables.cross_task_nll` as a grid. A cell whose interval holds zero is in brackets."""
    ax, names = style.axes(ax, (7.0, 4.6)), list(table["eval_task"].unique())
    change = (table["delta_vs_base"] / table["base_nll"]).to_numpy().reshape(len(names), -1)
    sure = (table["delta_vs_base_low"] > 0) | (table["delta_vs_base_high"] < 0)
    image = ax.imshow(change, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    for ((row, column), value), decided in zip(np.ndenumerate(change), sure, strict=True):
        text = f"{value:+z.0%}" if decided else f"({value:+z.0%})"
        colour, weight = "white" if abs(value) > 0.6 else "black", 700 if row == column else 400
        ax.text(column, row, text, ha="center", va="center", color=colour, weight=weight)
    ax.set_xticks(range(len(names)), names)
    ax.set_yticks(range(len(names)), names)
    xlabel = "memory applied (in brackets: the 95% interval includes zero)"
    ax.set(title=title, xlabel=xlabel, ylabel="task evaluated")
    ax.grid(visible=False)
    style.percent(ax.figure.colorbar(image, label="change in NLL from no memory").ax.yaxis)
    return ax


def conditions(table: pd.DataFrame, shown: Sequence[str], title: str) -> Axes:
    """Some conditions of `estimates.controls`, as a share of each task's base NLL."""
    ax = style.axes(size=(7.0, 4.6))
    _dots(ax, table[table["condition"].isin(shown)], "task", "condition", "relative")
    ax.axvline(0, color=style.BLACK, linewidth=0.8)
    ax.set(title=title, xlabel="change in NLL from no memory (95% paired interval)")
    style.percent(ax.xaxis)
    _legend(ax, 2 if len(shown) > 3 else 3)
    return ax


def gates_by_layer(fitted: pd.DataFrame, selected: pd.DataFrame, title: str) -> list[Axes]:
    """Two tables of `geometry.by_layer`: the memories, and the scored and random controls."""
    left, right = panels = style.panels(2, size=(9.0, 3.9))
    for name, own in fitted.groupby("memory", sort=False):
        left.plot(own["layer"], own["mean_abs"], label=name)
    left.set(title="After fitting", xlabel="layer", ylabel="mean |log-gate|", ylim=(0, None))
    kinds = selected["memory"].str.partition("_")[0]
    for kind, own in selected.groupby(kinds, sort=False):
        counts, (label, colour) = own.groupby("layer")["gates"].mean(), LOOKS[str(kind)]
        right.step(counts.index, counts, where="mid", label=label, color=colour)
    right.set(title="Chosen before fitting", xlabel="layer", ylabel="gates", ylim=(0, None))
    left.legend(ncols=2, loc="lower left")
    right.legend(loc="lower left")
    left.figure.suptitle(title)
    return panels


def gate_sweep(table: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax)
    for kind, own in table.groupby("selection", sort=False):
        label, colour = LOOKS[str(kind)]
        ax.plot(own["gates"], own["nll"], "o-", label=label, color=colour)
        ax.fill_between(
            own["gates"], own["nll_low"], own["nll_high"], color=colour, alpha=0.2, lw=0
        )
    ylabel = "held-out NLL (nats a token, 95% interval)"
    ax.set(title=title, xlabel="gates in the controller", ylabel=ylabel, ylim=(0, None))
    ax.legend()
    return ax


def saturation(memories: Mapping[str, Controller], title: str, ax: Axes | None = None) -> Axes:
    """Where the composed log-gates lie between the caps, under each rule."""
    ax = style.axes(ax)
    for rule, name in zip(RULES, ("all_memories", "mean", "ties"), strict=True):
        composed = compose(list(memories.values()), rule=rule)
        s, (label, colour) = composed.dense.ravel()[composed.positions], LOOKS[f"composed_{name}"]
        counts, edges = np.histogram(s, 40, (-composed.cap, composed.cap))
        ax.stairs(counts / len(s), edges, label=label, color=colour, linewidth=1.8)
    ax.set(title=title, xlabel="composed log-gate", ylabel="share of gates")
    style.percent(ax.yaxis)
    _legend(ax, 3)
    return ax


def recall(table: pd.DataFrame, title: str) -> list[Axes]:
    """Lines of `estimates.recall` for one kind of query, with a panel for each memory text."""
    modes = list(table["text"].unique())
    panels = style.panels(len(modes), size=(3.0 * len(modes) + 1.2, 4.6), sharey=True)
    for ax, mode in zip(panels, modes, strict=True):
        _dots(ax, table[table["text"] == mode], "task", "retriever", "recall")
        ax.set(title=mode, xlabel="top-1 recall (95% interval)", xlim=(-0.04, 1.04))
        style.percent(ax.xaxis)
    panels[0].figure.suptitle(title)
    _legend(panels[0], 4)
    return panels


def abstention(table: pd.DataFrame, title: str) -> list[Axes]:
    """`estimates.abstention`, as a share of base NLL: rows with their memory, and rows without."""
    ends = ("", "_low", "_high")
    long = pd.concat(
        table.assign(policy=p, **{f"change{e}": table[p + e] / table["base_nll"] for e in ends})
        for p in ("forced", "abstaining")
    )
    stored, panels = long["queries"] == "on_topic", style.panels(2, size=(9.0, 4.2))
    parts = {"Its memory is stored": long[stored], "No memory is its own": long[~stored]}
    for ax, (name, part) in zip(panels, parts.items(), strict=True):
        _dots(ax, part, "task", "policy", "change")
        ax.axvline(0, color=style.BLACK, linewidth=0.8)
        ax.set(title=name, xlabel="change in NLL (95% paired interval)")
        ax.locator_params("x", nbins=4)
        style.percent(ax.xaxis)
    panels[0].figure.suptitle(title)
    _legend(panels[0], 2)
    return panels
