"""A guesser, to stand beside the model in every cell, and the outcomes that judge them both."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from memfront.guard import selection
from memfront.guard.analysis import marks, tables
from memfront.guard.backends.sampling import Reply
from memfront.guard.logic import grids
from memfront.guard.problem import Problem
from memfront.guard.studies.experiment import N
from memfront.guard.studies.study import Sample

GUESSES = 1000  # in each cell, where it has 40 problems or more
MOST_GUESSERS = 25


def guess(problem: Problem, others: Sequence[Problem], source: random.Random) -> str:
    """Any grid, name or option. Where the answer is open, the key of one of the other problems."""
    if puzzle := grids.asked(problem.question):
        columns = [source.sample(a.values, puzzle.houses) for a in puzzle.attributes]
        return grids.as_line([["", *row] for row in zip(*columns, strict=True)])
    if selection.is_puzzle(problem.question):
        return source.choice(selection.verify(None, problem.question).choices)
    if problem.options:
        return source.choice([*problem.options])
    two = source.sample(others, min(2, len(others)))
    return next((other.expected for other in two if other.id != problem.id), "")


def guessers(samples: Sequence[Sample], problems: Sequence[Problem]) -> Iterator[Sample]:
    """The same requests, answered by enough guessers. Strategies with one prompt share a guess."""
    for number in range(min(math.ceil(GUESSES / len(problems)), MOST_GUESSERS)):
        for sample in samples:
            source = random.Random(f"{number} {sample.prompt_hash} {sample.number}")
            answer = guess(sample.problem.without_key(), problems, source)
            yield replace(sample, model=f"guesser {number}", reply=Reply(f"Answer: {answer}", 0, 0))


def as_planned(scores: pd.DataFrame) -> pd.DataFrame:
    """Marked by the paper's rule, but for grids, of which it passes wrong ones."""
    theirs, ours = marks.under(scores, "paper"), marks.under(scores, "strict")
    return theirs.mask(scores.task == "grids", ours, axis=0)


def outcomes(scores: pd.DataFrame) -> pd.DataFrame:
    """Shares for each `task`, `problem` and `cell`, over all the models in the scores.

    A cell is a strategy's greedy reply, the `pool` of sampled ones, or a selector's pick from that.
    `right` is as planned, `strictly` is by our marking, and `disputed` where the two differ.
    """
    disputed = scores.assign(correct=scores.strict_correct != scores.paper_correct)
    marked = {"right": as_planned(scores), "strictly": marks.under(scores, "strict")}
    marked["disputed"] = disputed[disputed["sample"] == 0]
    return pd.DataFrame({name: _shares(own) for name, own in marked.items()}).reset_index()


def _shares(scores: pd.DataFrame) -> pd.Series:
    greedy, pool = scores[scores["sample"] == 0], scores[scores["sample"] > 0]
    picks = tables.selections(pool, N)
    picks = picks[picks.selector.isin(selection.SELECTORS)]
    cells = [greedy.assign(cell=greedy.strategy), pool.assign(cell="pool")]
    cells.append(picks.assign(cell=picks.selector))
    rows = pd.concat([cell[["task", "problem", "cell", "correct"]] for cell in cells])
    return rows.astype({"correct": float}).groupby(["task", "problem", "cell"]).correct.mean()
