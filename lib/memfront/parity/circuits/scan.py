"""Solve the training system, then walk through its solutions in search of one of weight k."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations, pairwise

from memfront.core.errors import InputError
from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.elimination import Eliminator, Scratch, Workspace
from memfront.parity.circuits.instance import Instance, fold, predict, training_cells, within
from memfront.parity.machine.builder import Builder, Cell
from memfront.parity.machine.circuit import Circuit

Walk = Iterable[Iterable[int]]  # for each step, the basis vectors to add


def gray_walk(dimension: int, steps: int | None = None) -> Iterator[list[int]]:
    """Step i adds the vector numbered by i's trailing zeros, so that no sum comes twice."""
    steps = within("the number of steps", steps, 0, 2**dimension - 1)
    return ([(step & -step).bit_length() - 1] for step in range(1, steps + 1))


def weight_walk(dimension: int, cap: int | None = None) -> Iterator[list[int]]:
    """Every set of at most `cap` vectors. Like the authors', it tests the empty set again."""
    sizes = range(within("the weight cap", cap, 0, dimension) + 1)
    visits = [set(), *(set(v) for size in sizes for v in combinations(range(dimension), size))]
    return (sorted(before ^ after) for before, after in pairwise(visits))


def scan(spec: Spec, steps: int | None = None, outputs: int | None = None) -> Circuit:
    space = SolutionSpace(spec)
    space.walk(gray_walk(len(space.basis), steps), space.capture)
    return space.finish(outputs)


def weight_scan(spec: Spec, cap: int | None = None, outputs: int | None = None) -> Circuit:
    space = SolutionSpace(spec)
    space.walk(weight_walk(len(space.basis), cap), space.capture)
    return space.finish(outputs)


class SolutionSpace:
    """Emits the elimination that yields one solution, `current`, and n - m null vectors, `basis`.

    A training matrix of rank below m has more null vectors than that, and the rest are lost.
    """

    def __init__(self, spec: Spec) -> None:
        n, k, m, m_test = spec
        if m > n:
            raise InputError("a scan needs no more rows than columns")
        self.b = b = Builder()
        self.current, self.mask = b.cells("current", n), b.cells("mask", n)
        self.total, self.hit, self.basis = b.cell("sum"), b.cell("hit"), b.grid("basis", n - m, n)
        self.work, slots, used = Workspace(b, m, n), b.cells("slot", n - m), b.cells("used", m)
        pivots, free, ranks = b.cells("pivot", n), b.cells("free", n), b.cells("rank", n)
        vectors, self.scratch = b.grid("null vector", n, n), Scratch(b)
        rows, labels = training_cells(b, spec)
        self.predictions = b.cells("prediction", m_test)
        self.data = Instance(rows, labels, b.grid("test", m_test, n))

        eliminator = Eliminator(b, self.work, used, self.scratch)
        with b.phase("load"):
            self.work.set_constants(k)
            for literal, cell in [*enumerate(slots), *((0, bit) for bit in self.mask)]:
                b.set(cell, literal)
        eliminator.load([*row, label] for row, label in zip(rows, labels, strict=True))
        for column in range(n):
            eliminator.clear(column, pivots[column])
            with b.phase("find pivot"):
                b.select(free[column], self.scratch.found, self.work.zero, self.work.one)
        with b.phase("read solution"):
            for bit, pivot in zip(self.current, pivots, strict=True):
                eliminator.look_up(bit, pivot, n)
        with b.phase("extract basis"):
            for f, vector in enumerate(vectors):
                for c, bit in enumerate(vector):
                    if c == f:
                        b.copy(bit, free[f])
                    else:
                        b.and_(bit, eliminator.look_up(self.scratch.old, pivots[c], f), free[f])
        with b.phase("gather basis"):
            self._gather(vectors, free, ranks, slots)

    def _gather(
        self, vectors: list[list[Cell]], free: list[Cell], ranks: list[Cell], slots: list[Cell]
    ) -> None:
        """Basis vector j is the null vector of the free column that has j free ones before it."""
        b, match = self.b, self.scratch.match
        b.copy(ranks[0], self.work.zero)
        for (before, rank), is_free in zip(pairwise(ranks), free, strict=False):
            b.add(rank, before, is_free)
        for slot, into in zip(slots, self.basis, strict=True):
            for c, bit in enumerate(into):
                b.copy(bit, self.work.zero)
                for rank, is_free, vector in zip(ranks, free, vectors, strict=True):
                    b.and_(b.cmp(match, rank, slot, "eq"), is_free)
                    b.or_(bit, b.and_(self.scratch.old, match, vector[c]))

    def add(self, vector: list[Cell]) -> None:
        for bit, addend in zip(self.current, vector, strict=True):
            self.b.xor(bit, addend)

    def weigh(self) -> Cell:
        return fold(self.b, "add", self.total, self.current)

    def keep(self, condition: Cell) -> None:
        for kept, bit in zip(self.mask, self.current, strict=True):
            self.b.select(kept, condition, bit, kept)

    def capture(self) -> None:
        """Any solution of weight k is the secret, since only one exists."""
        self.keep(self.b.cmp(self.hit, self.weigh(), self.work.weight, "eq"))

    def walk(self, steps: Walk, visit: Callable[[], None]) -> None:
        add = [self.b.routine(partial(self.add, vector)) for vector in self.basis]
        visit = self.b.routine(visit)
        with self.b.phase("walk"):
            visit()
            for step in steps:
                for index in step:
                    add[index]()
                visit()

    def finish(self, outputs: int | None = None) -> Circuit:
        scratch = self.total, self.scratch.old
        answer = predict(self.b, self.mask, self.data.tests, self.predictions, outputs, scratch)
        return self.b.finish(self.data.inputs, answer)
