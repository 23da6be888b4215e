"""The rank of training rows, and instances whose rows are dependent on purpose."""

from dataclasses import replace

import numpy as np
import pandas as pd

from memfront.parity.benchmark.scoring import marks
from memfront.parity.benchmark.suites import Suite, suite
from memfront.parity.benchmark.tasks import TIER3, Task
from memfront.parity.machine.circuit import Circuit


def pivot_columns(instances: Suite) -> np.ndarray:
    """(instances, columns): whether a column is independent of those before it. Sums are ranks."""
    n, _, m, _ = instances.task.spec
    bits = instances.inputs[:, : m * n].reshape(-1, m, n).astype(np.int64)
    columns = (bits << np.arange(m)[:, None]).sum(1)
    for index in range(n):
        later = columns[:, index + 1 :]
        np.minimum(later, later ^ columns[:, index, None], out=later)
    return columns != 0


def deficient_suite(repeated: int, task: Task = TIER3, secrets: int = 256) -> Suite:
    """Valid instances of a mask task whose last rows repeat the first, so that rank falls short."""
    n, _, m, _ = task.spec
    fewer = task.sized(task.spec._replace(m_train=m - repeated))
    drawn = suite(fewer, "deficient", secrets=secrets, repetitions=2)
    rows, labels = np.hsplit(drawn.inputs, [n * (m - repeated)])
    inputs = np.hstack([rows, rows[:, : n * repeated], labels, labels[:, :repeated]])
    return replace(drawn, task=task, inputs=inputs)


def recovery_by_rank(circuits: dict[str, Circuit]) -> pd.DataFrame:
    """Tier-3 recovery on instances with 0, 1 or 2 redundant rows."""
    suites = {TIER3.spec.m_train - lost: deficient_suite(lost) for lost in range(3)}
    return pd.DataFrame(
        {"rank": rank, "instances": len(drawn)}
        | {name: marks(c, drawn).mean() for name, c in circuits.items()}
        for rank, drawn in suites.items()
    )
