"""Running lessons, recording their scores, and reading the recordings back."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from memfront.core import files, parallel, paths, recordings
from memfront.support.learned.lessons import RECORDINGS, Lesson


def _teach(lesson: Lesson) -> pd.DataFrame:
    from memfront.support.learned import training  # reading a recording needs no torch

    return training.train_and_test(lesson).assign(model=lesson.model, seed=lesson.seed)


def compare(lessons: Iterable[Lesson]) -> pd.DataFrame:
    """A row for each model, seed and test program."""
    return pd.concat(parallel.map(_teach, lessons, label="training"), ignore_index=True)


def recorded(name: str) -> pd.DataFrame:
    """The rows of `RECORDINGS[name]`, as recorded."""
    recordings.read_manifest(paths.recorded("support/manifest.json"))
    return pd.read_csv(paths.recorded(f"support/{name}.csv"))


def record(folder: Path) -> None:
    for name, plan in RECORDINGS.items():
        files.write_csv(folder / f"{name}.csv", compare(plan))
    command = "python -m memfront.support.learned data/recorded/support"
    plans = [asdict(lesson) for plan in RECORDINGS.values() for lesson in plan]
    files.write_json(folder / "manifest.json", recordings.manifest(command, lessons=plans))
