"""The paper's six failure modes, each as a reading and a rule for when it fires.

The paper gives no thresholds. Where a reading has an interval, the rule is that it excludes zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from memfront.core import stats
from memfront.core.stats import Estimate
from memfront.memory.analysis import estimates, geometry
from memfront.memory.controller import Controller, Rule, compose
from memfront.memory.protocol.results import Results

# The authors' composition planner warns above 2% of gates clipped, and below a cosine of -0.1.
SATURATED, HIGH_COSINE = 0.02, 0.1
NEAR_COPY = 0.8  # 5-gram Jaccard


@dataclass(frozen=True)
class Reading:
    failure_mode: str
    measure: str
    estimate: Estimate
    fires: bool

    def line(self) -> dict[str, object]:
        names = {"failure_mode": self.failure_mode, "measure": self.measure}
        return {**names, **stats.columns("reading", self.estimate), "fires": bool(self.fires)}


def _exact(value: float) -> Estimate:
    return Estimate(float(value), np.nan, np.nan)


def lexical_failure(results: Results, text_mode: str) -> Reading:
    """Lexical retrieval misses plain queries that hybrid retrieval gets right."""
    gap = estimates.NOTHING
    if estimates.has_embedder(results):
        options = {"memory_text_mode": text_mode, "abstain": False}
        hybrid, lexical = (
            estimates.found_first(results, "plain", retrieval_method=method, **options)["first"]
            for method in ("hybrid", "lexical")
        )
        gap = stats.difference(hybrid - lexical)
    return Reading("descriptor lexical failure", "hybrid minus lexical recall", gap, gap.low > 0)


def harms(results: Results, tasks: Sequence[str] = ()) -> dict[tuple[str, str], Estimate]:
    """The rise in each task's loss under each other task's memory."""
    return {
        (task, other): estimates.difference(results, task, f"memory:{other}", "base")
        for task, other in permutations(tasks or results.tasks, 2)
    }


def wrong_memory_harm(results: Results, tasks: Sequence[str] = ()) -> Reading:
    """Among these tasks, or all, one's loss is higher under another's memory than under none."""
    rises = harms(results, tasks).values()
    worst = max(
        rises, key=lambda harm: np.nan_to_num(harm.low, nan=-np.inf), default=estimates.NOTHING
    )
    return Reading("wrong-memory harm", "surest rise in NLL over base", worst, worst.low > 0)


def saturation(memories: Sequence[Controller], rule: Rule = "sum") -> Reading:
    """The composed controller has gates at its cap. One memory alone composes nothing."""
    share = geometry.describe(compose(memories, rule=rule))["clip_frac_active"]
    share = share if len(memories) > 1 else np.nan
    measure = "share of composed gates at the cap"
    return Reading("composition saturation", measure, _exact(share), share > SATURATED)


def aligned_drops(results: Results) -> list[Estimate]:
    """What composing costs each task whose controller has a high cosine, of either sign."""
    pairs = geometry.pairs(results.memories)
    aligned = pairs.loc[pairs["gate_cosine"].abs() >= HIGH_COSINE, ["task_i", "task_j"]].to_numpy()
    return [
        estimates.difference(results, task, "composed_all_memories", "gold_memory")
        for task in results.tasks
        if task in aligned
    ]


def gate_collision(results: Results) -> Reading:
    """Two controllers are aligned, and composing hurts one of them."""
    largest = geometry.pairs(results.memories)["gate_cosine"].abs().max()
    fires = any(drop.low > 0 for drop in aligned_drops(results))
    return Reading("gate collision", "largest gate cosine, unsigned", _exact(largest), fires)


def leakage(overlap: pd.DataFrame) -> Reading:
    """An evaluation row, its prompt or a near copy is among the training rows."""
    leaked = overlap[["prompt", "other_task"]].any(axis=1) | (overlap["jaccard"] >= NEAR_COPY)
    return Reading("leakage", "share of rows seen in training", _exact(leaked.mean()), leaked.any())


def choice_length_bias(rows: pd.DataFrame) -> Reading:
    """Over some of `Results.rows`, the two choice accuracies differ."""
    changes = (rows["choice_acc_len_norm"] - rows["choice_acc_sum_loss"]).dropna()
    gap = stats.difference(changes) if len(changes) else estimates.NOTHING
    measure = "per-token minus summed-loss accuracy"
    return Reading("choice length bias", measure, gap, gap.excludes_zero)


def failure_modes(results: Results) -> pd.DataFrame:
    """All six, for one run."""
    by_task = [choice_length_bias(results.rows.loc["base", task]) for task in results.tasks]
    readings = (
        lexical_failure(results, results.settings.retrieval.memory_text_mode),
        wrong_memory_harm(results),
        saturation(list(results.memories.values())),
        gate_collision(results),
        leakage(results.overlap),
        max(by_task, key=lambda r: (r.fires, np.nan_to_num(abs(r.estimate.value), nan=-1))),
    )
    return pd.DataFrame([reading.line() for reading in readings])
