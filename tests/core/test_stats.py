import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, multinomial, ttest_1samp

from memfront.core import formatting, stats


@given(st.integers(0, 300), st.integers(0, 300), st.booleans())
def test_proportions_equal_scipys(successes, failures, exact):
    trials = max(1, successes + failures)
    theirs = binomtest(successes, trials).proportion_ci(method="exact" if exact else "wilson")
    assert stats.proportion(successes, trials, exact)[1:] == pytest.approx(theirs, abs=1e-9)


def test_copies_of_a_row_add_no_certainty_once_grouped():
    values = np.random.default_rng(0).normal(size=200)
    alone = stats.mean(values)
    assert alone.high - alone.low == pytest.approx(2 * stats.Z * values.std() / 200**0.5, rel=0.1)
    assert stats.mean(values.repeat(9), np.arange(200).repeat(9)) == pytest.approx(alone)


def test_a_ratio_is_total_over_total_and_one_row_has_no_interval():
    assert stats.ratio([1, 9], [1, 3]).value == 2.5
    assert np.isnan(stats.mean([4]).low)


def test_a_mean_has_students_interval():
    values = np.random.default_rng(0).normal(size=9)
    assert stats.mean(values)[1:] == pytest.approx(ttest_1samp(values, 0).confidence_interval())


@given(st.sampled_from([0.0, 0.1, 1.0]), st.integers(1, 300))
def test_equal_rows_never_give_an_interval_of_no_width(value, rows):
    same = np.full(rows, value)
    assert np.isnan(stats.mean(same).low) and np.isnan(stats.ratio(same * 3, [3] * rows).high)
    for found in (stats.mean(same, within=(0, 1)), stats.difference(same)):
        assert found.low <= found.value <= found.high <= 1 and found.high - found.low > 1 / rows / 2


def losses(generator, rows):
    """Skewed losses over rows of unequal length, with a true ratio of 2."""
    tokens = generator.integers(2, 60, rows)
    return stats.ratio(tokens * generator.gamma(8, 0.25, rows), tokens)


def clustered(generator, rows):
    shares = generator.beta(9, 1, rows).repeat(4)
    return stats.mean(generator.random(4 * rows) < shares, np.arange(rows).repeat(4), (0, 1))


def changes(*chances):
    return lambda generator, rows: stats.difference(generator.choice([1, -1, 0], rows, p=chances))


KINDS = {
    "proportion": (0.1, lambda g, n: stats.proportion(g.binomial(n, 0.1), n)),
    "rare proportion": (0.02, lambda g, n: stats.proportion(g.binomial(n, 0.02), n, exact=True)),
    "gains only": (0.1, changes(0.1, 0, 0.9)),
    "gains and losses": (0.1, changes(0.3, 0.2, 0.5)),
    "mean": (3, lambda g, n: stats.mean(g.normal(3, 1, n))),
    "mean within limits": (0.9, lambda g, n: stats.mean(g.random(n) < 0.9, within=(0, 1))),
    "grouped mean": (0.9, clustered),
    "ratio": (2, losses),
}


@pytest.mark.parametrize("rows", [16, 64, 250])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_interval_covers_the_truth(kind, rows):
    """1,000 samples measure a coverage of 95% to within two points."""
    (truth, sample), generator = KINDS[kind], np.random.default_rng(0)
    found = np.array([sample(generator, rows) for _ in range(1000)])
    assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) >= 0.92
    assert np.mean(found[:, 2] - found[:, 1]) < 10 * found[:, 0].std()


@given(st.integers(0, 80), st.integers(0, 80))
def test_mcnemar_counts_the_tables_as_extreme(gained, lost):
    tail = sum(math.comb(gained + lost, count) for count in range(min(gained, lost) + 1))
    p = stats.sign_test([1] * gained + [-1] * lost + [0, 1e-15])
    assert p == pytest.approx(min(1, 2 * tail / 2 ** (gained + lost)))


def test_holm():
    assert list(stats.holm([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_power_is_the_sum_over_all_tables():
    total = sum(
        multinomial.pmf([gained, lost, 20 - gained - lost], 20, [0.35, 0.05, 0.6])
        for gained in range(21)
        for lost in range(min(gained, 21 - gained))
        if stats.mcnemar(gained, lost) < 0.05
    )
    assert stats.power(20, 0.35, 0.05) == pytest.approx(total)
    assert stats.power(5, 1.0) == 0


@pytest.mark.parametrize("table", [(3, 1, 16), (2, 0, 8), (4, 0, 8), (9, 12, 100), (2, 0, 2)])
def test_more_pairs_bring_the_exact_test_to_about_four_in_five(table):
    gained, lost, pairs = table
    more = stats.more_pairs([1] * gained + [-1] * lost + [0] * (pairs - gained - lost))
    assert 0.75 <= stats.power(pairs + more, gained / pairs, lost / pairs) <= 1 - 0.1 * (pairs > 2)


def test_a_decided_difference_needs_no_more_pairs_and_a_level_one_has_no_answer():
    assert (stats.more_pairs([1] * 6), stats.more_pairs([1, -1, 0])) == (0, None)


def test_estimates_become_columns_and_text():
    found = [stats.Estimate(0.25, -0.0001, 0.5), stats.Estimate(1.0, np.nan, np.nan)]
    frame = pd.DataFrame([stats.columns("gain", estimate) for estimate in found])
    assert stats.estimates(frame, "gain")[0] == found[0]
    shown = stats.readable(frame, gain="+.0%")
    assert shown.to_dict("list") == {"gain": ["+25% (-0.01% to +50%)", "+100%"]}


@given(st.floats(-2, 2), st.sampled_from([".0%", "+.0%", "+.2f", ".1f", "z.0%", ".2g"]))
def test_rounding_never_hides_a_sign(number, form):
    if abs(number) > 1e-9:
        assert stats.rounded(number, form).startswith("-") == (number < 0)


def test_a_small_number_gets_more_digits_and_zero_gets_no_sign():
    shown = [stats.rounded(number, "+.0%") for number in (-0.003, 0.003, -1e-17, 0.25, -1e-6)]
    assert shown == ["-0.3%", "+0.3%", "0%", "+25%", "-0%"]
    assert formatting.cell(-0.003, ".0%") == "-0.3%"
