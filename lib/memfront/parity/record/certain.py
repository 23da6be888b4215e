"""Exhaustive search on packed columns, which is right on every instance.

Proof. Packing loses no bit, and every set of k columns is added to the labels and compared with
zero in full. A task's instance has exactly one set that fits, and that set's columns are the only
ones ever noted. No step depends on the rank of the rows.
"""

from functools import reduce
from operator import or_

from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.instance import instance_cells, within
from memfront.parity.machine.builder import Builder, Cell
from memfront.parity.machine.circuit import Circuit
from memfront.parity.record.columns import Column, add, pack
from memfront.parity.record.decoder import answer
from memfront.parity.record.design import even_cells


def draft(spec: Spec, columns: int | None = None, outputs: int | None = None) -> Circuit:
    """Try every secret within the first `columns` columns, by default all of them."""
    n, k, m, _ = spec
    b, count = Builder(), within("columns", columns, k, n)
    data, widths = instance_cells(b, spec), even_cells(m)
    with b.phase("pack"):
        packed = [pack([row[c] for row in data.rows], widths) for c in range(count)]
        labels = pack(data.labels, widths)
    noted = [b.constant(0)] * k  # for each depth, 1 + the secret's column there

    def search(rest: Column, start: int, depth: int) -> Cell:
        """1 + the column from `start` on with which the secret continues, or else 0."""
        found = b.constant(0)
        for column in range(start, count - (k - 1 - depth)):
            residue = add(rest, packed[column])
            if depth == k - 1:
                found = reduce(or_, residue).choose(found, column + 1)
            else:
                deeper = search(residue, column + 1, depth + 1)
                noted[depth + 1] = noted[depth + 1] | deeper
                found = deeper.choose(column + 1, found)
        return found

    with b.phase("search"):
        noted[0] = search(labels, 0, 0)
    with b.phase("decode"):
        mask = [reduce(or_, (cell.eq(c + 1) for cell in noted)) for c in range(count)]
        mask += [b.constant(0)] * (n - count)
    return b.finish(data.inputs, answer(b, mask, data.tests, outputs))
