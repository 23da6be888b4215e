"""The record circuit: pack, eliminate, search the likeliest states, and spell out the winner."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import cycle
from math import ceil
from operator import xor

import numpy as np

from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.instance import Instance, instance_cells, within
from memfront.parity.machine.builder import Builder, Cell
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.engine import run
from memfront.parity.record import states, weights
from memfront.parity.record.columns import Column, add, pack
from memfront.parity.record.design import Design
from memfront.parity.record.tableau import Tableau

BLOCK = 4  # pivots that a column takes at a time: more would not fit in cheap cells
EXCHANGE_BLOCK = 3  # a pivot that may lie in any cell takes more room


def draft(spec: Spec, design: Design, outputs: int | None = None) -> Circuit:
    """The circuit with a new cell for every result, before the optimiser lays it out."""
    design.check(spec)
    b = Builder()
    data = instance_cells(b, spec)
    order = design.order(spec)
    found = dict(zip(order, _solve(b, data, order, spec.k_secret, design), strict=True))
    mask = [found[c] if c in found else b.constant(0) for c in range(spec.n_bits)]
    return b.finish(data.inputs, answer(b, mask, data.tests, outputs))


def answer(
    b: Builder, mask: list[Cell], tests: list[list[Cell]], outputs: int | None
) -> list[Cell]:
    """The first `outputs` test labels and then zeros, or the mask if there are no test rows."""
    computed = tests[: within("outputs", outputs, 0, len(tests))]
    with b.phase("predict"):
        labels = [reduce(xor, (m & x for m, x in zip(mask, row, strict=True))) for row in computed]
        return labels + [b.constant(0) for _ in tests[len(computed) :]] or mask


def reduce_system(b: Builder, data: Instance, order: list[int], k: int, design: Design) -> Tableau:
    """The columns of `order` but the first, and then the labels, with a pivot in every row."""
    early = design.cells[: len(design.cells) - design.late]
    unused, turns = list(early), cycle(range(design.rows, design.rows + design.free))
    with b.phase("eliminate"):
        tableau = Tableau(b, early, len(order), _reader(b, data, order, k, 0, early))
        for step in range(design.rows):
            if design.late and design.rows - step == max(design.roaming, design.cells[-1]):
                unused.append(width := design.cells[-1])
                tableau.widen(width, _reader(b, data, order, k, sum(early), (width,)))
            fullest = unused.index(max(unused))
            cells = range(len(unused)) if step >= design.rows - design.roaming else [fullest]
            tries = ceil(design.safety / sum(unused[cell] for cell in cells))
            substitutes = list(range(step + 1, min(step + tries, tableau.count - 1)))
            if design.mixing and substitutes:
                substitutes = list(dict.fromkeys([next(turns), *substitutes[1:]]))
            tableau.pivot(step, cells, substitutes, design.mixing)
            unused[fullest] -= 1
            if (step + 1) % BLOCK == 0 or step + 1 == design.rows:
                tableau.catch_up(range(step + 1, tableau.count))
    return tableau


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


def _reader(
    b: Builder, data: Instance, order: list[int], k: int, start: int, cells: tuple[int, ...]
) -> Callable[[int], Column]:
    """Packs the column of a place, from row `start` on.

    The secret's bits add up to k, which is one more equation. It fixes the first column's bit,
    so that column is added to all the others and takes no further part.
    """
    with b.phase("pack"):
        first = pack([row[order[0]] for row in data.rows[start:]], cells)

    def fetch(place: int) -> Column:
        is_label = place + 1 == len(order)
        bits = data.labels if is_label else [row[order[place + 1]] for row in data.rows]
        with b.phase("pack"):
            column = pack(bits[start:], cells)
            return column if is_label and k % 2 == 0 else add(column, first)

    return fetch


def _solve(b: Builder, data: Instance, order: list[int], k: int, design: Design) -> list[Cell]:
    """The secret's bit for each column of `order`."""
    tableau = reduce_system(b, data, order, k, design)
    *free, labels = tableau.catch_up(range(design.rows, tableau.count))
    with b.phase("search"):
        outcome = states.search(b, free, labels, k, design.states, design.exact)
    with b.phase("decode"):
        values = outcome.pivot_values(chosen := outcome.chosen())
        if design.second_states:
            found, *other = _second_basis(b, outcome, k, design)
            chosen, values = (
                [*map(found.choose, new, old)]
                for new, old in zip(other, (outcome.chosen(), values), strict=True)
            )
        bits = [pivot.entry(values) for pivot in tableau.pivots] + chosen
        return [reduce(xor, bits) ^ k % 2, *tableau.unswapped(bits)]


def _second_basis(
    b: Builder, first: states.Outcome, k: int, design: Design
) -> tuple[Cell, list[Cell], Column]:
    """Exchange free columns for pivots and search again. Returns whether a state passed, and its
    free and pivot variables as the first basis has them, whose columns need then not be kept.

    Five columns cannot have three in each of two disjoint free sets (Brouwer and Zimmermann).
    States with a column that is free in both come first, since they cover most that is new.
    """
    columns = [*first.free, first.labels]
    with b.phase("exchange"):
        tableau = Tableau(b, design.cells, len(columns), lambda at: weights.decode(columns[at]))
        for step, exchange in enumerate(_exchanges(design), 1):
            tableau.pivot(*exchange)
            if step % EXCHANGE_BLOCK == 0:
                tableau.catch_up(range(len(columns)))
        *free, labels = tableau.catch_up(range(len(columns)))
    start = design.free - design.exchanges
    tried = [at for at in range(design.free) if not start <= at < start + design.skipped]
    with b.phase("search again"):  # a column that is not tried is dead code once it is a pivot
        columns = [free[at] for at in tried]
        again = states.search(b, columns, labels, k, design.second_states, design.exact)
    with b.phase("decode"):
        flags = dict(zip(tried, again.chosen(), strict=True))
        values = again.pivot_values([*flags.values()])
        chosen = [flags[at] if at in flags else b.constant(0) for at in range(design.free)]
        rows = [cell & unused for cell, unused in zip(values, tableau.unused, strict=True)]
        for pivot in tableau.pivots:  # each variable goes back to where the other one was
            flag, entry = chosen[pivot.place], pivot.entry(values)
            chosen[pivot.place] = pivot.bit.choose(entry, flag) if pivot.place in flags else entry
            for cell, bit in zip(pivot.cells, pivot.row, strict=True):
                rows[cell] |= flag * bit
        return again.found, tableau.unswapped(chosen), rows


def _exchanges(design: Design) -> Iterator[tuple[int, Sequence[int], list[int]]]:
    """Each pivot's place, cells and substitutes.

    In a full exchange place 0 stays free, and takes in any column that cannot become a pivot. Few
    secrets need any one exchange, so it may fail more often than the design's safety says.
    """
    unused, every = list(design.cells), range(len(design.cells))
    for place in range(design.free - design.exchanges if design.exchanges else 1, design.free):
        if design.exchanges:
            unused[fullest := unused.index(max(unused))] -= 1
            yield place, [fullest], []
        elif design.late and sum(design.cells[:-1]) - place >= design.safety - 7:
            yield place, every[:-1], []
        else:
            yield place, every, [0] if design.rows - place < design.safety - 4 else []
