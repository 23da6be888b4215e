"""The public records of tier 3, and how far a circuit is from them."""

import csv
from dataclasses import dataclass

from memfront.core import paths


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
