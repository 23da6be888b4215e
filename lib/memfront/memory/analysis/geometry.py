"""The size of controllers, how near they are to their cap, and the angles between them."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from memfront.memory import rules
from memfront.memory.controller import Controller, compose

CLIPPED = 0.99  # of the cap
PAIR_COLUMNS = ["a_gates", "b_gates", "overlap_gates", "union_gates", "jaccard"]
PAIR_COLUMNS += ["opposing_overlap_gates", "opposing_overlap_fraction"]
PAIR_COLUMNS += ["gate_l2_a", "gate_l2_b", "gate_dot", "gate_cosine"]


def describe(controller: Controller) -> dict[str, float]:
    size = np.abs(controller.dense.ravel())
    active = size[size > 0] if size.any() else np.zeros(1)
    return {
        "n_gates": len(controller.positions),
        "dense_dim": len(size),
        "l2": float(np.linalg.norm(size)),
        "l1": float(size.sum()),
        "max_abs": float(size.max()),
        "mean_abs_active": float(active.mean()),
        "clip_frac_active": float((active >= CLIPPED * controller.cap).mean()),
        "max_log_gate": controller.cap,
    }


def compare(a: Controller, b: Controller) -> dict[str, float]:
    x, y = a.dense.ravel(), b.dense.ravel()
    overlap = len(np.intersect1d(a.positions, b.positions))
    union, opposing = len(a.positions) + len(b.positions) - overlap, int((x * y < 0).sum())
    norms, dot = (float(np.linalg.norm(x)), float(np.linalg.norm(y))), float(x @ y)
    counts = len(a.positions), len(b.positions), overlap, union, overlap / union
    cosine = dot / (norms[0] * norms[1]) if min(norms) else 0.0
    values = (*counts, opposing, opposing / max(overlap, 1), *norms, dot, cosine)
    return dict(zip(PAIR_COLUMNS, values, strict=True))


def singles(memories: Mapping[str, Controller]) -> pd.DataFrame:
    return pd.DataFrame([{"task_id": id, **describe(c)} for id, c in memories.items()])


def at_cap(memories: Mapping[str, Controller]) -> pd.DataFrame:
    """The share of gates at the cap, in each memory and in all of them under each rule."""
    names = {"sum": "their sum", "mean": "their mean", "ties": "their sign-elected mean"}
    combined = {name: compose(list(memories.values()), rule=rule) for rule, name in names.items()}
    shares = {name: describe(c)["clip_frac_active"] for name, c in {**memories, **combined}.items()}
    return pd.DataFrame(shares.items(), columns=["memory", "gates_at_the_cap"])


def pairs(memories: Mapping[str, Controller]) -> pd.DataFrame:
    lines = [
        compare(memories[a], memories[b]) | {"task_i": a, "task_j": b}
        for a, b in combinations(memories, 2)
    ]
    return pd.DataFrame(lines, columns=[*PAIR_COLUMNS, "task_i", "task_j"])


def compositions(memories: Mapping[str, Controller]) -> pd.DataFrame:
    """All the memories as one controller, under each rule."""
    together = list(memories.values())
    return pd.DataFrame([{"rule": r, **describe(compose(together, rule=r))} for r in rules.NAMED])
