"""Exact tests and intervals for two treatments of the same problems."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memfront.core.stats import Estimate, Z

ALPHA = 0.05


def mcnemar(gained: int, lost: int) -> float:
    """The exact two-sided p-value for this many problems gained and lost."""
    changed = int(gained + lost)
    tail = sum(math.comb(changed, count) for count in range(int(min(gained, lost)) + 1))
    return min(1.0, 2 * tail / 2**changed) if changed else 1.0


def signs(differences: ArrayLike) -> tuple[int, int]:
    """How many are positive and how many negative, rounding noise aside."""
    rounded = np.round(np.asarray(differences, float), 12)
    return int((rounded > 0).sum()), int((rounded < 0).sum())


def sign_test(differences: ArrayLike) -> float:
    """Exact and two-sided, without the ties. On right-or-wrong outcomes it is McNemar's test."""
    return mcnemar(*signs(differences))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """P-values adjusted for having made all of these tests."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def difference(differences: ArrayLike, limit: float = 1.0) -> Estimate:
    """The mean of per-problem differences, with Bonett and Price's 95% interval.

    One imagined gain and one imagined loss keep it honest when few problems change.
    """
    observed = np.asarray(differences, float)
    padded = np.append(observed, [1.0, -1.0])
    half = Z * padded.std() / math.sqrt(len(padded))
    value = float(observed.mean())
    low, high = min(padded.mean() - half, value), max(padded.mean() + half, value)
    return Estimate(value, float(max(low, -limit)), float(min(high, limit)))


def power(problems: int, gain: float, loss: float = 0.0) -> float:
    """The chance that McNemar's test finds an effect, in its true direction, at the 5% level.

    Each problem is gained with probability `gain`, and lost with probability `loss`.
    """
    from scipy.special import bdtr
    from scipy.stats import binom

    if not gain + loss:
        return 0.0
    changed = np.arange(1, problems + 1)
    tolerated = binom.ppf(ALPHA / 2, changed, 0.5)  # changes against the effect
    tolerated -= bdtr(tolerated, changed, 0.5) >= ALPHA / 2
    found = binom.cdf(tolerated, changed, min(gain, loss) / (gain + loss))
    return float(binom.pmf(changed, problems, min(gain + loss, 1.0)) @ found)
