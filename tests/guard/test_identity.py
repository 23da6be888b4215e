"""Which problem is which, and what a problem's file says."""

import codecs
import json
from pathlib import Path

import pytest

from memfront import InputError, guard
from memfront.core import files
from memfront.guard.backends import local
from memfront.guard.studies import store

FILES = Path(__file__).with_name("files")


@pytest.fixture
def run(cli, mock, tmp_path, no_figures):
    mock.say = lambda asked, _: "Answer: " + asked["messages"][-1]["content"].split("?")[0][-1]

    def command(rows, *flags, model="m"):
        (tmp_path / "q.csv").write_text(rows)
        where = ["--model", model, "--base-url", mock.url, "--out", tmp_path / "out", "--json"]
        done = cli("guard", "run", tmp_path / "q.csv", "--strategies", "M0,M3", *where, *flags)
        return json.loads(done.out) if not done.code else done.err

    return command


def sums(*numbers, header="question,expected"):
    return "\n".join([header, *(f"Say {n}?,{n}" for n in numbers)])


def test_rows_without_ids_are_paired_by_their_questions(cli, tmp_path, no_figures):
    halves = [FILES / f"subset_{name}.csv" for name in ("M0", "M3")]
    for half in halves:
        assert cli("guard", "rescore", half, "--out", tmp_path / half.stem).code == 0
    for sources in (halves, sorted(tmp_path.glob("*/scores.csv"))):
        (row,) = guard.summarise(guard.rescore(*sources))["comparisons"].itertuples()
        assert (row.problems, row.gained, row.lost) == (20, 0, 0)
    assert guard.rescore(FILES / "part1.csv", FILES / "part2.csv").problem.nunique() == 4
    assert guard.rescore(FILES / "same_question.csv").problem.nunique() == 3


def test_a_corrected_key_holds_for_every_strategy(run, mock):
    run(sums(*range(8)).replace("?,", "?,9"))
    tables = run(sums(*range(8)))
    assert [row["accuracy"] for row in tables["accuracy"]] == [1, 1] and len(mock.calls) == 16


def test_moved_rows_keep_their_replies_and_an_edit_under_an_id_replaces(run, mock):
    run(sums(1, 2, 3))
    tables = run(sums(4, 3, 1, 2), model="m")
    assert len(mock.calls) == 8 and [row["problems"] for row in tables["accuracy"]] == [4, 4]
    for number in (5, 6):
        tables = run(f"id,question,expected\n7,Say {number}?,{number}")
        assert [(row["problems"], row["accuracy"]) for row in tables["accuracy"]] == [(1, 1)] * 2


@pytest.mark.parametrize("flags", [("--prompts", "paper"), ("--system", "Hi"), ("--no-examples",)])
def test_runs_with_different_openings_do_not_merge(run, tmp_path, flags):
    run(sums(1))
    run(sums(1), *flags, "--out", tmp_path / "other", model="another")
    with pytest.raises(InputError, match="prompts of different kinds"):
        guard.rescore(tmp_path / "out", tmp_path / "other")


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: raw + b"\0" * 99,
        codecs.BOM_UTF8.__add__,
        lambda raw: raw.replace(b"\n", b'\r\n{"format_version": 2, "mod\xff\n'),
    ],
)
def test_samples_resume_after_a_power_cut_or_an_editor(run, mock, tmp_path, damage):
    run(sums(1, 2))
    path = tmp_path / "out/samples.jsonl"
    path.write_bytes(damage(path.read_bytes()))
    assert run(sums(1, 2, 3))["accuracy"][0]["problems"] == 3 and len(mock.calls) == 6


def test_two_keys_for_one_question_are_refused(tmp_path):
    for name, key in (("a", 1), ("b", 2)):
        (tmp_path / f"{name}.csv").write_text(f"question,expected,strategy,text\nq,{key},{name},x")
    with pytest.raises(InputError, match=r"b\.csv: .*a\.csv gives problem 1 another key"):
        guard.rescore(tmp_path / "a.csv", tmp_path / "b.csv")
    (tmp_path / "c.csv").write_text("question,expected,text\nq,1,x\nq,2,x")
    for read in (guard.rescore, guard.read_problems):
        with pytest.raises(InputError, match="line 3: line 2 gives this question another key"):
            read(tmp_path / "c.csv")


