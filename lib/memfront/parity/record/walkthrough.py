"""Look inside a record circuit while it works on one instance."""

import numpy as np

from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.instance import instance_cells
from memfront.parity.machine.builder import Builder
from memfront.parity.machine.engine import run
from memfront.parity.record.decoder import reduce_system
from memfront.parity.record.design import Design


def reduced_system(spec: Spec, design: Design, inputs: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """A record circuit's matrix after elimination, labels last, and each place's column."""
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
