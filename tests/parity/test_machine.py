"""The instruction set: the interpreter against the definition, and the engine against that."""

from math import isqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import parity
from memfront.core.errors import InputError
from memfront.parity.machine import engine
from memfront.parity.machine.isa import read_cost

BINARY = ["add", "sub", "mul", "div", "and", "or", "xor"]
PREDICATES = ["eq", "ne", "lt", "le", "gt", "ge"]
FORMS = [f"{op} 3,1,2" for op in BINARY] + [f"copy 3,1;{op} 3,2" for op in BINARY]
FORMS += [f"cmp 3,1,2,{predicate}" for predicate in PREDICATES]
FORMS += ["copy 3,1", "not 3,1", "abs 3,1", "set 3,200", "set 4,7;select 3,1,2,4"]


@pytest.mark.parametrize(
    ("text", "inputs", "outputs", "energy"),
    [
        ("1,2;mul 3,1,2;3", [12, 11], [-124], 5),
        ("1;add 1,1;add 1,1;1", [40], [-96], 5),  # binary operations once failed to wrap
        ("1,2;div 1,2;1", [-7, 2], [-4], 4),
        ("1,2;div 1,2;1", [-128, -1], [-128], 4),
        ("1;abs 1,1;1", [-128], [-128], 2),
        ("1;not 5,1;5,5,1", [4], [-5, -5, 4], 8),
        ("1;set 1,255;set 2,-128;1,2", [0], [-1, -128], 3),
        ("1,2;cmp 1,1,2,lt;1", [-1, 1], [1], 4),
        ("1,2,10;select 1,1,2,10;1", [-3, 5, 6], [5], 8),
        (f"1;copy {2**64 - 1},1;{2**64 - 1}", [9], [9], 2**32 + 1),
    ],
)
def test_worked_examples(text, inputs, outputs, energy):
    circuit = parity.parse(text)
    assert parity.interpret(text, inputs) == (outputs, energy)
    assert (parity.run(circuit, [inputs])[0].tolist(), circuit.energy) == (outputs, energy)


@pytest.mark.parametrize("form", FORMS)
def test_engine_equals_interpreter_on_every_opcode(form):
    text, edges = f"1,2;{form};3", [-128, -127, -7, -2, -1, 0, 1, 2, 3, 64, 126, 127]
    pairs = [(a, b) for a in range(-128, 128, 3) for b in edges if b or "div" not in form]
    expected = [parity.interpret(text, pair)[0] for pair in pairs]
    assert parity.run(parity.parse(text), pairs).tolist() == expected


def test_division_is_exact_for_all_bytes():
    pairs = np.array([(a, b) for a in range(-128, 128) for b in range(-128, 128) if b])
    quotients = parity.run(parity.parse("1,2;div 1,2;1"), pairs)[:, 0]
    assert np.array_equal(quotients, (pairs[:, 0] // pairs[:, 1]).astype(np.int8))


@given(data=st.data())
def test_engine_equals_interpreter_on_random_programs(programs, data):
    text = data.draw(programs)
    circuit = parity.parse(text)
    inputs = np.random.default_rng(0).integers(-128, 128, (70, len(circuit.inputs)))
    expected = [parity.interpret(text, row) for row in inputs]
    assert parity.run(circuit, inputs).tolist() == [outputs for outputs, _ in expected]
    assert circuit.energy == expected[0][1]
    assert parity.interpret(circuit.text(), inputs[0]) == expected[0]


@given(st.integers(1, 2**32), st.integers(-2, 2))
def test_read_cost_is_exact_beside_every_square(root, offset):
    address = min(max(root**2 + offset, 1), 2**64 - 1)
    assert read_cost([address])[0] == isqrt(address - 1) + 1


def test_a_zero_divisor_in_one_instance_voids_the_run_even_if_unused():
    divisors = np.ones((2000, 1), int)
    divisors[1777] = 0
    with pytest.raises(ZeroDivisionError, match="line 3: division by zero"):
        parity.run(parity.parse("1\n\ndiv 2,1,1\n1"), divisors)


def test_narrow_blocks_give_the_same_outputs(monkeypatch):
    circuit, inputs = parity.build("isd", "tier1"), parity.suite("tier1").inputs[:50]
    wide = parity.run(circuit, inputs)
    monkeypatch.setattr(engine, "BLOCK_BYTES", 3 * len(circuit.addresses) + 3)
    assert np.array_equal(parity.run(circuit, inputs), wide)


@pytest.mark.parametrize("inputs", [[[1]], [1, 2], [[0.5, 1.0]]])
def test_inputs_of_the_wrong_shape_or_kind_are_refused(inputs):
    with pytest.raises(InputError):
        parity.run(parity.parse("1,2;1"), inputs)


def test_builder_operators_mean_what_python_means():
    def formulas(x, y):
        return [x + y, 3 - x, x * y, x // 4, 100 // (y | 1), x & y, 5 | x, x ^ y, ~x, abs(x), -y]

    b = parity.Builder()
    x, y = b.cells("input", 2)
    circuit = b.finish([x, y], [*formulas(x, y), x.lt(y), x.ge(y).choose(x, 9), 7])
    assert parity.run(circuit, [[-9, 6]])[0].tolist() == [*formulas(-9, 6), 1, 9, 7]


def test_builder_catches_mistakes():
    b = parity.Builder()
    x, y = b.cells("x", 2)
    with pytest.raises(TypeError, match="cannot branch"):
        bool(x)
    with pytest.raises(InputError, match="another builder"):
        x + parity.Builder().cell()
    with pytest.raises(InputError, match="outside -128 to 255"):
        b.constant(256)
    with pytest.raises(InputError, match=r"address 2\) is read before it is written"):
        b.finish([x], [x + y])


def test_profile_by_phase_follows_nested_labels():
    b = parity.Builder()
    x, y = b.cells("x", 2)
    with b.phase("outer"):
        b.add(x, y)
        with b.phase("inner"):
            b.mul(y, y)
        b.copy(x, x)
    profile = parity.energy_profile(b.finish([x, y], [y]))
    assert dict(zip(profile.phase, profile.energy, strict=True)) == {
        "outer": 4,
        "inner": 4,
        "outputs": 2,
    }


@pytest.mark.parametrize("by", ["phase", "opcode", "distance", "address"])
def test_every_profile_adds_up(by):
    circuit = parity.build("scan", "tier1", 3)
    profile = parity.energy_profile(circuit, by)
    assert (profile.energy.sum(), profile.reads.sum()) == (circuit.energy, circuit.reads.sum())


def test_memory_grid_puts_each_cell_at_its_cost():
    circuit = parity.build("mask", "tier1", 20)
    grid = parity.plots.memory_grid(circuit).images[0].get_array().filled(0)
    y, x = np.indices(grid.shape)
    assert (grid * (y + 1 + abs(x - len(grid) + 1))).sum() == circuit.energy
