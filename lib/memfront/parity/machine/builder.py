"""Write a circuit in Python, with named cells and labelled phases."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Number
from typing import Any

import numpy as np

from memfront.core.errors import InputError, unknown
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.isa import PREDICATES, Op, wrap


def _operator(op: Op, swapped: bool = False) -> Callable[[Cell, Cell | int], Cell]:
    def apply(cell: Cell, other: Cell | int) -> Cell:
        return cell.builder.emit(op, None, *((other, cell) if swapped else (cell, other)))

    return apply


def _comparison(op: Op) -> Callable[[Cell, object], Any]:
    def compare(cell: Cell, other: Any) -> Any:
        comparable = isinstance(other, Cell | Number | np.bool_)
        return cell.builder.emit(op, None, cell, other) if comparable else NotImplemented

    return compare


class Cell:
    """One byte of memory. An operator emits an instruction whose result goes to a new cell.

    That holds for comparisons too, so use `is` to ask whether two cells are the same one.
    """

    __slots__ = ("builder", "number")

    def __init__(self, builder: Builder, number: int) -> None:
        self.builder, self.number = builder, number

    __add__ = __radd__ = _operator(Op.ADD)
    __mul__ = __rmul__ = _operator(Op.MUL)
    __and__ = __rand__ = _operator(Op.AND)
    __or__ = __ror__ = _operator(Op.OR)
    __xor__ = __rxor__ = _operator(Op.XOR)
    __sub__, __rsub__ = _operator(Op.SUB), _operator(Op.SUB, swapped=True)
    __floordiv__, __rfloordiv__ = _operator(Op.DIV), _operator(Op.DIV, swapped=True)
    eq, ne = _operator(Op.EQ), _operator(Op.NE)
    lt, le, gt, ge = _operator(Op.LT), _operator(Op.LE), _operator(Op.GT), _operator(Op.GE)
    __eq__, __ne__, __lt__ = _comparison(Op.EQ), _comparison(Op.NE), _comparison(Op.LT)
    __le__, __gt__, __ge__ = _comparison(Op.LE), _comparison(Op.GT), _comparison(Op.GE)
    __hash__ = object.__hash__

    def __invert__(self) -> Cell:
        return self.builder.emit(Op.NOT, None, self)

    def __abs__(self) -> Cell:
        return self.builder.emit(Op.ABS, None, self)

    def __neg__(self) -> Cell:
        return 0 - self

    def choose(self, yes: Cell | int, no: Cell | int) -> Cell:
        """`yes` where this cell is not zero, and `no` where it is."""
        return self.builder.emit(Op.SELECT, None, self, yes, no)

    def __bool__(self) -> bool:
        raise TypeError(f"a circuit cannot branch on {self}: use cell.choose(yes, no)")

    def __repr__(self) -> str:
        return f"Cell({self.builder.names.get(self.number, 'unnamed')} at {self.number + 1})"


def _binary(op: Op) -> Callable[..., Cell]:
    def emit(
        builder: Builder, destination: Cell, a: Cell | int, b: Cell | int | None = None
    ) -> Cell:
        return builder.emit(op, destination, *((destination, a) if b is None else (a, b)))

    return emit


class Builder:
    """Hands out cells from address 1 upward, and records instructions in the order given.

    The methods named after opcodes take the destination first, as the text does. A Python integer
    may stand for any operand: it is set into a new cell.
    """

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        self._cells, self._code = 0, array("i")
        self._phases = [("program", 0)]

    def cell(self, name: str | None = None) -> Cell:
        if name:
            self.names[self._cells] = name
        self._cells += 1
        return Cell(self, self._cells - 1)

    def cells(self, name: str, count: int) -> list[Cell]:
        return [self.cell(f"{name}[{index}]") for index in range(count)]

    def grid(self, name: str, rows: int, columns: int) -> list[list[Cell]]:
        return [self.cells(f"{name}[{row}]", columns) for row in range(rows)]

    def constant(self, literal: int) -> Cell:
        return self.set(self.cell(), literal)

    def set(self, destination: Cell, literal: int) -> Cell:
        if not -128 <= literal <= 255:
            raise InputError(f"the literal {literal} is outside -128 to 255")
        if literal != int(literal):
            raise InputError(f"the literal {literal} is not a whole number")
        self._code.extend((Op.SET, self._number(destination), wrap(int(literal)), 0, 0))
        return destination

    def emit(self, op: Op, destination: Cell | None, *sources: Cell | int) -> Cell:
        row = [op, 0, 0, 0, 0]
        for slot, source in enumerate(sources, 2):
            row[slot] = self._number(source)
        if destination is None:
            destination = self.cell()
        row[1] = self._number(destination)
        self._code.fromlist(row)
        return destination

    add, sub, mul, div = _binary(Op.ADD), _binary(Op.SUB), _binary(Op.MUL), _binary(Op.DIV)
    and_, or_, xor = _binary(Op.AND), _binary(Op.OR), _binary(Op.XOR)

    def copy(self, destination: Cell, a: Cell) -> Cell:
        return self.emit(Op.COPY, destination, a)

    def not_(self, destination: Cell, a: Cell) -> Cell:
        return self.emit(Op.NOT, destination, a)

    def abs(self, destination: Cell, a: Cell) -> Cell:
        return self.emit(Op.ABS, destination, a)

    def cmp(self, destination: Cell, a: Cell | int, b: Cell | int, predicate: str) -> Cell:
        if predicate not in PREDICATES:
            raise unknown("predicate", predicate, PREDICATES)
        return self.emit(PREDICATES[predicate], destination, a, b)

    def select(self, destination: Cell, condition: Cell, yes: Cell | int, no: Cell | int) -> Cell:
        return self.emit(Op.SELECT, destination, condition, yes, no)

    @contextmanager
    def phase(self, label: str) -> Iterator[None]:
        """Label the instructions of a block, for the energy profile. A label may recur."""
        outer = self._phases[-1][0]
        self._phases.append((label, self.instructions))
        yield
        self._phases.append((outer, self.instructions))

    def routine(self, write: Callable[[], object]) -> Callable[[], None]:
        """A quick way to emit the same instructions often. `write` runs once, now."""
        program, self._code = self._code, array("i")
        write()
        body, self._code = self._code, program
        return lambda: self._code.extend(body)

    @property
    def instructions(self) -> int:
        return len(self._code) // 5

    def finish(self, inputs: Iterable[Cell], outputs: Iterable[Cell | int]) -> Circuit:
        ends = [np.array([*map(self._number, cells)], np.int32) for cells in (inputs, outputs)]
        code = np.array(self._code, np.int32).reshape(-1, 5)
        addresses = np.arange(1, self._cells + 1, dtype=np.uint64)
        last_at = {start: label for label, start in self._phases if start < max(len(code), 1)}
        phases = tuple((label, start) for start, label in last_at.items())
        return Circuit(code, addresses, ends[0], ends[1], phases, names=dict(self.names))

    def _number(self, operand: Cell | int) -> int:
        if not isinstance(operand, Cell):
            return self.constant(operand).number
        if operand.builder is not self:
            raise InputError(f"{operand} belongs to another builder")
        return operand.number
