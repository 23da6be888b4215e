import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront.core.errors import InputError
from memfront.guard import Problem, extract_answer, is_correct
from memfront.guard.backends.sampling import Reply
from memfront.guard.marking.answers import vote
from memfront.guard.marking.extraction import is_complete
from memfront.guard.studies.scoring import grade

OPTIONS = ["A. a magnet", "B. copper wire", "C. glass", "D. not a metal"]
CHOICE = Problem(1, "\n".join(["Which?", *OPTIONS]), "B", OPTIONS, "options")


def keyed(key, question="Who is the engineer?"):
    return Problem(1, question, key)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>Answer: Bob? wait", None),
        ("<think>Answer: Bob</think>\nAnswer: Eve", "Eve"),
        ("<think>Answer: Bob</think>\nI give up.", None),
        ("Answer: Bob\n</think>\nAnswer: Eve", "Eve"),
        ("**Answer**: Bob", "Bob"),
        ("**Final Answer:** Bob", "Bob"),
        ("Answer: **Bob**.", "Bob"),
        ("Answer: (B)", "B"),
        ("### Answer:\n\n`Bob`", "Bob"),
        ("### Final Answer\nBob", "Bob"),
        ("The answer is: 42", "42"),
        ("Answer: Bob\nThis answer is consistent with the clues.", "Bob"),
        ("The answer is Bob.\nThe answer is consistent with the clues.", "Bob"),
        ("Answer: Bob\nThe answer is easy to check.", "Bob"),
        ("Answer: Bob\nWait, actually the answer is Eve.", "Eve"),
        ("Answer: Bob. I hope this helps!", "Bob"),
        ("Answer: Bob. Or maybe Eve.", "Bob. Or maybe Eve"),
        ("Answer: Bob (the engineer)", "Bob"),
        ("Answer: Bob (or Eve)", "Bob (or Eve)"),
        ("Answer: St. Louis", "St. Louis"),
        ("Answer: J. K. Rowling.", "J. K. Rowling"),
        ("Answer: $42$", "42"),
        (r"So $\boxed{\frac{1}{2}}$.", "1/2"),
        ("Answer:\n\\[\n\\boxed{1{,}250}\n\\]", "1,250"),
        (r"The final answer is $\boxed{\text{Bob}}$", "Bob"),
        ("<answer>Bob</answer>", "Bob"),
        ('{"answer": "Bob"}', "Bob"),
        ("Answer: <value>", None),
        ("Answer: Bob\nAnswer: <value>", "Bob"),
        ("The answer isn't clear.", None),
        ("Answer:", None),
        ("", None),
    ],
)
def test_extraction(text, answer):
    assert extract_answer(text) == answer


@pytest.mark.parametrize(
    ("answer", "key"),
    [
        ("$1,250.00", "1250"),
        ("72, all told", "72"),
        ("1,200", "1200"),
        ("1200", "1,200"),
        ("1200 dollars", "1200.0"),
        ("$347 500", "347500"),
        ("\u22125", "-5"),
        ("-$5", "-5"),
        ("negative 5", "-5"),
        ("+5", "5"),
        ("twenty-one", "21"),
        ("7", "seven"),
        ("2.5 million", "2500000"),
        ("1/2", "0.5"),
        ("3.33", "3.3333333333"),
        ("3244047.1", "3244047.0999999996"),
        ("2.0107e-06", "0.0000020107"),
        ("3 + 4 = 7 figs", "7"),
        ("12 m^2", "12"),
        ("40%", "40"),
        ("18, because 9 * 2 is that", "18"),
        ("the Beatles", "Beatles"),
        ("pumpkin", "A Pumpkin"),
        ("BEYONCE", "Beyoncé"),
        ("U.S.A.", "USA"),
        ("Bob is the engineer", "Bob"),
        ("The engineer is Bob", "Bob"),
        ("Bob, because clue 2 says so", "Bob"),
        ("Bob, not Eve", "Bob"),
        ("To Be or Not to Be", "To be or not to be"),
        ("東京", "東京"),
    ],
)
def test_right_answers(answer, key):
    assert is_correct(answer, keyed(key))


