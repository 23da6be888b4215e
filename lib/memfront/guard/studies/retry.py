"""Sample until the solver accepts an answer, perhaps telling the model which clues it broke."""

from collections.abc import Iterable

import pandas as pd

from memfront.core.errors import InputError
from memfront.guard.backends.sampling import Backend, Request, Sampling, chat
from memfront.guard.problem import Problem
from memfront.guard.prompts.retrieval import bm25
from memfront.guard.selection import verify
from memfront.guard.strategies import ANSWER_FORMAT, GuardedMemory
from memfront.guard.studies.scoring import final_answer


def until_verified(
    problems: Iterable[Problem],
    backend: Backend,
    attempts: int = 4,
    feedback: bool = False,
    strategy: str = "M0",
    sampling: Sampling | None = None,
) -> pd.DataFrame:
    """One row for each attempt made. A puzzle is dropped at its first verified answer.

    The key is not read.

    Args:
        problems: Puzzles that the solver can read.
        backend: The model, a LocalModel or a Server.
        attempts: The most replies to one puzzle.
        feedback: Whether the model is told which clues it broke. Otherwise the attempts are the
            samples that a Study would draw.
        strategy: The built-in strategy that renders the prompts.
        sampling: How the replies are drawn.
    """
    if attempts < 1:
        raise InputError(f"attempts must be at least 1, not {attempts}")
    memory, sampling = GuardedMemory(strategy, bm25), sampling or Sampling()
    unsolved = [(problem, chat(memory.render(problem))) for problem in problems]
    for problem, _ in unsolved:
        verify(None, problem.question)  # refuse an unreadable puzzle before any call is made
    rows = []
    for attempt in range(attempts):
        requests = dict.fromkeys(Request(turns, attempt) for _, turns in unsolved)
        replies = dict(backend.generate(list(requests), sampling))
        tried, unsolved = unsolved, []
        for problem, turns in tried:
            reply = replies[Request(turns, attempt)]
            verdict = verify(answer := final_answer(reply, problem), problem.question)
            rows.append((problem.id, attempt + 1, answer, verdict.verified, *reply[1:3]))
            if not verdict.verified:
                said = f"Answer: {answer}" if answer else "I have no answer."
                told = f"{verdict.feedback}\n\nTry again. {problem.ask}\n\n{ANSWER_FORMAT}"
                more = (("assistant", said), ("user", told)) if feedback else ()
                unsolved.append((problem, (*turns, *more)))
    columns = ["problem", "attempt", "answer", "verified", "prompt_tokens", "tokens"]
    return pd.DataFrame(rows, columns=columns)
