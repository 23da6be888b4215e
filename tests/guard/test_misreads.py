"""Files and answers that can be read in two ways are read rightly, or refused."""

import json

import pytest

from memfront import guard
from memfront.core.errors import InputError

METALS = ["wood", "iron", "glass", "salt"]


@pytest.fixture
def read(tmp_path):
    def problems(text, **options):
        (tmp_path / "rows.csv").write_text(text, encoding="utf-8")
        return guard.read_problems(tmp_path / "rows.csv", **options)

    return problems


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        ("How many days are files kept?", "30", "30 days", "30 years"),
        ("How many hours is the flight?", "2", "120 minutes", "2 minutes"),
        ("How many dollars does it cost?", "50", "$50", "50 cents"),
        ("How far is it, in km?", "8", "8 kilometres", "8 miles"),
        ("How many square feet is it?", "90", "90 sq ft", "90 square metres"),
        ("How many pounds does it weigh?", "12", "12 lbs", "12 kg"),
        ("What is the temperature?", "5", "5 degrees", "5 below zero"),
        ("What is the temperature?", "-5", "5 degrees below zero", "5 degrees"),
        ("How many seats?", "40", "40 seats", "40 at most"),
        ("How many seats?", "40", "about 40", "40 seats at least"),
        ("How many seats?", "40", "40 in total", "a maximum of 40"),
        ("What is the largest group?", "40", "40 at most", "nearly 40"),
        ("How many fewer has Bo?", "3", "3 fewer", "3 under"),
    ],
)
def test_a_bare_key_has_the_unit_that_the_question_asks_for(question, key, right, wrong):
    problem = guard.Problem(1, question, key)
    assert guard.is_correct(right, problem) and not guard.is_correct(wrong, problem)


@pytest.mark.parametrize(
    "key", ["['Paris', 'City of Paris']", "['iron']", "('a', 'b')", "['a' 'b']"]
)
def test_a_list_of_texts_is_refused_until_its_meaning_is_given(read, key):
    text = f'question,answer\nWhich?,"{key}"'
    with pytest.raises(InputError, match="line 2: the key is a list; .* --column aliases=answer"):
        read(text)
    assert read(text, columns={"expected": "answer"})[0].expected == key


def test_a_list_of_aliases_and_a_true_list(read):
    text = "question,answer\nWhich?,\"['Paris', 'City of Paris']\""
    assert guard.is_correct("City of Paris", read(text, columns={"aliases": "answer"})[0])
    assert read('question,answer\nWhich?,"[1, 2]"')[0].expected == "[1, 2]"


@pytest.mark.parametrize(("keys", "letters"), [([0, 3], "AD"), ([1, 4], "AD"), ([2, 1, 3], None)])
def test_positions_count_as_the_file_shows(read, keys, letters):
    rows = [{"question": f"{n}?", "choices": METALS, "answer": key} for n, key in enumerate(keys)]
    if letters:
        assert "".join(problem.expected for problem in read(json.dumps(rows))) == letters
    else:
        with pytest.raises(InputError, match="line 1: the key 2 may be .* from 0 or from 1"):
            read(json.dumps(rows))


@pytest.mark.parametrize("headers", ["A,B,C,D", "Option 1,Option 2,Option 3,Option 4"])
def test_options_in_columns_reach_the_model(read, headers):
    (problem,) = read(f"question,{headers},answer\nA metal?,{','.join(METALS)},B")
    assert problem.question == "A metal?\nA. wood\nB. iron\nC. glass\nD. salt"
    assert guard.is_correct("iron", problem)
    with pytest.raises(InputError, match="line 2: the option in the column .* is empty"):
        read(f"question,{headers},answer\nA metal?,wood,,glass,salt,A")


@pytest.mark.parametrize("key", ["(4.25)", "($1,200)", "$(7)", "(3%)", "4.25-"])
def test_a_negative_as_accounts_write_it_is_refused(read, key):
    with pytest.raises(InputError, match="line 3: the key .* may be a negative number"):
        read(f'question,answer\nWhere?,"(1, 2)"\nHow much?,"{key}"')


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Why?,#DIV/0!", "holds the error"),
        ("Total,33", "sum up other rows"),
        ('Why?,"3,5"', "a decimal or a list"),
    ],
)
def test_other_cells_with_two_meanings_are_refused(read, row, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read(f"question,answer\nHow long?,30\n{row}")


def test_a_gap_is_no_context_and_no_key(read):
    assert read('{"question": "Why?", "context": NaN, "answer": "So"}')[0].question == "Why?"
    with pytest.raises(InputError, match="'expected' is missing or empty"):
        read('{"question": "Why?", "answer": NaN}')


def test_a_context_keeps_its_indentation(tmp_path):
    code = "def f():\n    return 1"
    row = {"question": "What does f return?", "expected": "1", "context": code}
    (tmp_path / "code.jsonl").write_text(json.dumps(row))
    assert code in guard.read_problems(tmp_path / "code.jsonl")[0].question
