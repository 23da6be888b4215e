"""Estimates with their 95% intervals, paired tests, and estimates as columns of a table.

| the rows are                            | use                          |
|-----------------------------------------|------------------------------|
| right or wrong                          | `proportion`                 |
| right or wrong under two treatments     | `difference` and `sign_test` |
| scores with known limits                | `mean(..., within=limits)`   |
| measurements, or totals such as a loss  | `mean`, `ratio`              |

Where a sample cannot show its spread, the ends of its interval are NaN.
"""

from __future__ import annotations

import math
import re
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

Z = 1.959963984540054
Z_POWER = 0.8416212335729143  # for a power of 80%
ALPHA = 0.05
ENDS = ("", "_low", "_high")


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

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
    numerators: ArrayLike, denominators: ArrayLike, groups: ArrayLike | None = None
) -> Estimate:
    """Total over total, with Student's interval over rows, or over whole `groups` of rows.

    For a paired difference, pass the rows' differences.
    """
    from scipy.special import stdtrit

    top, bottom = _totals(numerators, groups), _totals(denominators, groups)
    value = float(top.sum() / bottom.sum()) if bottom.sum() else np.nan
    residuals = top - value * bottom
    if len(top) < 2 or not np.abs(residuals).max() > 1e-12 * np.abs(top).max():
        return Estimate(value, np.nan, np.nan)
    error = residuals.std(ddof=1) * math.sqrt(len(top)) / abs(bottom.sum())
    half = float(stdtrit(len(top) - 1, 1 - ALPHA / 2) * error)
    return Estimate(value, value - half, value + half)


def mean(
    values: ArrayLike, groups: ArrayLike | None = None, within: tuple[float, float] | None = None
) -> Estimate:
    """The mean, with the interval of `ratio`.

    Values known to lie `within` two limits get one imagined row, or group, at each limit. That
    keeps the interval honest when all of them, or nearly all, are equal.
    """
    values = np.asarray(values, float)
    found = ratio(values, np.ones_like(values), groups)
    if within is None or not len(values):
        return found
    totals, sizes = _totals(values, groups), _totals(np.ones_like(values), groups)
    imagined = np.full(2, sizes.mean())
    padded = ratio(np.append(totals, imagined * within), np.append(sizes, imagined))
    return _around(found.value, padded.low, padded.high, within)


def difference(differences: ArrayLike, limit: float = 1.0) -> Estimate:
    """The mean of paired differences in accuracy, with Bonett and Price's interval.

    One imagined gain and one imagined loss keep it honest when few pairs differ.
    """
    observed = np.asarray(differences, float)
    if not len(observed):
        return Estimate(np.nan, -limit, limit)
    padded = np.append(observed, [1.0, -1.0])
    half = Z * padded.std() / math.sqrt(len(padded))
    return _around(observed.mean(), padded.mean() - half, padded.mean() + half, (-limit, limit))


def _totals(values: ArrayLike, groups: ArrayLike | None) -> NDArray[np.floating]:
    values = np.asarray(values, float)
    if groups is None:
        return values
    return np.bincount(np.unique(np.asarray(groups), return_inverse=True)[1], values).astype(float)


def _around(value: float, low: float, high: float, limits: tuple[float, float]) -> Estimate:
    """An interval that holds its value, and stays inside the limits."""
    low, high = np.clip([min(low, value), max(high, value)], *limits)
    return Estimate(float(value), float(low), float(high))


def signs(differences: ArrayLike) -> tuple[int, int]:
    """How many are positive and how many negative, rounding noise aside."""
    rounded = np.round(np.asarray(differences, float), 12)
    return int((rounded > 0).sum()), int((rounded < 0).sum())


def mcnemar(gained: int, lost: int) -> float:
    """The exact two-sided p-value for this many pairs gained and lost."""
    from scipy.special import bdtr  # a tenth of the import of scipy.stats

    return min(1.0, 2 * float(bdtr(int(min(gained, lost)), int(gained + lost), 0.5)))


def sign_test(differences: ArrayLike) -> float:
    """Exact and two-sided, without the ties. On right-or-wrong outcomes it is McNemar's test."""
    return mcnemar(*signs(differences))


