import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront.core.errors import InputError
from memfront.core.readers import Row
from memfront.memory import Example, Settings, Task
from memfront.memory.protocol import leakage
from memfront.memory.tasks import benchmarks, examples, generated, marking


def test_arithmetic_is_the_authors_draw_and_leaks_as_theirs_does():
    settings = Settings(tasks=("arithmetic",), train_per_task=64, eval_per_task=20)
    (task,) = benchmarks.load(settings)
    assert [e.question for e in task.train[:3]] == ["74 + 78 = ?", "86 + 77 = ?", "68 + 44 = ?"]
    assert task.train[0].completion.endswith("Tens: 7+7+1=15. Answer: 152")
    assert leakage.audit([task])["exact"].sum() == 2
    assert leakage.audit(benchmarks.load(settings.change(disjoint=True)))["prompt"].sum() == 0


@given(st.sampled_from(sorted(generated.GENERATORS)), st.integers(0, 999))
def test_generated_prompts_never_repeat_and_their_own_completion_is_marked_right(name, seed):
    task = generated.task(name, 30, 10, random.Random(seed), True)
    assert len({example.prompt for example in task.train + task.evaluation}) == 40
    for example in task.evaluation:
        assert marking.is_correct(example.completion + "\n\nMore", example, task.grading)
        assert not marking.is_correct(" 999", example, task.grading)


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
    assert marking.is_correct(reply, example, "text") == right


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
    assert marking.final_number(text) == number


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
    train, held = examples.cut(rows, str, 0.6)
    assert train and held and sorted(train + held) == sorted(rows) and not set(train) & set(held)


def test_the_real_benchmarks(shared):
    folder = shared / "datasets"
    found = {task.name: task for task in benchmarks.load(Settings(data_dir=str(folder)))}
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
    assert benchmarks.arc(Row(row, "arc.jsonl", 7)).completion == " sand"
    with pytest.raises(InputError, match="arc.jsonl, line 7: 'answerKey' is 'B'"):
        benchmarks.arc(Row(row | {"answerKey": "B"}, "arc.jsonl", 7))
    row = {"passage": "Ice melts.", "question": "is it so", "answer": False}
    assert benchmarks.boolq(Row(row, "", 1)).completion == " no"
    row = {"ctx": "He dives. ", "endings": ["a", " b ", "c"], "label": "1"}
    assert benchmarks.hellaswag(Row(row, "", 1)).completion == " b"


def test_an_unknown_task_is_named_with_the_known_ones():
    with pytest.raises(InputError, match="unknown task 'gsm9k'; choose from gsm8k"):
        benchmarks.load(Settings(tasks=("words", "gsm9k")))


@pytest.mark.parametrize(
    "change",
    [{"steps": 0}, {"lr": float("nan")}, {"hybrid_alpha": 2}, {"layers": "first"}, {"stepz": 1}],
)
def test_bad_settings_are_named(change):
    with pytest.raises(InputError, match=next(iter(change))):
        Settings().change(**change)
