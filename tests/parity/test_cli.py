"""`memfront parity`, as a competitor uses it."""

import json
import subprocess
import sys

import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def in_a_folder_with_a_circuit(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    assert cli("parity", "build", "isd", "--task", "tier3", "-o", "isd.ir.gz").code == 0


def test_score_gives_an_object_for_one_file_and_a_list_for_several(cli):
    one = json.loads(cli("parity", "score", "isd.ir.gz", "--task", "tier3", "--json").out)
    expected = {
        "energy": 1_505_862,
        "instructions": 36_542,
        "accuracy": 59 / 1024,
        "instances": 1024,
    }
    assert expected.items() <= one.items()
    two = json.loads(cli("parity", "score", "isd.ir.gz", "isd.ir.gz", "--json").out)
    assert [(each["energy"], each["accuracy"]) for each in two] == [(1_505_862, None)] * 2


def test_a_fresh_score_can_be_repeated_from_its_keys(cli):
    score = ("parity", "score", "isd.ir.gz", "--task", "tier3", "--json")
    fresh = json.loads(cli(*score, "--fresh", "--pool", 2).out)
    again = cli(*score, "--final", *(f"--key={key}" for key in fresh["keys"]))
    assert fresh["instances"] == 4096 and json.loads(again.out) == fresh


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score absent.ir", "absent.ir: cannot read"),
        ("score .", "cannot read"),
        ("score isd.ir.gz --task tier1", "isd.ir.gz, line 1: task tier1 has 488 inputs, not 594"),
        ("score isd.ir.gz --task tier9", "choose from tier1"),
        ("score isd.ir.gz --cap 100", "line 100: more lines than the cap of 100"),
        ("score isd.ir.gz --fresh", "need --task"),
        ("score isd.ir.gz --task tier3 --fresh --key a", "either --key"),
        ("build enum --task tier3 -o x.ir", "over the cap"),
        ("build record --task tier3 --set colums=3 -o x.ir", "unknown setting"),
        ("build record --task tier3 --set states=many -o x.ir", "whole numbers"),
        ("build isd --task tier3 --outputs 4 -o x.ir", "no test labels"),
        ("adjudicate isd.ir.gz --band 0", "from 1 to 100"),
        ("search --accuracy 50", "a fraction"),
        ("profile isd.ir.gz --plot x.doc", "unknown picture format"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(cli, tmp_path, arguments, message):
    before = set(tmp_path.iterdir())
    result = cli("parity", *arguments.split())
    assert result.code == 2 and message in result.err
    assert set(tmp_path.iterdir()) == before


def test_optimize_keeps_the_score(cli):
    cli("parity", "optimize", "isd.ir.gz", "--task", "tier3", "--steps", 0, "-o", "better.ir")
    scores = cli("parity", "score", "isd.ir.gz", "better.ir", "--task", "tier3", "--json")
    before, after = json.loads(scores.out)
    assert after["correct"] == before["correct"] and after["energy"] < before["energy"] / 4


def test_adjudicate_writes_an_entry_and_fails_a_false_claim(cli, tmp_path):
    result = cli("parity", "adjudicate", "isd.ir.gz", "--band", 20, "-o", "entry.json")
    entry = json.loads((tmp_path / "entry.json").read_text())
    assert result.code == 1 and "does NOT hold" in result.out
    assert entry["dev"]["recovered"] == 59 and len(entry["audits"]) == 16
    assert entry["audits"][0]["key"].startswith("fresh-")


def test_frontier_places_the_users_circuits(cli, tmp_path):
    cli("parity", "build", "certain", "--task", "tier1", "-o", "=good.ir")
    cli("parity", "build", "isd", "--task", "tier1", "--knob", 3, "-o", "poor.ir")
    files = ("--plot", "f.png", "-o", "f.csv", "--json")
    rows = json.loads(
        cli("parity", "frontier", "=good.ir", "poor.ir", "--task", "tier1", *files).out
    )
    assert {row["setting"]: row["on_frontier"] for row in rows} == {
        "=good.ir": True,
        "poor.ir": False,
    }
    assert "'=good.ir" in set(pd.read_csv("f.csv").setting)
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")


def test_scoring_imports_only_what_it_needs():
    script = (
        "import sys; from memfront.cli import main; "
        "main(['parity', 'score', 'isd.ir.gz', '--task', 'tier3']); "
        "print({'pandas', 'matplotlib', 'torch'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "59 of 1,024" in printed and printed.endswith("set()\n")
