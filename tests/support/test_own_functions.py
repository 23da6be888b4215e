"""Steps and eviction rules that are functions, and what the commands may overwrite."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import InputError, support
from memfront.support import executor, runs


def triple(a, b):
    return 3 * a, b


def lightest(belief, capacity):
    return np.argsort(belief.weights, kind="stable")[:capacity]


def test_a_function_moves_the_target_and_the_slots():
    followed = support.trace(support.Program(7, 1, [triple]), 2)
    wanted = {(3 * a % 7, (a + 1) % 7) for a in range(7)}
    assert set(map(tuple, followed.targets[-1].pairs.T)) == wanted
    assert set(map(tuple, followed.belief(1).pairs.T)) == {(0, 1), (2, 4)}
    assert followed.table().operation[1] == "triple"


@pytest.mark.parametrize("start", executor.STARTS)
def test_pairs_that_meet_merge_and_add_their_weights(start):
    program = support.Program(6, 0, [lambda a, b: (a // 4, b // 4)])
    followed = support.trace(program, support.Memory(6, start))
    assert followed.targets[-1].probabilities == pytest.approx([4 / 6, 2 / 6])
    assert followed.table().total_variation.iloc[-1] == pytest.approx(0)


@pytest.mark.parametrize("step", ["A=A*3", 3, None, object(), int])
def test_anything_else_is_refused_as_a_step(step):
    for use in (lambda: support.Program(7, 0, [step]), lambda: support.sweep(steps=[step])):
        with pytest.raises(InputError, match="is not a step"):
            use()


def raises(*_):
    raise KeyError("mine")


def one_array(a, b):
    return a


def halves(a, b):
    return a / 2, b


def too_many(belief, capacity):
    return range(capacity + 1)


@pytest.mark.parametrize("step", [raises, one_array, halves])
def test_a_faulty_step_is_named(step):
    with pytest.raises(InputError, match=f"the step {step.__name__} "):
        support.trace(support.Program(7, 0, [step]), 2)


@pytest.mark.parametrize("rule", [raises, too_many])
def test_a_faulty_eviction_rule_is_named(rule):
    with pytest.raises(InputError, match=f"the eviction rule {rule.__name__} "):
        support.trace(support.parse("A=A+{1,2}", 7), support.Memory(2, evict=rule))


def test_an_eviction_rule_decides_who_stays_in_a_trace_and_in_a_sweep():
    program = support.parse("A=A+{1:0.9,2:0.1}", 7)
    assert repr(support.trace(program, support.Memory(1, evict=lightest)).held[-1]) == "(2,0)"
    settings = support.Settings(7, capacities=[3], examples=20, steps=program.steps)
    ours, usual = (support.sweep(settings, evict=rule) for rule in (lightest, "heaviest"))
    assert ours.total_variation.mean() > usual.total_variation.mean()


@given(st.integers(2, 14), st.integers(1, 15), st.integers(1, 6), st.integers(0, 99))
def test_the_plain_sweep_gives_the_compiled_ones_numbers(modulus, capacity, observe_mod, seed):
    settings = support.Settings(modulus, observe_mod, 0.4, [capacity], [5], [0, 2, 9], 3, seed=seed)
    compiled, plain = (runs.measure(replace(settings, evict=e)) for e in ("heaviest", lightest))
    np.testing.assert_allclose(*(t.select_dtypes("number") for t in (plain, compiled)), atol=1e-9)


def test_a_sweep_draws_your_steps_and_p_slots_follow_them_exactly():
    settings = support.Settings(capacities=[4, 11], lengths=[6], examples=10, steps=[triple])
    assert "triple" in str(support.random_program(settings, 40))
    exact = support.by_length(support.sweep(settings), "exact_rate")["L=6"]
    assert exact[11] == 1 > exact[4]


def test_a_second_run_does_not_replace_the_first_in_the_default_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = ["support", "run", "--eval_examples", "2", "--variant_name"]
    assert [cli(*run, name).code for name in ("a", "a", "b")] == [0, 0, 2]
    assert ",a," in next(tmp_path.rglob("metrics_final.csv")).read_text()


def test_a_folder_of_someone_elses_is_left_alone(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("support", "run", "--eval_examples", "2", "--output_dir", "runs/a").code == 0
    (tmp_path / "analysis").mkdir()
    (tmp_path / "analysis/summary.md").write_text("mine")
    assert cli("support", "analyze", "runs").code == 2
    assert cli("support", "run", "--output_dir", "analysis").code == 2
    assert [path.read_text() for path in (tmp_path / "analysis").iterdir()] == ["mine"]
