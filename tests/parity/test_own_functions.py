"""A cost of a read, a family and a size of one's own."""

import shutil

import numpy as np
import pytest

from memfront import InputError, parity
from memfront.parity import survey

DOT = "10,20; mul 30,10,20; add 30,30,10; 30"


def linear(address):
    return address


def zeros(spec, knob):
    b = parity.Builder()
    inputs = b.cells("input", spec.inputs)
    return b.finish(inputs, [b.constant(0) for _ in range(spec.outputs)])


@pytest.mark.parametrize("by", ["phase", "opcode", "distance", "address"])
def test_a_profile_adds_up_to_the_energy_at_that_cost(by):
    profile = parity.energy_profile(parity.parse(DOT), by, cost=linear)
    assert profile.energy.sum() == 10 + 20 + 30 + 10 + 30 and profile.share.sum() == 1


def test_the_papers_cost_as_a_function_gives_the_papers_energy():
    point = [parity.Point("isd", 1)]
    ours, usual = (parity.sweep("tier1", point, cost=c) for c in (lambda a: np.ceil(a**0.5), None))
    assert ours.energy[0] == usual.energy[0] < parity.sweep("tier1", point, cost=linear).energy[0]


@pytest.mark.parametrize("cost", [linear, lambda a: a ** (1 / 3), lambda a: 1.0 * (a % 2)])
def test_the_optimiser_is_never_dearer_at_your_cost(cost):
    circuit = parity.build("isd", "tier1", 1)
    usual, ours = (parity.optimize(circuit, "tier1", 0, cost=given) for given in (None, cost))
    assert ours.energy_at(cost) <= min(usual.energy_at(cost), circuit.energy_at(cost))
    assert parity.score(ours, "tier1").correct == parity.score(circuit, "tier1").correct


def raises(*_):
    raise KeyError("mine")


def single(*_):
    return 1


def negative(address):
    return -address


def tiny(spec, knob):
    return parity.parse(DOT)


@pytest.mark.parametrize("cost", [raises, single, negative])
def test_a_faulty_cost_is_named(cost):
    with pytest.raises(InputError, match=f"the cost {cost.__name__} "):
        parity.energy_profile(parity.parse(DOT), cost=cost)


@pytest.mark.parametrize("family", [raises, single, tiny])
def test_a_faulty_family_is_named(family):
    with pytest.raises(InputError, match=f"the family {family.__name__} "):
        parity.sweep("tier1", [parity.Point(family)])


def test_a_family_of_your_own_stands_on_the_frontier():
    points = parity.sweep("tier1", [parity.Point(zeros, 3), parity.Point("mask", 55)])
    assert parity.frontier(points)[["family", "setting"]].iloc[0].tolist() == ["zeros", "knob=3"]
    ax = parity.plots.frontier(points)
    assert "zeros" in [text.get_text() for text in ax.figure.legends[0].get_texts()]


@pytest.mark.parametrize("spec", [(20, 4, 14, 0), (8, 2, 6, 0), (6, 1, 9, 0)])
def test_a_sweep_works_at_any_size(spec):
    task = parity.TASKS["tier3"].sized(parity.Spec(*spec))
    few = [point for point in survey.usual(task) if point.family != "isd" or point.knob < 3]
    points = parity.sweep(task, few)
    assert len(points) == len(few) and points.accuracy.max() > 0


def test_each_tier_is_itself_at_its_own_size():
    for name, settings in survey.PAPER.items():
        task = parity.TASKS[name]
        assert task.at(*task.spec[:2], task.dev_key) == task and survey.usual(task) == settings


def test_no_command_writes_over_its_circuit(cli, root, tmp_path):
    file = shutil.copy(root / "examples/parity/dot_product.ir", tmp_path)
    for command in ("optimize", "frontier", "adjudicate --band 20"):
        outcome = cli("parity", *command.split(), file, "-o", file)
        assert outcome.code == 2 and "this is an input" in outcome.err
