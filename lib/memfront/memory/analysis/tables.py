"""The paper's eleven outputs, under the authors' names. Our additions follow their columns."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import files, stats
from memfront.memory import controller
from memfront.memory.analysis import diagnostics, estimates, geometry
from memfront.memory.analysis.estimates import difference, level
from memfront.memory.protocol.results import CONDITIONS, Results
from memfront.memory.retrieval import Hit

RECALL = ["retrieval_n", "top1_recall", "topk_recall"]


def _listed(hits: Sequence[Hit]) -> dict[str, str]:
    return {
        "retrieved_ids": ";".join(hit.id for hit in hits),
        "retrieved_weights": ";".join(f"{hit.weight:.4f}" for hit in hits),
    }


def _recall(results: Results, **changes: Any) -> pd.DataFrame:
    """By task. The authors' three columns leave out rows with no hit; ours count them as misses."""
    lines = []
    plain = estimates.found_first(results, "plain", **changes).groupby("task")["first"]
    for task, found in estimates.found_first(results, "authors", **changes).groupby(
        "task", sort=False
    ):
        answered, first = int(found["hits"].map(bool).sum()), found["first"].sum()
        gold = [hit.score for hits in found["hits"] for hit in hits if hit.id == task]
        shares = (first / answered, len(gold) / answered) if answered else (np.nan, np.nan)
        lines.append(
            {"task_id": task, **dict(zip(RECALL, (answered, *shares), strict=True))}
            | {"gold_score_mean_when_retrieved": float(np.mean(gold or 0)), "queries": len(found)}
            | stats.columns("top1_recall_all", stats.proportion(first, len(found)))
            | stats.columns("top1_recall_plain", stats.proportion(plain.sum()[task], len(found)))
        )
    return pd.DataFrame(lines)


def summary(results: Results) -> pd.DataFrame:
    options, recall = results.settings.retrieval, _recall(results).set_index("task_id")
    by_descriptor = estimates.found_first(results, "descriptor").set_index("task")["hits"]
    lines = []
    for task in results.tasks:
        retrieved = {
            "retrieved_descriptor_memory": _listed(by_descriptor[task]),
            "retrieved_query_memory": dict.fromkeys(_listed([]), "per-example"),
        }
        for condition in CONDITIONS:
            rows = results.rows.loc[condition, task]
            delta = difference(results, task, condition, "base")
            picks = difference(results, task, condition, "base", "choice_acc_len_norm")
            line: dict[str, Any] = {
                "task_id": task,
                "condition": condition,
                "retriever": options.retrieval_method,
                "retrieval_text_mode": options.memory_text_mode,
                "nll": rows["loss"].sum() / rows["tokens"].sum(),
                "token_acc": rows["hits"].sum() / rows["tokens"].sum(),
                "tokens": rows["tokens"].sum(),
                "choice_acc": rows["choice_acc_len_norm"].mean(),
                **rows[["choice_acc_len_norm", "choice_acc_sum_loss"]].mean(),
                "choice_n": rows["choice_acc_len_norm"].count(),
                "nll_delta_vs_base": delta.value,
                **retrieved.get(condition, _listed([])),
                **{name: recall.loc[task, name] for name in RECALL},
                **stats.columns("nll_delta_vs_base", delta),
                **stats.columns("choice_acc_delta_vs_base", picks),
                **rows[["choice_acc_per_character", "choice_acc_per_byte"]].mean(),
            }
            lines.append(line | {"rows": len(rows), "truncated_rows": rows["truncated"].sum()})
    return pd.DataFrame(lines)


def cross_task_nll(results: Results) -> pd.DataFrame:
    lines = []
    for task in results.tasks:
        base = level(results.rows.loc["base", task]).value
        for memory in results.tasks:
            delta = difference(results, task, f"memory:{memory}", "base")
            lines.append(
                {"eval_task": task, "memory_id": memory, "base_nll": base}
                | {"memory_nll": base + delta.value, "delta_vs_base": delta.value}
                | {"is_gold": int(memory == task), **stats.columns("delta_vs_base", delta)}
            )
    return pd.DataFrame(lines)


def selectivity_summary(results: Results) -> pd.DataFrame:
    """The margin's interval lies above zero only if gold beats every wrong memory."""
    lines = []
    for task, table in cross_task_nll(results).groupby("eval_task", sort=False):
        gold = table[table["is_gold"] == 1].iloc[0]
        wrong = table[table["is_gold"] == 0].sort_values("memory_nll", kind="stable")
        line = {"eval_task": task, "base_nll": gold["base_nll"]}
        line |= {"gold_memory_nll": gold["memory_nll"], "gold_delta": gold["delta_vs_base"]}
        named = {"gold": gold}
        for name, place in (("best_wrong", 0), ("worst_wrong", -1)):
            named[name] = found = wrong.iloc[place] if len(wrong) else pd.Series(np.nan, gold.index)
            line |= {f"{name}_memory": found["memory_id"], f"{name}_nll": found["memory_nll"]}
            line |= {f"{name}_delta": found["delta_vs_base"]}
        margins = [
            difference(results, task, f"memory:{m}", "gold_memory") for m in wrong["memory_id"]
        ]
        line |= stats.columns("gold_vs_best_wrong_margin", estimates.least(margins))
        for name, found in named.items():
            line |= {
                f"{name}_delta_{end}": found[f"delta_vs_base_{end}"] for end in ("low", "high")
            }
        lines.append(line)
    return pd.DataFrame(lines)


