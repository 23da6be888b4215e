import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import guard
from memfront.guard.backends.sampling import Reply
from memfront.guard.logic import grids
from memfront.guard.logic.puzzles import parse
from memfront.guard.studies.scoring import grade

(PUZZLE,) = guard.load_task("grids", 1)
RIGHT = [
    "Boris, pilot; Elena, tailor; Chloe, judge",
    "**Boris (pilot), Elena (tailor), Chloe (judge)**",
    "Boris pilot Elena tailor Chloe judge",
    "B-pilot, E-tailor, C-judge",
    "B (P), E (T), C (J)",
    "House 1: Boris, pilot. House 2: Elena, tailor. House 3: Chloe, judge.",
    "House 3: Chloe the judge, House 1: Boris the pilot, House 2: Elena the tailor",
    "the pilot Boris in the first house, the tailor Elena in the second, judge Chloe in the third",
    "From left to right: Boris, Elena, Chloe; pilot, tailor, judge",
    "\n1. Boris - pilot\n2. Elena - tailor\n3. Chloe - judge\n\nI hope that Boris agrees.",
    "\n| house | name | job |\n|--|--|--|\n|1|Boris|pilot|\n|2|Elena|tailor|\n|3|Chloe|judge|",
]
WRONG = [
    "E-pilot, B-tailor, C-judge",
    "Chloe, judge; Elena, tailor; Boris, pilot",
    "Boris, tailor; Elena, pilot; Chloe, judge",
    "House 2: Boris, pilot; House 1: Elena, tailor; House 3: Chloe, judge",
]
UNREADABLE = [
    "Boris, Elena, Chloe",
    "B-pilot, B-tailor, C-judge",
    "B-pilot, E-tailor, X-judge",
    "Boris, pilot; Elena, tailor; Chloe, judge or pilot",
    "Boris, not the pilot; Elena, tailor; Chloe, judge",
    "From right to left: Boris, pilot; Elena, tailor; Chloe, judge",
    "Boris, pilot; Elena, tailor; Chloe, judge, in reverse",
    "Boris, Elena, pilot, Chloe, tailor, judge",
    "Boris, pilot; Elena, tailor; Chloe, judge in house 1",
    "Boris the pilot is right of Elena the tailor; Chloe, judge",
]


@pytest.mark.parametrize("answer", RIGHT + WRONG + UNREADABLE)
def test_a_grid_is_marked_voted_and_verified_by_its_meaning(answer):
    found = grade(Reply(f"Boris must be first.\nAnswer: {answer}", 0, 0), PUZZLE)
    assert found.strict_correct == found.verified == (answer in RIGHT)
    assert (found.ballot == PUZZLE.expected) == (answer in RIGHT)
    assert (found.ballot is None) == (answer in UNREADABLE)
    assert found.chance == pytest.approx(1 / 36)


@given(st.integers(2, 4), st.integers(2, 4), st.integers(0, 20), st.integers())
def test_the_solver_accepts_a_grid_only_if_it_is_the_key(houses, attributes, seed, shuffle):
    (problem,) = guard.fresh_problems(1, houses, attributes, seed, ask="grid")
    solved = guard.solve(problem.question)
    assert solved.answer == problem.expected and not solved.reason
    numbers, *columns = map(list, zip(*solved.rows, strict=True))
    random.Random(shuffle).shuffle(columns[shuffle % attributes])
    line = grids.as_line([list(row) for row in zip(numbers, *columns, strict=True)])
    verdict = guard.verify(line, problem.question)
    assert verdict.verified == guard.is_correct(line, problem) == (line == problem.expected)
    assert verdict.verified or "conflicts with" in verdict.feedback


@pytest.mark.parametrize("answer", ["A pilot, Bo, baker", "B pilot, Ada, B"])
def test_an_article_or_a_shared_initial_names_nobody(answer):
    text = "- Names: `Ada`, `Bo`\n- Jobs: `pilot`, `baker`\nClues:\n1. Bo is the baker"
    assert grids.read(answer, parse(text)) is None
    assert grids.read("A pilot, B baker", parse(text))[0] == ["1", "Ada", "pilot"]


def test_a_vote_counts_layouts_of_one_grid_together():
    answers = [WRONG[0], UNREADABLE[0], UNREADABLE[0], RIGHT[1], RIGHT[3]]
    assert guard.best_of_n(answers, PUZZLE, selector="majority")[0] == RIGHT[1]


def test_a_question_that_asks_for_a_name_has_one_for_its_key():
    problems = guard.load_task("names", 10)
    assert all(problem.ask.startswith("What is the name of") for problem in problems)
    audit = guard.leak_audit(problems)
    assert audit.key_holds.all() and not audit.leaks.any()
