import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront.core.errors import InputError
from memfront.core.readers import Row
from memfront.memory import Example, Settings, Task, catalog, controls, generated, leakage, tasks


def read(tmp_path, text, name="rows.jsonl", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tasks.read_examples(tmp_path / name)


def test_arithmetic_is_the_authors_draw_and_leaks_as_theirs_does():
    settings = Settings(tasks=("arithmetic",), train_per_task=64, eval_per_task=20)
    (task,) = catalog.load(settings)
    assert [e.question for e in task.train[:3]] == ["74 + 78 = ?", "86 + 77 = ?", "68 + 44 = ?"]
    assert task.train[0].completion.endswith("Tens: 7+7+1=15. Answer: 152")
    assert leakage.audit([task])["exact"].sum() == 2
    assert leakage.audit(catalog.load(settings.change(disjoint=True)))["prompt"].sum() == 0


@given(st.sampled_from(sorted(generated.GENERATORS)), st.integers(0, 999))
def test_generated_prompts_never_repeat_and_their_own_completion_is_marked_right(name, seed):
    task = generated.task(name, 30, 10, random.Random(seed), True)
    assert len({example.prompt for example in task.train + task.evaluation}) == 40
    for example in task.evaluation:
        assert controls.is_correct(example.completion + "\n\nMore", example, task.grading)
        assert not controls.is_correct(" 999", example, task.grading)


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        (" water", True),
        (" Water.\nQuestion:", True),
        (" B.", True),
        (" A", False),
        (" water vapour", False),
        (" waterfall", False),
        ("", False),
    ],
)
def test_marking_a_choice(reply, right):
    example = Example("Which?", " water", (" water vapour", " water"), label="B")
    assert controls.is_correct(reply, example, "text") == right


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("3+4=7 #### 1,200\n#### 5", 1200),
        ("The answer is $4.50, not 9", 4.5),
        ("so 10-3", 3),
        ("it is -2.\nQuestion: 8", -2),
        ("none", None),
    ],
)
def test_final_number(text, number):
    assert controls.final_number(text) == number


def test_leakage_counts_rows_prompts_other_tasks_and_grams():
    a = Task("a", "", (Example("one two three four five", " six"),), ())
    held = (("one two three four five", " seven"), ("Hi", " there"), ("x", " y"))
    a = Task("a", "", a.train, a.train + tuple(Example(*pair) for pair in held))
    audit = leakage.audit([a, Task("b", "", (Example("Hi", " you"),), ())])
    assert list(audit["jaccard"]) == pytest.approx([1, 1 / 3, 0, 0], abs=1e-6)
    flags = audit[["exact", "prompt", "other_task"]].to_numpy().tolist()
    assert flags == [[1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]


@given(st.lists(st.integers(0, 9), min_size=2).filter(lambda rows: len(set(rows)) > 1))
def test_a_cut_loses_no_row_and_splits_no_group(rows):
    train, held = tasks.cut(rows, str, 0.6)
    assert train and held and sorted(train + held) == sorted(rows) and not set(train) & set(held)


def test_the_real_benchmarks(shared):
    folder = shared / "datasets"
    found = {task.name: task for task in catalog.load(Settings(data_dir=str(folder)))}
    assert all((len(t.train), len(t.evaluation)) == (128, 64) for t in found.values())
    assert [name for name, task in found.items() if task.note] == ["hellaswag", "boolq"]
    rng, train, test = random.Random(1009), list(range(601, 901)), list(range(11, 211))
    rng.shuffle(train), rng.shuffle(test)
    mbpp = found["mbpp"]
    assert [int(e.id) for e in mbpp.train + mbpp.evaluation] == train[:128] + test[:64]
    boolq = found["boolq"]
    passages = [{e.prompt.split("\n")[0] for e in rows} for rows in (boolq.train, boolq.evaluation)]
    assert not passages[0] & passages[1]
    assert all(f"{e.label}.{e.completion}\n" in e.prompt for e in found["arc_easy"].evaluation)


def test_public_rows_name_their_gold_and_an_unknown_key_is_an_error():
    options = {"text": ["ice", "sand"], "label": ["1", "2"]}
    row = {"question": "Which melts?", "choices": options, "answerKey": "2"}
    assert catalog.arc_easy(Row(row, "arc.jsonl", 7)).completion == " sand"
    with pytest.raises(InputError, match="arc.jsonl, line 7: 'answerKey' is 'B'"):
        catalog.arc_easy(Row(row | {"answerKey": "B"}, "arc.jsonl", 7))
    row = {"passage": "Ice melts.", "question": "is it so", "answer": False}
    assert catalog.boolq(Row(row, "", 1)).completion == " no"
    row = {"ctx": "He dives. ", "endings": ["a", " b ", "c"], "label": "1"}
    assert catalog.hellaswag(Row(row, "", 1)).completion == " b"


def test_an_unknown_task_is_named_with_the_known_ones():
    with pytest.raises(InputError, match="unknown task 'gsm9k'; choose from gsm8k"):
        catalog.load(Settings(tasks=("words", "gsm9k")))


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
        ('{"prompt": "a", "completion": "\\ud83d"}', "1: .* is not a character"),
        ('{"input": "a"}', "1: expected prompt and completion"),
        ('{"messages": [{"role": "user", "content": "Hi"}]}', "1: 'messages' must end with"),
        ('{"messages": "Hi"}', "1: 'messages' must be a list"),
    ],
)
def test_bad_rows_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"rows.jsonl, line {message}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "change",
    [{"steps": 0}, {"lr": float("nan")}, {"hybrid_alpha": 2}, {"layers": "first"}, {"stepz": 1}],
)
def test_bad_settings_are_named(change):
    with pytest.raises(InputError, match=next(iter(change))):
        Settings().change(**change)
