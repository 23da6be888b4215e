"""The optimiser never changes outputs and never raises energy."""

import csv
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memfront import parity
from memfront.core.errors import RunError
from memfront.parity.optimizer import pipeline, placement, schedule
from memfront.parity.optimizer.constants import rematerialized
from memfront.parity.optimizer.copies import with_copies
from memfront.parity.optimizer.graph import lift
from memfront.parity.optimizer.simplify import simplified


def outputs(circuit, high=256):
    inputs = np.random.default_rng(1).integers(high, size=(300, len(circuit.inputs)))
    return parity.run(parity.parse(circuit.text()), inputs).tolist()


@given(data=st.data())
def test_random_programs(programs, data):
    circuit = parity.parse(data.draw(programs))
    better = parity.optimize(circuit, steps=3)
    assert better.energy <= circuit.energy and outputs(better) == outputs(circuit)


@settings(max_examples=250)
@given(data=st.data(), bits=st.booleans())
def test_each_pass_alone_keeps_the_outputs(programs, data, bits):
    """The whole pipeline would hide a faulty pass whose result is dearer."""
    circuit = parity.parse(data.draw(programs))
    graph, high = lift(circuit)[0], 2 if bits else 256
    passes = [
        simplified(graph, bits, horizon=data.draw(st.sampled_from([0, 5, 1000]))),
        rematerialized(graph, room=data.draw(st.sampled_from([0, 1000]))),
        schedule.on_demand(graph),
        schedule.shifted(graph, 100, np.random.default_rng(0)),
        with_copies(graph, placement.placed(graph), scale=20),
    ]
    expected = outputs(circuit, high)
    for result in passes:
        placed = placement.placed(result)
        assert outputs(placed.circuit(), high) == expected
        assert placed.circuit().energy == placed.energy


@pytest.mark.parametrize(
    ("text", "energy"),
    [
        ("50;set 60,3;set 70,4;mul 80,60,70;80", 1),  # folded
        ("50;not 60,50;add 70,60,60;50", 1),  # dead
        ("1,2;add 3,1,2;add 4,2,1;xor 5,3,4;5", 1),  # equal values cancel
        (",;,", 0),
        ("9;set 99,5;mul 9,99;mul 9,99;9", 7),
    ],
)
def test_small_cases(text, energy):
    assert parity.optimize(parity.parse(text)).energy == energy


@given(
    st.lists(
        st.tuples(st.integers(0, 6), st.integers(1, 5), st.integers(1, 9)), min_size=1, max_size=8
    ),
    st.integers(1, 3),
)
def test_flow_finds_the_best_share(intervals, inner):
    start, length, worth = np.array(intervals).T.copy()
    alive = (start <= np.arange(12)[:, None]) & (np.arange(12)[:, None] < start + length)
    outer = max(alive.sum(1).max() - inner, 1)

    def fits(inside):
        return (alive @ (1 * inside)).max() <= inner and (alive @ (1 - inside)).max() <= outer

    best = max(worth @ s for s in map(np.array, product((0, 1), repeat=len(start))) if fits(s))
    inside = placement._share(start, start + length, worth, inner, outer)
    assert fits(inside) and worth @ inside == best


def test_a_busy_value_is_copied_inward():
    b = parity.Builder()
    bits, total = b.cells("x", 100), b.constant(0)
    for bit in bits * 2:
        for _ in range(12):
            total = total * total + bit
    circuit = b.finish(bits, [total])
    better = parity.optimize(circuit, steps=0)
    assert "copy" in better.text()
    assert better.energy < 0.8 * placement.placed(lift(circuit)[0]).energy


def test_same_seed_same_circuit_and_the_cap_is_kept():
    circuit = parity.build("enum", "tier1", 40)
    tight = replace(parity.TASKS["tier1"], cap=circuit.instructions + 2)
    first, second = (parity.optimize(circuit, tight, steps=4, seed=5) for _ in range(2))
    assert first.text() == second.text()
    assert first.instructions <= circuit.instructions and first.energy < circuit.energy / 1.2
    assert parity.score(first, tight).correct == parity.score(circuit, tight).correct


def test_the_final_check_catches_a_wrong_rewrite(monkeypatch):
    monkeypatch.setattr(
        pipeline, "simplified", lambda g, bits, horizon: simplified(g, True, horizon)
    )
    with pytest.raises(RunError, match="other outputs"):
        parity.optimize(parity.parse("1;set 2,1;and 1,2;1"))


def test_division_by_an_input():
    assert parity.optimize(parity.parse("8,9;div 7,8,9;7")).energy == 4
    with pytest.raises(ZeroDivisionError, match="line 3"):
        parity.optimize(parity.parse("1\nsub 2,1,1\ndiv 1,2\n1"))


def test_other_peoples_circuits(shared):
    folder = shared / "reference/parity"
    for row in csv.DictReader((folder / "manifest.csv").read_text(encoding="utf-8").splitlines()):
        circuit = parity.load(folder / row["file"])
        better = parity.optimize(circuit, steps=0)
        assert better.energy <= circuit.energy and outputs(better) == outputs(circuit)
