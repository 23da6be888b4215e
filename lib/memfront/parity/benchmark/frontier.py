"""The Pareto frontier E*(A): the least energy that reaches each accuracy."""

import pandas as pd


def frontier(points: pd.DataFrame, accuracy: str = "accuracy") -> pd.DataFrame:
    """The rows that no other row matches in `accuracy` for less `energy`, cheapest first."""
    ordered = points.sort_values(["energy", accuracy], ascending=[True, False], kind="stable")
    best_before = ordered[accuracy].astype(float).cummax().shift(fill_value=-float("inf"))
    return ordered[ordered[accuracy] > best_before]


def least_energy(points: pd.DataFrame, target: float, accuracy: str = "accuracy") -> float:
    """E*(target), which is infinite where nothing reaches the target."""
    return float(min(points.energy[points[accuracy] >= target], default=float("inf")))
