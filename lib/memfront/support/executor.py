"""The bounded slot executor, written plainly. `kernels` is its fast twin for the paper's task."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memfront.core.errors import InputError, unknown
from memfront.support.beliefs import Belief, Line
from memfront.support.programs import Mix, Program, Shift

STARTS = ("stride", "random", "lazy")
EVICTIONS = ("heaviest", "resample", "grow")


@dataclass(frozen=True)
class Memory:
    """How many slots there are, how they are first filled, and who leaves when they run out.

    `start`: `stride` spaces them evenly along the line (the paper's), `random` scatters them, and
    `lazy` keeps the line's four numbers until a step cuts or splits it, and fills them only then.
    `evict`: keep the `heaviest`; `resample` as a particle filter does; or `grow` past `capacity`,
    dropping only the lightest slots that together hold at most `tolerance` of the weight.
    """

    capacity: int
    start: str = "stride"
    evict: str = "heaviest"
    tolerance: float = 1e-4
    seed: int = 0

    def __post_init__(self) -> None:
        if self.capacity < 1:
            raise InputError(f"the slot capacity must be at least 1, not {self.capacity}")
        if self.start not in STARTS:
            raise unknown("start", self.start, STARTS)
        if self.evict not in EVICTIONS:
            raise unknown("eviction", self.evict, EVICTIONS)
        if not 0 <= self.tolerance < 1 or self.seed < 0:
            raise InputError("the tolerance must be from 0 to below 1, and the seed not negative")


def stride(count: int, capacity: int) -> NDArray[np.int64]:
    """At most `capacity` of the positions below `count`, evenly spaced."""
    kept = min(count, capacity)
    return np.arange(kept) * count // kept


def scatter(count: int, capacity: int, generator: np.random.Generator) -> NDArray[np.int64]:
    return np.sort(generator.choice(count, min(count, capacity), replace=False))


def exact(program: Program) -> Iterator[Belief]:
    """The target: the belief before the first step and after each one, with no limit on memory."""
    belief = Line.start(program.modulus, program.offset).whole()
    yield belief
    for number, step in enumerate(program.steps, 1):
        belief = _rescaled(belief.after(step))
        if not len(belief):
            raise InputError(f"step {number}, {step}: no possible state agrees with this")
        yield belief


def execute(program: Program, memory: Memory) -> Iterator[Belief | Line]:
    """What the memory holds before the first step and after each one: slots, or a lazy line."""
    generator = np.random.default_rng(memory.seed)
    p, line = program.modulus, Line.start(program.modulus, program.offset)
    held: Belief | Line = line
    if memory.start == "random":
        held = line.at(scatter(p, memory.capacity, generator))
    elif memory.start == "stride":
        held = line.at(stride(p, memory.capacity))
    yield held
    for step in program.steps:
        if isinstance(held, Belief):
            held = _evict(_rescaled(held.after(step)), memory, generator)
        elif isinstance(step, Shift | Mix):
            held = held.after(step)
        elif not _same(survivors := held.whole().after(step), held.whole()):
            held = _fill(survivors, memory, generator)
        yield held


def _rescaled(belief: Belief) -> Belief:
    """Weights only ever shrink, so a long noisy program would underflow them."""
    tiny = len(belief) and belief.weights.max() < 1e-100
    return belief.reweighted(belief.probabilities) if tiny else belief


def _same(one: Belief, other: Belief) -> bool:
    return np.array_equal(one.pairs, other.pairs) and np.ptp(one.weights) == 0


def _fill(survivors: Belief, memory: Memory, generator: np.random.Generator) -> Belief:
    """The lazy start's first slots: equal survivors are thinned by stride, others by eviction."""
    if not len(survivors) or memory.evict == "grow" or np.ptp(survivors.weights):
        return _evict(survivors, memory, generator)
    kept = survivors.keep(stride(len(survivors), memory.capacity))
    return kept.reweighted(kept.weights * len(survivors) / len(kept))


def _evict(belief: Belief, memory: Memory, generator: np.random.Generator) -> Belief:
    if len(belief) <= memory.capacity:
        return belief
    if memory.evict == "resample":  # systematic: one random number places all the particles
        positions = (generator.random() + np.arange(memory.capacity)) / memory.capacity
        drawn = np.searchsorted(np.cumsum(belief.probabilities)[:-1], positions, side="right")
        copies = np.bincount(drawn, minlength=len(belief))
        return belief.reweighted(copies * belief.weights.sum() / memory.capacity)
    # Rounding makes weights that are equal on paper tie, whatever order they were summed in.
    order = np.argsort(-belief.probabilities.astype(np.float32), kind="stable")
    kept = memory.capacity
    if memory.evict == "grow":
        from_here_on = np.cumsum(belief.probabilities[order[::-1]])
        kept = max(kept, int((from_here_on > memory.tolerance).sum()))
    return belief.keep(np.sort(order[:kept]))
