"""What every family shares: the input cells, and labelling test rows from a mask."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from memfront.core.errors import InputError
from memfront.parity.benchmark.tasks import Spec
from memfront.parity.machine.builder import Builder, Cell


@dataclass(frozen=True)
class Instance:
    rows: list[list[Cell]]
    labels: list[Cell]
    tests: list[list[Cell]]

    @property
    def inputs(self) -> list[Cell]:
        return list(chain(*self.rows, self.labels, *self.tests))


def training_cells(b: Builder, spec: Spec) -> tuple[list[list[Cell]], list[Cell]]:
    return b.grid("row", spec.m_train, spec.n_bits), b.cells("label", spec.m_train)


def instance_cells(b: Builder, spec: Spec) -> Instance:
    """The inputs of a task, at the next free addresses."""
    return Instance(*training_cells(b, spec), b.grid("test", spec.m_test, spec.n_bits))


def within(name: str, value: int | None, low: int, high: int) -> int:
    """A knob's value, which is the highest one if it was not given."""
    if value is not None and not low <= value <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {value:,}")
    return high if value is None else value


def fold(b: Builder, opcode: str, into: Cell, terms: Sequence[Cell]) -> Cell:
    """Combine `terms` with one operation. No terms give 0."""
    if len(terms) < 2:
        return b.copy(into, terms[0]) if terms else b.set(into, 0)
    combine = getattr(b, opcode)
    combine(into, terms[0], terms[1])
    for term in terms[2:]:
        combine(into, term)
    return into


def predict(
    b: Builder,
    mask: list[Cell],
    tests: list[list[Cell]],
    predictions: list[Cell],
    outputs: int | None,
    scratch: tuple[Cell, Cell],
) -> list[Cell]:
    """The circuit's answer: the first `outputs` labels and then zeros, or else the mask itself."""
    parity, term = scratch
    computed = within("outputs", outputs, 0, len(tests))
    with b.phase("predict"):
        for row, prediction in zip(tests[:computed], predictions, strict=False):
            b.and_(parity, mask[0], row[0])
            for chosen, bit in zip(mask[1:], row[1:], strict=True):
                b.xor(parity, b.and_(term, chosen, bit))
            b.copy(prediction, parity)
        for prediction in predictions[computed:]:
            b.set(prediction, 0)
    return predictions or mask
