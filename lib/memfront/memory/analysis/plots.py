"""Figures of paper 3. Each takes a table or some controllers, and a title."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from memfront.core import plots, stats, style
from memfront.memory import rules
from memfront.memory.controller import Controller, compose

# The label and colour of each thing, the same in every figure.
LOOKS = {
    "base": ("no memory", style.GREY),
    "memory": ("a memory", style.BLUE),
    "lora": ("LoRA, rank 8", style.ORANGE),
    "lora_1": ("LoRA, rank 1", style.GREEN),
    "commonest": ("the commonest answer", style.PURPLE),
    "few_shot": ("examples in the prompt", style.BLACK),
    "gold_memory": ("own memory", style.BLUE),
    "pooled": ("one memory for all tasks", style.GREY),
    "two_shot": ("two examples in the prompt", style.BLACK),
    "composed_all_memories": ("sum of all", style.RED),
    "composed_mean": ("mean of all", style.ORANGE),
    "composed_ties": ("sign-elected mean", style.GREEN),
    "lexical": ("lexical", style.ORANGE),
    "embedding": ("embedding", style.PURPLE),
    "hybrid": ("hybrid", style.GREEN),
    "snippets": ("snippets (ours)", style.BLUE),
    "shuffled": ("a memory of shuffled answers", style.SKY),
    "chance": ("a blind guess", style.GREY),
}
# What a reader is shown in place of our names for tasks.
NAMES = {"gsm8k": "GSM8K", "mbpp": "MBPP", "hellaswag": "HellaSwag", "arc_easy": "ARC-Easy"}
NAMES |= {"boolq": "BoolQ", "arc_challenge": "ARC-Challenge", "off_topic": "no task"}
NAMES |= {"mbpp_a": "half of MBPP", "mbpp_b": "the other half of MBPP"}
TEXTS = {
    "descriptor": "Description alone",
    "descriptor_prompts": "With training prompts",
    "descriptor_full": "With completions too",
}


def in_words(table: pd.DataFrame, form: str = ".2f") -> pd.DataFrame:
    """A table for display: intervals beside their values, and tasks and methods by their names."""
    labels = NAMES | {name: label for name, (label, _) in LOOKS.items()}
    shown = stats.readable(table, form).drop(columns=["basis", "undecided"], errors="ignore")
    if "model" in shown and shown["model"].nunique() == 1:
        del shown["model"]
    return shown.map(lambda cell: labels.get(cell, cell) if isinstance(cell, str) else cell)


def by_condition(summary: pd.DataFrame) -> pd.DataFrame:
    """`tables.summary` for display: each task's loss with no memory, and its change under each."""
    labels = {"gold_memory": "its own memory", "retrieved_query_memory": "the memory found for it"}
    labels["composed_all_memories"] = "the sum of all five"
    rows = stats.readable(summary, "+.2f").replace({"task_id": NAMES})
    changes = rows.pivot(index="task_id", columns="condition", values="nll_delta_vs_base")
    base = rows[rows["condition"] == "base"].set_index("task_id")["nll"]
    shown = base.to_frame("loss with no memory").rename_axis("task")
    return shown.assign(**{f"change with {label}": changes[name] for name, label in labels.items()})


@style.applied()
def gate_diagram(cap: float, title: str = "", ax: Axes | None = None) -> Axes:
    """Five channels between two blocks, each with a gate whose log lies within `cap`."""
    ax = style.axes(ax, (7.0, 3.2))
    box = {"boxstyle": "round,pad=0.5", "facecolor": "#eeeeee", "edgecolor": style.GREY}
    for x, name in ((0, "a frozen block"), (4, "the next block")):
        ax.text(x, 2, f"{name:^36}", rotation=90, ha="center", va="center", bbox=box)
    for channel, share in enumerate((0.9, -0.6, 0.2, -1.0, 0.5)):
        colour = style.RED if share > 0 else style.BLUE
        ax.annotate("", (3.8, channel), (0.2, channel), arrowprops={"arrowstyle": "->"})
        ax.text(0.4, channel - 0.12, f"channel {channel + 1}", fontsize="small")
        gate = box | {"facecolor": "white", "edgecolor": colour}
        ax.text(2, channel, f"× {np.exp(share * cap):.3f}", ha="center", va="center", bbox=gate)
    ax.set(title=title, xlim=(-0.3, 4.3), ylim=(4.6, -0.6))
    ax.set_axis_off()
    return ax


