"""Energy and accuracy, over one suite or pooled over several."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from memfront.core import stats
from memfront.core.errors import InputError
from memfront.parity.benchmark.suites import Suite, suite
from memfront.parity.benchmark.tasks import Task, get_task
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.engine import run
from memfront.parity.machine.isa import Cost


@dataclass(frozen=True)
class Score:
    """`correct` of `total` labels, or of instances where the answer is a mask.

    `low` and `high` bound the accuracy on unseen suites, with 95% confidence.
    """

    task: str
    energy: float  # a whole number, at the paper's cost
    instructions: int
    accuracy: float
    low: float
    high: float
    advantage: float | None
    correct: int
    total: int
    instances: int
    keys: tuple[str, ...]

    @property
    def above_chance(self) -> stats.Estimate:
        """Accuracy on the scale where chance is 0: the advantage, or the recovery rate."""
        bounds = self.accuracy, self.low, self.high
        return stats.Estimate(*(x if self.advantage is None else 2 * x - 1 for x in bounds))

    def __repr__(self) -> str:
        extra = "" if self.advantage is None else f", advantage {self.advantage:.4f}"
        if self.accuracy >= 0.999:
            rate, low, high = (1 - share for share in (self.accuracy, self.high, self.low))
            extra += f"; miss rate {rate:.2g} ({low:.2g} to {high:.2g})"
        return (
            f"energy {self.energy:,}, {self.instructions:,} instructions, accuracy "
            f"{self.accuracy:.2%} ({self.correct:,} of {self.total:,}; 95% interval "
            f"{self.low:.2%} to {self.high:.2%}){extra}"
        )


def score(
    circuit: Circuit,
    task: Task | str,
    keys: str | Iterable[str] | None = None,
    final: bool = False,
    cost: Cost | None = None,
) -> Score:
    """The energy of `circuit`, and its accuracy on `task`, which is a `Task` or its name.

    It is scored on the dev suite, or pooled over the suites that `keys` draw. Those have the dev
    suite's size or the larger `final` one. `cost` is as for `energy_profile`.
    """
    check_shape(circuit, get_task(task))
    distinct = [keys] if keys is None or isinstance(keys, str) else dict.fromkeys(keys)
    draw = _recent_suite if get_task(task).dev_key else suite  # an older task's are always fresh
    return score_on(circuit, (draw(task, key, final=final) for key in distinct), cost)


_recent_suite = lru_cache(maxsize=4)(suite)  # a sweep scores every circuit on the same few


def score_on(circuit: Circuit, suites: Suite | Iterable[Suite], cost: Cost | None = None) -> Score:
    """Score on suites of one task that are already drawn."""
    pool = [suites] if isinstance(suites, Suite) else suites
    parts = [(s.task, s.key, marks(circuit, s), s.secrets) for s in pool]
    if not parts:
        raise InputError("there is no suite to score on")
    tasks, keys, *arrays = zip(*parts, strict=True)
    task, (right, secrets) = tasks[0], map(np.concatenate, arrays)
    each = task.spec.m_test or 1
    accuracy = float(right.sum() / (len(right) * each))
    low, high = _interval(right / each, secrets, task.spec.candidates)
    return Score(
        task=task.name,
        energy=circuit.energy_at(cost),
        instructions=circuit.instructions,
        accuracy=accuracy,
        low=low,
        high=high,
        advantage=2 * accuracy - 1 if task.spec.m_test else None,
        correct=int(right.sum()),
        total=len(right) * each,
        instances=len(right),
        keys=keys,
    )


def marks(circuit: Circuit, instances: Suite) -> np.ndarray:
    """For each instance, how many labels are right, or 1 if the whole mask is."""
    task = instances.task
    check_shape(circuit, task)
    agree = run(circuit, instances.inputs) == instances.targets
    right = agree.sum(1) if task.spec.m_test else agree.all(1).astype(int)
    if (short := right < task.must_get * task.spec.m_test).any():
        cause = f"fails instance {short.argmax() + 1} of {len(right)}: task {task.name} needs"
        raise InputError(f"{cause} {task.must_get:.0%} of the labels in each", circuit.path)
    return right


def check_shape(circuit: Circuit, task: Task) -> None:
    end = circuit.instructions
    ends = ("inputs", circuit.inputs, task.spec.inputs, -1)
    for kind, cells, wanted, index in (ends, ("outputs", circuit.outputs, task.spec.outputs, end)):
        if len(cells) != wanted:
            raise circuit.error(
                index, f"task {task.name} has {wanted:,} {kind}, not {len(cells):,}"
            )
    if end + 2 > task.cap:
        raise circuit.error(max(task.cap - 2, 0), f"more lines than the cap of {task.cap:,}")


def _interval(shares: np.ndarray, secrets: np.ndarray, candidates: int) -> tuple[float, float]:
    """Wilson's interval at the effective sample size (Kish), since a secret's instances agree.

    Sampled secrets are clusters. Where every one of the `candidates` occurs, they are strata.
    """
    _, group = np.unique((1 << secrets.astype(np.uint64)).sum(1), return_inverse=True)
    sizes, mean, count = np.bincount(group), shares.mean(), len(shares)
    sums = np.bincount(group, shares)
    if every_secret := len(sizes) == candidates:
        spread = ((shares - (sums / sizes)[group]) ** 2).sum() * count / max(count - len(sizes), 1)
    else:
        spread = ((sums - mean * sizes) ** 2).sum() * len(sizes) / max(len(sizes) - 1, 1)
    if spread < 1e-9:  # nothing varied, so bound the share of draws that might have
        odd = stats.proportion(0, count if every_secret else len(sizes)).high
        return float(mean * (1 - odd)), float(mean + (1 - mean) * odd)
    effective = mean * (1 - mean) * count**2 / spread
    _, low, high = stats.proportion(mean * effective, effective)
    return low, high
