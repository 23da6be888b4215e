"""Build and score many circuits, each as one cached unit of work."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, NamedTuple

import pandas as pd

from memfront.core import functions, parallel
from memfront.parity.benchmark import leaderboard
from memfront.parity.benchmark.scoring import Score, score
from memfront.parity.benchmark.tasks import TASKS, Task, get_task
from memfront.parity.families import BRUTE_FORCE, KNOBS, Family, OverCap, build
from memfront.parity.machine.isa import Cost
from memfront.parity.optimizer.pipeline import optimize
from memfront.parity.record.design import BANDS, Design


@dataclass(frozen=True)
class Point:
    """One circuit of a sweep. `family`, `knob` and `outputs` are as for `build`.

    An `optimized` one goes through the optimiser, with `steps` of its local search.
    """

    family: Family
    knob: Any = None
    outputs: int | None = None
    optimized: bool = False
    steps: int | None = None

    def __str__(self) -> str:
        if isinstance(self.knob, Design):
            knob = str(self.knob)
        else:
            knob = "" if self.knob is None else f"{KNOBS.get(str(self.family), 'knob')}={self.knob}"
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


def usual(task: Task) -> list[Point]:
    """The paper's settings for a tier, fitted to this size of it."""
    if task.name not in PAPER:
        return []
    n, _, m, _ = task.spec
    share = task.spec.candidates / TASKS[task.name].spec.candidates
    fitted = []
    for point in PAPER[task.name]:
        if point.family in BRUTE_FORCE:
            fitted.append(replace(point, knob=ceil(round(point.knob * share, 6))))
        elif m <= n:  # the algebra needs no more rows than columns
            most = 2 ** (n - m) - 1 if point.family == "scan" else point.knob
            fitted.append(replace(point, knob=min(point.knob, most)))
    return list(dict.fromkeys(fitted))


def sweep(
    task: Task | str,
    settings: Iterable[Point] | None = None,
    keys: str | Iterable[str] | None = None,
    final: bool = False,
    cost: Cost | None = None,
) -> pd.DataFrame:
    """Build and score a circuit for each of `settings`, and give a row for each.

    By default those are the paper's, fitted to the size of `task`, as far as they stay under its
    cap. `keys`, `final` and `cost` are as for `score`. Rows are cached, unless a function of your
    own has a part in them.
    """
    task, pooled = get_task(task), (keys,) if isinstance(keys, str) else keys and tuple(keys)
    chosen = usual(task) if settings is None else list(settings)
    units = [Unit(task, point, pooled, final, cost, settings is None) for point in chosen]
    if cost or any(callable(point.family) for point in chosen):
        rows = [_measure(unit) for unit in parallel.progress(units, "circuits")]
    else:
        rows = parallel.map(_measure, units, label="circuits")
    return pd.DataFrame(filter(None, rows))


def row(family: str, setting: str, result: Score) -> dict[str, Any]:
    """A score as a line of a table. Accuracy is the recovery rate where the answer is a mask."""
    facts = {name: value for name, value in vars(result).items() if value is not None}
    return {"family": family, "setting": setting} | {
        name: value for name, value in facts.items() if name not in ("task", "keys")
    }


class Unit(NamedTuple):
    task: Task
    point: Point
    keys: Any
    final: bool
    cost: Cost | None
    optional: bool  # it is left out if it is over the cap


def _measure(unit: Unit) -> dict[str, Any] | None:
    task, point = unit.task, unit.point
    with suppress(OverCap) if unit.optional else nullcontext():
        circuit = build(point.family, task, point.knob, outputs=point.outputs, steps=point.steps)
        if point.optimized:
            circuit = optimize(circuit, task, point.steps, cost=unit.cost)
        result = score(circuit, task, unit.keys, unit.final, unit.cost)
        return row(functions.name_of(point.family), str(point), result)
    return None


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
