"""Sweeps over capacities, lengths, query types and budgets."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import parallel
from memfront.support import plain
from memfront.support.batches import Batch, Stream
from memfront.support.executor import Memory
from memfront.support.kernels import METRICS
from memfront.support.settings import Settings

CONSTANTS = ("modulus", "observe_mod", "observe_prob", "op_family", "init_strategy")


def _is_compiled(settings: Settings) -> bool:
    return not settings.steps and settings.evict == "heaviest"


def _draw(stream: Stream, length: int, query: str) -> Batch | plain.Programs:
    """Without steps of your own, the programs are the paper's whichever executor scores them."""
    settings = stream.settings
    if settings.steps:
        names = [f"{query} {number}" for number in range(settings.examples)]
        return plain.Programs([plain.random_program(settings, length, name) for name in names])
    batch = stream.draw(length)
    if _is_compiled(settings):
        return batch
    return plain.Programs([batch.program(index) for index in range(len(batch))])


def measure(settings: Settings) -> pd.DataFrame:
    """The mean and variance of each metric, a row for each (capacity, length, query type, K)."""
    stream, s = Stream(settings), settings
    cells = list(product(s.lengths, s.queries))
    moments = np.empty((len(s.capacities), len(cells), len(s.budgets), 2, len(METRICS)))
    for cell, (length, query) in enumerate(cells):
        batch = _draw(stream, length, query)
        for index, capacity in enumerate(s.capacities):
            memory = Memory(
                capacity, s.init_strategy, s.evict, seed=abs(s.seed) * len(cells) + cell
            )
            scores = batch.score(memory, query, s.budgets)
            variance = scores.var(0, ddof=1) if s.examples > 1 else np.nan
            moments[index, cell, :, 0], moments[index, cell, :, 1] = scores.mean(0), variance
    keys = pd.DataFrame(
        product(s.capacities, s.lengths, s.queries, s.budgets),
        columns=["slot_capacity", "length", "query_type", "k"],
    )
    constants = pd.DataFrame({name: getattr(s, name) for name in CONSTANTS}, keys.index)
    names = [*METRICS, *(f"{metric}_variance" for metric in METRICS)]
    values = pd.DataFrame(moments.reshape(len(keys), -1), columns=names)
    return pd.concat([constants, keys.assign(n=s.examples), values], axis="columns")


def sweep(settings: Settings | Iterable[Settings] | None = None, **changes: Any) -> pd.DataFrame:
    """Measure one or several `Settings`, after applying `changes` to each.

    For example `sweep(PHASES["main"], seed=1)`, or `sweep(modulus=31, capacities=[4, 8])`. Returns
    the mean and variance of each metric, for each capacity, length, query type and budget. With
    `steps` or `evict` of your own, the plain executor does the work, and nothing is cached.
    """
    chosen = settings or Settings()
    units = [replace(s, **changes) for s in ([chosen] if isinstance(chosen, Settings) else chosen)]
    if all(map(_is_compiled, units)):
        return pd.concat(parallel.map(measure, units, label="sweeps"), ignore_index=True)
    return pd.concat(map(measure, parallel.progress(units, "sweeps")), ignore_index=True)
