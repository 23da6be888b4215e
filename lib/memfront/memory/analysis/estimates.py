"""Estimates from a run's rows, each with a 95% interval. Differences are paired by row.

The intervals cover the draw of evaluation rows, not the luck of a fit.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import stats
from memfront.core.stats import Estimate
from memfront.memory.protocol.results import Results, search
from memfront.memory.settings import METHODS, TEXT_MODES
from memfront.memory.tasks.benchmarks import OFF_TOPIC

NOTHING = Estimate(np.nan, np.nan, np.nan)
FORMAT_CONTROLS = ("gold_memory", "pooled", "two_shot")
GATE_CONTROLS = ("scored_gates", "random_gates")
COMPOSITIONS = ("composed_all_memories", "composed_mean", "composed_ties")
CONTROL_CONDITIONS = (*FORMAT_CONTROLS, *GATE_CONTROLS, *COMPOSITIONS)


def average(estimates: Iterable[Estimate]) -> Estimate:
    """The mean over tasks. Their rows are independent, so the half-widths add in quadrature."""
    value, low, high = np.array(list(estimates), float).reshape(-1, 3).T
    if not len(value):
        return NOTHING
    below, above = (np.linalg.norm(side - value) / len(value) for side in (low, high))
    return Estimate(*map(float, (value.mean(), value.mean() - below, value.mean() + above)))


def least(estimates: Iterable[Estimate]) -> Estimate:
    """The smallest of several. Its interval lies above zero only if every one of theirs does."""
    found = np.array(list(estimates), float)
    return Estimate(*map(float, found.min(0))) if len(found) else NOTHING


def level(rows: pd.DataFrame, column: str = "loss") -> Estimate:
    """NLL (`loss`), token accuracy (`hits`) or a choice accuracy, over some of `Results.rows`."""
    rows = rows.dropna(subset=column)
    if column in ("loss", "hits"):
        return stats.ratio(rows[column], rows["tokens"])
    return stats.proportion(rows[column].sum(), len(rows)) if len(rows) else NOTHING


def difference(results: Results, task: str, a: str, b: str, column: str = "loss") -> Estimate:
    """Condition a minus condition b, on the rows of the task that both have."""
    first, second = results.rows.loc[a, task], results.rows.loc[b, task]
    change = (first[column] - second[column]).dropna()
    if column in ("loss", "hits"):
        return stats.ratio(change, first["tokens"][change.index])
    return stats.difference(change) if len(change) else NOTHING


def overall(results: Results, a: str, b: str) -> Estimate:
    """The `difference` in loss, averaged over the tasks that have both conditions."""
    tasks = [t for t in results.tasks if all((c, t) in results.rows.index for c in (a, b))]
    return average(difference(results, task, a, b) for task in tasks)


def controls(
    results: Results, conditions: Sequence[str] = CONTROL_CONDITIONS, all_rows: bool = False
) -> pd.DataFrame:
    """Conditions beside base and gold memory, by default on the rows that the controls used."""
    limit, losses = np.inf if all_rows else results.settings.control_rows or np.inf, results.losses
    same, lines = replace(results, losses=losses[losses["row"] < limit]), []
    for task in results.tasks:
        for condition in ("base", *conditions):
            if (condition, task) in same.rows.index:
                rows, base = same.rows.loc[condition, task], same.rows.loc["base", task]["loss"]
                lines.append(
                    {"task": task, "condition": condition, "rows": len(rows)}
                    | stats.columns("nll", level(rows))
                    | stats.columns("vs_base", difference(same, task, condition, "base"))
                    | stats.columns("relative", stats.ratio(rows["loss"] - base, base))
                    | stats.columns("vs_gold", difference(same, task, condition, "gold_memory"))
                    | stats.columns("choice_acc", level(rows, "choice_acc_len_norm"))
                    | {"truncated_rows": int(rows["truncated"].sum())}
                )
    return pd.DataFrame(lines)


def answers(results: Results) -> pd.DataFrame:
    """The accuracy of generated answers, with no memory and with the task's own."""
    lines = []
    for task, marks in results.answers.groupby("task", sort=False):
        right = marks.pivot(index="row", columns="condition", values="correct")
        line = {"task": task, "rows": len(right)}
        for condition in ("base", "gold_memory"):
            line |= stats.columns(condition, stats.proportion(right[condition].sum(), len(right)))
        lines.append(
            line | stats.columns("gain", stats.difference(right["gold_memory"] - right["base"]))
        )
    return pd.DataFrame(lines)


