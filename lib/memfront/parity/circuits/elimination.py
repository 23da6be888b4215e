"""Gauss-Jordan elimination over GF(2) with one bit a cell, no branches and no indexing."""

from collections.abc import Iterable, Sequence
from functools import partial

from memfront.parity.machine.builder import Builder, Cell


class Workspace:
    """The matrix [X | y], a buffer for the pivot row, and constants."""

    def __init__(self, b: Builder, rows: int, columns: int) -> None:
        self.matrix, self.pivot_row = (
            b.grid("matrix", rows, columns + 1),
            b.cells("pivot row", columns + 1),
        )
        self.zero, self.one, self.no_row, self.weight = b.cells("constant", 4)
        self.row_numbers = b.cells("row number", rows)
        self.builder = b

    def set_constants(self, weight: int) -> None:
        constants = [(self.zero, 0), (self.one, 1), (self.no_row, len(self.matrix))]
        constants += [(self.weight, weight), *((c, r) for r, c in enumerate(self.row_numbers))]
        for cell, literal in constants:
            self.builder.set(cell, literal)

    def column(self, index: int) -> list[Cell]:
        return [row[index] for row in self.matrix]


class Scratch:
    """Short-lived cells, in the authors' order."""

    def __init__(self, b: Builder) -> None:
        self.pivot, self.found, self.bit, self.unused, self.eligible = b.cells("search", 5)
        self.first, self.match, self.other, self.add, self.old, self.new = b.cells("update", 6)


class Eliminator:
    """Rows never move: `used` marks those that have served as a pivot."""

    def __init__(self, b: Builder, work: Workspace, used: list[Cell], scratch: Scratch) -> None:
        self.b, self.work, self.used, self.scratch = b, work, used, scratch
        self.fetch_pivot_row = b.routine(self._fetch_pivot_row)
        self.add_if_marked = [b.routine(partial(self._add_if_marked, row)) for row in work.matrix]

    def load(self, rows: Iterable[Sequence[Cell]]) -> None:
        with self.b.phase("load"):
            for into, row in zip(self.work.matrix, rows, strict=True):
                for cell, bit in zip(into, row, strict=True):
                    self.b.copy(cell, bit)
            for flag in self.used:
                self.b.set(flag, 0)

    def clear(self, column: int, pivot: Cell) -> None:
        """Leave a single 1 in the column, and its row's number in `pivot`, if there is one."""
        with self.b.phase("find pivot"):
            self.b.copy(pivot, self._find_pivot(column))
        with self.b.phase("fetch pivot row"):
            self.fetch_pivot_row()
        with self.b.phase("add rows"):
            for row, add_if_marked in enumerate(self.add_if_marked):
                self._mark(row, column)
                add_if_marked()

    def look_up(self, into: Cell, row: Cell, column: int) -> Cell:
        """`matrix[row][column]` for a row known only at run time, or 0 if there is no such row."""
        b, match = self.b, self.scratch.match
        b.copy(into, self.work.zero)
        for number, entry in zip(self.work.row_numbers, self.work.column(column), strict=True):
            b.select(into, b.cmp(match, row, number, "eq"), entry, into)
        return into

    def _find_pivot(self, column: int) -> Cell:
        b, s, w = self.b, self.scratch, self.work
        b.copy(s.pivot, w.no_row)
        b.copy(s.found, w.zero)
        for number, entry, used in zip(w.row_numbers, w.column(column), self.used, strict=True):
            b.and_(s.eligible, b.copy(s.bit, entry), b.select(s.unused, used, w.zero, w.one))
            b.select(s.first, s.found, w.zero, s.eligible)
            b.select(s.pivot, s.first, number, s.pivot)
            b.or_(used, s.first)
            b.or_(s.found, s.eligible)
        return s.pivot

    def _fetch_pivot_row(self) -> None:
        for column, cell in enumerate(self.work.pivot_row):
            self.look_up(cell, self.scratch.pivot, column)

    def _mark(self, row: int, column: int) -> None:
        """Mark a row that has a 1 in the column, unless it is the pivot row."""
        b, s, w = self.b, self.scratch, self.work
        b.select(s.other, b.cmp(s.match, s.pivot, w.row_numbers[row], "eq"), w.zero, w.one)
        b.and_(s.add, s.other, b.copy(s.bit, w.matrix[row][column]))

    def _add_if_marked(self, row: list[Cell]) -> None:
        b, s, w = self.b, self.scratch, self.work
        for entry, addend in zip(row, w.pivot_row, strict=True):
            b.copy(s.old, entry)
            b.select(entry, s.add, b.xor(s.new, entry, addend), s.old)
