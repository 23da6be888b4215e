"""The tasks: their sizes, caps and suites."""

from dataclasses import dataclass, replace
from math import ceil, comb, log2
from typing import NamedTuple

from memfront.core.errors import InputError, unknown


class Spec(NamedTuple):
    """The size of a problem: `k_secret` of `n_bits` columns, `m_train` rows and `m_test` to label.

    Without test rows, the answer is the secret's mask.
    """

    n_bits: int
    k_secret: int
    m_train: int
    m_test: int

    @property
    def inputs(self) -> int:
        return self.n_bits * (self.m_train + self.m_test) + self.m_train

    @property
    def outputs(self) -> int:
        return self.m_test or self.n_bits

    @property
    def candidates(self) -> int:
        return comb(self.n_bits, self.k_secret)


@dataclass(frozen=True)
class Task:
    """A size, a cap on lines, and how suites are drawn. Sizes are (secrets, repetitions)."""

    name: str
    spec: Spec
    cap: int
    dev_size: tuple[int, int]
    final_size: tuple[int, int]
    version: str | None = None  # the older tasks have none, and no dev suite
    dev_key: str | None = None
    every_secret: bool = False
    must_get: float = 0.0  # the share of each instance's labels, below which scoring fails

    def __post_init__(self) -> None:
        n, k, m, tests = self.spec
        if not (1 <= k <= n <= 64 and 1 <= m <= 62 and tests >= 0):
            raise InputError(f"{self.spec} needs 1 <= k_secret <= n_bits <= 64, 1 <= m_train <= 62")

    def sized(self, spec: Spec) -> "Task":
        """The same rules at another size, with no more secrets in a suite than there are."""
        resized = replace(self, spec=Spec(*spec))
        if self.version is None:
            return resized
        sizes = (self.dev_size, self.final_size)
        dev, final = ((min(secrets, resized.spec.candidates), each) for secrets, each in sizes)
        return replace(resized, dev_size=dev, final_size=final)

    def at(self, n: int, k: int, key: str | None = None) -> "Task":
        """The task with `k` secret columns out of `n`, and its dev suite drawn from `key`.

        As in the three tiers, there is a training row for each bit of information in the secret,
        and there are enough of them to leave at most 14 columns free.
        """
        if not 1 <= k < n:
            raise InputError(f"k must be at least 1 and less than n, not {k} with n = {n}")
        rows = max(ceil(log2(comb(n, k))), n - 14)
        resized = self.sized(Spec(n, k, rows, self.spec.m_test))
        return resized if key is None else replace(resized, dev_key=str(key))


SMALL = Task("small", Spec(3, 2, 4, 32), 100_000, (64, 1), (64, 1), must_get=1.0)
MEDIUM = Task("medium", Spec(8, 3, 8, 64), 100_000, (8, 1), (8, 1), must_get=1.0)
MEDIUM50 = replace(MEDIUM, name="medium50", must_get=0.5)
TIER1 = Task(
    "tier1",
    Spec(12, 3, 8, 32),
    100_000,
    (220, 8),
    (220, 32),
    "approx-sparse-parity-v1",
    "public",
    True,
)
TIER2 = Task(
    "tier2",
    Spec(32, 5, 18, 256),
    250_000,
    (128, 8),
    (256, 8),
    "scaled-sparse-parity-v1",
    "scaled-dev",
)
TIER3 = Task(
    "tier3", Spec(32, 5, 18, 0), 2_000_000, (128, 8), (256, 8), "mask-sparse-parity-v1", "mask-dev"
)
TASKS = {task.name: task for task in (TIER1, TIER2, TIER3, SMALL, MEDIUM, MEDIUM50)}


def get_task(task: Task | str) -> Task:
    if isinstance(task, Task):
        return task
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    return TASKS[task]
