"""The paper's tables, from a sweep: query types averaged, at the first budget K >= L."""

from functools import partial

import numpy as np
import pandas as pd

from memfront.core import stats
from memfront.core.errors import unknown

RUN = ["modulus", "observe_mod", "observe_prob", "op_family", "init_strategy", "slot_capacity"]
RATES = ("query_top1", "belief_top1", "empty_rate", "exact_rate")  # each program scores 0 or 1
SHARES = ("query_mass", "belief_mass", "recall", "total_variation", "slot_weight")


def _interval(metric: str, mean: float, variance: float, n: int) -> stats.Estimate:
    """For a score from 0 to 1, Wilson's at the number of coin tosses that would be as precise."""
    varies = variance > 1e-12
    if metric in RATES + SHARES:
        share = min(max(mean, 0.0), 1.0)
        tosses = max(n, n * share * (1 - share) / variance) if varies and metric in SHARES else n
        return stats.proportion(share * tosses, tosses)._replace(value=mean)
    margin = stats.Z * np.sqrt(variance / n) if varies else np.nan
    return stats.Estimate(mean, np.maximum(mean - margin, 0), mean + margin)


def over_queries(results: pd.DataFrame) -> pd.DataFrame:
    """Each metric averaged over the query types, with its 95% interval in `_low` and `_high`."""
    variances = [name for name in results if name.endswith("_variance")]
    metrics = [name.removesuffix("_variance") for name in variances]
    groups = results.groupby([*RUN, "length", "k"], sort=False)
    means, n = groups[metrics + variances].mean(), groups.n.sum()
    columns = {"n": n}
    for metric, variance in zip(metrics, variances, strict=True):
        found = [*map(partial(_interval, metric), means[metric], means[variance], n)]
        ends = np.reshape(found, (-1, 3)).T
        columns |= {metric + end: pd.Series(ends[i], n.index) for i, end in enumerate(stats.ENDS)}
    return pd.DataFrame(columns).reset_index()


def first_finished(rows: pd.DataFrame, run: list[str]) -> pd.DataFrame:
    """For each run and length, the row of the first budget that reaches the program's end."""
    finished = rows[rows.k >= rows.length].sort_values("k", kind="stable")
    return finished.drop_duplicates([*run, "length"]).sort_index().reset_index(drop=True)


def at_full_budget(results: pd.DataFrame) -> pd.DataFrame:
    """From the `results` of a sweep, a row for each memory and length, at the program's end.

    Each metric is averaged over the query types, and has its 95% interval in `_low` and `_high`.
    """
    return first_finished(over_queries(results[results.k >= results.length]), RUN)


def by_length(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One `metric` of a sweep's `results`, with a row for each capacity and a column a length."""
    rows = at_full_budget(results)
    if f"{metric}_low" not in rows:
        raise unknown("metric", metric, [name[:-4] for name in rows if name.endswith("_low")])
    varying = [name for name in RUN[:-1] if rows[name].nunique() > 1]
    table = rows.pivot(index=[*varying, "slot_capacity"], columns="length", values=metric)
    return table.rename(columns="L={}".format).rename_axis(columns=None)


def changes_with_length(rows: pd.DataFrame, metric: str) -> pd.Series:
    """For memories below p: how the metric changes from each length to the next."""
    small = rows[rows.slot_capacity < rows.modulus].sort_values("length")
    return small.groupby(RUN)[metric].diff().dropna()


def with_intervals(rows: pd.DataFrame, keys: list[str], metrics: list[str]) -> pd.DataFrame:
    return rows[[*keys, *(metric + end for metric in metrics for end in stats.ENDS)]]


def exact_title(rows: pd.DataFrame) -> str:
    """A title that names the capacities whose query mass is 100% at every length."""
    lowest = rows.groupby("slot_capacity").query_mass.min()
    exact = " and ".join(map(str, lowest.index[lowest == 1]))
    return f"At p = {rows.modulus.max()}, {f'only {exact}' if exact else 'no'} slots stay exact"


def statements(results: pd.DataFrame) -> dict[str, float | bool]:
    """What the paper's text says of a phase, measured."""
    rows = at_full_budget(results)
    masses = rows[["query_mass", "belief_mass"]]
    full = rows.slot_capacity >= rows.modulus
    ranks = masses.groupby(rows.length).rank()
    falls = changes_with_length(rows, "query_mass") < 0
    emptier = changes_with_length(rows, "empty_rate") > 0
    poorer = changes_with_length(rows, "belief_mass") < 0
    return {
        "the lowest mass with p slots": masses[full].min().min(),
        "fewer slots always lose mass": (masses[~full] < 1).all().all(),
        "their query mass falls with length": falls.all(),
        "they empty more as belief mass falls": (emptier & poorer).all(),
        "both masses rank the memories alike": (ranks.query_mass == ranks.belief_mass).all(),
    }
