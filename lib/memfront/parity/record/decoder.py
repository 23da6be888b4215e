"""The record circuit: pack, eliminate, search the likeliest states, and spell out the winner."""

from functools import reduce
from math import ceil
from operator import xor

from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.instance import Instance, instance_cells, within
from memfront.parity.machine.builder import Builder, Cell
from memfront.parity.machine.circuit import Circuit
from memfront.parity.record import states
from memfront.parity.record.columns import Column, add, pack
from memfront.parity.record.design import Design
from memfront.parity.record.tableau import Tableau

BLOCK = 6  # pivots that a column takes at a time: more would not fit in cheap cells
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
    """The columns of `order` but the first, and then the labels, with a pivot in every row.

    The secret's bits add up to k, which is one more equation. It fixes the first column's bit,
    so that column is added to all the others and takes no further part.
    """
    with b.phase("pack"):
        first = pack([row[order[0]] for row in data.rows], design.cells)

    def fetch(place: int) -> Column:
        is_label = place + 1 == len(order)
        bits = data.labels if is_label else [row[order[place + 1]] for row in data.rows]
        with b.phase("pack"):
            column = pack(bits, design.cells)
            return column if is_label and k % 2 == 0 else add(column, first)

    with b.phase("eliminate"):
        tableau = Tableau(b, design.cells, len(order), fetch)
        _eliminate(tableau, design)
    return tableau


def _solve(b: Builder, data: Instance, order: list[int], k: int, design: Design) -> list[Cell]:
    """The secret's bit for each column of `order`."""
    tableau = reduce_system(b, data, order, k, design)
    *free, labels = tableau.catch_up(range(design.rows, tableau.count))
    with b.phase("search"):
        outcome = states.search(b, free, labels, k, design.states, design.exact)
    chosen = outcome.chosen
    if design.second_states:
        found, again = _second_basis(b, [*free, labels], k, design)
        with b.phase("decode"):
            chosen = [found.choose(new, old) for new, old in zip(again, chosen, strict=True)]
    with b.phase("decode"):
        values = outcome.pivot_values(chosen)
        bits = [pivot.entry(values) for pivot in tableau.pivots] + chosen
        return [reduce(xor, bits) ^ k % 2, *tableau.unswapped(bits)]


def _eliminate(tableau: Tableau, design: Design) -> None:
    unused = list(design.cells)
    for step in range(design.rows):
        fullest = unused.index(max(unused))
        roams = step >= design.rows - design.roaming
        on_offer = sum(unused) if roams else unused[fullest]
        last = min(step + ceil(design.safety / on_offer), tableau.count - 1)
        tableau.pivot(step, range(len(unused)) if roams else [fullest], range(step + 1, last))
        unused[fullest] -= 1
        if (step + 1) % BLOCK == 0 or step + 1 == design.rows:
            tableau.catch_up(range(step + 1, tableau.count))


def _second_basis(
    b: Builder, columns: list[Column], k: int, design: Design
) -> tuple[Cell, list[Cell]]:
    """Exchange free columns for pivots and search again. Returns a flag and the first's choice.

    Five columns cannot have three in each of two disjoint free sets (Brouwer and Zimmermann).
    Place 0 stays free in both, and takes in any column that cannot become a pivot. The states of
    three that contain it come first, and cover the secrets that this overlap would hide.
    """
    with b.phase("exchange"):
        tableau = Tableau(b, design.cells, len(columns), columns.__getitem__)
        for place in range(1, design.free):
            at_risk = design.rows - place < design.safety - 4  # and then few secrets are lost
            tableau.pivot(place, range(len(design.cells)), [0] if at_risk else [])
            if place % EXCHANGE_BLOCK == 0:
                tableau.catch_up(range(len(columns)))
        *free, labels = tableau.catch_up(range(len(columns)))
    with b.phase("search again"):
        outcome = states.search(b, free, labels, k, design.second_states, design.exact)
    with b.phase("decode"):
        values, chosen = outcome.pivot_values(outcome.chosen), list(outcome.chosen)
        for pivot in tableau.pivots:
            chosen[pivot.place] = pivot.bit.choose(pivot.entry(values), chosen[pivot.place])
        return outcome.found, tableau.unswapped(chosen)