def retrieval_recall(results: Results, method: str | None = None) -> pd.DataFrame:
    method = method or str(results.settings.retrieval.retrieval_method)
    table = _recall(results, retrieval_method=method).drop(columns="gold_score_mean_when_retrieved")
    table.insert(1, "retriever", method)
    return table


def retrieval_method_comparison(results: Results) -> pd.DataFrame:
    frames = [
        retrieval_recall(results, method)
        if method == "lexical" or estimates.has_embedder(results)
        else pd.DataFrame([{"retriever": method, "error": results.manifest["embedder"]["error"]}])
        for method in results.settings.retrieval_compare_methods or [None]
    ]
    table, first = pd.concat(frames, ignore_index=True), ["retriever", "task_id", *RECALL]
    return table.reindex(columns=[*first, *table.columns.difference(first, sort=False)])


def retrieval_sweep(results: Results) -> pd.DataFrame:
    depths = range(1, min(5, len(results.tasks)) + 1)
    table = pd.concat([_recall(results, top_k=k).assign(top_k=k) for k in depths])
    columns = ["task_id", "top_k", *RECALL, "gold_score_mean_when_retrieved", "queries"]
    return table.sort_index(kind="stable")[columns].reset_index(drop=True)


def per_example_retrieved_memory(results: Results) -> pd.DataFrame:
    found = estimates.found_first(results, "authors")
    return pd.DataFrame(
        {"row": row, **_listed(hits), "task_id": task}
        | {"gold_retrieved": int(any(hit.id == task for hit in hits))}
        for task, row, hits in found[["task", "row", "hits"]].to_numpy()
    )


def leakage_audit(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "task_id": task,
            "train_n": len(results.manifest["tasks"][task]["train_ids"]),
            "eval_n": len(rows),
            "exact_train_eval_overlaps": rows["exact"].sum(),
            "max_5gram_jaccard_mean": rows["jaccard"].mean(),
            "max_5gram_jaccard_max": rows["jaccard"].max(),
            "prompt_overlaps": rows["prompt"].sum(),
            "cross_task_prompt_overlaps": rows["other_task"].sum(),
            "note": results.manifest["tasks"][task]["note"],
        }
        for task, rows in results.overlap.groupby("task", sort=False)
    )


def composition_report(results: Results) -> dict[str, Any]:
    paths = {task: f"controllers/{task}.safetensors" for task in results.tasks}
    described = [
        {"path": paths[task], "n_gates": len(c.positions), "max_log_gate": c.cap}
        | {"hook_site": c.hook_site, "theory_version": f"{controller.FORMAT}-{controller.VERSION}"}
        | {**asdict(c.identity), "l2": geometry.describe(c)["l2"]}
        for task, c in results.memories.items()
    ]
    pairs = []
    for pair in geometry.pairs(results.memories).to_dict("records"):
        a, b = pair.pop("task_i"), pair.pop("task_j")
        places = {"i": results.tasks.index(a), "j": results.tasks.index(b)}
        pairs.append(places | {"path_i": paths[a], "path_j": paths[b]} | pair)
    composed = geometry.compositions(results.memories).to_dict("records")
    return {"controllers": described, "pairs": pairs, "composed": composed}


def fits(results: Results) -> pd.DataFrame:
    """Each fit's time, its first and last batch's loss, and its training NLL if that was scored."""
    curves, lines = results.curves.groupby("memory")["loss"], []
    for name, facts in results.manifest["fits"].items():
        line = {"memory": name, **facts}
        line |= {"first_batch_nll": curves.first()[name], "last_batch_nll": curves.last()[name]}
        for when in ("before", "after"):
            if (key := (f"train_{when}", name)) in results.rows.index:
                line[f"train_nll_{when}"] = level(results.rows.loc[key]).value
        lines.append(line)
    return pd.DataFrame(lines)


Table = Callable[[Results], pd.DataFrame]
AUTHORS: dict[str, Table] = {
    "summary": summary,
    "cross_task_nll": cross_task_nll,
    "retrieval_recall": retrieval_recall,
    "retrieval_method_comparison": retrieval_method_comparison,
    "retrieval_sweep": retrieval_sweep,
    "per_example_retrieved_memory": per_example_retrieved_memory,
    "selectivity_summary": selectivity_summary,
    "controller_diagnostics": lambda results: geometry.singles(results.memories),
    "controller_pairwise_geometry": lambda results: geometry.pairs(results.memories),
    "leakage_audit": leakage_audit,
}
OURS: dict[str, Table] = {
    "composed_diagnostics": lambda results: geometry.compositions(results.memories),
    "failure_modes": diagnostics.failure_modes,
    "fits": fits,
    "retrieval_by_text_mode": estimates.recall,
    "abstention": lambda r: (
        estimates.abstention(r) if estimates.has_embedder(r) else pd.DataFrame()
    ),
    "controls": lambda r: estimates.controls(r) if r.settings.controls else pd.DataFrame(),
    "generated_answers": estimates.answers,
}


def write_tables(results: Results, folder: files.PathLike) -> dict[str, pd.DataFrame]:
    """Write the eleven outputs and those of ours that the run measured; return the tables."""
    written = {}
    for name, table in (AUTHORS | OURS).items():
        frame, path = table(results), Path(folder) / f"{name}.csv"
        if len(frame.columns):
            files.write_csv(path, frame, "%.10g")
            written[name] = frame
        else:
            path.unlink(missing_ok=True)  # an earlier run's would pass for this one's
    files.write_json(Path(folder) / "composition_report.json", composition_report(results))
    return written
