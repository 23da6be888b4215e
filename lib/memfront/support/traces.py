"""One program, followed step by step in a bounded memory and exactly."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from memfront.support.beliefs import Belief, Line, compare
from memfront.support.executor import Memory, exact, execute
from memfront.support.programs import Program


@dataclass(frozen=True, repr=False)
class Trace:
    """It keeps a row of scores for each step, and works the beliefs out again when asked."""

    program: Program
    memory: Memory
    rows: list[dict[str, Any]] = field(default_factory=list, compare=False)

    @property
    def labels(self) -> list[str]:
        return [f"B=A+{self.program.offset}", *map(str, self.program.steps)]

    def states(self) -> Iterator[tuple[Belief | Line, Belief]]:
        """What the memory holds and the target, at the start and after each step, one at a time."""
        return zip(execute(self.program, self.memory), exact(self.program), strict=True)

    @cached_property
    def held(self) -> tuple[Belief | Line, ...]:
        return tuple(execute(self.program, self.memory))

    @cached_property
    def targets(self) -> tuple[Belief, ...]:
        return tuple(exact(self.program))

    def belief(self, step: int) -> Belief:
        return self.held[step].whole()

    def table(self) -> pd.DataFrame:
        """A row for the start and one for each step, scored against the target at that step."""
        return pd.DataFrame(self.rows)

    def __repr__(self) -> str:
        return self.table().round(3).to_string(index=False)


def trace(program: Program, memory: Memory | int) -> Trace:
    """Run `program` in `memory`, which is a `Memory` or a number of the paper's slots.

    The result's `table()` sets what the memory holds beside the exact belief, step by step.
    """
    followed = Trace(program, memory if isinstance(memory, Memory) else Memory(memory))
    labels = followed.labels
    for step, (held, target) in enumerate(followed.states()):
        lazy = isinstance(held, Line)
        row = {"step": step, "operation": labels[step], "possible": len(target)}
        row |= {"slots": 0 if lazy else len(held.whole()), **compare(held.whole(), target)}
        followed.rows.append(row | {"holding": "the line" if lazy else repr(held)})
    return followed
