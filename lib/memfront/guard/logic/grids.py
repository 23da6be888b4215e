"""A puzzle's whole arrangement as an answer: how it is asked for, written and read."""

from memfront.guard.logic.puzzles import Puzzle
from memfront.guard.logic.solver import Rows

QUESTION = "What is the whole arrangement?"


def question(puzzle: Puzzle) -> str:
    *others, last = (a.description.lower().removesuffix("s") for a in puzzle.attributes)
    wanted = f"{', '.join(others)} and {last}" if others else last
    order = "from the first house to the last"
    return f"{QUESTION} Give it on one line, {order}, with each person's {wanted}."


def as_line(rows: Rows) -> str:
    return "; ".join(", ".join(row[1:]) for row in rows)
