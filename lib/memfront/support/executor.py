"""The bounded slot executor, written plainly. `kernels` is its fast twin for the paper's task."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memfront.core import functions
from memfront.core.errors import InputError, unknown
from memfront.support.beliefs import Belief, Line
from memfront.support.programs import Mix, Program, Shift

Eviction = Callable[[Belief, int], ArrayLike | Belief]

STARTS = ("stride", "random", "lazy")
EVICTIONS = ("heaviest", "resample", "grow")


@dataclass(frozen=True)
class Memory:
    """How many slots there are, how they are first filled, and who leaves when they run out.

    `start`: `stride` spaces them evenly along the line (the paper's), `random` scatters them, and
    `lazy` keeps the line's four numbers until a step cuts or splits it, and fills them only then.
    `evict`: keep the `heaviest`; `resample` as a particle filter does; or `grow` past `capacity`,
    dropping only the lightest slots that together hold at most `tolerance` of the weight. It
    may also be a function `evict(belief, capacity)`, which is called when a `Belief` has too many
    pairs. It returns the positions of those to keep, or a `Belief` if it also changes weights.
    """

    capacity: int
    start: str = "stride"
    evict: str | Eviction = "heaviest"
    tolerance: float = 1e-4
    seed: int = 0

    def __post_init__(self) -> None:
        if self.capacity < 1:
            raise InputError(f"the slot capacity must be at least 1, not {self.capacity}")
        if self.start not in STARTS:
            raise unknown("start", self.start, STARTS)
        if not callable(self.evict) and self.evict not in EVICTIONS:
            raise unknown("eviction", self.evict, EVICTIONS)
        if not 0 <= self.tolerance < 1 or self.seed < 0:
            raise InputError("the tolerance must be from 0 to below 1, and the seed not negative")

    def reseeded(self, number: int) -> "Memory":
        """The same memory with other luck, for the program of this number in a sweep."""
        return replace(self, seed=self.seed * 2**32 + number)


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
    """What `memory` holds before the first step and after each one: slots, or a lazy line."""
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
    tiny = len(belief) and belief.weights[0] < 1e-100 and belief.weights.max() < 1e-100
    return belief.reweighted(belief.probabilities) if tiny else belief


def _same(one: Belief, other: Belief) -> bool:
    return np.array_equal(one.pairs, other.pairs) and np.ptp(one.weights) == 0


def _fill(survivors: Belief, memory: Memory, generator: np.random.Generator) -> Belief:
    """The lazy start's first slots: equal survivors are thinned by stride, others by eviction."""
    by_weight = memory.evict in ("heaviest", "resample")  # these cannot choose among equals
    if not len(survivors) or not by_weight or np.ptp(survivors.weights):
        return _evict(survivors, memory, generator)
    kept = survivors.keep(stride(len(survivors), memory.capacity))
    return kept.reweighted(kept.weights * len(survivors) / len(kept))


def heaviest(belief: Belief, capacity: int) -> NDArray[np.int64]:
    # Rounding makes weights that are equal on paper tie, whatever order they were summed in.
    return np.argsort(-belief.probabilities.astype(np.float32), kind="stable")[:capacity]


def resample(belief: Belief, capacity: int, generator: np.random.Generator) -> Belief:
    """Systematic resampling: one random number places all the particles."""
    positions = (generator.random() + np.arange(capacity)) / capacity
    drawn = np.searchsorted(np.cumsum(belief.probabilities)[:-1], positions, side="right")
    copies = np.bincount(drawn, minlength=len(belief))
    return belief.reweighted(copies * belief.weights.sum() / capacity)


def grow(belief: Belief, capacity: int, tolerance: float) -> Belief:
    order = heaviest(belief, len(belief))
    from_here_on = np.cumsum(belief.probabilities[order[::-1]])
    needed = int((from_here_on > tolerance).sum())
    return belief.keep(np.sort(order[: max(capacity, needed)]))


def _evict(belief: Belief, memory: Memory, generator: np.random.Generator) -> Belief:
    if len(belief) <= memory.capacity:
        return belief
    named: dict[str, Eviction] = {
        "heaviest": heaviest,
        "resample": partial(resample, generator=generator),
        "grow": partial(grow, tolerance=memory.tolerance),
    }
    rule = memory.evict if callable(memory.evict) else named[memory.evict]
    kept = functions.call("eviction rule", rule, belief, memory.capacity)
    if isinstance(kept, Belief):
        return kept
    places = np.asarray(kept, dtype=None if np.size(kept) else int)
    are_places = places.ndim == 1 and places.dtype.kind in "iu" and len(places) <= memory.capacity
    if not (are_places and ((places >= 0) & (places < len(belief))).all()):
        raise InputError(
            f"the eviction rule {functions.name_of(rule)} must return at most {memory.capacity} "
            f"positions from 0 to {len(belief) - 1}, not {kept!r:.60}"
        )
    return belief.keep(np.bincount(places.astype(int), minlength=len(belief)) > 0)
