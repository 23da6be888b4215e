"""Search a reduced system. A state is a choice of free columns, which fixes the pivot variables."""

from dataclasses import dataclass
from itertools import chain, combinations, islice

from memfront.parity.machine.builder import Builder, Cell
from memfront.parity.record import weights
from memfront.parity.record.columns import Column, add, add_if
from memfront.parity.record.design import MAX_CHOSEN


@dataclass(frozen=True)
class Outcome:
    """The state that passed, or the empty state if none did."""

    found: Cell
    pair: Cell  # the numbers of two of its columns, counted from 1, a half each
    head: Cell  # and of a third
    free: list[Column]  # these and the labels are encoded
    labels: Column

    def chosen(self) -> list[Cell]:
        """0 or 1 for each free column."""
        low, high, numbers = self.pair & 15, self.pair & 240, range(1, len(self.free) + 1)
        return [low.eq(j) | high.eq(16 * j) | self.head.eq(j) for j in numbers]

    def pivot_values(self, chosen: list[Cell]) -> Column:
        column = self.labels
        for flag, addend in zip(chosen, self.free, strict=True):
            column = add_if(flag, column, addend)
        return weights.decode(column)


def search(
    b: Builder, free: list[Column], labels: Column, k: int, count: int, exact: bool
) -> Outcome:
    """Try the first `count` states, by size and then in lexicographic order.

    Each is one addition away from its parent. Only a code for the winner is kept: two column
    numbers in one cell, and for a state of three, the first in another.
    """
    by_size = (combinations(range(len(free)), size) for size in range(MAX_CHOSEN + 1))
    states = set(islice(chain.from_iterable(by_size), count))
    free, labels = [weights.encode(column) for column in free], weights.encode(labels)

    def note(column: Column, size: int, code: int, so_far: Cell) -> Cell:
        return weights.rejects(column, k - size, exact).choose(so_far, code)

    pair, tail, head = b.constant(0), b.constant(0), b.constant(0)
    for i in (i for i in range(len(free)) if (i,) in states):
        single, with_i = add(labels, free[i]), b.constant(0)
        pair = note(single, 1, i + 1, pair)
        for j in (j for j in range(len(free)) if (i, j) in states):
            double = add(single, free[j])
            pair = note(double, 2, 16 * (j + 1) + i + 1, pair)
            for third in (third for third in range(len(free)) if (i, j, third) in states):
                with_i = note(add(double, free[third]), 3, 16 * (third + 1) + j + 1, with_i)
        tail, head = with_i.choose(with_i, tail), with_i.choose(i + 1, head)
    pair = head.choose(tail, pair)
    return Outcome(note(labels, 0, 1, pair), pair, head, free, labels)
