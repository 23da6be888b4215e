"""Weighted (A, B) pairs, what each step does to them, and how two beliefs compare."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memfront.core import functions
from memfront.core.errors import InputError
from memfront.support.programs import Mix, Move, Observe, Shift, Split, Step, as_step

MAX_PAIRS = 4_000_000  # in one belief, which keeps a trace within 1 GB


@dataclass(frozen=True, eq=False, repr=False)
class Belief:
    """Distinct pairs (A, B) modulo `modulus`, with positive weights that are not normalised.

    `pairs[0]` holds the values of A, and `pairs[1]` those of B.
    """

    modulus: int
    pairs: NDArray[np.int64]  # (2, n): the values of A, then those of B
    weights: NDArray[np.float64]  # (n,)

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        shown = " ".join(f"({a},{b})" for a, b in self.pairs.T[:8])
        return shown + (f" and {len(self) - 8:,} more" if len(self) > 8 else "") or "nothing"

    @property
    def keys(self) -> NDArray[np.int64]:
        return self.pairs[0] * self.modulus + self.pairs[1]

    @property
    def probabilities(self) -> NDArray[np.float64]:
        return self.weights / self.weights.sum()

    def whole(self) -> "Belief":
        """Itself, so that a belief can stand wherever a `Line` can."""
        return self

    def keep(self, which: NDArray) -> "Belief":
        return Belief(self.modulus, self.pairs[:, which], self.weights[which])

    def reweighted(self, weights: NDArray[np.float64]) -> "Belief":
        belief = Belief(self.modulus, self.pairs, weights)
        return belief if weights.all() else belief.keep(weights > 0)

    def after(self, step: Step) -> "Belief":
        """Arithmetic moves every pair, and an observation deletes those that disagree."""
        p, pairs = self.modulus, self.pairs.copy()
        match step := as_step(step):
            case Shift(register, constant):
                pairs[register] = (pairs[register] + constant) % p
            case Mix(register, sign):
                pairs[register] = (pairs[register] + sign * pairs[1 - register]) % p
            case Observe():
                return self.reweighted(self.weights * likelihood(step, pairs[step.register]))
            case Split():
                return self._split(step)
            case Move():
                return self._moved(step)
        return Belief(p, pairs, self.weights)

    def _moved(self, step: Move) -> "Belief":
        if not len(self):
            return self
        moved = functions.numbers("step", step.function, self.pairs.shape, *self.pairs.copy())
        if (moved != moved.astype(np.int64)).any():
            raise InputError(f"the step {step} must return whole numbers")
        a, b = moved.astype(np.int64) % self.modulus
        keys, merged = np.unique(a * self.modulus + b, return_inverse=True)
        weights = np.bincount(merged, self.weights).astype(float)
        return Belief(self.modulus, np.stack(np.divmod(keys, self.modulus)), weights)

    def _split(self, step: Split) -> "Belief":
        """Every pair takes every branch; pairs that land on the same state merge."""
        own, other = self.pairs[step.register], self.pairs[1 - step.register]
        scales = (1, self.modulus) if step.register else (self.modulus, 1)  # as in `keys`
        rest = other * scales[1]
        landed = ((own + constant) % self.modulus * scales[0] + rest for constant in step.constants)
        count, cells = len(self) * len(step.constants), self.modulus**2
        if min(count, cells) > MAX_PAIRS:
            raise InputError(f"{step} would need more than {MAX_PAIRS:,} pairs")
        weights: NDArray[np.float64]
        if count > cells // 8 and cells <= MAX_PAIRS:  # a cell for every pair spares the sorting
            keys, weights = np.arange(cells), np.zeros(cells)
            for where, chance in zip(landed, step.probabilities, strict=True):
                weights[where] += chance * self.weights
        else:
            keys, merged = np.unique(np.concatenate([*landed]), return_inverse=True)
            shares = np.outer(step.probabilities, self.weights).ravel()
            weights = np.bincount(merged, shares).astype(float)
        (alive,) = weights.nonzero()
        return Belief(self.modulus, np.array(np.divmod(keys[alive], self.modulus)), weights[alive])


def likelihood(step: Observe, values: NDArray[np.int64]) -> NDArray[np.float64]:
    """The chance of this report, for each true value of the register."""
    mistaken = step.noise / (step.base - 1) if step.noise else 0.0
    return np.where(values % step.base == step.residue, 1 - step.noise, mistaken)


@dataclass(frozen=True)
class Line:
    """The p pairs `origin + x * direction`, described by four numbers."""

    modulus: int
    origin: tuple[int, ...]
    direction: tuple[int, ...]

    @classmethod
    def start(cls, modulus: int, offset: int) -> "Line":
        return cls(modulus, (0, offset), (1, 1))

    def after(self, step: Shift | Mix) -> "Line":
        """Arithmetic is affine, so following two of the points follows the whole line."""
        first, second = self.at(np.arange(2)).after(step).pairs.T
        direction = (second - first) % self.modulus
        return Line(self.modulus, tuple(first.tolist()), tuple(direction.tolist()))

    def at(self, positions: NDArray[np.int64]) -> Belief:
        """These points of the line, sharing a weight of one."""
        pairs = np.array(self.origin)[:, None] + np.outer(self.direction, positions)
        return Belief(
            self.modulus, pairs % self.modulus, np.full(len(positions), 1 / len(positions))
        )

    def whole(self) -> Belief:
        return self.at(np.arange(self.modulus))


def compare(held: Belief, target: Belief) -> dict[str, float]:
    """The paper's mass, with the recall and total variation that it leaves out.

    An empty memory predicts all p² pairs alike, as in the paper, and recalls nothing.
    """
    truth = target.probabilities
    if len(held):
        _, ours, theirs = np.intersect1d(held.keys, target.keys, True, return_indices=True)
        predicted, recalled = held.probabilities[ours], truth[theirs].sum()
        truth = truth[theirs]
    else:
        predicted, recalled = np.full(len(target), target.modulus**-2.0), 0.0
    return {
        "belief_mass": float(predicted.sum()),
        "recall": float(recalled),
        "total_variation": max(0.0, 1 - float(np.minimum(predicted, truth).sum())),
    }
