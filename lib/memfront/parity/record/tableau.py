"""Gauss-Jordan elimination on packed columns.

A pivot is a bit, chosen at run time, so rows never move. Columns do move: one that offers no pivot
is swapped with a later one. So the pivots always end up first and the free columns last.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import and_, or_, xor

from memfront.parity.machine.builder import Builder, Cell
from memfront.parity.record.columns import (
    Column,
    add,
    add_if,
    lowest,
    pack,
    parity,
    swap_unless,
    unpack,
)


@dataclass(frozen=True)
class Pivot:
    """One row, as `bit` in one of the `cells`. If the column offered none, `bit` is 0."""

    place: int
    cells: Sequence[int]
    found_in: list[Cell]  # for each of `cells` but the last, whether it had a row to offer
    bit: Cell
    row: list[Cell]  # for each of `cells`, the bit if it lies there, and else 0
    addend: Column  # the pivot column without its pivot

    def entry(self, column: Column) -> Cell:
        """The column's entry in the pivot row, 0 or 1."""
        return self._masked(column).ne(0)

    def applied(self, column: Column) -> Column:
        """The column plus the addend, if its entry is 1. Two cells do not repay a comparison."""
        if len(column) > 2:
            return add_if(self.entry(column), column, self.addend)
        entry = self._masked(column)
        return [c ^ entry.choose(a, entry) for c, a in zip(column, self.addend, strict=True)]

    def _masked(self, column: Column) -> Cell:
        return _first(self.found_in, [column[k] for k in self.cells]) & self.bit


def _first(conditions: list[Cell], options: list[Cell]) -> Cell:
    """The option of the first condition that holds, or else the last option."""
    result = options[-1]
    for condition, option in zip(conditions[::-1], options[-2::-1], strict=True):
        result = condition.choose(option, result)
    return result


class Tableau:
    """Columns are fetched and brought up to date only when needed.

    A column then takes several pivots in a row while it sits in the cheapest cells.
    """

    def __init__(
        self, b: Builder, widths: Sequence[int], count: int, fetch: Callable[[int], Column]
    ) -> None:
        self.b, self.fetch, self.count = b, fetch, count
        self.unused = [b.constant(2**width - 1) for width in widths]
        self.columns: dict[int, Column] = {}
        self.applied = [0] * count
        self.pivots: list[Pivot] = []
        self.swaps: list[tuple[int, int, Cell]] = []

    def __getitem__(self, place: int) -> Column:
        column = self.columns[place] if place in self.columns else self.fetch(place)
        for pivot in self.pivots[self.applied[place] :]:
            if pivot.place != place:  # the variable that leaves the basis inherits this column
                column = pivot.applied(column)
        self.columns[place], self.applied[place] = column, len(self.pivots)
        return column

    def catch_up(self, places: range) -> list[Column]:
        return [self[place] for place in places]

    def pivot(
        self, place: int, cells: Sequence[int], substitutes: Sequence[int], mix: bool = False
    ) -> None:
        """Pivot on an unused row in `cells`, trying each substitute while the column has none.

        With `mix`, a substitute also steps in if it offers every row that the column does.
        """
        column = self[place]
        for other in substitutes:
            substitute = self[other]
            keep = reduce(or_, (column[k] & self.unused[k] for k in cells))
            if mix and len(cells) == 1:
                keep &= ~substitute[cells[0]]
            column, self.columns[other] = swap_unless(keep, column, substitute)
            self.swaps.append((place, other, keep))
        self.columns[place], addend = column, list(column)
        offers = [column[k] & self.unused[k] for k in cells]
        bit = rest = lowest(_first(offers[:-1], offers))
        row = []
        for k, offer in zip(cells, offers, strict=True):
            row.append(own := rest if k == cells[-1] else offer.choose(rest, 0))
            addend[k], self.unused[k], rest = column[k] ^ own, self.unused[k] ^ own, rest ^ own
        self.pivots.append(Pivot(place, cells, offers[:-1], bit, row, addend))

    def widen(self, width: int, fetch: Callable[[int], Column]) -> None:
        """Add a cell of rows that have sat out every pivot so far, and bring it up to date.

        A reduced column says which pivot columns add up to it. The same ones must be added in each
        new row: that is the parity of the column, masked by the pivots with a 1 in that row.
        """
        new = cache(fetch)
        moved: dict[int, Column] = {}
        for place, other, keep in self.swaps:
            pair = (moved.get(at) or new(at) for at in (place, other))
            moved[place], moved[other] = swap_unless(keep, *pair)
        b = self.b
        masks = [[b.constant(0) for _ in self.unused] for _ in range(width)]
        for pivot in self.pivots:
            (k,), (cell,) = pivot.cells, moved.get(pivot.place) or new(pivot.place)
            for mask, bit in zip(masks, unpack(cell, width), strict=True):
                mask[k] ^= bit * pivot.bit
        for place in range(len(self.pivots), self.count):
            column = self[place]
            sums = [parity(reduce(xor, map(and_, column, mask))) for mask in masks]
            self.columns[place] = column + add(pack(sums, [width]), moved.get(place) or new(place))
        self.unused.append(b.constant(2**width - 1))

    def unswapped(self, values: list[Cell]) -> list[Cell]:
        """One value for each place, moved back to where its column began."""
        values = list(values)
        for place, other, keep in reversed(self.swaps):
            [values[place]], [values[other]] = swap_unless(keep, [values[place]], [values[other]])
        return values
