"""The paper's tables, from a sweep: query types averaged, at the first budget K >= L."""

import numpy as np
import pandas as pd

from memfront.core import stats
from memfront.core.errors import unknown

RUN = ["modulus", "observe_mod", "observe_prob", "op_family", "init_strategy", "slot_capacity"]
RATES = ("query_top1", "belief_top1", "empty_rate", "exact_rate")  # each program scores 0 or 1
SHARES = ("query_mass", "belief_mass", "recall", "total_variation", "slot_weight")


def over_queries(results: pd.DataFrame) -> pd.DataFrame:
    """Each metric averaged over the query types, with its 95% interval in `_low` and `_high`."""
    metrics = [name.removesuffix("_variance") for name in results if name.endswith("_variance")]
    groups = results.groupby([*RUN, "length", "k"], sort=False)
    means, n = groups[metrics].mean(), groups.n.sum()
    columns = {"n": n}
    for metric in metrics:
        if metric in RATES:
            estimates = map(stats.proportion, means[metric] * n, n)
            _, low, high = (pd.Series(side, n.index) for side in zip(*estimates, strict=True))
        else:
            margin = stats.Z * np.sqrt(groups[f"{metric}_variance"].mean() / n)
            low = (means[metric] - margin).clip(lower=0)
            high = (means[metric] + margin).clip(upper=1 if metric in SHARES else None)
        columns |= {metric: means[metric], f"{metric}_low": low, f"{metric}_high": high}
    return pd.DataFrame(columns).reset_index()


def first_finished(rows: pd.DataFrame, run: list[str]) -> pd.DataFrame:
    """For each run and length, the row of the first budget that reaches the program's end."""
    finished = rows[rows.k >= rows.length].sort_values("k", kind="stable")
    return finished.drop_duplicates([*run, "length"]).sort_index().reset_index(drop=True)


def at_full_budget(results: pd.DataFrame) -> pd.DataFrame:
    """The paper's headline rows, one for each run and length, with intervals."""
    return first_finished(over_queries(results[results.k >= results.length]), RUN)


def by_length(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One metric as the paper prints it: a row for each capacity, a column for each length."""
    rows = at_full_budget(results)
    if f"{metric}_low" not in rows:
        raise unknown("metric", metric, [name[:-4] for name in rows if name.endswith("_low")])
    varying = [name for name in RUN[:-1] if rows[name].nunique() > 1]
    table = rows.pivot(index=[*varying, "slot_capacity"], columns="length", values=metric)
    return table.rename(columns="L={}".format).rename_axis(columns=None)


def estimate(rows: pd.DataFrame, metric: str, **where: object) -> stats.Estimate:
    """The metric in the one row that `where` picks."""
    chosen = rows[np.all([rows[name] == value for name, value in where.items()], axis=0)]
    return stats.Estimate(*(float(chosen[metric + end].item()) for end in ("", "_low", "_high")))


def replication(measured: stats.Estimate) -> stats.Estimate:
    """Where another sample of the same size should land: both carry sampling error."""
    low, high = (measured.value + np.sqrt(2) * (end - measured.value) for end in measured[1:])
    return stats.Estimate(measured.value, max(0.0, low), min(1.0, high))


def cells(rows: pd.DataFrame, wanted: pd.DataFrame, same_sample: bool) -> dict[str, stats.Estimate]:
    """Our value, by id, for each table cell in `wanted` (id, metric, slot_capacity, length)."""
    found = {
        cell.id: estimate(rows, cell.metric, slot_capacity=cell.slot_capacity, length=cell.length)
        for cell in wanted.itertuples()
    }
    return found if same_sample else {id: replication(value) for id, value in found.items()}


def changes_with_length(rows: pd.DataFrame, metric: str) -> pd.Series:
    """For memories below p: how the metric changes from each length to the next."""
    small = rows[rows.slot_capacity < rows.modulus].sort_values("length")
    return small.groupby(RUN)[metric].diff().dropna()


def with_intervals(rows: pd.DataFrame, keys: list[str], metrics: list[str]) -> pd.DataFrame:
    return rows[[*keys, *(metric + end for metric in metrics for end in ("", "_low", "_high"))]]


def statements(results: pd.DataFrame) -> dict[str, float | bool]:
    """What the paper's text says of a phase, measured."""
    rows = at_full_budget(results)
    masses = rows[["query_mass", "belief_mass"]]
    full = rows.slot_capacity >= rows.modulus
    ranks = masses.groupby(rows.length).rank()
    emptier = changes_with_length(rows, "empty_rate") > 0
    return {
        "exact": masses[full].min().min(),
        "threshold": bool((masses[~full] < 1).all().all()),
        "decline": bool((changes_with_length(rows, "query_mass") < 0).all()),
        "empties": bool((emptier & (changes_with_length(rows, "belief_mass") < 0)).all()),
        "ordering": bool((ranks.query_mass == ranks.belief_mass).all()),
    }
