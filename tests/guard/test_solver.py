import csv
import hashlib
import json
from itertools import permutations, product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memfront import guard
from memfront.core.errors import InputError
from memfront.guard.logic.puzzles import parse
from memfront.guard.logic.solver import Grid
from memfront.guard.prompts.entities import facts

OPENING = """There are 4 houses.
 - Names: `Ann`, `Bo`, `Cy`, `Di`
 - Each person has a pet: `dog`, `cat`, `yak`, `sea horse`

## Clues:
"""


def puzzle(*clues, question=""):
    return OPENING + "".join(f"{n}. {clue}.\n" for n, clue in enumerate(clues, 1)) + question


def brute_force(text):
    """Every grid that satisfies the clues, with no SAT solver."""
    read = parse(text)
    grids = []
    for columns in product(*(permutations(a.values) for a in read.attributes)):
        rows = [[str(h + 1), *values] for h, values in enumerate(zip(*columns, strict=True))]
        if not guard.broken_clues(text, rows):
            grids.append(rows)
    return grids


def test_all_real_puzzles_match_their_digests(shared, cli):
    folder = shared / "datasets" / "zebralogic"
    with (folder / "solution_digests.csv").open() as file:
        digests = {row["id"]: row["sha256"] for row in csv.DictReader(file)}
    solved = json.loads(cli("guard", "solve", folder / "test.jsonl", "--json").out)
    grids = {s["id"]: "\n".join("|".join(row) for row in s["rows"]) for s in solved}
    assert len(solved) == 1000
    assert {id: hashlib.sha256(grid.encode()).hexdigest() for id, grid in grids.items()} == digests


def test_real_clues_are_filed_under_real_entities_and_do_not_leak(shared):
    problems = guard.load_task("zebralogic", 60, shared / "datasets")
    for problem in problems:
        values = {v for attribute in parse(problem.question).attributes for v in attribute.values}
        assert {fact.entity for fact in facts(problem)} <= values
    assert not guard.leak_audit(problems).leaks.any()


@pytest.mark.parametrize(
    ("clue", "holds"),
    [
        ("Ann is the dog owner", lambda a, b: a == b),
        ("Ann owns the dog", lambda a, b: a == b),
        ("Ann keeps dogs", lambda a, b: a == b),
        ("Ann is not the person who has a dog", lambda a, b: a != b),
        ("Ann doesn\u2019t own a dog", lambda a, b: a != b),
        ("Ann and the dog owner live in different houses", lambda a, b: a != b),
        ("Ann is directly left of the dog owner", lambda a, b: a + 1 == b),
        ("Ann is directly right of the dog owner", lambda a, b: a - 1 == b),
        ("Ann lives immediately to the right of the dog owner", lambda a, b: a - 1 == b),
        ("Ann is next to, and to the right of, the dog owner", lambda a, b: a - 1 == b),
        ("Ann lives to the left of and adjacent to the dog owner", lambda a, b: a + 1 == b),
        ("Ann is not directly left of the dog owner", lambda a, b: a + 1 != b),
        ("Ann is two houses to the left of the dog owner", lambda a, b: a + 2 == b),
        ("Ann is somewhere to the left of the dog owner", lambda a, b: a < b),
        ("Ann is to the right of the dog owner", lambda a, b: a > b),
        ("Ann and the dog owner are next to each other", lambda a, b: abs(a - b) == 1),
        ("Ann and the dog owner are not next to each other", lambda a, b: abs(a - b) != 1),
        ("Ann lives next to the dog owner", lambda a, b: abs(a - b) == 1),
        ("There is one house between Ann and the dog owner", lambda a, b: abs(a - b) == 2),
        ("There are 2 houses between Ann and the dog owner", lambda a, b: abs(a - b) == 3),
        ("Ann is in the second house", lambda a, b: a == 2),
        ("Ann lives in house no. 1", lambda a, b: a == 1),
        ("ANN LIVES IN HOUSE 3", lambda a, b: a == 3),
        ("The dog owner is not in the last house", lambda a, b: b != 4),
        ("The person in the 1st house owns a dog", lambda a, b: b == 1),
    ],
)
def test_each_pattern_means_what_it_says(clue, holds):
    (read,) = parse(puzzle(clue)).clues
    for ann, dog in product(range(1, 5), repeat=2):
        house = [
            term if isinstance(term, int) else {"Ann": ann, "dog": dog}[term.name]
            for term in (read.a, read.b)
        ]
        assert (house[1] - house[0] in read.offsets) == holds(ann, dog)