def found_first(results: Results, kind: str = "plain", **changes: Any) -> pd.DataFrame:
    """For each query of a kind: its hits, and whether its memory is `first`, or `among` them."""
    found = search(results.scores, results.settings.change(**changes).retrieval, kind)
    ids = [[hit.id for hit in hits] for hits in found["hits"]]
    pairs = list(zip(found["task"], ids, strict=True))
    first = [float(task in own[:1]) for task, own in pairs]
    return found.assign(first=first, among=[float(task in own) for task, own in pairs])


def has_embedder(results: Results) -> bool:
    return "error" not in results.manifest["embedder"]


def recall(results: Results, top_k: int = 1, **changes: object) -> pd.DataFrame:
    """Recall by memory text, retriever, kind of query and task. No hit counts as a miss."""
    lines = []
    for mode in TEXT_MODES:
        for method in METHODS if has_embedder(results) else ["lexical"]:
            for kind in ("authors", "plain"):
                options = {"memory_text_mode": mode, "retrieval_method": method, "abstain": False}
                found = found_first(results, kind, top_k=top_k, **options, **changes)
                for task, group in [*found.groupby("task", sort=False), ("all", found)]:
                    estimate = stats.proportion(group["among"].sum(), len(group))
                    names = {"text": mode, "retriever": method, "queries": kind, "task": task}
                    lines.append(names | stats.columns("recall", estimate))
    return pd.DataFrame(lines)


def abstention(results: Results) -> pd.DataFrame:
    """What taking the best memory, or abstaining, does to the loss of three kinds of plain query.

    `on_topic` rows have their memory in the store. `left_out` are the same rows with that memory
    removed, and the thresholds set without it. `off_topic` rows belong to no task. Changes are in
    nats a token against the base model, and `prevented` is `forced` minus `abstaining`.
    """
    forced = replace(results.settings.retrieval, top_k=1, abstain=False)
    cases = [("on_topic", task, "plain", "") for task in results.tasks]
    cases += [("left_out", task, "plain", task) for task in results.tasks if results.tasks[1:]]
    if ("base", OFF_TOPIC) in results.rows.index:
        cases.append((OFF_TOPIC, OFF_TOPIC, OFF_TOPIC, ""))
    lines = []
    for queries, task, kind, without in cases:
        base, loss = results.rows.loc["base", task], results.rows["loss"].xs(task, level="task")
        line, change = {"queries": queries, "task": task, "rows": len(base)}, {}
        line["base_nll"] = base["loss"].sum() / base["tokens"].sum()
        for name, options in (("forced", forced), ("abstaining", replace(forced, abstain=True))):
            found = search(results.scores, options, kind, without)
            hits = list(found["hits"][found["task"] == task])[: len(base)]
            used = [(f"memory:{h[0].id}" if h else "base", row) for row, h in enumerate(hits)]
            change[name] = loss[used].to_numpy() - base["loss"].to_numpy()
            line |= stats.columns(
                f"{name}_answered", stats.proportion(sum(map(bool, hits)), len(hits))
            )
            line |= stats.columns(name, stats.ratio(change[name], base["tokens"]))
        prevented = stats.ratio(change["forced"] - change["abstaining"], base["tokens"])
        lines.append(line | stats.columns("prevented", prevented))
    return pd.DataFrame(lines)
