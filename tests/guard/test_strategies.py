from dataclasses import replace

import pytest
from meme_core import guard as theirs

from memfront import InputError, guard
from memfront.guard import STRATEGIES, GuardedMemory, Problem, best_of_n, best_of_n_from_texts
from memfront.guard.problem import data_hash
from memfront.guard.prompts.retrieval import bm25
from memfront.guard.strategies import BLOCK_WORDING, QUESTION_WORDING

CLUES = ["Alice is the engineer", "Bob is not the doctor"]
RICH = Problem(1, "Who is the engineer?", "Alice", CLUES, "constraints")
BARE = Problem(2, "What is the capital of France?", "Paris")


def render(strategy, problem):
    return GuardedMemory(strategy, bm25).render(problem)


@pytest.mark.parametrize("family", ["M2", "M3", "M4"])
@pytest.mark.parametrize("kind", ["constraints", "quantities", "options", "facts", "none"])
@pytest.mark.parametrize("items", [0, 1, 2])
def test_each_factor_changes_one_thing(family, kind, items):
    problem = replace(RICH, structure_kind=kind, constraints=CLUES[:items])
    plain, w, g, q = (render(family + suffix, problem) for suffix in ("", "W", "G", "Q"))
    block, question = (s.format(noun=problem.noun) for s in (BLOCK_WORDING, QUESTION_WORDING))
    assert plain != w == plain.replace(block, question)
    fires = kind == "none" or items < 2
    assert (g, q) == ((render("M0", problem),) * 2 if fires else (plain, w))


def test_no_prompt_depends_on_the_key():
    assert len(set(STRATEGIES)) == 16
    for strategy in STRATEGIES:
        prompt = render(strategy.lower(), RICH)
        assert RICH.question in prompt
        assert prompt == render(strategy, replace(RICH, expected="Zed", aliases=["Z"]))


def test_blocks():
    assert "### Alice\n- Alice is the engineer\n### Bob" in render("M3", RICH)
    assert "Bob --NEG--> is not the doctor" in render("M4", RICH)
    assert render("B0", BARE).count(BARE.question) == 2
    story = ["Then Mrs. Cruz buys 3 figs.", "She eats 2.", "The red bag holds 5."]
    grouped = render("M3", replace(RICH, constraints=story))
    assert "### Mrs. Cruz\n- Then Mrs. Cruz buys 3 figs.\n- She eats 2.\n### red bag" in grouped


def test_b1_retrieves_or_is_given_items():
    assert "top 2 of 10" in GuardedMemory("B1").render(RICH, retrieved=["a", "b"], k=2, n=10)
    with pytest.raises(ValueError, match="retrieved"):
        GuardedMemory("B1").render(RICH)
    items = ["The sky is blue.", "The ferry sails to Corfu.", "The cat is asleep."]
    assert bm25("Where is the ferry sailing?", items, 1) == [items[1]]


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="M3Q"):
        GuardedMemory("M5")
    with pytest.raises(ValueError, match="quantities"):
        Problem(1, "?", "x", structure_kind="numbers")


def test_the_papers_quick_start():
    problem = Problem(id=1, question="Who?", expected="lawyer", aliases=["advocate", "attorney"])
    answers = ["doctor", "lawyer", "engineer", "lawyer"]
    winner, scores = best_of_n(answers, problem, use_solver=True)
    assert (winner, [s.confidence for s in scores]) == ("lawyer", [0, 100, 0, 100])
    assert {s.raw for s in scores} == {"oracle"}
    texts = ["It is Bob.\nAnswer: Bob", "Alice holds that post.\nAnswer: lawyer"]
    assert best_of_n_from_texts(texts, problem, use_solver=True)[0] == "lawyer"
    assert best_of_n([], problem) == (None, [])
    assert best_of_n([None, "x"], problem, use_solver=True)[0] is None


def test_only_the_oracle_follows_a_false_key(root):
    text = (root / "examples/guard/puzzle.txt").read_text()
    framed, answers = Problem(1, text, "Joel"), [None, "Kavi", "Joel", "kavi.", "Ines"]
    picks = {
        name: best_of_n(answers, framed, selector=name)[0]
        for name in ("first", "majority", "solver", "oracle")
    }
    assert picks == {"first": None, "majority": "Kavi", "solver": "Ines", "oracle": "Joel"}
    assert best_of_n(answers, framed, selector="solver")[1][1].broken
    assert best_of_n(answers, framed)[0] == "Ines"
    assert best_of_n(["Bob", "Bob", "Alice"], RICH)[0] == "Bob"


@pytest.mark.parametrize("answer", ["x", "0"])
def test_a_selector_that_fails_is_named(answer):
    def inverse(answer, _):
        return 1 / int(answer) if answer.isdigit() else "high"

    with pytest.raises(InputError, match="the selector inverse"):
        best_of_n([answer], RICH, selector=inverse)


def test_a_users_selector_is_not_handed_the_key():
    keys = []

    def shortest(answer, problem):
        keys.append(problem.expected)
        return -len(answer)

    winner, scores = best_of_n([None, "long", "ab"], RICH, selector=shortest)
    assert (winner, keys, scores[1].raw) == ("ab", ["", ""], "shortest")


def test_meme_cores_problems_and_functions_work_here():
    problem = theirs.Problem(1, RICH.question, "Alice", CLUES, "constraints")
    assert guard.render_prompt("m3", problem) == render("M3", RICH)
    assert guard.is_correct("alice", problem)
    assert best_of_n(["Bob", "Alice"], problem, use_solver=True)[0] == "Alice"
    assert data_hash([problem]) == data_hash([RICH])
    assert guard.score_with_solver("not Alice", "Alice").correct


def test_the_papers_prompts_are_theirs_and_stand_alone():
    problem = theirs.Problem(1, RICH.question, "Alice", CLUES, "constraints")
    study = guard.Study([problem], STRATEGIES[:-1], prompt_set="paper")
    for request, places in study.requests.items():
        prompt = theirs.render_prompt(places[0].strategy, problem)
        assert request.chat == (("system", theirs.SYSTEM_PROMPT), ("user", prompt))
        assert not request.stop  # their marker reads the last answer line


def test_a_vote_counts_as_a_study_does(root):
    problem = Problem(1, (root / "examples/guard/puzzle.txt").read_text(), "Ines")
    assert best_of_n(["Joel", "Ines", "It is Ines"], problem, selector="majority")[0] == "Ines"
    answers = ["Bob", "Eve is the engineer", "The engineer is Eve"]
    assert best_of_n(answers, RICH, selector="majority")[0] == answers[1]
