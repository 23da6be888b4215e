"""The marker's speed: on real replies, and on replies built to be slow.

python benchmarks/guard_marking.py DATA_DIR
"""

import sys
from pathlib import Path

from calibration import cpu_seconds, loop_seconds

from memfront import guard
from memfront.core.readers import read_rows
from memfront.guard.tasks.benchmarks import multiple_choice

RULES = ("strict", "paper", "contains")
PIECES = [
    "the answer is 2\n",
    "(",
    "Answer: ",
    "Answer: value\n",
    "\\boxed{",
    "*",
    "$ ",
    "1 ",
    "\n",
]


def mark(text: str, problem: guard.Problem, rule: str = "strict") -> bool:
    return guard.is_correct(guard.extract_answer(text, rule), problem, rule)


def main(data_dir: str) -> None:
    cases = []
    for row in read_rows(Path(data_dir, "bbh_replies/test.jsonl"), ()):
        question, key, options = row.text("question"), row.text("expected"), row.items("options")
        posed = options and multiple_choice("", question, options, ord(key) - ord("A"))
        cases.append((row.text("text"), posed or guard.Problem("", question, key)))
    seconds = cpu_seconds(lambda: [mark(*case) for case in cases])
    print(f"{len(cases) / seconds:.0f} replies a second; {seconds / loop_seconds():.2f} loops")
    problem = guard.Problem("", "How many?", "1")
    for piece in PIECES:
        texts = ["Answer: " + piece * (size // len(piece)) for size in (100_000, 400_000)]
        small, large = (
            cpu_seconds(lambda t=t: [mark(t, problem, r) for r in RULES]) for t in texts
        )
        print(f"{piece!r}: {small:.2f} s at 100 kB, and {large / small:.1f} times that at 400 kB")


if __name__ == "__main__":
    main(sys.argv[1])
