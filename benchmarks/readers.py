"""Each reader of tables at a usual size and at ten times that: CPU time and peak memory."""

import json
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from calibration import cpu_seconds

from memfront import guard
from memfront.guard.tasks.reading import read_puzzles
from memfront.memory.tasks.example_files import read_examples

USUAL_ROWS = 1000
TEXT = "Ava keeps {} pens in a drawer beside the window, and lends some to her neighbours. " * 4
PUZZLE = guard.fresh_problems(1, houses=4, attributes=4)[0].question


def problem(index: int) -> dict:
    question = TEXT.format(*[index] * 4)
    return {"id": index, "question": question, "answer": str(index), "facts": ["One.", "Two."]}


READERS: dict[str, tuple[Callable, Callable[[int], dict]]] = {
    "problems": (guard.read_problems, problem),
    "task rows": (read_examples, problem),
    "samples, with marking": (guard.rescore, lambda i: problem(i) | {"text": f"Answer: {i}"}),
    "puzzles": (read_puzzles, lambda i: {"id": i, "puzzle": PUZZLE}),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.jsonl")
        for name, (read, row) in READERS.items():
            for count in (USUAL_ROWS, 10 * USUAL_ROWS):
                path.write_text("".join(json.dumps(row(i)) + "\n" for i in range(count)), "utf-8")
                seconds = cpu_seconds(partial(read, str(path)), repeats=3)
                tracemalloc.start()
                read(str(path))
                peak = tracemalloc.get_traced_memory()[1] / 2**20
                tracemalloc.stop()
                print(f"{name:22} {count:6,} rows {seconds:6.2f} s {peak:6.1f} MiB")
