"""Each kind of key: listed cases, real replies with published marks, and properties."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import meme_core
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from memfront.guard import Problem, extract_answer, is_correct
from memfront.guard.backends.sampling import Reply
from memfront.guard.marking import extraction
from memfront.guard.marking.kinds import mathematics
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
    (
        "7",
        ["7个", "7 boxes"],
        ["7万", "7 crores", "7 mil", "7 млн", "7M", "$7m", "7 tenths", "7 หมื่น"],
    ),
    ("700000", ["7 lakh", "70万", "7 hundred thousand", "$0.7m"], ["7 crore", "7"]),
    ("5 light years", ["5", "five light years"], ["5 years", "5 light minutes"]),
    ("8 cubic units", ["8", "8 units³"], ["8 square units"]),
    ("5 MW", ["5000 kW", "5 megawatts"], ["5 mW"]),
    ("má", ["Má", "ma"], ["mà", "mã"]),
    ("мой", ["Мой"], ["мои"]),
    ("काम", ["काम."], ["कम", "कीम"]),
    (r"\pi R^2", [r"R^2 \pi"], [r"\pi r^2"]),
    ("A, C", ["c, a", "A and C"], ["A", "A, B"]),
    ("2, 2, 3", ["3, 2 and 2", r"\{2, 3, 2\}"], ["2, 3", "2, 2, 2, 3"]),
    ("1000 and 2000", ["2,000, 1,000"], ["1000"]),
    ("x = 1, y = 2", ["y = 2, x = 1", "1, 2"], ["2, 1", "x = 2, y = 1"]),
    ("2, -2", ["±2"], ["2"]),
    (r"\frac{x}{2^{90}}", [r"2^{-90} x"], [r"\frac{x}{2^{91}}", "0"]),
    ("x = 10^{-20}", [r"\frac{1}{10^{20}}"], ["x = 10^{-21}"]),
    (
        "2021-03-04",
        ["4 March 2021", "Mar. 4th, 2021", "Thursday, the 4th of March 2021", "2021/3/4"],
        ["3 April 2021", "04/03/2021", "March 2021", "4 March", "before 4 March 2021"],
    ),
    ("25/12/2020", ["12/25/2020", "It is on 25 Dec 2020"], ["25 Dec 2021", "24 or 25 Dec 2020"]),
    ("03/04/2021", ["3/4/2021"], ["04/03/2021", "3 April 2021"]),
    ("March 2021", ["Mar 2021"], ["3 March 2021", "May 2021"]),
    ("21:30", ["9:30 pm", "9.30 p.m.", "at 21:30:00"], ["9:30", "9:30 am", "21:30:05"]),
    ("12:00 pm", ["noon", "12:00"], ["midnight", "12 am"]),
    ("2021-03-04 09:30:00", ["4 March 2021 at 9:30 am", "2021-03-04T09:30"], ["4 March 2021"]),
    ("Williams", ["Mr. Williams"], ["William", "Williams and Jones"]),
]


@pytest.mark.parametrize(("key", "same", "other"), FAMILIES, ids=[key for key, *_ in FAMILIES])
def test_other_spellings_and_other_values(key, same, other):
    passed = [a for a in [key, *same, *other] if right(f"Answer: {a}", key, "What is the date?")]
    assert passed == [key, *same]


def test_two_boxes_are_one_answer_and_a_list_keeps_its_order_when_asked_to():
    assert not right(r"\boxed{2} or \boxed{3}", "3") and right(r"\boxed{2}, \boxed{3}", "3, 2")
    assert not right("Answer: 2, 3", "3, 2", "Sort them, the largest first.")


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (r"It is $\boxed{4}$. Or perhaps it is $\boxed{9}$.", "4 or 9"),
        ("- $x_1 = \\boxed{4}$\n- $x_2 = \\boxed{9}$", "4, 9"),
        (r"A crate has \boxed{6}, and so four have \boxed{24}.", "24"),
        (r"It is \boxed{6}. Wait, or rather \boxed{24}.", "24"),
        ("\\boxed{9}\n\n\\boxed{9}", "9"),
        ("Answer: Bob\nThe answer is Eve.", "Eve"),
        ("Answer: plums are sold at dawn.\nThe answer is pears.", "pears"),
        ("Answer: B\nIf the answer is A, clue 2 fails.", "B"),
        ('Answer: B\nYou asked for a line such as "Answer: A".', "B"),
        ('I must end with "Answer:".', None),
        ('So I write "Answer: 24".', "24"),
        ("Question: How many?\nThe answer is 24.\n\nQ: And cats?\nThe answer is 12.", "24"),
        ("\\boxed{24}Human: How many legs? \\boxed{12}", "24"),
        ("Q1: In a crate?\nAnswer: 6\nQ2: In four?\nFinal answer: 24", "24"),
    ],
)
def test_which_of_several_answers_is_read(reply, answer):
    assert extract_answer(reply) == answer


def test_a_formula_without_end_gets_no_verdict_on_any_thread(monkeypatch):
    assert not right("Answer: 2^{(2^{100})}", "y^2 + 1")
    with ThreadPoolExecutor(1) as pool:
        with monkeypatch.context() as patch:
            patch.setattr(mathematics, "SECONDS", 0.5)
            reply, problem = (
                Reply(r"Answer: 3^{999 \cdot 99^{9}}", 0, 0),
                Problem(1, "?", "y^2 + 1"),
            )
            assert pool.submit(grade, reply, problem).result().status == "unjudged"
        assert pool.submit(right, "Answer: 1+y^2", "y^2 + 1").result()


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
