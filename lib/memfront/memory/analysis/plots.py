"""Figures of paper 3. Each takes a table or some controllers, and a title."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from memfront.core import plots, style
from memfront.memory import rules
from memfront.memory.controller import Controller, compose

# The label and colour of each thing, the same in every figure.
LOOKS = {
    "base": ("no help", style.GREY),
    "memory": ("memory", style.BLUE),
    "lora": ("LoRA, rank 8", style.ORANGE),
    "lora_1": ("LoRA, rank 1", style.GREEN),
    "commonest": ("the commonest answer", style.PURPLE),
    "few_shot": ("examples in the prompt", style.BLACK),
    "gold_memory": ("own memory", style.BLUE),
    "pooled": ("one pooled controller", style.GREY),
    "two_shot": ("two examples in the prompt", style.BLACK),
    "composed_all_memories": ("sum of all", style.RED),
    "composed_mean": ("mean of all", style.ORANGE),
    "composed_ties": ("sign-elected mean", style.GREEN),
    "lexical": ("lexical", style.ORANGE),
    "embedding": ("embedding", style.PURPLE),
    "hybrid": ("hybrid", style.GREEN),
    "snippets": ("snippets (ours)", style.BLUE),
    "forced": ("always take the best memory", style.RED),
    "abstaining": ("abstain below the threshold", style.BLUE),
}
TEXTS = {
    "descriptor": "Description alone",
    "descriptor_prompts": "With training prompts",
    "descriptor_full": "With completions too",
}


@style.applied()
def log_gates(controller: Controller, title: str = "Log-gates", ax: Axes | None = None) -> Axes:
    """The whole controller: red amplifies a channel, and blue damps it."""
    ax, cap = style.axes(ax, (8.0, 3.2)), controller.cap
    image = ax.imshow(
        controller.dense, cmap="RdBu_r", vmin=-cap, vmax=cap, aspect="auto", interpolation="none"
    )
    ax.set(title=title, xlabel="channel of the residual stream", ylabel="block")
    ax.grid(visible=False)
    ax.figure.colorbar(image, label="log-gate s")
    return ax


@style.applied()
def cross_task(table: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """`tables.cross_task_nll` as a grid. A cell whose interval holds zero is in brackets."""
    ax, names = style.axes(ax, (7.0, 4.6)), list(table["eval_task"].unique())
    change = (table["delta_vs_base"] / table["base_nll"]).to_numpy().reshape(len(names), -1)
    sure = (table["delta_vs_base_low"] > 0) | (table["delta_vs_base_high"] < 0)
    image = ax.imshow(change, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    for ((row, column), value), decided in zip(np.ndenumerate(change), sure, strict=True):
        text = f"{value:+z.0%}" if decided else f"({value:+z.0%})"
        colour = "white" if abs(value) > 0.6 else "black"
        weight = "bold" if row == column else "normal"
        ax.text(column, row, text, ha="center", va="center", color=colour, weight=weight)
    ax.set_xticks(range(len(names)), names)
    ax.set_yticks(range(len(names)), names)
    xlabel = "memory applied (in brackets: the 95% interval includes zero)"
    ax.set(title=title, xlabel=xlabel, ylabel="task evaluated")
    ax.grid(visible=False)
    style.percent(ax.figure.colorbar(image, label="change in NLL from no memory").ax.yaxis)
    return ax


@style.applied()
def conditions(table: pd.DataFrame, shown: Sequence[str], title: str) -> Axes:
    """Some conditions of `estimates.controls`, as a share of each task's base NLL."""
    ax = style.axes(size=(7.0, 4.6))
    plots.dots(
        table[table["condition"].isin(shown)],
        "relative",
        "task",
        "condition",
        looks=LOOKS,
        reference=0,
        ax=ax,
    )
    ax.set(title=title, xlabel="change in NLL from no memory (95% paired interval)")
    style.percent(ax.xaxis)
    plots.legend(ax, 2 if len(shown) > 3 else 3)
    return ax


