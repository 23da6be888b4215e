"""Programs whose support grows: how many slots keep the belief close to the exact one."""

import random
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from memfront.core import parallel, stats
from memfront.support import dense
from memfront.support.beliefs import Belief, Line, compare
from memfront.support.executor import Memory, execute
from memfront.support.programs import Mix, Observe, Program, Shift, Split, Step

GOAL = 0.01  # mean total variation
TASK = ["noise", "branches"]


@dataclass(frozen=True)
class Task:
    """The paper's main task, with splits of `branches` ways and observations of some `noise`."""

    branches: int
    noise: float = 0.0
    modulus: int = 31
    observe_mod: int = 5
    length: int = 24
    observe_prob: float = 0.3
    split_prob: float = 0.15
    programs: int = 100
    seed: int = 0

    @property
    def capacities(self) -> list[int]:
        """From 2 to p², in steps of about √2."""
        count = round(2 * np.log2(self.modulus**2 / 2)) + 1
        return sorted({round(size) for size in np.geomspace(2, self.modulus**2, count)})


def draw(task: Task, index: int) -> Program:
    """A random program, whose observations report on one hidden pair that lives through it.

    Tasks that differ only in `branches` or `noise` share the kinds and order of their steps.
    """
    outline, luck = (random.Random(f"{part} {task.seed} {index}") for part in ("outline", "luck"))
    p, m, offset = task.modulus, task.observe_mod, outline.randrange(task.modulus)
    hidden = Line.start(p, offset).at(np.array([outline.randrange(p)]))
    steps: list[Step] = []
    for _ in range(task.length):
        kind, register = outline.random(), outline.randrange(2)
        step: Step
        if kind < task.observe_prob:
            error = luck.randrange(1, m) if luck.random() < task.noise else 0
            step = Observe(register, m, (int(hidden.pairs[register, 0]) + error) % m, task.noise)
        elif kind < task.observe_prob + task.split_prob:
            constants = luck.sample(range(p), task.branches)
            odds = [luck.expovariate(1) for _ in constants]  # uniform over all distributions
            taken = Shift(register, luck.choices(constants, odds)[0])
            split = Split(register, tuple(constants), tuple(odd / sum(odds) for odd in odds))
            step, hidden = split if task.branches > 1 else taken, hidden.after(taken)
        else:
            shift = Shift(register, outline.randrange(1, p))
            step = shift if outline.random() < 0.5 else Mix(register, outline.choice([1, -1]))
            hidden = hidden.after(step)
        steps.append(step)
    return Program(p, offset, tuple(steps))


def _run(program: Program, memory: Memory, target: Belief) -> tuple[float, int]:
    """The total variation at the end, and the most slots held on the way."""
    held = list(execute(program, memory))
    peak = max((len(belief) for belief in held if isinstance(belief, Belief)), default=0)
    return compare(held[-1].whole(), target)["total_variation"], peak


def measure(task: Task) -> pd.DataFrame:
    """A row for each program, eviction rule and capacity. A growing memory has capacity 0."""
    rows = []
    for index in range(task.programs):
        program = draw(task, index)
        grid = dense.posterior(program)
        target = Belief(task.modulus, np.stack(np.nonzero(grid)), grid[grid > 0])
        rows.append((index, "grow", 0, *_run(program, Memory(1, "lazy", "grow"), target)))
        for evict in ("heaviest", "resample"):
            variation, peak, full = 0.0, 0, True
            for capacity in task.capacities:
                if full:  # once nothing is evicted, more slots change nothing
                    memory = Memory(capacity, "lazy", evict, seed=index)
                    variation, peak = _run(program, memory, target)
                    full = variation > 1e-12
                rows.append((index, evict, capacity, variation, peak))
    columns = ["program", "evict", "slot_capacity", "total_variation", "peak_slots"]
    return pd.DataFrame(rows, columns=columns).assign(noise=task.noise, branches=task.branches)


def study(tasks: Iterable[Task]) -> pd.DataFrame:
    return pd.concat(parallel.map(measure, tasks, label="branching"), ignore_index=True)


def _estimates(rows: pd.DataFrame, keys: list[str], metrics: list[str]) -> pd.DataFrame:
    """Means over programs. Where all programs agree there is no interval."""
    table = []
    for key, part in rows.groupby(keys):
        table.append(dict(zip(keys, key, strict=True)))
        for metric in metrics:
            table[-1] |= stats.columns(metric, stats.ratio(part[metric], np.ones(len(part))))
    return pd.DataFrame(table)


def curves(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean total variation against capacity, for the two rules with a fixed capacity."""
    fixed = rows[rows.evict != "grow"].round({"total_variation": 9})
    return _estimates(fixed, [*TASK, "evict", "slot_capacity"], ["total_variation"])


def slots_needed(rows: pd.DataFrame) -> pd.DataFrame:
    """The capacity from which the mean total variation stays under the goal, with its interval.

    For the growing memory it is the mean of each program's peak, beside the variation reached.
    """

    def first_good(curve: pd.DataFrame, column: str) -> int:
        stays_good = curve[column].fillna(curve.total_variation)[::-1].cummax()[::-1] < GOAL
        return int(curve.slot_capacity[stays_good].min())

    table = []
    for (noise, branches, evict), curve in curves(rows).groupby([*TASK, "evict"]):
        slots = {f"slots{end}": first_good(curve, f"total_variation{end}") for end in stats.ENDS}
        too_few = curve.slot_capacity[curve.slot_capacity < slots["slots_low"]]
        slots["slots_low"] = max(too_few, default=0) + 1  # the capacities between were not tried
        reached = curve.total_variation[curve.slot_capacity == slots["slots"]].item()
        key = {"noise": noise, "branches": branches, "evict": evict}
        table.append(key | slots | {"total_variation": reached})
    growing = rows[rows.evict == "grow"].rename(columns={"peak_slots": "slots"})
    growing = growing.round({"total_variation": 9})
    grown = _estimates(growing, [*TASK, "evict"], ["slots", "total_variation"])
    fixed = pd.DataFrame(table)
    return pd.concat([fixed, grown[fixed.columns]]).sort_values([*TASK, "evict"], ignore_index=True)