@pytest.mark.parametrize(
    "clue",
    [
        "Ann is older than Bo",
        "Ann is the father of Bo",
        "Ann is Bo's neighbour",
        "Ann is the dog owner's tenant",
        "Ann is the landlord of the dog owner",
        "Ann is the dog owner or the cat owner",
        "Ann is the person who does not own a dog",
        "Ann is the person who hates cats",
        "The person who sneezes at cats is Ann",
        "Ann is the person who sold the cat",
        "Ann is the dog walker",
        "Ann is the person who wants a dog",
        "Ann has lost the cat",
        "Ann is between Bo and Cy",
        "Ann is in the fifth house",
        "Ann is in the middle house",
        "Ann is in the first or second house",
        "Ann is in an odd house",
        "Ann is the hamster owner",
        "Ann likes Bo",
        "Ann is two doors from the dog owner",
        "If Ann is the dog owner, Bo is in the first house",
        "There is at least one house between Ann and Bo",
        "Ann is in the first house. Bo is in the second house",
    ],
)
def test_a_clue_that_cannot_be_read_is_refused(clue):
    found = guard.solve(puzzle("Di owns the yak", clue))
    assert (found.status, found.rows) == ("unparsed", [])
    assert "line 7: cannot read clue 2" in found.reason


def test_a_word_is_understood_if_the_attribute_has_it():
    text = "- Jobs: `vet`, `cook`\n- Sports {}: `rugby`, `golf`\nClues:\n1. The vet is in house 1\n"
    text += "2. The person who watches rugby is the vet"
    assert "cannot interpret 'watches'" in guard.solve(text.format("played")).reason
    assert guard.solve(text.format("watched")).rows[0] == ["1", "vet", "rugby"]


def test_between_has_one_meaning_among_three_houses():
    text = "- Jobs: `potter`, `pilot`, `vet`\nClues:\n1. The vet lives in house no. 1.\n"
    text += "2. The pilot lives between the potter and the vet."
    assert [job for _, job in guard.solve(text).rows] == ["vet", "pilot", "potter"]


@pytest.mark.parametrize(("word", "orders"), [("directly", 4), ("somewhere", 8)])
def test_between_needs_a_word_more_among_four(word, orders):
    pets = [
        f"{name} owns the {pet}" for name, pet in (("Ann", "dog"), ("Bo", "cat"), ("Cy", "yak"))
    ]
    text = puzzle(f"Ann is {word} between Bo and Cy", *pets)
    assert len(brute_force(text)) == orders
    placed = puzzle(
        f"Ann is {word} between Bo and Cy", "Bo is in house 1", "Di is in house 2", *pets
    )
    assert guard.solve(placed).status == ("none" if word == "directly" else "unique")


def test_a_value_in_two_attributes_needs_a_cue():
    opening = "- Car colours: `red`, `blue`\n- Hat colours: `red`, `pink`\nClues:\n1. "
    found = guard.solve(opening + "The red car is in house 1\n2. The red hat is in house 2")
    assert found.rows == [["1", "red", "pink"], ["2", "blue", "red"]]
    assert "more than one attribute" in guard.solve(opening + "The red one is in house 1").reason


def test_a_word_processors_typography_changes_nothing(root):
    text = (root / "examples/guard/puzzle.txt").read_text().replace("Ines", "In\u00e9s")
    typeset = text.replace("-", "\u2013").replace(" ", "\xa0").replace("\u00e9", "e\u0301", 1)
    assert guard.solve(typeset) == guard.solve(text)
    assert guard.solve(text).answer == "In\u00e9s"


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("Who owns the dog?\nAnswer briefly.", "several"),
        ("Who owns the dog? Think step by step.\n\nPlease end with a name.", "several"),
        ("2. There are four houses in a row, numbered 1 to 4 from left to right.", "several"),
        ("2. There are five houses.", "unparsed"),
        ("Who owns the dog?\nKeep in mind that Bo owns the cat.", "unparsed"),
        ("Who owns the dog? Do not use clue 1.", "unparsed"),
    ],
)
def test_an_instruction_is_passed_over_unless_it_may_be_a_clue(ending, status):
    assert guard.solve(puzzle("Ann owns the dog", question=ending)).status == status


