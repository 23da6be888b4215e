"""Look inside a record circuit while it works on one instance."""

from itertools import chain, combinations

import numpy as np
import pandas as pd

from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.instance import instance_cells
from memfront.parity.machine.builder import Builder
from memfront.parity.machine.engine import run
from memfront.parity.record.decoder import reduce_system
from memfront.parity.record.design import Design


def reduced_system(spec: Spec, design: Design, inputs: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The circuit's matrix after elimination, labels last, and the column behind each place."""
    b = Builder()
    data, order = instance_cells(b, spec), design.order(spec)
    tableau = reduce_system(b, data, order, spec.k_secret, design)
    columns = tableau.catch_up(range(design.rows, tableau.count))
    entries = [pivot.entry(column) for pivot in tableau.pivots for column in columns]
    places = tableau.unswapped([b.constant(place) for place in range(tableau.count - 1)])
    values = run(b.finish(data.inputs, entries + places), inputs[None])[0]
    free = values[: len(entries)].reshape(design.rows, -1)
    origins = [order[1 + index] for index in np.argsort(values[len(entries) :])]
    return np.hstack([np.eye(design.rows, dtype=np.int8), free]), origins


def state_weights(reduced: np.ndarray, k: int, most: int = 2) -> pd.DataFrame:
    """For each choice of at most `most` free columns, the weight of the solution that it fixes."""
    *free, labels = reduced[:, len(reduced) :].T
    states = list(chain(*(combinations(range(len(free)), size) for size in range(most + 1))))
    seen = np.array([len(s) + (sum((free[j] for j in s), labels) % 2).sum() for s in states])
    return pd.DataFrame({"state": states, "weight": seen + (seen - k) % 2})
