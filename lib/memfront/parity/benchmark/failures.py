"""The instances that a circuit gets wrong, each with what is needed to fetch it again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from memfront.parity.benchmark.scoring import check_shape
from memfront.parity.benchmark.suites import Suite
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.engine import run

SHOWN = 32  # outputs in a line of text


@dataclass(frozen=True)
class Failure:
    """Its inputs are `suite(task, key, final=final).inputs[instance]`."""

    task: str
    key: str
    final: bool
    instance: int
    secret: list[int]
    wanted: list[int]
    got: list[int]

    def __str__(self) -> str:
        wrong = np.flatnonzero(np.not_equal(self.wanted, self.got))
        start = wrong[0] // SHOWN * SHOWN
        wanted, got = (values[start : start + SHOWN] for values in (self.wanted, self.got))
        width = max(len(str(value)) for value in got)
        lines = [" ".join(f"{value:>{width}}" for value in values) for values in (wanted, got)]
        return (
            f"instance {self.instance}, secret {self.secret}: {len(wrong)} of {len(self.got)} "
            f"outputs are wrong; outputs {start} to {start + len(got) - 1} are\n"
            f"  wanted {lines[0]}\n  got    {lines[1]}\n  inputs: parity.suite({self.task!r}, "
            f"{self.key!r}, final={self.final}).inputs[{self.instance}]"
        )


def failures(circuit: Circuit, suites: Iterable[Suite], final: bool) -> Iterator[Failure]:
    """Every instance with a wrong output, in order. `final` says at which size they were drawn."""
    for drawn in suites:
        check_shape(circuit, drawn.task)
        outputs = run(circuit, drawn.inputs)
        for index in np.flatnonzero((outputs != drawn.targets).any(1)).tolist():
            rows = (part[index].tolist() for part in (drawn.secrets, drawn.targets, outputs))
            yield Failure(drawn.task.name, drawn.key, final, index, *rows)
