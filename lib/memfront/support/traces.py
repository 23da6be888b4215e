"""One program, followed step by step in a bounded memory and exactly."""

from dataclasses import dataclass

import pandas as pd

from memfront.support.beliefs import Belief, Line, compare
from memfront.support.executor import Memory, exact, execute
from memfront.support.programs import Program


@dataclass(frozen=True, repr=False)
class Trace:
    program: Program
    memory: Memory
    held: tuple[Belief | Line, ...]
    targets: tuple[Belief, ...]

    @property
    def labels(self) -> list[str]:
        return [f"B=A+{self.program.offset}", *map(str, self.program.steps)]

    def belief(self, step: int) -> Belief:
        held = self.held[step]
        return held.whole() if isinstance(held, Line) else held

    def table(self) -> pd.DataFrame:
        """A row for the start and one for each step, scored against the target at that step."""
        return pd.DataFrame(
            {
                "step": step,
                "operation": label,
                "possible": len(target),
                "slots": 0 if isinstance(held, Line) else len(held),
                **compare(self.belief(step), target),
                "holding": "the line" if isinstance(held, Line) else repr(held),
            }
            for step, (label, held, target) in enumerate(
                zip(self.labels, self.held, self.targets, strict=True)
            )
        )

    def __repr__(self) -> str:
        return self.table().round(3).to_string(index=False)


def trace(program: Program, memory: Memory | int) -> Trace:
    """Run `program` in a `Memory`, or in that many of the paper's slots."""
    memory = memory if isinstance(memory, Memory) else Memory(memory)
    targets = tuple(exact(program))
    return Trace(program, memory, tuple(execute(program, memory)), targets)
