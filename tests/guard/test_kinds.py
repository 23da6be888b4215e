"""Each kind of key: listed cases, real replies with published marks, and properties."""

import json
import threading
from pathlib import Path

import meme_core
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from memfront.guard import Problem, extract_answer, is_correct
from memfront.guard.backends.sampling import Reply
from memfront.guard.marking import extraction
from memfront.guard.studies.scoring import grade
from memfront.guard.tasks.benchmarks import multiple_choice

CASES = [
    *map(
        json.loads,
        Path(__file__).with_name("files").joinpath("marking.jsonl").read_text("utf-8").splitlines(),
    )
]


def posed(case):
    if case.get("options"):
        return multiple_choice("1", case["question"], case["options"], ord(case["expected"]) - 65)
    return Problem(1, case["question"], case["expected"])


def right(reply, key, question="What is it?"):
    return is_correct(extract_answer(reply), Problem(1, question, key))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_listed_cases(case):
    assert is_correct(extract_answer(case["reply"]), posed(case)) == case["right"]


def test_published_marks_of_big_bench_hard(shared):
    lines = (shared / "datasets/bbh_replies/test.jsonl").read_text("utf-8").splitlines()
    rows = [*map(json.loads, lines)]
    marks = [is_correct(extract_answer(r["text"]), posed(r)) == r["published_mark"] for r in rows]
    assert len(marks) == 1620 and marks.count(False) <= 3


# A key, the answers that give it, and those that do not.
FAMILIES = [
    (
        "yes",
        ["Yes, both are rivers.", "Yes it is", "True", "Yes - both"],
        ["Yes/No", "Yes?", "Yes, or no"],
    ),
    ("no", ["No, not at all.", "No. They differ."], ["No one", "No idea", "No, wait, yes"]),
    ("8 °C", ["8°C", "8 degrees Celsius", "8", "+8 °C", "8 degrees"], ["−8 °C", "8 °F", "minus 8"]),
    ("40 km", ["40,000 m", "40 kilometres", "forty km"], ["40 m", "40 km/h", "40 km²", "40 kg"]),
    ("$29 per month", ["$29/month", "29 dollars a month", "$29"], ["$29 per year", "£29"]),
    (
        "30 days",
        ["Within 30 days.", "30 business days", "a 30-day window"],
        ["30 weeks", "over 30 days"],
    ),
    ("50%", ["50", "0.5", "50 percent", "1/2"], ["5%", "0.5%"]),
    ("9:00 pm", ["9 p.m.", "9PM"], ["9 am", "9:30 pm"]),
    ("0,125", ["0.125", "1/8", "0,125"], ["125"]),
    (
        "5",
        ["x = 5", r"\sqrt{25}", "5 (five)"],
        ["5x", "5!", "x > 5", "√5", "2^5", "5 ± 1", "n + 5"],
    ),
    ("5 apples", ["5", "five red apples"], ["5 oranges"]),
    ("12 Monkeys", ["Twelve Monkeys"], ["12"]),
    ("1990s", ["the 1990s"], ["1990"]),
    ("44 BC", ["44 BCE"], ["44 AD"]),
    ("2020-01-02", ["The date is 2020-01-02"], ["2020-02-01", "2017"]),
    ("x^2 + 1", ["1 + x²", "x**2+1"], ["x^2 - 1", "x^3 + 1"]),
    ("2m + 1", ["1 + 2m"], ["3"]),
    ("x > 7", ["7 < x"], ["x ≥ 7", "7"]),
    (r"\frac{\sqrt{2}}{2}", ["√2/2", r"\frac{1}{\sqrt2}"], [r"\sqrt{2}", "9^9^9^9"]),
    ("(1, 2)", ["(1,2)", r"\left(1, 2\right)"], ["(2, 1)", "[1, 2]"]),
    ("[1, 2]", ["[1,2]"], ["[2, 1]", "[True, 2]", "[[1, 2]]", "(1, 2)"]),
    ("__init__", ["`__init__`"], ["init", "_init_"]),
    ("a**2", ["a^2"], ["a*2", "a2"]),
    ("help@x.org", ["It is help@x.org"], ["help@x.com", "nohelp@x.org"]),
    ("[]", ["[ ]"], ["{}", "()"]),
    ("120 V", ["120V", "120 volts", "120"], ["120 J", "120n"]),
    ("105", ["one hundred and five", "105 (15 × 7)"], ["105 (or 106)"]),
    ("4 July 1776", ["July 4th, 1776"], ["July 14, 1776"]),
    (".NET", [".net"], ["NET"]),
    ("O-", ["o-"], ["O+", "O"]),
    ("Python 3.11", ["python 3.11"], ["Python 3.1", "Python 311"]),
    ("Io (moon)", ["Io"], ["Io (priestess)"]),
    ("Spider-Man", ["Spiderman", "Spider Man, a hero from New York"], ["Man"]),
    ("Williams", ["Mr. Williams"], ["William", "Williams and Jones"]),
]


