import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import InputError, support
from memfront.support import beliefs, branching, executor
from memfront.support.programs import Mix, Observe, Shift, Split

TASKS = st.builds(
    branching.Task,
    branches=st.integers(1, 4),
    noise=st.sampled_from([0, 0.2]),
    modulus=st.integers(4, 12),
    length=st.integers(0, 12),
    split_prob=st.just(0.3),
    seed=st.integers(0, 999),
)


def test_the_papers_notation():
    program = support.parse("A=A+3; B%5=2; B=B-A; A=A-{1:0.25,2:0.75}; A%2=0~.1")
    split = Split(0, (10, 9), (0.25, 0.75))
    assert program.steps == (
        Shift(0, 3),
        Observe(1, 5, 2),
        Mix(1, -1),
        split,
        Observe(0, 2, 0, 0.1),
    )


@pytest.mark.parametrize(
    "text",
    [
        "a += 3\r\nb mod 5 == 2 # clue\r\n\r\nB = B − A;",
        "\ufeffA\u00a0=\u00a0A + 3;;B % 5 = 2;b-=a",
    ],
)
def test_as_people_type_it(text):
    assert support.parse(text) == support.parse("A=A+3; B%5=2; B=B-A")


@pytest.mark.parametrize(
    "step",
    ["A=B+3", "A=A+A", "A=A*2", "C=C+1", "A%5=5", "A%0=0", "A=A+1 2", "A=A+{}", "A=A+{1:.5,2:.2}"]
    + ["A=A+{1:0.5,2}", "A%5=1~1", "A%1=0~0.5", "A=A+" + "9" * 5000],
)
def test_a_bad_step_is_named_with_its_line(step):
    with pytest.raises(InputError, match="mine.txt, line 2: step 3"):
        support.parse(f"A=A+1\nB=B+1; {step}", path="mine.txt")


def test_contradictory_clues_are_refused():
    with pytest.raises(InputError, match="step 2, A%2=1"):
        support.trace(support.parse("A%2=0; A%2=1"), 4)


@given(TASKS)
def test_a_printed_program_reads_back(task):
    program = branching.draw(task, 0)
    again = support.parse(str(program), program.modulus, program.offset)
    np.testing.assert_allclose(branching.posterior(again), branching.posterior(program), atol=1e-4)


@given(TASKS, st.sampled_from(executor.STARTS), st.sampled_from(executor.EVICTIONS))
def test_enough_slots_equal_the_dense_filter(task, start, evict):
    program = branching.draw(task, 0)
    belief = support.trace(program, support.Memory(task.modulus**2, start, evict)).belief(-1)
    grid = np.zeros((task.modulus, task.modulus))
    grid[tuple(belief.pairs)] = belief.probabilities
    np.testing.assert_allclose(grid, branching.posterior(program), atol=1e-12)


@given(TASKS, st.integers(1, 9), st.sampled_from(["heaviest", "resample"]))
def test_a_fixed_memory_never_overflows_or_repeats_a_pair(task, capacity, evict):
    followed = support.trace(branching.draw(task, 0), support.Memory(capacity, "stride", evict))
    for belief in followed.held:
        assert len(set(belief.keys)) == len(belief) <= capacity


def final(text, **memory):
    belief = support.trace(support.parse(text), support.Memory(start="lazy", **memory)).belief(-1)
    return dict(zip(belief.pairs[0].tolist(), belief.probabilities, strict=True))


def test_equal_states_merge_and_the_lightest_leave():
    text = "A%11=0; A=A+{0:0.9,1:0.1}; A=A+{0:0.9,1:0.1}"
    assert final(text, capacity=3) == pytest.approx({0: 0.81, 1: 0.18, 2: 0.01})
    assert final(text, capacity=2) == pytest.approx({0: 81 / 99, 1: 18 / 99})
    assert set(final(text, capacity=1, evict="grow", tolerance=0.02)) == {0, 1}
    assert set(final(text, capacity=1, evict="grow", tolerance=0.005)) == {0, 1, 2}


def test_resampling_is_unbiased():
    text = "A%11=0; A=A+{0:0.6,1:0.3,2:0.1}"
    draws = [final(text, capacity=2, evict="resample", seed=seed) for seed in range(500)]
    means = [np.mean([draw.get(a, 0) for draw in draws]) for a in range(3)]
    assert means == pytest.approx([0.6, 0.3, 0.1], abs=0.04)


def test_many_noisy_clues_do_not_underflow():
    assert final("A%11=3~0.9; " * 2000, capacity=11)[3] == pytest.approx(1)


def test_a_trace_takes_no_more_memory_for_a_longer_program():
    def peak(rounds):
        program = support.parse("A=A+{0,1,5}; B=B+A; " * rounds, modulus=101)
        tracemalloc.start()
        support.trace(program, support.Memory(4, evict="grow"))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(60) < 1.2 * peak(15)


def test_a_belief_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr(beliefs, "MAX_PAIRS", 1000)
    steps = "A=A+{0,1,5}; B=B+A; " * 50
    assert support.trace(support.parse(steps, modulus=31), 4).table().possible.max() == 31**2
    with pytest.raises(InputError, match="more than 1,000 pairs"):
        support.trace(support.parse(steps, modulus=37), 4)


@pytest.mark.parametrize("modulus", [11, 101])  # merged on a grid, and by sorting
def test_a_split_merges_as_the_dense_filter_does(modulus):
    program = support.parse("A=A+{0:0.5,1:0.2,1:0.3}; A=A+{0,1}", modulus)
    belief, grid = support.trace(program, 1).targets[-1], branching.posterior(program)
    assert np.array_equal(belief.pairs, np.nonzero(grid))
    np.testing.assert_allclose(belief.probabilities, grid[grid > 0])
