import json
import shutil

import pandas as pd
import pytest

from memfront.support import run_files


def test_run_writes_the_authors_files(cli, shared, tmp_path):
    reference = shared / "reference/executor/smoke_mod7_s2"
    theirs = json.loads((reference / "results.json").read_text())
    flags = theirs["args"] | {"output_dir": str(tmp_path)}
    assert cli("support", "run", *(f"--{k}={v}" for k, v in flags.items())).code == 0
    ours = json.loads((tmp_path / "results.json").read_text())
    assert list(ours) == list(theirs)
    assert list(ours["args"].items()) == list(flags.items())
    assert ours["eval"][0]["rows"] == [
        pytest.approx(r, abs=1e-5) for r in theirs["eval"][0]["rows"]
    ]
    tables = [pd.read_csv(folder / "metrics_final.csv") for folder in (tmp_path, reference)]
    pd.testing.assert_frame_equal(*tables, rtol=0, atol=1e-5)


def test_rows_follow_the_order_given(cli, tmp_path):
    flags = "--eval_lengths 3,1 --eval_k 2,0 --eval_query_types diff,1,A_plus_B --eval_examples 3"
    outcome = cli("support", "run", *flags.split(), "--output_dir", tmp_path, "--json")
    rows = pd.read_csv(tmp_path / "metrics_final.csv")
    assert list(rows.query_type[:6:2]) == ["A_MINUS_B", "B", "A_PLUS_B"]
    assert (list(rows.length[::6]), list(rows.k[:2])) == ([3, 1], [2, 0])
    assert [(row["length"], row["k"]) for row in json.loads(outcome.out)] == [(1, 2)]


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--slot_capacity", "0", "slot capacity"),
        ("--observe_prob", "1.5", "probability"),
        ("--observe_prob", "nan", "probability"),
        ("--eval_lengths", "", "lengths is empty"),
        ("--eval_k", "1,x", "whole numbers"),
        ("--eval_k", "-1", "budget"),
        ("--eval_query_types", "4", "A_PLUS_B"),
        ("--modulus", "1", "modulus"),
        ("--modulus", "9" * 30, "at most"),
        ("--eval_examples", "40000000", "at most"),
        ("--op_family", "odd", "cross"),
        ("--init_strategy", "eager", "lazy"),
    ],
)
def test_impossible_settings_get_one_line(cli, tmp_path, flag, value, cause):
    outcome = cli("support", "run", flag, value, "--output_dir", tmp_path / "run")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert cause in outcome.err
    assert not (tmp_path / "run").exists()


def test_analysis_matches_the_authors(cli, shared, tmp_path):
    reference = shared / "reference/executor"
    for name in ("main_mod31_s4", "main_mod31_s31"):
        shutil.copytree(reference / name, tmp_path / "runs" / name)
    assert cli("support", "analyze", tmp_path / "runs", "--out", tmp_path / "out").code == 0
    ours = pd.read_csv(tmp_path / "out/first_k_ge_l_summary.csv")
    theirs = pd.read_csv(reference / "first_k_ge_l_summary.csv")
    theirs = theirs[theirs.variant.isin(ours.variant)].reset_index(drop=True)
    pd.testing.assert_frame_equal(ours, theirs)
    assert len(list((tmp_path / "out/figures").glob("main_mod31_*.png"))) == 4
    assert "| 23.4% |" in (tmp_path / "out/summary.md").read_text()


@pytest.fixture
def own_run(cli, tmp_path):
    flags = ["--eval_examples", 2, "--eval_k", 0, "--variant_name", "=<b>x"]
    assert cli("support", "run", *flags, "--output_dir", tmp_path / "runs/one").code == 0
    return tmp_path / "runs/one/metrics_final.csv"


def test_a_run_that_never_finishes_its_programs_is_still_analysed(cli, own_run, tmp_path):
    assert cli("support", "analyze", tmp_path / "runs", "--out", tmp_path / "out").code == 0
    assert "<b>" not in (tmp_path / "out/summary.md").read_text()
    assert ",'=<b>x," in (tmp_path / "out/all_metrics_long.csv").read_text()


def test_a_run_saved_again_by_a_european_spreadsheet(own_run):
    clean = run_files.read_run(own_run)
    own_run.write_text(own_run.read_text().replace(",", ";").replace(".", ","), "utf-16")
    pd.testing.assert_frame_equal(run_files.read_run(own_run), clean)


def test_a_damaged_run_names_its_line(cli, own_run, tmp_path):
    own_run.write_text(own_run.read_text().replace(",3,B,", ",three,B,"))
    outcome = cli("support", "analyze", tmp_path / "runs", "--out", tmp_path)
    assert outcome.code == 2
    assert "metrics_final.csv, line 3: length must be a whole number" in outcome.err


def test_trace_reads_a_file(cli, tmp_path):
    (tmp_path / "p.txt").write_text("A=A+3\nB%5=2\n", "utf-16")
    rows = json.loads(cli("support", "trace", tmp_path / "p.txt", "--json").out)
    assert [(row["possible"], row["slots"]) for row in rows] == [(11, 4), (11, 4), (2, 1)]


@pytest.mark.parametrize("repeats", [1, 20])
def test_trace_draws_a_short_or_a_long_program(cli, tmp_path, repeats):
    outcome = cli("support", "trace", "A=A+{1,2}; B=B+A; " * repeats, "--plot", tmp_path / "t.svg")
    assert outcome.code == 0
    assert ("Distance from the exact" in (tmp_path / "t.svg").read_text()) == (repeats > 1)
