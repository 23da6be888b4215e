"""Brute force: test candidate secrets one by one against the training rows."""

from collections.abc import Sequence
from itertools import combinations, islice

from memfront.core.errors import InputError
from memfront.parity.benchmark.suites import Secret
from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.instance import Instance, fold, instance_cells, predict, within
from memfront.parity.machine.builder import Builder, Cell
from memfront.parity.machine.circuit import Circuit


def first_candidates(spec: Spec, count: int | None) -> list[Secret]:
    count = within("the number of candidates", count, 0, spec.candidates)
    return list(islice(combinations(range(spec.n_bits), spec.k_secret), count))


def try_each(spec: Spec, candidates: Sequence[Secret], outputs: int | None = None) -> Circuit:
    """Label each test row by every candidate, and keep the label of the one that fits."""
    if not spec.m_test:
        raise InputError("try-each labels test rows, and this task has none; use enum")
    b = Builder()
    predictions, data = b.cells("prediction", spec.m_test), instance_cells(b, spec)
    fits = _indicators(b, data, candidates, b.cells("scratch", 3))
    parity, votes = b.cell("parity"), b.cells("vote", len(candidates))
    computed = within("outputs", outputs, 0, spec.m_test)
    with b.phase("predict"):
        for row, prediction in zip(data.tests[:computed], predictions, strict=False):
            for candidate, fit, vote in zip(candidates, fits, votes, strict=True):
                b.and_(vote, fit, fold(b, "xor", parity, [row[c] for c in candidate]))
            fold(b, "or_", prediction, votes)
        for prediction in predictions[computed:]:
            b.set(prediction, 0)
    return b.finish(data.inputs, predictions)


def mask_decoder(spec: Spec, candidates: Sequence[Secret], outputs: int | None = None) -> Circuit:
    """Turn the indicators into the secret's mask once, and label test rows by the mask."""
    b = Builder()
    data, answer, _ = decode_to_mask(b, spec, candidates, outputs)
    return b.finish(data.inputs, answer)


def decode_to_mask(
    b: Builder, spec: Spec, candidates: Sequence[Secret], outputs: int | None = None
) -> tuple[Instance, list[Cell], list[Cell]]:
    """The inputs, the answer and the mask of a mask decoder."""
    predictions, data = b.cells("prediction", spec.m_test), instance_cells(b, spec)
    scratch, parity, mask = b.cells("scratch", 3), b.cell("parity"), b.cells("mask", spec.n_bits)
    fits = _indicators(b, data, candidates, scratch)
    with b.phase("mask"):
        for column, bit in enumerate(mask):
            fold(b, "or_", bit, [f for c, f in zip(candidates, fits, strict=True) if column in c])
    return data, predict(b, mask, data.tests, predictions, outputs, (parity, scratch[1])), mask


def enumeration(spec: Spec, candidates: Sequence[Secret], outputs: int | None = None) -> Circuit:
    """OR each candidate's indicator straight into the mask, with no cell kept for a candidate."""
    b = Builder()
    scratch, fit, mask = b.cells("scratch", 3), b.cell("fits"), b.cells("mask", spec.n_bits)
    data, predictions = instance_cells(b, spec), b.cells("prediction", spec.m_test)
    with b.phase("test candidates"):
        b.set(scratch[0], 1)
        for bit in mask:
            b.set(bit, 0)
        for candidate in candidates:
            for index in range(spec.m_train):
                agrees = _agrees(b, scratch[2], data, index, candidate, scratch)
                (b.and_ if index else b.copy)(fit, agrees)
            for column in candidate:
                b.or_(mask[column], fit)
    answer = predict(b, mask, data.tests, predictions, outputs, (fit, scratch[1]))
    return b.finish(data.inputs, answer)


def _indicators(
    b: Builder, data: Instance, candidates: Sequence[Secret], scratch: list[Cell]
) -> list[Cell]:
    """For each candidate, a cell that is 1 if it reproduces every training label."""
    agreements = b.grid("agrees", len(candidates), len(data.rows))
    fits = b.cells("fits", len(candidates))
    with b.phase("test candidates"):
        b.set(scratch[0], 1)
        for candidate, cells, fit in zip(candidates, agreements, fits, strict=True):
            for index, cell in enumerate(cells):
                _agrees(b, cell, data, index, candidate, scratch)
            fold(b, "and_", fit, cells)
    return fits


def _agrees(
    b: Builder, into: Cell, data: Instance, index: int, candidate: Secret, scratch: list[Cell]
) -> Cell:
    one, partial, error = scratch
    row, so_far = data.rows[index], data.labels[index]
    for column in candidate[:-1]:
        so_far = b.xor(partial, so_far, row[column])
    return b.xor(into, b.xor(error, so_far, row[candidate[-1]]), one)
