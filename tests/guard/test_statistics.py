import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, multinomial

from memfront import guard
from memfront.guard.analysis import advice, audit, paired
from memfront.guard.analysis import tables as analysis
from memfront.guard.backends.sampling import Reply
from memfront.guard.studies.store import Sample


def scores(answers, model="m", prompts=None):
    """`answers` maps a strategy to one string a problem, with a letter a sample. The key is y."""
    return guard.score(
        Sample(
            model,
            "t",
            guard.Problem(f"{index:03}", "?", "y"),
            strategy,
            number,
            Reply(f"Answer: {letter}", 10, 2),
            f"{(prompts or {}).get(strategy, strategy)}-{index}",
        )
        for strategy, problems in answers.items()
        for index, letters in enumerate(problems)
        for number, letter in enumerate(letters)
    )


@given(st.integers(0, 80), st.integers(1, 80))
def test_mcnemar_is_the_exact_binomial_test(gained, lost):
    assert paired.mcnemar(gained, lost) == pytest.approx(binomtest(gained, gained + lost).pvalue)


def test_the_papers_tables():
    tables = audit.possible_tables(20, 0.40, 0.85)
    assert list(zip(tables.gained, tables.lost, strict=True)) == [(9, 0), (10, 1), (11, 2), (12, 3)]
    assert list(tables.p.round(4)) == [0.0039, 0.0117, 0.0225, 0.0352]
    assert paired.sign_test([-1] * 5 + [0]) == 0.0625


def test_holm():
    assert list(paired.holm([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_power_is_the_sum_over_all_tables():
    total = sum(
        multinomial.pmf([g, lost, 20 - g - lost], 20, [0.35, 0.05, 0.6])
        for g in range(21)
        for lost in range(min(g, 21 - g))
        if paired.mcnemar(g, lost) < 0.05
    )
    assert paired.power(20, 0.35, 0.05) == pytest.approx(total)
    assert paired.power(5, 1.0) == 0


def test_the_interval_covers_the_truth():
    draws = np.random.default_rng(0).choice([1, -1, 0], (2000, 20), p=[0.15, 0.05, 0.8])
    intervals = [paired.difference(row) for row in draws]
    assert np.mean([low <= 0.1 <= high for _, low, high in intervals]) >= 0.95


def test_the_factorial_recovers_planted_effects():
    right = {"M3": 2, "M3W": 6, "M3G": 10, "M3Q": 10}
    table = analysis.factorial(scores({s: "y" * k + "n" * (10 - k) for s, k in right.items()}))
    assert list(table.difference) == pytest.approx([0.6, 0.2, -0.4])
    twins = {"M3G": "M3", "M3Q": "M3W"}
    same = scores({"M3": "yn", "M3G": "yn", "M3W": "nn", "M3Q": "nn"}, prompts=twins)
    assert list(analysis.factorial(same).inert) == [True, False, True]


def test_holm_counts_coinciding_strategies_once():
    answers = {"M0": "n" * 8, "M3": "y" * 8, "M3G": "y" * 8, "M1": "n" * 8}
    table = analysis.compare(scores(answers, prompts={"M3G": "M3"})).set_index("strategy")
    assert table.p_holm.M3 == table.p_holm.M3G == 2 * table.p.M3 == 4 / 256


def test_selectors_and_a_separate_baseline():
    table = analysis.selectors(scores({"M0": ["nyyzy", "nnyzy", "nnnzy", "ynnzn"]}), 4)
    found = dict(zip(table.selector, table.accuracy, strict=True))
    assert found == {"first": 0.25, "separate": 0.75, "majority": 0.25, "oracle": 0.75}
    assert list(table.tokens) == [12, 12, 18, 18]


@pytest.mark.parametrize(
    ("answers", "strategy", "said"),
    [
        ({"M0": "y" * 5 + "n" * 15, "M2": "y" * 20}, "M2", "Use M2: +75 points"),
        ({"M0": "y" * 20, "M3": "y" * 5 + "n" * 15}, "M0", "Avoid M3"),
        ({"M0": "y" * 9 + "n", "M3": "y" * 6 + "n" * 4}, "", "cannot tell the strategies apart"),
        ({"M0": "n" * 20, "M3": "y" + "n" * 19}, "", "above guessing"),
        ({"M0": "yyy"}, "", "only one prompt"),
    ],
)
def test_recommendations(answers, strategy, said):
    (row,) = advice.recommend(scores(answers)).itertuples()
    assert row.strategy == strategy and said in row.advice


def test_a_model_at_the_floor_is_left_out_of_a_pooled_difference():
    able = scores({"M0": "y" * 20, "M3": "y" * 10 + "n" * 10})
    weak = scores({"M0": "n" * 20, "M3": "n" * 20}, "weak")
    estimate, above = analysis.pooled(pd.concat([able, weak], ignore_index=True), "t", "M3", "M0")
    assert (estimate.value, above) == (-0.5, True)
    assert analysis.pooled(weak, "t", "M3", "M0")[1] is False


def test_pareto():
    assert list(analysis.pareto([1, 2, 3, 3], [0.5, 0.5, 0.9, 0.9])) == [True, False, True, True]