@style.applied()
def gate_sweep(table: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """`nll` and its interval against `gates`."""
    ax = plots.curves(table.assign(series="memory"), "gates", "nll", "series", looks=LOOKS, ax=ax)
    ylabel = "held-out NLL (nats a token, 95% interval)"
    ax.set(title=title, xlabel="gates in the controller", ylabel=ylabel, ylim=(0, None))
    return ax


@style.applied()
def saturation(
    memories: Mapping[str, Controller], title: str = "Composed log-gates", ax: Axes | None = None
) -> Axes:
    """Where the composed log-gates lie between the caps, under each rule."""
    ax = style.axes(ax)
    for rule, name in zip(rules.NAMED, ("all_memories", "mean", "ties"), strict=True):
        composed = compose(list(memories.values()), rule=rule)
        s, (label, colour) = composed.dense.ravel()[composed.positions], LOOKS[f"composed_{name}"]
        counts, edges = np.histogram(s, 40, (-composed.cap, composed.cap))
        ax.stairs(counts / len(s), edges, label=label, color=colour, linewidth=1.8)
    ax.set(title=title, xlabel="composed log-gate", ylabel="share of gates")
    style.percent(ax.yaxis)
    plots.legend(ax, 3)
    return ax


@style.applied()
def recall(table: pd.DataFrame, title: str) -> list[Axes]:
    """Lines of `estimates.recall` for one kind of query, with a panel for each memory text."""
    modes = list(table["text"].unique())
    panels = style.panels(len(modes), size=(3.0 * len(modes) + 1.2, 4.6), sharey=True)
    for ax, mode in zip(panels, modes, strict=True):
        plots.dots(table[table["text"] == mode], "recall", "task", "retriever", looks=LOOKS, ax=ax)
        ax.set(title=TEXTS[mode], xlabel="top-1 recall (95% interval)", xlim=(-0.04, 1.04))
        style.percent(ax.xaxis)
    panels[0].figure.suptitle(title)
    plots.legend(panels[0], 4)
    return panels


@style.applied()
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
        plots.dots(part, "change", "task", "policy", looks=LOOKS, reference=0, ax=ax)
        ax.set(title=name, xlabel="change in NLL (95% paired interval)")
        ax.locator_params("x", nbins=4)
        style.percent(ax.xaxis)
    panels[0].figure.suptitle(title)
    plots.legend(panels[0], 2)
    return panels


@style.applied()
def collisions(pairs: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """`follow_ups.collisions`: a dot for each pair and seed."""
    ax = style.axes(ax)
    for (kind, pair), own in pairs.groupby(["kind", "pair"]):
        ax.plot(own["cosine"], own["rise"], "o" if kind == "alike" else "x", ms=7, label=pair)
    ax.axhline(0, color=style.BLACK, linewidth=0.8)
    ylabel = "rise in NLL under the sum (nats a token)"
    ax.set(title=title, xlabel="cosine of the two memories' log-gates", ylabel=ylabel)
    plots.legend(ax, 2)
    return ax


@style.applied()
def worth(table: pd.DataFrame, title: str) -> list[Axes]:
    """`follow_ups.worth`: each method's exact replies on each task, beside its three costs."""
    costs = {"stored_bytes": "bytes stored", "train_seconds": "CPU seconds of training"}
    costs["prompt_tokens"] = "prompt tokens a query"
    panels = style.panels(4, size=(10.0, 4.4), sharey=True, width_ratios=(2, 1, 1, 1))
    plots.dots(table, "exact", "task", "method", looks=LOOKS, ax=panels[0])
    panels[0].set(xlabel="exact replies (95% interval over fits)", xlim=(-0.04, 1.04))
    style.percent(panels[0].xaxis)
    for ax, (cost, label) in zip(panels[1:], costs.items(), strict=True):
        exact = table.assign(low=np.nan, high=np.nan)  # a cost has no interval
        plots.dots(exact, cost, "task", "method", looks=LOOKS, ax=ax).set(xlabel=label)
        ax.set_xlim(np.array([-0.05, 1.05]) * table[cost].max())  # from zero, so that ratios show
        ax.tick_params(labelleft=False)
    panels[1].set_xscale("symlog", linthresh=1000)
    panels[1].set_xticks([0, 10**3, 10**6], ["0", "1 kB", "1 MB"])
    panels[1].set_xlim(-300, 3 * table["stored_bytes"].max())
    panels[0].figure.suptitle(title)
    plots.legend(panels[0], 5)
    return panels