@pytest.mark.parametrize(("key", "same", "other"), FAMILIES, ids=[key for key, *_ in FAMILIES])
def test_other_spellings_and_other_values(key, same, other):
    passed = [a for a in [key, *same, *other] if right(f"Answer: {a}", key, "What is the date?")]
    assert passed == [key, *same]


def test_two_boxes_are_one_answer_and_a_list_keeps_its_order_when_asked_to():
    assert not right(r"\boxed{2} or \boxed{3}", "3") and right(r"\boxed{2}, \boxed{3}", "3, 2")
    assert not right("Answer: 2, 3", "3, 2", "Sort them, the largest first.")


def test_mathematics_is_marked_off_the_main_thread():
    marks = []
    thread = threading.Thread(target=lambda: marks.append(right("Answer: 1+y^2", "y^2 + 1")))
    thread.start()
    thread.join()
    assert marks == [True]


SHAPES = ["{a}", "-{a}.{b}", "{a} °C", "${a}", "({a}, -{b})", "[{a}, {b})", "x > {a}", "{a}x + {b}"]
SHAPES += [r"-\sqrt{{{a}}}", "[{a}, -{b}]", "{a}:{b}", "Apollo {a}", "{a}/1{b}", "v{a}.{b}"]
DIGITS = st.integers(2, 9)
KEYS = st.builds(
    lambda shape, a, b: shape.format(a=a, b=b), st.sampled_from(SHAPES), DIGITS, DIGITS
)
DRESSES = st.sampled_from(
    ["Answer: {}", "**Answer:** {}", "**Answer: {}**", "Answer: **{}**.", "So the answer is {}."]
    + ["Answer: `{}`", "<answer>{}</answer>", r"\boxed{{{}}}", r"Answer: \({}\)", 'Answer: "{}"']
    + ["<think>Answer: 1</think>Final Answer:\n{}<|im_end|>", "Answer: {}. I hope this helps!"]
    + ["Answer: {}, because the clues say so", "Answer: {} (as shown above)"]
)
CHANGES = {"-": "", ">": "<", "+": "-", ")": "]", "[": "(", "/": "*"}
CHANGES |= {str(digit): str(digit - 1) for digit in range(2, 10)}


@settings(max_examples=300)
@given(KEYS | st.sampled_from(["yes", "C++", "Isle of Man", "B", "[]", ") >"]), DRESSES)
def test_a_key_matches_itself_in_any_dress(key, dress):
    assert right(dress.format(key), key)


@settings(max_examples=150)
@given(KEYS, DRESSES, st.data())
def test_a_changed_sign_digit_or_operator_no_longer_matches(key, dress, data):
    at = data.draw(st.sampled_from([at for at, symbol in enumerate(key) if symbol in CHANGES]))
    assert not right(dress.format(key[:at] + CHANGES[key[at]] + key[at + 1 :]), key)


def test_two_empty_intervals_are_different_answers():
    assert right("Answer: [3,2)", "[3, 2)") and not right("Answer: [2, 2)", "[3, 2)")


@pytest.mark.parametrize(
    "piece", ["the answer is 2\n", "(", "Answer: ", "\\boxed{", "*", "$ ", "1 "]
)
def test_the_text_that_is_tidied_grows_no_faster_than_the_reply(piece, monkeypatch):
    tidy, seen = extraction.tidy, []
    monkeypatch.setattr(extraction, "tidy", lambda text: seen.append(len(text)) or tidy(text))
    grade(Reply(piece * 50_000 + "\nThe answer is 1", 0, 0), Problem(1, "?", "1"))
    assert 0 < sum(seen) <= 200 * extraction.LONGEST_ANSWER


PIECES = ["Answer:", "answer is", "final ", "value", "\n", " ", "\t", "*", "(", ")", "<", ">", "."]
TEXTS = st.lists(st.sampled_from([*PIECES, "Bob", "1.5", "'", ":", "\r"]) | st.text(max_size=2))


@settings(max_examples=600)
@given(TEXTS.map("".join), st.sampled_from(["Bob", "1.5", "a value"]))
def test_the_papers_rule_is_their_marker(text, key):
    theirs = meme_core.extract_answer(f"Answer:{text}")
    assert extract_answer(f"Answer:{text}", "paper") == theirs
    assume(theirs)
    passed = meme_core.ConstraintSolver().score(theirs, key).correct
    assert is_correct(theirs, Problem(1, "?", key), "paper") == passed


def test_contains_finds_whole_words_outside_think_blocks():
    def found(text, problem):
        return is_correct(extract_answer(text, "contains"), problem, "contains")

    city, choice = Problem(1, "?", "Bern"), multiple_choice("1", "?", ["iron", "wood"], 0)
    assert found("I think BERN, maybe.", city) and found("It is (A).", choice)
    assert not any(found(text, city) for text in ("Berne", "<think>Bern</think>Oslo"))
    assert not found("A piece of wood is a thing.", choice)
