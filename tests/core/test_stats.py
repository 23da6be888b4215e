import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from memfront.core import stats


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
