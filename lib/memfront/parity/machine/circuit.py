"""A circuit: a straight-line program that is known to be valid, and its energy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numba import njit

from memfront.core.errors import InputError
from memfront.parity.machine.isa import READS, Cost, Op, costs

LINES_PER_PIECE = 2**16
UNLABELLED = (("program", 0),)  # the phases of a circuit that has none


class ZeroDivisor(InputError, ZeroDivisionError):
    """A division by zero, which voids the whole evaluation."""


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    """Instructions over cells numbered from 0, and the address of each cell.

    `code` has a row (op, destination, a, b, c) for each instruction. `set` keeps its literal in
    `a`, and fields that an operation does not read are 0. `phases` pairs each label with the index
    of the first instruction under it. `path` and `lines` say where a parsed circuit came from.
    `names` holds those that a builder gave to cells.
    """

    code: np.ndarray
    addresses: np.ndarray
    inputs: np.ndarray
    outputs: np.ndarray
    phases: tuple[tuple[str, int], ...] = UNLABELLED
    path: str | None = None
    lines: np.ndarray | None = None
    names: dict[int, str] = field(default_factory=dict)
    reads: np.ndarray = field(init=False)  # by cell, outputs included

    def __post_init__(self) -> None:
        written = np.zeros(len(self.addresses), np.bool_)
        written[self.inputs] = True
        if written.sum() < len(self.inputs):
            twice = self._called(np.bincount(self.inputs).argmax())
            raise self.error(-1, f"{twice} is listed as an input more than once")
        reads, index, cell = _count_reads(self.code, written)
        if index >= 0 and written[cell]:
            raise self.zero_divisor(index)
        if index >= 0:
            raise self.error(index, f"{self._called(cell)} is read before it is written")
        if not written[self.outputs].all():
            output = self._called(self.outputs[written[self.outputs].argmin()])
            raise self.error(len(self.code), f"output {output} is never written")
        np.add.at(reads, self.outputs, 1)
        object.__setattr__(self, "reads", reads)

    @property
    def instructions(self) -> int:
        return len(self.code)

    @property
    def energy(self) -> int:
        return int(self.energy_at(None))

    def energy_at(self, cost: Cost | None) -> float:
        """The energy if reads cost `cost(addresses)`. None is the paper's cost."""
        return (self.reads @ costs(self.addresses, cost)).item()

    def phase_of(self) -> np.ndarray:
        """For each instruction, its position in `phases`."""
        starts = [start for _, start in self.phases]
        return np.repeat(np.arange(len(starts)), np.diff([*starts, self.instructions]))

    def error(self, index: int, cause: str, kind: type[InputError] = InputError) -> InputError:
        """An error at an instruction. -1 is the line of inputs, and the count that of outputs."""
        line = index + 2 if self.lines is None else int(self.lines[index + 1])
        return kind(cause, self.path, line)

    def zero_divisor(self, index: int) -> InputError:
        divisor = self._called(self.code[index, 3])
        return self.error(index, f"division by zero: {divisor} holds 0", ZeroDivisor)

    def _called(self, cell: int | np.integer) -> str:
        address = f"address {self.addresses[cell]}"
        return f"{self.names[int(cell)]} ({address})" if cell in self.names else address

    def pieces(self) -> Iterator[str]:
        """The text of the circuit, some whole lines at a time."""
        names = [str(address) for address in self.addresses.tolist()]
        yield (",".join(names[cell] for cell in self.inputs) or ",") + "\n"
        for start in range(0, self.instructions, LINES_PER_PIECE):
            rows = self.code[start : start + LINES_PER_PIECE].T.tolist()
            yield "".join(
                _FORMS[op][d == a](names[d], names[a] if op else a, names[b], names[c])
                for op, d, a, b, c in zip(*rows, strict=True)
            )
        yield (",".join(names[cell] for cell in self.outputs) or ",") + "\n"

    def text(self) -> str:
        return "".join(self.pieces())

    def __repr__(self) -> str:
        return (
            f"Circuit({len(self.inputs):,} inputs, {len(self.outputs):,} outputs, "
            f"{self.instructions:,} instructions, energy {self.energy:,})"
        )


def _form(op: Op, in_place: bool) -> str:
    fields = ["{0}", "{1}", "{2}", "{3}"][: 1 + max(READS[op], 1)]
    if in_place and Op.ADD <= op <= Op.XOR:
        del fields[1]
    if op.opcode == "cmp":
        fields.append(op.name.lower())
    return f"{op.opcode} {','.join(fields)}\n"


_FORMS = [(_form(op, False).format, _form(op, True).format) for op in Op]


@njit(cache=True, nogil=True)
def _count_reads(code: np.ndarray, written: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Reads by cell; and the first instruction and cell, if any, that cannot run on any input."""
    reads = np.zeros(len(written), np.int64)
    zero = np.zeros(len(written), np.bool_)
    for index in range(len(code)):
        op, a = code[index, 0], code[index, 2]
        for slot in range(2, 2 + READS[op]):
            cell = np.uint32(code[index, slot])
            if not written[cell]:
                return reads, index, code[index, slot]
            reads[cell] += 1
        if op == Op.DIV and zero[code[index, 3]]:
            return reads, index, code[index, 3]
        destination = np.uint32(code[index, 1])
        written[destination] = True
        zero[destination] = (op == Op.SET and a == 0) or (op == Op.COPY and zero[a])
    return reads, -1, -1