def test_names_survive_a_table_of_scores(cli, tmp_path, no_figures):
    first = cli("guard", "rescore", FILES / "apostrophe.csv", "--out", tmp_path, "--json").out
    assert cli("guard", "rescore", tmp_path / "scores.csv", "--json").out == first
    assert set(guard.rescore(tmp_path / "scores.csv").problem) == {"-x", "'90s", "90s"}


def test_context_is_facts_and_unread_columns_are_named(tmp_path, caplog):
    row = {"question": "Why?", "answer": "x", "context": "A | B.", "contexts": ["C."], "topic": 1}
    (path := tmp_path / "q.jsonl").write_text(json.dumps(row))
    (problem,) = guard.read_problems(path)
    assert (problem.constraints, problem.question) == (("A | B.", "C."), "A | B.\nC.\n\nWhy?")
    guard.read_problems(FILES / "misspelt_header.csv")
    assert "'topic'" in caplog.text and "'option', 'fact'" in caplog.text


def test_lists_and_numbers_as_people_save_them(tmp_path):
    absolute, given, either = guard.read_problems(FILES / "bar_in_cell.csv")
    assert (absolute.options["B"], either.options["B"], len(given.constraints)) == (
        "|x|",
        "a || b",
        2,
    )
    assert guard.rescore(FILES / "pandas_lists_samples.csv").correct.all()
    marks = guard.rescore(FILES / "decimal_comma.csv").sort_values("task").correct
    assert list(marks) == [True, True, False, True, False, True]
    (path := tmp_path / "q.csv").write_text("question;expected\nHow much?;1,250")
    with pytest.raises(InputError, match=r"line 2: .*may mean 1250 or 1\.250"):
        guard.read_problems(path)


def test_rows_that_left_the_sheet_are_left_out_and_their_replies_are_kept(run, mock):
    run(sums(*range(6)))
    assert run(sums(0, 1))["accuracy"][0]["problems"] == 2
    assert run(sums(*range(6)))["accuracy"][0]["problems"] == 6 and len(mock.calls) == 12


def test_replies_follow_their_rows_when_only_a_column_tells_them_apart(run, mock, tmp_path):
    mock.say = lambda asked, _: f"Answer: {1 if 'team' in asked['messages'][-1]['content'] else 5}"
    (plan := tmp_path / "plan.txt").write_text("{{ ask }} plan={{ plan }}")

    def accuracy(rows, strategy):
        tables = run(f"question,expected,plan\n{rows}", "--strategies", strategy)
        return {row["strategy"]: (row["problems"], row["accuracy"]) for row in tables["accuracy"]}

    accuracy("Price?,1,team\nPrice?,5,solo", plan)
    assert accuracy("Price?,5,solo\nPrice?,1,team", f"M0,{plan}") == {
        "M0": (2, 0.5),
        "plan": (2, 1),
    }
    assert accuracy("Price?,9,duo\nPrice?,1,team", plan) == {"plan": (2, 0.5)}


def test_a_refused_run_leaves_the_folder_as_it_was(run, tmp_path):
    run(sums(1, 2))
    assert "unknown baseline" in run(sums(3), "--baseline", "M9")
    assert guard.rescore(tmp_path / "out").problem.nunique() == 2


def test_no_text_steers_the_terminal(cli, tmp_path):
    row = {"id": "\x1b[2J", "question": "Q\r\x9b", "expected": "1", "text": "\ud83d\x07", "\x1b": 1}
    (path := tmp_path / "r.jsonl").write_text(json.dumps(row))
    shown = cli("guard", "show", path).out
    path.write_text(f"{json.dumps(row | {'sample': 0})}\n" * 2)
    shown += cli("guard", "show", path).err
    assert shown.count("\\x1b[2J") == 2 and shown.replace("\n", "").isprintable()


