"""A verdict that comes from a recording is the same at every size, and on every machine."""

import pandas as pd
import pytest


@pytest.mark.parametrize("table", ["claims", "findings"])
def test_recorded_results_are_the_committed_ones(smoke_run, root, table):
    committed, now = (
        pd.read_csv(folder / f"data/results/{table}.csv", index_col="id")
        .query("basis == 'recorded'")
        .filter(["notebook", "measured", "low", "high", "verdict"])
        for folder in (root, smoke_run)
    )
    assert len(committed)
    pd.testing.assert_frame_equal(now, committed, rtol=1e-6, atol=1e-9, obj="run `make notebooks`")
