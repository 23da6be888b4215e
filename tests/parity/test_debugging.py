"""Finding out why a circuit is wrong, and where it stands."""

import json
import operator
from itertools import product

import numpy as np
import pytest

from memfront import InputError, parity
from memfront.parity import survey
from memfront.parity.benchmark import leaderboard

PAIRS = list(product([-128, -1, 0, 3, 127], repeat=2))


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparing_cells_emits_a_cmp(name):
    compare, b = getattr(operator, name), parity.Builder()
    x, y = b.cells("x", 2)
    circuit = b.finish([x, y], [compare(x, y), compare(x, 3), compare(3, y)])
    wanted = [[compare(i, j), compare(i, 3), compare(3, j)] for i, j in PAIRS]
    assert parity.run(circuit, PAIRS).tolist() == wanted


def test_python_cannot_branch_on_a_comparison_or_round_an_operand():
    x, y = parity.Builder().cells("x", 2)
    with pytest.raises(TypeError, match="cannot branch"):
        max(x, y)
    with pytest.raises(InputError, match="not a whole number"):
        x * 0.5
    assert {x: 1, y: 2}[y] == 2 and x not in (None, "x")


def test_errors_use_the_names_of_cells():
    b = parity.Builder()
    x, total = b.cells("x", 2), b.cell("total")
    with pytest.raises(InputError, match=r"output total \(address 3\) is never written"):
        b.finish(x, [total])
    with pytest.raises(InputError, match=r"x\[0\] \(address 1\) is listed as an input more"):
        b.finish([x[0], x[0]], [x[0]])
    divides = b.finish(x, [x[0] // x[1]])
    for run in (lambda: parity.run(divides, [[1, 0]]), lambda: parity.watch(divides, [1, 0])):
        with pytest.raises(InputError, match=r"x\[1\] \(address 2\) holds 0"):
            run()
    b.add(total, x[0])
    with pytest.raises(InputError, match=r"total \(address 3\) is read before it is written"):
        b.finish(x, [total])


def running_total():
    b = parity.Builder()
    total, x = b.cell("total"), b.cells("x", 11)
    with b.phase("sum"):
        b.add(total, x[0], x[1])
        b.add(total, x[10])
    with b.phase("double"):
        b.add(total, total)
    return b.finish(x, [total])


def test_watch_follows_names_and_addresses():
    circuit, inputs = running_total(), [1, 2, *[0] * 8, 100]
    rows = parity.watch(circuit, inputs, ["total", "x[1]", "x"])
    assert list(rows.phase) == ["start", "sum", "double"]
    assert (list(rows.total), rows["x[1]"][2], rows.x[0]) == ([None, 103, -50], 2, tuple(inputs))
    rows = parity.watch(parity.parse(circuit.text()), inputs, 1, by="instruction")
    assert list(rows["1"]) == [None, 3, 103, -50]


@pytest.mark.parametrize("family", ["mask", "isd", "scan", "record"])
def test_watch_ends_where_the_engine_does(family):
    circuit, inputs = parity.build(family, "tier1", steps=0), parity.suite("tier1").inputs[7]
    watched = parity.watch(circuit, inputs).outputs.iloc[-1]
    assert list(watched) == parity.run(circuit, [inputs])[0].tolist()


@pytest.mark.parametrize(
    ("inputs", "cells", "cause"),
    [
        ([0] * 11, "totl", "choose from total, x$"),
        ([0] * 11, 99, "no cell at address 99"),
        ([0] * 3, "x", "11 whole numbers"),
        ([0.5] * 11, "x", "11 whole numbers"),
    ],
)
def test_watch_refuses_what_it_cannot_find(inputs, cells, cause):
    with pytest.raises(InputError, match=cause):
        parity.watch(running_total(), inputs, cells)


@pytest.mark.parametrize(("task", "flags"), [("tier3", []), ("tier1", ["--fresh"]), ("small", [])])
def test_failures_can_be_fetched_again(cli, tmp_path, task, flags):
    parity.save(circuit := parity.build("enum", task, 1), path := tmp_path / "wrong.ir")
    command = ("parity", "score", path, "--task", task, "--failures", 3, *flags)
    outcome = cli(*command, "--json")
    failures = json.loads(outcome.out)["failures"]
    assert (len(failures), outcome.code) == (3, 2 if task == "small" else 0)
    for failure in failures:
        drawn, row = parity.suite(task, failure["key"], final=failure["final"]), failure["instance"]
        assert failure["wanted"] == drawn.targets[row].tolist() != failure["got"]
        assert failure["got"] == parity.run(circuit, drawn.inputs[[row]])[0].tolist()
    assert cli(*command).out.count("  wanted ") == 3


def test_a_bad_file_does_not_hide_the_others(cli, tmp_path):
    (good := tmp_path / "good.ir").write_text("1,2; mul 3,1,2; 3")
    (bad := tmp_path / "bad.ir").write_text("1\nmul 3,1,2\n3")
    outcome = cli("parity", "score", bad, good, tmp_path / "absent.ir", "--json")
    assert [each.get("energy") for each in json.loads(outcome.out)] == [None, 5, None]
    assert outcome.code == 2 and "bad.ir, line 2" in outcome.err and "absent.ir" in outcome.err
    assert "good.ir: energy 5" in cli("parity", "score", bad, good).out


def test_a_suite_that_holds_every_secret_has_no_unseen_ones():
    result = parity.score(parity.build("enum", "small"), "small")
    assert result.accuracy == 1 and 0.9 < result.low < 1


def test_a_circuit_that_a_public_record_beats_is_off_the_frontier(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(survey.PAPER, "tier3", [parity.Point("isd", 1)])
    parity.save(parity.build("record", "tier3", 20, steps=0), cheap := tmp_path / "cheap.ir")
    parity.save(parity.build("enum", "tier3", 300), dear := tmp_path / "dear.ir")
    outcome = cli("parity", "frontier", cheap, "--json", "--plot", tmp_path / "f.svg")
    (row,), record = json.loads(outcome.out), leaderboard.records()[0]
    assert row["on_frontier"] and row["times_record"] == row["energy"] / record.energy < 1
    assert "public records" in (tmp_path / "f.svg").read_text()
    rows = json.loads(cli("parity", "frontier", dear, "--json").out)
    assert not np.any([row["on_frontier"] for row in rows]) and len(rows) == 2
    for command in (["frontier"], ["adjudicate", cheap, "--band", 21, "--key", "audit"]):
        text = cli("parity", *command).out
        assert f"{record.energy:,}, set on {record.date}" in text
