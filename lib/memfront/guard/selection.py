"""Best-of-N: choose one of several answers. Only the oracle is handed the key."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from memfront.core import functions
from memfront.core.errors import InputError, unknown
from memfront.guard.logic import grids
from memfront.guard.logic.puzzles import Clue, parse, read_question
from memfront.guard.logic.solver import Grid, broken_clues
from memfront.guard.marking.answers import extract_answer, is_correct, states, vote
from memfront.guard.problem import Problem, as_problem

SELECTORS = ("first", "majority", "solver", "oracle")
Judge = Callable[[str, Problem], float]  # the higher, the better; True and False will do


@dataclass(frozen=True)
class Verdict:
    """What the solver makes of an answer. `value` is the value or grid that it gives."""

    verified: bool
    value: str | None = None
    broken: tuple[Clue, ...] = ()
    choices: tuple[str, ...] = ()  # of one value; grids are too many to list
    chance: float = 0.0  # that a blind guess is right

    @property
    def feedback(self) -> str:
        """Why the answer fails, in words that do not give the right one away."""
        if self.verified:
            return ""
        if self.value is None and not self.choices:
            return "The answer must give every value once, house by house."
        if self.value is None:
            return f"The answer must be one of: {', '.join(self.choices)}."
        if not self.broken:
            return f"The clues do not establish {self.value}."
        clues = "\n".join(map(str, self.broken))
        return f"The answer {self.value} conflicts with these clues, taken together:\n{clues}"


@dataclass(frozen=True)
class Score:
    """One candidate. `correct` is the opinion of the selector that `raw` names."""

    answer: str | None
    correct: bool
    confidence: int
    raw: str
    broken: tuple[Clue, ...] = ()


class Candidate(NamedTuple):
    """What is known of one of the N answers."""

    ballot: Hashable | None = None  # a form that equal answers share
    verified: float = math.nan  # by the solver, from the puzzle's text alone
    score: float = math.nan  # by the user's own verifier
    correct: float = math.nan  # by the key


def merits(selector: str, candidates: Sequence[Candidate]) -> list[float]:
    """What each of the `candidates` is worth to the `selector` of this name."""
    match selector:
        case "first":
            return [index == 0 for index in range(len(candidates))]
        case "majority":
            votes = Counter(each.ballot for each in candidates if each.ballot is not None)
            return [votes[each.ballot] / len(candidates) for each in candidates]
        case "solver":
            return [each.verified for each in candidates]
        case "verifier":
            return [each.score for each in candidates]
        case "oracle":
            return [each.correct for each in candidates]
    raise unknown("selector", selector, SELECTORS)


def pick(merits: Sequence[float]) -> int:
    """Best-of-N itself: the candidate with the highest merit, and the earliest of equals."""
    return max(range(len(merits)), key=merits.__getitem__)


def ballot(answer: str | None, problem: Problem) -> tuple[str | None, Verdict | None]:
    """What an answer votes for and, if the problem is a puzzle, the solver's verdict on it."""
    verdict = verify(answer, problem.question) if is_puzzle(problem.question) else None
    named = verdict.value if verdict else None
    if grids.asked(problem.question):  # half a grid is no vote
        return named, verdict
    return None if answer is None else named or vote(str(answer), problem), verdict


@lru_cache(maxsize=256)
def is_puzzle(text: str) -> bool:
    try:
        return bool(grids.asked(text) or read_question(parse(text)))
    except InputError:
        return False


def verify(answer: str | None, text: str) -> Verdict:
    """The solver's Verdict on an `answer` to the puzzle `text`, which ends with its question."""
    puzzle = parse(text)
    if not puzzle.question:
        raise InputError("the puzzle asks no question")
    if grids.asked(text):
        chance = math.factorial(puzzle.houses) ** -len(puzzle.attributes)
        if not (rows := grids.read(str(answer or ""), puzzle)):
            return Verdict(False, chance=chance)
        broken = broken_clues(text, rows)
        return Verdict(not broken, grids.as_line(rows), tuple(broken), chance=chance)
    query = read_question(puzzle)
    with Grid(puzzle) as grid:
        choices = grid.choices(query)
        named = [name for name in choices if states(str(answer or ""), name, puzzle.question)]
        if len(named) != 1:
            return Verdict(False, choices=tuple(choices), chance=1 / len(choices))
        broken = grid.broken([(query.subject, choices[named[0]])])
        verified = grid.possible(query, puzzle.clues) == named
    return Verdict(verified, named[0], tuple(broken), tuple(choices), 1 / len(choices))


def best_of_n(
    answers: Iterable[str | None],
    problem: Problem,
    use_solver: bool | None = None,
    *,
    selector: str | Judge | None = None,
    rule: str = "strict",
) -> tuple[str | None, list[Score]]:
    """The winning answer, and a score for each candidate. Ties go to the earliest.

    Args:
        answers: The N answers, with None for a reply that gave none.
        problem: What was asked.
        use_solver: As in the paper, True compares with the key, so the scores say "oracle", and
            False takes a majority vote.
        selector: "first", "majority", "solver", "oracle", or a function that scores an answer,
            given the problem without its key. With neither argument, a puzzle goes to the solver
            and any other problem to the vote, so the key is not read.
        rule: How the oracle compares an answer with the key.
    """
    if isinstance(answers, str):
        raise InputError("the answers must be a list, not one string")
    answers, problem = list(answers), as_problem(problem)
    if selector is None:
        solvable = use_solver is None and is_puzzle(problem.question)
        selector = "oracle" if use_solver else "solver" if solvable else "majority"
    if not callable(selector) and selector not in SELECTORS:
        raise unknown("selector", selector, SELECTORS)
    blind = problem.without_key()
    verdicts = [
        verify(a, blind.question) if selector == "solver" else Verdict(False) for a in answers
    ]

    def candidate(answer: str | None, verdict: Verdict) -> Candidate:
        if callable(selector):
            if answer is None:
                return Candidate(score=-math.inf)
            return Candidate(
                score=float(functions.numbers("selector", selector, (), answer, blind))
            )
        if selector == "oracle":
            return Candidate(correct=is_correct(answer, problem, rule))
        return Candidate(ballot(answer, blind)[0], verdict.verified)

    name = selector if isinstance(selector, str) else "verifier"
    worth = merits(name, [*map(candidate, answers, verdicts)])
    source = functions.name_of(selector)
    best = max(worth, default=0)
    scores = [
        Score(answer, merit == best > 0, round(100 * min(max(merit, 0), 1)), source, verdict.broken)
        if answer is not None
        else Score(None, False, 0, "no answer")
        for answer, merit, verdict in zip(answers, worth, verdicts, strict=True)
    ]
    return answers[pick(worth)] if answers else None, scores


def best_of_n_from_texts(
    texts: Iterable[str],
    problem: Problem,
    use_solver: bool | None = None,
    *,
    selector: str | Judge | None = None,
    rule: str = "strict",
) -> tuple[str | None, list[Score]]:
    """`best_of_n` on whole replies, `texts`, from which `rule` extracts the answers."""
    if isinstance(texts, str):
        raise InputError("the replies must be a list, not one string")
    answers = [extract_answer(text, rule) for text in texts]
    return best_of_n(answers, problem, use_solver, selector=selector, rule=rule)
