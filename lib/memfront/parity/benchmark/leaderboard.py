"""The least energy for each accuracy: the Pareto frontier E*(A), and tier 3's public records."""

import csv
from dataclasses import dataclass

import pandas as pd

from memfront.core import paths


def frontier(points: pd.DataFrame, accuracy: str = "accuracy") -> pd.DataFrame:
    """The rows that no other row matches in `accuracy` for less `energy`, cheapest first."""
    ordered = points.sort_values(["energy", accuracy], ascending=[True, False], kind="stable")
    best_before = ordered[accuracy].astype(float).cummax().shift(fill_value=-float("inf"))
    return ordered[ordered[accuracy] > best_before]


def least_energy(points: pd.DataFrame, target: float, accuracy: str = "accuracy") -> float:
    """E*(target), which is infinite where nothing reaches the target."""
    return float(min(points.energy[points[accuracy] >= target], default=float("inf")))


@dataclass(frozen=True)
class Record:
    """The least energy that anyone has published for recovering `band` percent of secrets."""

    band: int
    energy: int
    date: str

    def against(self, energy: int) -> str:
        """A sentence on where this energy stands."""
        record = f"the public record for {self.band}% ({self.energy:,}, set on {self.date})"
        return f"its energy is {energy / self.energy:.4g} times {record}"


def records() -> list[Record]:
    """From the lowest band to the highest."""
    with paths.published("parity_leaderboard.csv").open(encoding="utf-8") as file:
        return [Record(int(r["band"]), int(r["energy"]), r["date"]) for r in csv.DictReader(file)]


def record_for(accuracy: float) -> Record:
    """That of the highest band within this recovery rate, or of the lowest if none is."""
    lowest, *others = records()
    return [lowest, *(record for record in others if record.band / 100 <= accuracy)][-1]


def beaten(energy: int, accuracy: float) -> bool:
    """Whether a public record recovers at least as much for less energy."""
    return any(record.band / 100 >= accuracy and record.energy < energy for record in records())