def bonferroni_z(tests: int) -> float:
    """What takes the place of `Z` if this many intervals must all hold at once."""
    return NormalDist().inv_cdf(1 - ALPHA / 2 / tests)


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """P-values adjusted for having made all of these tests."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def power(pairs: int, gain: float, loss: float = 0.0) -> float:
    """The chance that McNemar's test finds an effect, in its true direction, at the 5% level.

    Each pair is gained with probability `gain`, and lost with probability `loss`.
    """
    from scipy.stats import binom

    if not gain + loss:
        return 0.0
    changed = np.arange(1, pairs + 1)
    tolerated = binom.ppf(ALPHA / 2, changed, 0.5)  # changes against the effect
    tolerated -= binom.cdf(tolerated, changed, 0.5) >= ALPHA / 2
    found = binom.cdf(tolerated, changed, min(gain, loss) / (gain + loss))
    return float(binom.pmf(changed, pairs, min(gain + loss, 1.0)) @ found)


def more_pairs(differences: ArrayLike, tests: int = 1) -> int | None:
    """About how many more pairs would let the sign test decide, four times in five.

    That is if the difference stays as seen. It is 0 once that is decided, and None if gains and
    losses are level. `tests` counts the comparisons that share the 5% level. This is Connor's
    formula, with a correction for the steps of the exact test.
    """
    gaps = np.sign(np.round(np.asarray(differences, float), 12))
    if not gaps.sum():
        return None
    if tests * sign_test(gaps) < ALPHA:
        return 0
    effect = abs(gaps.mean())
    smooth = (Z * math.hypot(gaps.std(), effect) + Z_POWER * gaps.std()) / effect
    total = math.ceil(max(smooth**2 + 1 / effect, 3 / effect, 6))  # five can never decide
    stricter = ((bonferroni_z(tests) + Z_POWER) / (bonferroni_z(1) + Z_POWER)) ** 2
    return max(1, math.ceil(total * stricter) - len(gaps))


def columns(name: str, estimate: Estimate) -> dict[str, float]:
    """An estimate as the columns `name`, `name_low` and `name_high` of one row."""
    return {name + end: number for end, number in zip(ENDS, estimate, strict=True)}


def estimates(frame: pd.DataFrame, name: str) -> list[Estimate]:
    """The inverse of `columns`, row by row. Plain `low` and `high` columns serve too."""
    ends = [name + end for end in ENDS] if f"{name}_low" in frame else [name, "low", "high"]
    return [Estimate(*map(float, row)) for row in frame[ends].to_numpy(float)]


def in_points(shares: Any) -> Any:
    """An estimate, or each one in a table, in hundredths: a difference of 0.05 is 5 points."""
    if isinstance(shares, Estimate):
        return Estimate(*(100 * share for share in shares))
    names = [name + end for name in shares if f"{name}_low" in shares for end in ENDS]
    return shares.assign(**{name: 100 * shares[name] for name in names})


def rounded(number: float, form: str) -> str:
    """`format`, except that rounding hides no sign: -0.003 under `.0%` is -0.3%, and 0 has none."""
    if abs(number) < 1e-9 and form.endswith(("f", "%")):  # a float's noise
        return format(0, form.replace("+", ""))
    if fixed := re.fullmatch(r"(.*\.)(\d+)([f%])", form):
        for digits in range(int(fixed[2]), int(fixed[2]) + 3):
            if re.search("[1-9]", shown := format(number, f"{fixed[1]}{digits}{fixed[3]}")):
                return shown
    return format(number, form.replace("z", ""))


def text(estimate: Estimate, form: str = ".2f") -> str:
    """Such as `0.31 (0.25 to 0.38)`. `form` is a format, such as `.1%` or `+.2f`."""
    value, low, high = (rounded(number, form) for number in estimate)
    if np.isnan(estimate.low) or estimate.low == estimate.high:
        return "" if np.isnan(estimate.value) else value
    return f"{value} ({low} to {high})"


def readable(frame: pd.DataFrame, form: str = ".2f", **forms: str) -> pd.DataFrame:
    """`frame` with each estimate's three columns as one text. `forms` override `form` by name."""
    shown = frame.copy()
    for name in [column for column in frame if f"{column}_low" in frame]:
        shown[name] = [text(found, forms.get(name, form)) for found in estimates(frame, name)]
        shown = shown.drop(columns=[f"{name}_low", f"{name}_high"])
    return shown
