import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront.core.errors import InputError
from memfront.memory import Example
from memfront.memory.tasks import example_files, examples, generated

USER, REPLY = {"role": "user", "content": "Cold?"}, {"role": "assistant", "content": "hot"}
SYSTEM, ASKED = ("system", "Be brief."), ("user", "Cold?")


def read(tmp_path, text, name="rows.jsonl", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return example_files.read_examples(tmp_path / name)


@pytest.mark.parametrize(
    ("record", "prompt", "completion"),
    [
        ({"prompt": "def f():\n    ", "completion": "pass"}, "def f():\n    ", "pass"),
        ({"Question": " Why? ", "ANSWER": 42}, "Question: Why?\nAnswer:", " 42"),
        ({"instruction": "Go {x}", "response": "Gone"}, "Instruction: Go {x}\nResponse:", " Gone"),
        ({"text": "All is well."}, "All", " is well."),
        (
            {
                "messages": [
                    {"role": "user", "content": "Hi"},
                    {"role": "assistant", "content": "Ho"},
                ]
            },
            "user: Hi\nassistant:",
            " Ho",
        ),
    ],
)
def test_layouts(tmp_path, record, prompt, completion):
    (example,) = read(tmp_path, json.dumps(record)).examples
    assert (example.prompt, example.completion) == (prompt, completion)


def test_a_spreadsheets_file_reads_like_a_clean_one(tmp_path):
    clean = read(tmp_path, '{"question": "Café, or tea?", "answer": "b", "choices": ["a", "b"]}')
    saved = "My rows;;\r\n\r\nQuestion; Answer ;CHOICES\r\nCafé, or tea?;b ;a | b\r\n;;\r\n"
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        assert read(tmp_path, saved, "rows.csv", encoding) == clean
    assert clean.examples[0].choices == (" a", " b")


def test_written_rows_read_back(tmp_path):
    rows = generated.task("mc", 3, 1, random.Random(0), True).train
    assert read(tmp_path, "\n".join(json.dumps(row.record()) for row in rows)).examples == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '{"prompt": "a", "completion": " b"}\n{"prompt": "c", "completion": ""}',
            "2: 'completion'",
        ),
        ('{"prompt": "a", "completion": " \\n"}', "1: the completion is empty"),
        (
            '{"question": "a", "answer": "z", "choices": ["x"]}',
            "1: the completion ' z' is not among",
        ),
        ('{"input": "a"}', "1: expected prompt and completion"),
        ('{"messages": [{"role": "user", "content": "Hi"}]}', "1: 'messages' must end with"),
        ('{"messages": "Hi"}', "1: 'messages' must be a list"),
        ('{"question": "a", "text": "b"}', "1: expected .* the columns are question, text"),
        ('{"instruction": "a", "output": "b", "history": ["c"]}', "1: 'history' must be a list"),
        ('{"messages": [{"role": "tool", "content": "1"}]}', "1: 'messages' has the role 'tool'"),
        ('{"messages": [{"role": "assistant", "tool_calls": [1]}]}', "1: 'messages' calls a tool"),
        (
            '{"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}',
            "1: 'messages' has a turn whose content .* is not all text",
        ),
    ],
)
def test_bad_rows_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"rows.jsonl, line {message}"):
        read(tmp_path, text)


def parts(turn):
    return turn | {"content": [{"type": "text", "text": turn["content"]}]}


SHAREGPT = [{"from": "human", "value": "Cold?"}, {"from": "gpt", "value": "hot"}]
BOTH = ("user", "Invert.\n\ncold")


