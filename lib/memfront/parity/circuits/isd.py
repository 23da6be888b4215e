"""Information-set decoding (Prange): hope that the secret lies within m chosen columns."""

import random

from memfront.core.errors import InputError
from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.elimination import Eliminator, Scratch, Workspace
from memfront.parity.circuits.instance import fold, instance_cells, predict
from memfront.parity.machine.builder import Builder
from memfront.parity.machine.circuit import Circuit


def information_sets(spec: Spec, restarts: int, seed: int | None = None) -> list[list[int]]:
    """Windows that rotate round the columns, or with a seed, random subsets."""
    n, _, m, _ = spec
    if restarts < 1 or m > n:
        raise InputError("ISD needs at least one restart, and no more rows than columns")
    if seed is not None:
        stream = random.Random(seed)
        return [sorted(stream.sample(range(n), m)) for _ in range(restarts)]
    stride = 7 if n % 7 else 5
    return [[(stride * t + j) % n for j in range(m)] for t in range(restarts)]


def isd(
    spec: Spec, restarts: int = 1, outputs: int | None = None, seed: int | None = None
) -> Circuit:
    n, k, m, m_test = spec
    subsets, b = information_sets(spec, restarts, seed), Builder()
    work, used = Workspace(b, m, m), b.cells("used", m)
    pivots, solution, scratch = b.cells("pivot", m), b.cells("solution", m), Scratch(b)
    weight, accepted, wrong, parity = b.cells("check", 4)
    mask, predictions = b.cells("mask", n), b.cells("prediction", m_test)
    data, eliminator = instance_cells(b, spec), Eliminator(b, work, used, scratch)
    with b.phase("load"):
        work.set_constants(k)
        for bit in mask:
            b.set(bit, 0)
    for subset in subsets:
        system = [
            [*(row[c] for c in subset), y] for row, y in zip(data.rows, data.labels, strict=True)
        ]
        eliminator.load(system)
        for column, pivot in enumerate(pivots):
            eliminator.clear(column, pivot)
        with b.phase("read solution"):
            for bit, pivot in zip(solution, pivots, strict=True):
                eliminator.look_up(bit, pivot, m)
        with b.phase("verify"):
            b.cmp(accepted, fold(b, "add", weight, solution), work.weight, "eq")
            b.copy(wrong, work.zero)
            for *row, label in system:
                b.and_(parity, solution[0], row[0])
                for bit, entry in zip(solution[1:], row[1:], strict=True):
                    b.xor(parity, b.and_(scratch.old, bit, entry))
                b.or_(wrong, b.xor(parity, label))
            b.select(accepted, wrong, work.zero, accepted)
            for column, bit in zip(subset, solution, strict=True):
                b.or_(mask[column], b.and_(scratch.old, accepted, bit))
    answer = predict(b, mask, data.tests, predictions, outputs, (parity, scratch.old))
    return b.finish(data.inputs, answer)