@pytest.mark.parametrize(
    ("answer", "key"),
    [
        ("not Bob", "Bob"),
        ("It isn't Bob", "Bob"),
        ("Bob is not the engineer", "Bob"),
        ("Alice or Bob", "Bob"),
        ("Alice, Bob", "Bob"),
        ("maybe Bob", "Bob"),
        ("Bob?", "Bob"),
        ("Bob's sister", "Bob"),
        ("Bob is the doctor", "Bob"),
        ("very short", "short"),
        ("historical fiction", "science fiction"),
        ("New York", "York"),
        ("C++", "C"),
        ("$3.5", "5"),
        ("$17.0", "42.0"),
        ("-5", "5"),
        ("5 or 6", "5"),
        ("5-6", "5"),
        ("not 5", "5"),
        ("more than 5", "5"),
        ("5 and a half", "5"),
        ("5 million", "5"),
        ("5.004", "5"),
        ("3.3", "3.3333333333"),
        ("0.00", "0.001"),
        ("1000000000000001", "1000000000000000"),
        (None, "5"),
    ],
)
def test_wrong_answers(answer, key):
    assert not is_correct(answer, keyed(key))


def test_a_restated_question_counts_but_a_comparison_keeps_its_direction():
    wife = keyed("Edward", "Philippa was the wife of which king?")
    assert is_correct("Philippa was the wife of Edward", wife)
    taller = "Who is taller than the other, Alice or Bob?"
    assert is_correct("Alice is taller than Bob", keyed("Alice", taller))
    assert not is_correct("Alice is taller than Bob", keyed("Bob", taller))
    assert is_correct("After 3 days he has 12", keyed("12", "How many has he after 3 days?"))


@pytest.mark.parametrize(
    "answer", ["B", "b", "(B)", "B. copper wire", "B) copper", "Option B", "Copper wire", "so, B"]
)
def test_an_option_by_label_or_text(answer):
    assert is_correct(answer, CHOICE)


@pytest.mark.parametrize("answer", ["A", "B or C", "B, C", "B. glass", "not B", "wire", "A, B"])
def test_other_options_are_wrong(answer):
    assert not is_correct(answer, CHOICE)


def test_an_article_is_not_option_a():
    first = Problem(1, CHOICE.question, "A", OPTIONS, "options")
    assert not is_correct("It is a magnet, so C", first)
    assert not is_correct("a copper wire", first)
    assert is_correct("a magnet", first)


def test_the_papers_rule_keeps_its_faults():
    faults = {"**Answer**: Bob": None, "Answer: (B)": None, "Answer: **Bob**.": "Bob**"}
    faults |= {"The answer is: 42": ": 42", "<think>Answer: Bob? wait": "Bob? wait"}
    assert {text: extract_answer(text, "paper") for text in faults} == faults
    for answer, key in [("not Bob", "Bob"), ("very short", "short"), ("$3.5", "5")]:
        assert is_correct(answer, keyed(key), "paper")
    for answer, key in [("1,200", "1200"), ("1200 dollars", "1200.0"), ("$1,250.00", "1250")]:
        assert not is_correct(answer, keyed(key), "paper")
    with pytest.raises(InputError, match="strict, paper"):
        extract_answer("", "lax")


@pytest.mark.parametrize(
    ("text", "cut_off", "status"),
    [
        ("Answer: 12", False, "correct"),
        ("Answer: 13", False, "wrong"),
        ("Who knows.", False, "no_answer"),
        ("Answer: 12", True, "cut_off"),
        ("Answer: 12\nAnd so we", True, "cut_off"),
        ("<think>Answer: 12? wait", False, "cut_off"),
    ],
)
def test_failures_are_counted_apart(text, cut_off, status):
    assert grade(Reply(text, 0, 0, cut_off), keyed("12")).status == status


def test_generation_stops_only_at_a_finished_answer_line():
    assert is_complete("So.\n**Answer:** Bob\n")
    assert is_complete("<think>x</think>\nAnswer: Bob\n")
    for text in ["Answer: Bo", "Answer:\n", "<think>\nAnswer: Bob\n", "Answer: <value>\n"]:
        assert not is_complete(text)


def test_equivalent_answers_vote_together():
    assert len({vote(a, keyed("")) for a in ["1,250", "$1250.00", "1250 pears"]}) == 1
    assert len({vote(a, CHOICE) for a in ["B", "copper wire", "(b)"]}) == 1


@given(st.integers(-(10**12), 10**12), st.sampled_from(["{}", "{:,}", "**{:,}.00** kg", "${}$"]))
def test_any_integer_in_any_dress(number, dress):
    answer = extract_answer("Answer: " + dress.format(number))
    assert is_correct(answer, keyed(str(number)))
    assert not is_correct(answer, keyed(str(number + 1)))


PIECES = ["Answer:", "answer is", "\n", " ", "**", "\\boxed{", "}", "<think>", "</think>", "("]
PIECES += [")", "1", ",", ".", "/", "0", "e9", "B", "or", "$", "=", "twenty", "-"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_reply_gets_a_status(text):
    for problem in (keyed("12"), keyed("Bob"), CHOICE):
        status = grade(Reply(text, 0, 0), problem).status
        assert (status in ("correct", "wrong")) == (extract_answer(text) is not None)