@pytest.mark.parametrize(
    ("record", "turns"),
    [
        ({"instruction": "Invert.", "input": "cold", "output": "hot"}, [BOTH]),
        ({"instruction": "Invert.", "input": "cold", "response": "hot"}, [BOTH]),
        ({"instruction": "Invert.", "context": "cold", "response": "hot"}, [BOTH]),
        ({"question": "Invert.", "context": "cold", "answer": "hot"}, [BOTH]),
        ({"instruction": "Cold?", "input": "", "output": "hot"}, [ASKED]),
        ({"input": "Cold?", "output": "hot"}, [ASKED]),
        (
            {"system": "Be brief.", "instruction": "Cold?", "output": "hot", "history": [[1, 2]]},
            [SYSTEM, ("user", "1"), ("assistant", "2"), ASKED],
        ),
        ({"conversations": SHAREGPT}, [ASKED]),
        ({"conversations": SHAREGPT, "system": "Be brief."}, [SYSTEM, ASKED]),
        ({"messages": [parts(USER), parts(REPLY)]}, [ASKED]),
        ({"messages": json.dumps([USER, REPLY])}, [ASKED]),
        ({"messages": [{"role": "system", "content": "Be brief."}, USER, REPLY]}, [SYSTEM, ASKED]),
        ({"prompt": [USER], "completion": [REPLY]}, [ASKED]),
        ({"prompt": [USER], "completion": "hot"}, [ASKED]),
    ],
)
def test_each_layout_becomes_a_conversation_with_nothing_left_out(tmp_path, record, turns):
    found = read(tmp_path, f"{json.dumps(record)}\n" * 2)
    example = found.examples[0]
    assert (example.turns, example.completion, found.note) == (tuple(turns), " hot", "")
    assert found.template.replace("{}", example.asked) == example.prompt


@pytest.mark.parametrize(
    ("record", "unused"),
    [
        ({"instruction": "a", "response": "b", "category": "qa"}, "category"),
        ({"prompt": "a", "completion": " b", "context": "c"}, "context"),
        ({"question": "a", "answer": "b", "output": "c"}, "output"),
        ({"prompt": "Cold?", "messages": [USER, REPLY]}, "prompt"),
    ],
)
def test_a_column_that_is_not_used_is_named(tmp_path, record, unused):
    note = read(tmp_path, json.dumps(record)).note
    assert note == f"in 1 of 1 rows the column {unused!r} was not used"


@given(st.integers(2, 40), st.integers(1, 39))
def test_holding_out_takes_as_many_rows_as_were_asked_for(count, wanted):
    rows = [Example(str(number), " x") for number in range(count)]
    if wanted >= count:
        with pytest.raises(InputError, match=f"cannot hold out {wanted} of {count} rows"):
            examples.hold_out(rows, wanted)
    else:
        train, held = examples.hold_out(rows, wanted)
        assert len(held) == wanted and sorted(train + held, key=rows.index) == rows
        assert examples.hold_out(rows, wanted / count) == (train, held)


def test_examples_for_a_prompt_show_every_answer_first():
    pairs = [("a", "yes"), ("b", "yes"), ("a", "yes"), ("c", "no")]
    assert examples.varied(pairs, 9) == [("a", "yes"), ("c", "no"), ("b", "yes")]


def read_records(tmp_path, *rows):
    return read(tmp_path, "\n".join(map(json.dumps, rows)))


def rounds(first, second, role="role", content="content"):
    said = [("user", "Nails?", {}), ("assistant", "GOOD", first)]
    said += [("user", "Glue?", {}), ("assistant", "WRONG", second)]
    return [{role: who, content: text} | marks for who, text, marks in said]


@pytest.mark.parametrize(
    "mask",
    [{"weight": 0}, {"weight": 0.0}, {"train": False}, {"training": "False"}, {"loss": False}],
)
def test_a_masked_reply_is_never_learnt(tmp_path, mask):
    for row in (
        {"messages": rounds({}, mask)},
        {"conversations": rounds({}, mask, "from", "value")},
    ):
        found = read_records(tmp_path, row)
        assert [(e.asked, e.completion) for e in found.examples] == [("Nails?", " GOOD")]
        assert "the last reply is masked" in found.note
    assert (
        read_records(tmp_path, {"messages": rounds(mask, {"weight": 1})}).examples[0].asked
        == "Glue?"
    )
    with pytest.raises(InputError, match="line 1: 'messages' masks every reply"):
        read_records(tmp_path, {"messages": rounds(mask, mask)})
    with pytest.raises(InputError, match="may mask a part of"):
        read_records(tmp_path, {"messages": rounds({}, {"train_detail": [mask]})})