METALS = {"question": "Metal?", "choices": ["oak", "wool", "tin", "clay"]}
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Metal?"}]
ROW = {"question": "When?"}


@pytest.mark.parametrize(
    ("row", "columns", "key"),
    [
        (METALS | {"answer": 4}, {}, "D"),
        (METALS | {"answer": "0"}, {}, "A"),
        (METALS | {"target": "B"}, {"expected": "target"}, "B"),
        (ROW | {"options": ["10", "20"], "answer": 20}, {}, "B"),
        ({"input": CHAT, "ideal": ["tin"]}, {"question": "input", "expected": "ideal"}, "tin"),
        ({"input": CHAT, "ideal": ["tin", "Sn"]}, {"question": "input", "aliases": "ideal"}, "tin"),
        (ROW | {"answer": 6, "ground_truth": 7}, {"expected": "ground_truth"}, "7"),
        (ROW | {"answer": 6, "ground_truth": 7}, {"expected": "answer"}, "6"),
        (ROW | {"__expected": "equals: 6"}, {}, "6"),
        (ROW | {"expected": "equals: 6"}, {}, "equals: 6"),
    ],
)
def test_other_tools_layouts_are_read(tmp_path, row, columns, key):
    (path := tmp_path / "q.jsonl").write_text(json.dumps(row))
    (problem,) = guard.read_problems(path, columns=columns)
    assert problem.expected == key and ("C. tin" in problem.question) == ("choices" in row)
    assert ("Be brief.\n\nMetal?" in problem.question) == ("input" in row)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROW | {"options": ["2", "3", "4", "1"], "answer": 1}, "an option's text or its position"),
        (ROW | {"options": ["x", "y", "z"], "answer": 1}, "from 0 or from 1"),
        (ROW | {"answer": 6, "ground_truth": 7}, "--column expected=ground_truth or"),
        (ROW | {"contexts": ["c"], "answer": 6, "reference": 7}, "--column expected=reference or"),
        (ROW | {"__expected": "icontains: gas"}, "is an assertion"),
        (ROW | {"Best Answer": "x"}, "--column 'expected=Best Answer'"),
        (ROW | {"expected": ["a", "b"]}, "--column aliases=expected"),
        ({"input": "Q", "target": "B"}, "--column question=input --column expected=target"),
        (
            {"user_input": "Q", "retrieved_contexts": [], "response": "x", "reference": "y"},
            "question=user_input --column expected=reference --column context=retrieved_contexts",
        ),
    ],
)
def test_or_refused_with_what_would_help(tmp_path, row, cause):
    (path := tmp_path / "q.jsonl").write_text(json.dumps(row))
    with pytest.raises(InputError, match=cause):
        guard.read_problems(path)


def test_a_study_resumes_at_its_own_commit_when_the_hub_has_moved_on(
    cli, tmp_path, monkeypatch, no_figures
):
    repository, (old, new) = tmp_path / "hub/models--some--model", ("a" * 40, "b" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))

    def say_the_commit(spec, jobs):
        return [(request, local.Reply(spec.revision, 1, 1)) for request, _ in jobs]

    monkeypatch.setattr(local, "_stream", say_the_commit)
    monkeypatch.setattr(local.models, "load_tokenizer", lambda _: None)
    monkeypatch.setattr(local.chats, "refuses_system", lambda _: False)
    for commit, problems in [(old, 1), (new, 2)]:
        files.write_text(repository / "snapshots" / commit / "config.json", "{}")
        files.write_text(repository / "refs/main", commit)
        flags = ["--model", "some/model", "--strategies", "M0", "--limit", problems]
        assert cli("guard", "run", "recall", *flags, "--out", tmp_path / "out").code == 0
    assert [entry.reply.text for entry in store.read(tmp_path / "out/samples.jsonl")] == [old, old]
    study = guard.Study(guard.load_task("recall", 1), "M0")
    assert [sample.reply.text for sample in study.run(guard.LocalModel("some/model"))] == [new]
