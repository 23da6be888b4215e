"""Which problem is which, and what a problem's file says."""

import codecs
import json
from pathlib import Path

import pytest

from memfront import InputError, guard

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


def test_a_corrected_key_holds_for_every_strategy(run):
    run(sums(*range(8)).replace("?,", "?,9"))
    tables = run(sums(*range(8)), "--strategies", "M3")
    assert [row["accuracy"] for row in tables["accuracy"]] == [1, 1]


def test_moved_rows_keep_their_replies_and_an_edit_under_an_id_replaces(run, mock):
    run(sums(1, 2, 3))
    tables = run(sums(4, 3, 1, 2), model="m")
    assert len(mock.calls) == 8 and [row["problems"] for row in tables["accuracy"]] == [4, 4]
    for number in (5, 6):
        tables = run(f"id,question,expected\n7,Say {number}?,{number}")
        assert [(row["problems"], row["accuracy"]) for row in tables["accuracy"]] == [(5, 1)] * 2


def test_a_folders_tables_and_manifest_cover_every_model(run, tmp_path):
    run(sums(1, 2), model="one")
    tables = run(sums(1, 2), model="two")
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert {row["model"] for row in tables["accuracy"]} == {*manifest["models"]} == {"one", "two"}
    assert len(manifest["commands"]) == len(tables["between_models"]) == 2


@pytest.mark.parametrize("flags", [("--prompts", "paper"), ("--system", "Hi"), ("--no-examples",)])
def test_a_folder_never_mixes_openings(run, mock, flags):
    run(sums(1))
    assert flags[0] in run(sums(1), *flags, model="another") and len(mock.calls) == 2


@pytest.mark.parametrize("damage", [lambda raw: raw + b"\0" * 99, codecs.BOM_UTF8.__add__])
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
