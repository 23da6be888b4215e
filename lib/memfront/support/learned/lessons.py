"""The comparison of learned executors: its recipes, its statistics and its recording."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from memfront.core import files, parallel, paths, recordings, stats

TRAIN_LENGTHS = range(1, 9)
TEST_LENGTHS = (4, 8, 12, 16, 24, 96)
METRICS = ("belief_mass", "query_mass", "total_variation")
# Learning rate, batch size and a multiple of the steps. The baseline gets six times the programs.
RECIPES = {"dense": (0.005, 96, 2), "routed slots": (0.2, 32, 1), "tabled slots": (0.2, 32, 1)}


@dataclass(frozen=True)
class Lesson:
    """One model, trained once."""

    model: str
    modulus: int
    observe_mod: int
    steps: int
    seed: int
    rate: float
    batch_size: int
    test_programs: int = 200


def plan(modulus: int, observe_mod: int, steps: int, seeds: Iterable[int]) -> list[Lesson]:
    """Every model under every seed."""
    return [
        Lesson(model, modulus, observe_mod, multiple * steps, seed, rate, batch_size)
        for seed in seeds
        for model, (rate, batch_size, multiple) in RECIPES.items()
    ]


LONG = plan(31, 5, 700, range(3))


def _teach(lesson: Lesson) -> pd.DataFrame:
    from memfront.support.learned.training import train_and_test

    return train_and_test(lesson).assign(model=lesson.model, seed=lesson.seed)


def compare(lessons: Iterable[Lesson]) -> pd.DataFrame:
    """A row for each model, seed and test program."""
    return pd.concat(parallel.map(_teach, lessons, label="training"), ignore_index=True)


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds and programs. Intervals resample programs; the seeds' range stands apart."""
    table = []
    for (model, length), part in rows.groupby(["model", "length"]):
        row = {"model": model, "length": length}
        for metric in METRICS:
            names = (metric, f"{metric}_low", f"{metric}_high")
            row |= dict(zip(names, stats.mean(part[metric], part.program), strict=True))
        by_seed = part.groupby("seed").total_variation.mean()
        table.append(row | {"best_seed": by_seed.min(), "worst_seed": by_seed.max()})
    return pd.DataFrame(table).round(5)


def recorded() -> pd.DataFrame:
    """The rows of `LONG`, as recorded."""
    recordings.read_manifest(paths.recorded("support/manifest.json"))
    return pd.read_csv(paths.recorded("support/learning.csv"))


def record(folder: Path) -> None:
    files.write_csv(folder / "learning.csv", compare(LONG))
    command = "python -m memfront.support.learned data/recorded/support"
    manifest = recordings.manifest(command, lessons=[asdict(lesson) for lesson in LONG])
    files.write_json(folder / "manifest.json", manifest)
