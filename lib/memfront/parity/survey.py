"""Build and score many circuits, each as one cached unit of work."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from memfront.core import parallel
from memfront.parity.benchmark import leaderboard
from memfront.parity.benchmark.scoring import Score, score
from memfront.parity.benchmark.tasks import Task, get_task
from memfront.parity.families import KNOBS, build
from memfront.parity.optimizer.pipeline import optimize
from memfront.parity.record.design import BANDS, Design


@dataclass(frozen=True)
class Point:
    """One setting of a family. `steps` of the optimiser's local search apply where it runs."""

    family: str
    knob: int | Design | None = None
    outputs: int | None = None
    optimized: bool = False
    steps: int | None = None

    def __str__(self) -> str:
        if isinstance(self.knob, Design):
            knob = str(self.knob)
        else:
            knob = "" if self.knob is None else f"{KNOBS[self.family]}={self.knob}"
        return (knob if self.outputs is None else f"{knob} f={self.outputs}").strip()


def points(family: str, knobs: Iterable[int | Design | None], **options: Any) -> list[Point]:
    return [Point(family, knob, **options) for knob in knobs]


_SCAN_STEPS = [0, 127, 255, 511, 1023, 2047, 4095, 6143, 8191, 12287, 16383]
PAPER = {
    "tier1": [
        *points("try-each", [55, 110, 165, 220]),
        *points("mask", [28, 55, 83, 110, 138, 165, 193, 220]),
        *points("isd", [1, 2, 4, 8, 12]),
        *points("scan", [0, 3, 7, 15]),
    ],
    "tier2": [*points("isd", range(1, 7)), *points("mask", [500, 1797])],
    "tier3": [
        *points("isd", [1, 2, 3, 4, 6, 8, 12, 16, 32]),
        *points("scan", _SCAN_STEPS),
        *points("enum", [1000, 15000]),
    ],
}
OURS = {
    "tier1": [Point("record"), *points("certain", range(7, 13))],
    "tier2": points("record", BANDS),
    "tier3": points("record", BANDS),
}


def sweep(
    task: Task | str,
    settings: Iterable[Point] | None = None,
    keys: Iterable[str] | None = None,
    final: bool = False,
) -> pd.DataFrame:
    """A row for each setting, by default the paper's, on the dev suite or pooled over `keys`."""
    task = get_task(task)
    settings = PAPER.get(task.name, []) if settings is None else settings
    pooled = None if keys is None else tuple(keys)
    units = [(task, point, pooled, final) for point in settings]
    return pd.DataFrame(parallel.map(_measure, units, label="circuits"))


def row(family: str, setting: str, result: Score) -> dict[str, Any]:
    """A score as a line of a table. Accuracy is the recovery rate where the answer is a mask."""
    facts = {name: value for name, value in vars(result).items() if value is not None}
    return {"family": family, "setting": setting} | {
        name: value for name, value in facts.items() if name not in ("task", "keys")
    }


def _measure(unit: tuple[Task, Point, tuple[str, ...] | None, bool]) -> dict[str, Any]:
    task, point, keys, final = unit
    circuit = build(point.family, task, point.knob, outputs=point.outputs, steps=point.steps)
    if point.optimized:
        circuit = optimize(circuit, task, point.steps)
    return row(point.family, str(point), score(circuit, task, keys, final))


def against_records(points: pd.DataFrame) -> pd.DataFrame:
    """Tier-3 points beside the public record of their band. One that loses leaves the frontier."""
    records = pd.DataFrame(map(leaderboard.record_for, points.accuracy), points.index)
    beaten = pd.Series(map(leaderboard.beaten, points.energy, points.accuracy), points.index)
    return points.join(records.add_prefix("record_")).assign(
        on_frontier=points.on_frontier & ~beaten, times_record=points.energy / records.energy
    )


def of_task(published: pd.DataFrame, task: str) -> pd.DataFrame:
    """The published points of one task, with the columns of a sweep."""
    rows = published[published.task == task].assign(accuracy=lambda p: p.correct / p.total)
    return rows.assign(advantage=2 * rows.accuracy - 1) if get_task(task).spec.m_test else rows
