"""Running lessons, recording their scores, and reading the recordings back."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from memfront.core import parallel, paths, recordings
from memfront.support.learned.lessons import RECORDINGS, Lesson


def _teach(lesson: Lesson) -> pd.DataFrame:
    from memfront.support.learned import training  # reading a recording needs no torch

    return training.train_and_test(lesson).assign(model=lesson.model, seed=lesson.seed)


def compare(lessons: Iterable[Lesson]) -> pd.DataFrame:
    """A row for each model, seed and test program."""
    return pd.concat(parallel.map(_teach, lessons, label="training"), ignore_index=True)


def recorded(name: str) -> pd.DataFrame:
    """The rows of `RECORDINGS[name]`, as recorded."""
    return recordings.read(paths.recorded("support") / name).rows.drop(columns="part")


def record(name: str, folder: Path) -> None:
    """Record `RECORDINGS[name]`, lesson by lesson."""
    plan = {f"lesson {i}": lesson for i, lesson in enumerate(RECORDINGS[name])}
    command = "python -m memfront.support.learned data/recorded/support"
    described = {part: asdict(lesson) for part, lesson in plan.items()}
    recordings.record(folder / name, command, described, plan, lambda p, _: compare([plan[p]]))
