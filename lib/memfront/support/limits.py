"""What the paper's sweep does not ask: why memories empty, and how few slots can be exact."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from memfront.core import cache
from memfront.support import runs, tables
from memfront.support.batches import Stream
from memfront.support.executor import Memory, stride
from memfront.support.kernels import METRICS
from memfront.support.settings import Settings

LINE_NUMBERS = 4  # the lazy start's origin and direction


def finished(base: Settings, variations: list[dict]) -> pd.DataFrame:
    """The headline rows of `base` under each set of changes, skipping budgets that stop early."""
    changed = [replace(base, **changes) for changes in variations]
    return tables.at_full_budget(
        runs.sweep([replace(s, budgets=(max(s.lengths),)) for s in changed])
    )


def chance_of_empty(modulus: int, capacity: int, survivors: int) -> float:
    """The chance that `capacity` random starts all miss the `survivors` that matter."""
    capacity = min(capacity, modulus)
    return math.comb(modulus - survivors, capacity) / math.comb(modulus, capacity)


def _predict_empty(s: Settings) -> pd.DataFrame:
    stream, rows = Stream(s), []
    for length, query in product(s.lengths, s.queries):
        scores = stream.draw(length).score(Memory(1), query, (length,))
        sizes, counts = np.unique(scores[..., METRICS.index("target_support")], return_counts=True)
        for capacity in s.capacities:
            chances = [chance_of_empty(s.modulus, capacity, int(size)) for size in sizes]
            rows.append((capacity, length, np.average(chances, weights=counts)))
    table = pd.DataFrame(rows, columns=["slot_capacity", "length", "predicted"])
    return table.groupby(["slot_capacity", "length"], as_index=False).mean()


def empty_rates(settings: Settings) -> pd.DataFrame:
    """The measured empty-slot rate, beside its prediction from the final support's size alone."""
    rows = finished(settings, [{"init_strategy": "stride"}, {"init_strategy": "random"}])
    keys = ["init_strategy", "slot_capacity", "length"]
    return tables.with_intervals(rows, keys, ["empty_rate"]).merge(
        cache.call(_predict_empty, settings)
    )


def lazy_threshold(base: Settings, moduli: list[tuple[int, int]]) -> pd.DataFrame:
    """For each (p, m): the exact-belief rate of the lazy start at ⌈p/m⌉ slots, and at one fewer."""
    rows = []
    for p, m in moduli:
        enough = -(-p // m)
        changes = {"modulus": p, "observe_mod": m, "capacities": [enough - 1, enough]}
        measured = finished(base, [changes | {"init_strategy": "lazy"}])
        exact = measured.groupby("slot_capacity").exact_rate.mean()
        rows.append(
            {
                "p": p,
                "m": m,
                "prime": all(p % divisor for divisor in range(2, math.isqrt(p) + 1)),
                "slots": enough,
                "numbers_held": 2 * enough + LINE_NUMBERS,
                "numbers_at_S=p": 2 * p,
                "programs": measured.n.sum() // 2,
                "exact": exact[enough],
                "exact_with_one_fewer": exact[enough - 1],
            }
        )
    return pd.DataFrame(rows)


def aliasing(base: Settings, observe_mods: range) -> pd.DataFrame:
    """Stride against random starts as m varies, with the share of residues that the stride hits."""
    pairs = product(["stride", "random"], observe_mods)
    rows = finished(base, [{"init_strategy": start, "observe_mod": m} for start, m in pairs])
    covered = [
        len(set(stride(row.modulus, row.slot_capacity) % row.observe_mod)) / row.observe_mod
        for row in rows.itertuples()
    ]
    table = tables.with_intervals(rows, ["init_strategy", "observe_mod"], ["query_mass"])
    return table.assign(residues_covered=np.where(rows.init_strategy == "stride", covered, np.nan))