@style.applied()
def training(curve: Sequence[float], title: str = "", ax: Axes | None = None) -> Axes:
    """The `curve` of a fitted controller: the loss on each step's batch, before that step."""
    ax = style.axes(ax, (7.0, 3.4))
    ax.plot(range(1, len(curve) + 1), curve, "o-", color=style.BLUE)
    ax.set(title=title, xlabel="training step", ylabel="loss (nats a token)", ylim=(0, None))
    ax.locator_params("x", integer=True)
    return ax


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
    ax, names = style.axes(ax, (7.0, 4.6)), list(table["eval_task"].replace(NAMES).unique())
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
    style.percent(ax.figure.colorbar(image, label="change in loss from no memory").ax.yaxis)
    return ax


@style.applied()
def conditions(table: pd.DataFrame, shown: Sequence[str], title: str) -> Axes:
    """Some conditions of `estimates.controls`, as a share of each task's base NLL."""
    ax = style.axes(size=(7.0, 4.6))
    plots.dots(
        table[table["condition"].isin(shown)].replace({"task": NAMES}),
        "relative",
        "task",
        "condition",
        looks=LOOKS,
        reference=0,
        ax=ax,
    )
    ax.set(title=title, xlabel="change in loss from no memory (95% paired interval)")
    style.percent(ax.xaxis)
    plots.legend(ax, 2 if len(shown) > 3 else 3)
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
        own = table[table["text"] == mode].replace({"task": NAMES})
        plots.dots(own, "recall", "task", "retriever", looks=LOOKS, ax=ax)
        ax.set(title=TEXTS[mode], xlabel="queries that find their memory", xlim=(-0.04, 1.04))
        style.percent(ax.xaxis)
    panels[0].figure.suptitle(title)
    plots.legend(panels[0], 4)
    return panels


@style.applied()
def collisions(pairs: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """`follow_ups.collisions`: a dot for each pair and seed."""
    ax = style.axes(ax)
    for (kind, pair), own in pairs.groupby(["kind", "pair"]):
        label = " + ".join(NAMES.get(name, name) for name in pair.split(" + "))
        ax.plot(own["cosine"], own["rise"], "o" if kind == "alike" else "x", label=label)
    ax.axhline(0, color=style.BLACK, linewidth=0.8)
    ylabel = "rise in loss under the sum (nats a token)"
    ax.set(title=title, xlabel="cosine of the two memories' log-gates", ylabel=ylabel)
    plots.legend(ax, 2)
    return ax


@style.applied()
def worth(table: pd.DataFrame, title: str) -> list[Axes]:
    """`follow_ups.worth`: each method's exact replies on each task, beside its two costs."""
    table = table.assign(kilobytes=table["stored_bytes"] / 1000)
    costs = {"kilobytes": "kilobytes stored", "train_seconds": "CPU seconds of training"}
    panels = style.panels(3, size=(9.0, 4.4), sharey=True, width_ratios=(2, 1, 1))
    plots.dots(table, "exact", "task", "method", looks=LOOKS, ax=panels[0])
    panels[0].set(xlabel="exact replies (95% interval over fits)", xlim=(-0.04, 1.04))
    style.percent(panels[0].xaxis)
    for ax, (cost, label) in zip(panels[1:], costs.items(), strict=True):
        exact = table.assign(low=np.nan, high=np.nan)  # a cost has no interval
        plots.dots(exact, cost, "task", "method", looks=LOOKS, ax=ax).set(xlabel=label)
        ax.set_xlim(np.array([-0.05, 1.05]) * table[cost].max())  # from zero, so that ratios show
        ax.tick_params(labelleft=False)
    panels[0].figure.suptitle(title)
    plots.legend(panels[0], 5)
    return panels
