"""What a paper's rounded accuracies do and do not imply."""

from collections.abc import Sequence

import pandas as pd

from memfront.guard.analysis import paired


def possible_tables(problems: int, before: float, after: float) -> pd.DataFrame:
    """Every paired table that two accuracies allow, with its exact McNemar p-value."""
    problems = int(problems)
    first, second = round(problems * before), round(problems * after)
    rows = []
    for both in range(min(first, second), max(0, first + second - problems) - 1, -1):
        gained, lost = second - both, first - both
        never = problems - both - gained - lost
        rows.append((gained, lost, both, never, paired.mcnemar(gained, lost)))
    return pd.DataFrame(rows, columns=["gained", "lost", "both", "never", "p"])


def resolution(sizes: Sequence[int], effects: Sequence[float], churn: float = 0.05) -> pd.DataFrame:
    """The power to find each true gain, if a share `churn` of problems also flips each way."""
    rows = [
        (size, effect, paired.power(size, effect + churn, churn))
        for size in sizes
        for effect in effects
    ]
    return pd.DataFrame(rows, columns=["problems", "effect", "power"])


def problems_needed(effect: float, churn: float = 0.05, power: float = 0.8) -> int:
    """The first multiple of ten problems that finds a true gain of `effect` this often."""
    sizes = range(10, 10_001, 10)
    return next(size for size in sizes if paired.power(size, effect + churn, churn) >= power)
