"""Estimates with their 95% intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z = 1.959963984540054
RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __repr__(self) -> str:
        return f"{self.value:.4g} (95% interval {self.low:.4g} to {self.high:.4g})"


def proportion(successes: float, trials: float, exact: bool = False) -> Estimate:
    """Wilson's interval, or with `exact` Clopper and Pearson's, which suits rare events."""
    if trials == 0:
        return Estimate(np.nan, 0.0, 1.0)
    share = successes / trials
    if exact:
        from scipy.special import betaincinv

        low = betaincinv(successes, trials - successes + 1, 0.025)
        high = betaincinv(successes + 1, trials - successes, 0.975)
    else:
        centre = (successes + Z**2 / 2) / (trials + Z**2)
        half = Z * np.sqrt(trials * share * (1 - share) + Z**2 / 4) / (trials + Z**2)
        low, high = centre - half, centre + half
    return Estimate(
        float(share), float(low) if successes else 0.0, float(high) if share < 1 else 1.0
    )


def ratio(
    numerators: ArrayLike, denominators: ArrayLike, groups: ArrayLike | None = None, seed: int = 0
) -> Estimate:
    """Total over total, with a percentile bootstrap over rows, or over whole `groups` of rows.

    For a paired difference, pass the rows' differences. One row or group gives no interval (NaN).
    """
    top, bottom = np.asarray(numerators, float), np.asarray(denominators, float)
    if groups is not None:
        _, group = np.unique(np.asarray(groups), return_inverse=True)
        top, bottom = np.bincount(group, top), np.bincount(group, bottom)
    value = float(top.sum() / bottom.sum()) if bottom.sum() else np.nan
    if len(top) < 2 or np.isnan(value):
        return Estimate(value, np.nan, np.nan)
    generator = np.random.default_rng(seed)
    at_once = max(1, min(RESAMPLES, 2**21 // len(top)))
    draws = []
    for start in range(0, RESAMPLES, at_once):
        rows = generator.integers(len(top), size=(min(at_once, RESAMPLES - start), len(top)))
        with np.errstate(invalid="ignore", divide="ignore"):
            draws.append(top[rows].sum(1) / bottom[rows].sum(1))
    low, high = np.nanquantile(np.concatenate(draws), [0.025, 0.975])
    return Estimate(value, float(low), float(high))


def mean(values: ArrayLike, groups: ArrayLike | None = None, seed: int = 0) -> Estimate:
    """The mean, with the interval of `ratio`."""
    values = np.asarray(values, float)
    return ratio(values, np.ones_like(values), groups, seed)