@pytest.mark.parametrize(
    ("written", "kept"),
    [("    a\n    b", "\n    a\n    b"), ("\n\ta\n", "\n\ta"), (" a\n  b ", " a\n  b")],
)
def test_a_reply_keeps_its_indentation_and_loses_its_padding(tmp_path, written, kept):
    chat = [{"role": "user", "content": "q"}, {"role": "assistant", "content": written}]
    for row in ({"instruction": "q", "output": written}, {"messages": chat}):
        assert read_records(tmp_path, row).examples[0].completion == kept


@pytest.mark.parametrize(
    "text", ["仓库每天早上八点开门。", "倉庫は八時に開く。 OK", "ร้านเปิด", "Open"]
)
def test_a_text_without_spaces_follows_its_first_character(tmp_path, text):
    (example,) = read_records(tmp_path, {"text": text}).examples
    assert (example.prompt, example.completion) == (text[0], text[1:])


def test_half_a_character_never_reaches_a_tokenizer(tmp_path):
    (example,) = read_records(tmp_path, {"prompt": "a", "completion": "\ud83d"}).examples
    assert example.completion == "\ufffd"
    with pytest.raises(InputError, match="is not a character"):
        Example("a", "\ud83d")


@pytest.mark.parametrize(
    ("marks", "cause"),
    [({"mask": True}, "has the field 'mask'"), ({"weight": -1}, "must be true or false")],
)
def test_a_turn_with_a_mark_that_we_do_not_know_is_refused(tmp_path, marks, cause):
    assert read_records(tmp_path, {"messages": rounds({}, {"mask": None})}).examples
    with pytest.raises(InputError, match=f"line 1: a turn.*{cause}"):
        read_records(tmp_path, {"messages": rounds({}, marks)})


@pytest.mark.parametrize(
    ("name", "marks"), [("label", [True, False]), ("weight", [1, 0]), ("Checked", ["Yes", "No"])]
)
def test_rows_that_may_be_bad_examples_are_never_learnt(tmp_path, name, marks):
    rows = [{"prompt": [USER], "completion": f"{mark}!", name: mark} for mark in marks]
    with pytest.raises(InputError, match=f"line 2: .* give --column keep={name}"):
        read_records(tmp_path, *rows)
    found = example_files.read_examples(tmp_path / "rows.jsonl", {"keep": name})
    assert [row.completion for row in found.examples] == [f" {marks[0]}!"]
    assert f"in 1 of 2 rows {name!r} is false" in found.note


@pytest.mark.parametrize("last", ["Total,42.5", "GRAND TOTAL:,$42", "Average,21"])
def test_a_row_of_totals_is_refused(tmp_path, last):
    table = "question,answer\nHow long?,30\nTotal legs of a cat,4\nTotal,Gesamt\n"
    assert len(read(tmp_path, table, "rows.csv").examples) == 3
    with pytest.raises(InputError, match="line 5: .* seems to sum up other rows"):
        read(tmp_path, table + last, "rows.csv")


def test_gaps_and_options_in_columns(tmp_path):
    gap = read(tmp_path, '{"instruction": "Name a tree.", "input": NaN, "output": "elm"}')
    assert gap.examples[0].asked == "Name a tree."
    lettered = read(tmp_path, "question,A,B,C,answer\nA metal?,wood,iron,,B", "rows.csv")
    assert (lettered.examples[0].asked, lettered.note) == ("A metal?\nA. wood\nB. iron", "")
