"""How much of each evaluation row was already there in training."""

from collections.abc import Sequence

import pandas as pd

from memfront.memory.retrieval import words
from memfront.memory.tasks.examples import Example, Task


def grams(example: Example, n: int = 5) -> frozenset[tuple[str, ...]]:
    """Word n-grams of the prompt and completion. A shorter text is one gram."""
    found = words(f"{example.prompt}\n{example.completion}")
    return frozenset(tuple(found[i : i + n]) for i in range(max(1, len(found) - n + 1)))


def audit(tasks: Sequence[Task]) -> pd.DataFrame:
    """One line an evaluation row.

    `exact`, `prompt` and `other_task` say whether the row, or just its prompt, is among the task's
    training rows, and whether the prompt is among another task's. `jaccard` is its highest 5-gram
    overlap with a training row of its task.
    """
    lines = []
    for task in tasks:
        rows, prompts = (
            {(e.prompt, e.completion) for e in task.train},
            {e.prompt for e in task.train},
        )
        elsewhere = {e.prompt for other in tasks if other is not task for e in other.train}
        trained = [grams(example) for example in task.train]
        for row, e in enumerate(task.evaluation):
            own = grams(e)
            jaccard = max(len(own & other) / len(own | other) for other in trained)
            seen = (e.prompt, e.completion) in rows, e.prompt in prompts, e.prompt in elsewhere
            lines.append((task.name, row, e.id, *map(int, seen), round(jaccard, 6)))
    columns = ["task", "row", "id", "exact", "prompt", "other_task", "jaccard"]
    return pd.DataFrame(lines, columns=columns)
