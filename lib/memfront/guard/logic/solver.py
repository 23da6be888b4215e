"""Solve a puzzle with a SAT solver, from its text alone: no answer key reaches this module."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Literal, Self

from pysat.solvers import Minisat22

from memfront.core.errors import InputError
from memfront.guard.logic.grids import QUESTION, Rows, as_line
from memfront.guard.logic.phrases import Value
from memfront.guard.logic.puzzles import Clue, Puzzle, Query, Term, parse, read_question


@dataclass(frozen=True)
class Solution:
    """`rows` holds the grid if it is unique: the house number, then a value for each bullet."""

    status: Literal["unique", "several", "none", "unparsed"]
    rows: Rows
    reason: str = ""
    answer: str | None = None  # to the puzzle's question, if it has one that the clues settle


class Grid:
    """A puzzle as clauses, with one variable for each value and house.

    Each clue has a switch, so that any subset of the clues can be tried without a new encoding.
    """

    def __init__(self, puzzle: Puzzle) -> None:
        self.puzzle = puzzle
        self.houses = range(1, puzzle.houses + 1)
        self.sat = Minisat22()
        self.variables = 0
        self.at: dict[Term, dict[int, int]] = {}
        true = self._variable()
        self.sat.add_clause([true])
        for house in self.houses:
            self.at[house] = {other: true if other == house else -true for other in self.houses}
        for index in range(len(puzzle.attributes)):
            for value in self.values(index):
                self.at[value] = {house: self._variable() for house in self.houses}
                self._exactly_one(list(self.at[value].values()))
            for house in self.houses:
                self._exactly_one([self.at[value][house] for value in self.values(index)])
        self.switches = {clue: self._encode(clue) for clue in puzzle.clues}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.sat.delete()

    def values(self, attribute: int) -> list[Value]:
        return [Value(attribute, name) for name in self.puzzle.attributes[attribute].values]

    def solutions(self, clues: Iterable[Clue]) -> list[Rows]:
        """Up to two grids that satisfy `clues`. Exactly one is a proof of uniqueness."""
        assumed = [self.switches[clue] for clue in clues]
        grids: list[Rows] = []
        while len(grids) < 2 and self.sat.solve(assumed):
            true = set(self.sat.get_model())
            placed = [
                (value, house)
                for value, at in self.at.items()
                if isinstance(value, Value)
                for house in self.houses
                if at[house] in true
            ]
            grids.append([[str(h), *(v.name for v, at in placed if at == h)] for h in self.houses])
            assumed.append(self._variable())  # switches on "some other grid than this one"
            self.sat.add_clause([-assumed[-1], *(-self.at[v][h] for v, h in placed)])
        return grids

    def choices(self, query: Query) -> dict[str, Term]:
        """Every conceivable answer to a query."""
        if query.attribute is None:
            return {str(house): house for house in self.houses}
        return {value.name: value for value in self.values(query.attribute)}

    def possible(self, query: Query, clues: Iterable[Clue]) -> list[str]:
        """The answers that `clues` leave open."""
        assumed = [self.switches[clue] for clue in clues]
        return [
            name
            for name, term in self.choices(query).items()
            if self.sat.solve([*assumed, self._relate(query.subject, term, {0})])
        ]

    def broken(self, claims: Iterable[tuple[Term, Term]] = ()) -> list[Clue]:
        """Clues that cannot all hold if each pair shares a house, with none to spare."""
        assumed = [self._relate(a, b, {0}) for a, b in claims]
        if self.sat.solve([*assumed, *self.switches.values()]):
            return []
        core = set(self.sat.get_core() or ())
        needed = [clue for clue, switch in self.switches.items() if switch in core]
        for clue in list(needed):
            rest = [other for other in needed if other != clue]
            if not self.sat.solve([*assumed, *(self.switches[other] for other in rest)]):
                needed = rest
        return needed

    def _variable(self) -> int:
        self.variables += 1
        return self.variables

    def _exactly_one(self, literals: list[int]) -> None:
        self.sat.add_clause(literals)
        for a, b in combinations(literals, 2):
            self.sat.add_clause([-a, -b])

    def _encode(self, clue: Clue) -> int:
        """A switch that, when on, makes the clue hold."""
        switch = self._relate(clue.a, clue.b, clue.offsets)
        if clue.middle is not None:
            for a, b in product(self.houses, repeat=2):
                inside = [self.at[clue.middle][house] for house in _between(a, b)]
                self.sat.add_clause([-switch, -self.at[clue.a][a], -self.at[clue.b][b], *inside])
        return switch

    def _relate(self, a: Term, b: Term, offsets: frozenset[int] | set[int]) -> int:
        """A switch that, when on, puts `b` at one of `offsets` from `a`."""
        switch = self._variable()
        for house in self.houses:
            allowed = [self.at[b][other] for other in self.houses if other - house in offsets]
            self.sat.add_clause([-switch, -self.at[a][house], *allowed])
        return switch


def _between(a: int, b: int) -> range:
    return range(min(a, b) + 1, max(a, b))


def _holds(clue: Clue, house: dict[Term, int]) -> bool:
    a, b = house[clue.a], house[clue.b]
    return b - a in clue.offsets and (clue.middle is None or house[clue.middle] in _between(a, b))


def solve(text: str) -> Solution:
    """Solve a puzzle and prove the solution unique, or say why that fails."""
    try:
        puzzle = parse(text)
    except InputError as error:
        return Solution("unparsed", [], str(error))
    with Grid(puzzle) as grid:
        grids = grid.solutions(puzzle.clues)
        if not grids:
            numbers = ", ".join(str(clue.number) for clue in grid.broken())
            return Solution("none", [], f"these clues cannot all hold: {numbers}")
        answer, reason = None, ""
        if puzzle.question == QUESTION:
            answer = as_line(grids[0]) if len(grids) == 1 else None
        elif puzzle.question:
            try:
                answers = grid.possible(read_question(puzzle), puzzle.clues)
                answer = answers[0] if len(answers) == 1 else None
            except InputError as error:
                reason = str(error)
    if len(grids) > 1:
        return Solution("several", [], "the clues allow more than one grid", answer)
    return Solution("unique", grids[0], reason, answer)


def broken_clues(text: str, rows: Sequence[Sequence[str]]) -> list[Clue]:
    """The clues that a whole candidate grid breaks. Its rows are laid out as a Solution's."""
    puzzle = parse(text)
    columns = [tuple(str(house + 1) for house in range(puzzle.houses))]
    columns += [attribute.values for attribute in puzzle.attributes]
    if any(len(row) != len(columns) for row in rows) or not rows:
        raise InputError(f"each row needs a house number and {len(columns) - 1} values")
    house: dict[Term, int] = {number: number for number in range(1, puzzle.houses + 1)}
    for index, names in enumerate(columns):
        spelt = {name.casefold(): name for name in names}
        given = [str(row[index]).strip().casefold() for row in rows]
        if sorted(given) != sorted(spelt):
            raise InputError(f"column {index + 1} must hold each of {', '.join(names)} once")
        for name, row in zip(given, rows, strict=True):
            house[Value(index - 1, spelt[name])] = int(row[0])
    return [clue for clue in puzzle.clues if not _holds(clue, house)]


def leaking_clues(grid: Grid, query: Query) -> list[Clue]:
    """The clues that settle a query on their own, whether outright or by elimination."""
    return [clue for clue in grid.puzzle.clues if len(grid.possible(query, [clue])) == 1]