def test_statuses():
    assert guard.solve(puzzle("Ann owns the dog")).status == "several"
    clues = ["Ann is in house 1", "Di owns the yak", "Bo is directly left of Ann"]
    assert guard.solve(puzzle(*clues)).reason == "these clues cannot all hold: 1, 3"
    assert "3 values for 4 houses" in guard.solve(puzzle().replace(", `Di`", "")).reason
    assert "not a numbered clue" in guard.solve(puzzle() + "Ann owns the dog.").reason


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Who owns the dog?", "Ann"),
        ("Who lives in the second house?", "Ann"),
        ("In which house is the dog owner?", "2"),
        ("What pet does Ann have?", "dog"),
        ("What is the pet of the person in house 2?", "dog"),
        ("Who owns the yak?", None),
    ],
)
def test_questions(question, answer):
    text = puzzle("Ann owns the dog", "Ann is in house 2", question=question)
    assert guard.solve(text).answer == answer


def test_a_wrong_answer_is_told_which_clues_it_breaks():
    clues = ["Ann owns the dog", "Di owns the yak", "The dog owner is in house 2"]
    text = puzzle(*clues, question="Who lives in the second house?")
    assert [clue.number for clue in guard.verify("Bo", text).broken] == [1, 3]
    assert guard.verify("It is Ann.", text).verified
    assert "one of: Ann, Bo, Cy, Di" in guard.verify("Ann or Bo", text).feedback
    open_question = guard.verify("Bo", puzzle(*clues, question="Who owns the cat?"))
    assert not open_question.verified and not open_question.broken
    with pytest.raises(InputError, match="each of"):
        guard.broken_clues(text, [[str(h), "Ann", "dog"] for h in range(1, 5)])


@settings(max_examples=25)
@given(st.sampled_from([(2, 3), (3, 2), (3, 3), (4, 2)]), st.integers())
def test_fresh_puzzles_agree_with_brute_force_and_need_every_clue(size, seed):
    text = guard.make_puzzle(*size, seed)
    assert brute_force(text) == [guard.solve(text).rows]
    clues = parse(text).clues
    with Grid(parse(text)) as grid:
        assert all(len(grid.solutions(set(clues) - {clue})) == 2 for clue in clues)


def test_fresh_problems_pass_the_audit_which_can_fail():
    problems = guard.fresh_problems(10, 4, 3, seed=1)
    audit = guard.leak_audit(problems)
    assert audit.unique.all() and audit.key_holds.all() and not audit.leaks.any()
    assert guard.data_hash(problems) == guard.data_hash(guard.fresh_problems(10, 4, 3, seed=1))
    assert guard.data_hash(problems) != guard.data_hash(problems[::-1])
    text = puzzle("Di owns the yak", "Ann owns the dog", question="Who is the dog owner?")
    (leaky,) = guard.leak_audit([guard.Problem(1, text, "Bo")]).itertuples()
    assert (leaky.leaking_clues, leaky.key_holds, leaky.unique) == ([2], False, False)
    assert guard.solve(guard.make_puzzle(6, 6)).status == "unique"


WORDINGS = Path(__file__).with_name("files").joinpath("puzzles.jsonl").read_text().splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, WORDINGS)], ids=lambda case: case["kind"])
def test_classic_wordings(case):
    found = guard.solve(case["puzzle"])
    assert (found.status, found.answer) == (case["status"], case["answer"]), found.reason


@pytest.mark.parametrize(
    ("clue", "status"),
    [
        ("Juice is drunk in the tan house", "none"),
        ("Juice is not drunk in the centre house", "none"),
        ("The cider drinker has a neighbour who keeps frogs", "none"),
        ("Cocoa is drunk in the house next to the man with the mice", "unique"),
        ("There are four houses", "unparsed"),
        ("The Greek has a neighbour who never keeps frogs", "unparsed"),
        ("The Pole is the only neighbour of the Greek", "unparsed"),
        ("The friend of the man with the mice is the Turk", "unparsed"),
    ],
)
def test_classic_wordings_keep_their_meaning(clue, status):
    assert guard.solve(json.loads(WORDINGS[0])["puzzle"] + f"10. {clue}.").status == status
