"""Estimates from the rows of `studies`: shuffled labels, look-alike pairs, and the rivals."""

import pandas as pd

from memfront.core import stats
from memfront.core.stats import Estimate
from memfront.memory.analysis.diagnostics import HIGH_COSINE

RIVALS = ("lora", "few_shot", "base")


def format_shares(rows: pd.DataFrame) -> pd.DataFrame:
    """By task: the share of the memory's fall in loss that shuffled labels give, and accuracy."""
    kinds, lines = rows.assign(condition=rows["condition"].str.split().str[0]), []
    for task, own in kinds.groupby("task", sort=False):
        loss, right = (own.pivot_table(name, "row", "condition") for name in ("loss", "right"))
        share = stats.ratio(loss["base"] - loss["shuffled"], loss["base"] - loss["memory"])
        line = {"task": task, "rows": len(loss)} | stats.columns("share_of_gain", share)
        line |= {f"{name}_accuracy": right[name].mean() for name in ("base", "shuffled", "memory")}
        beyond = stats.difference(right["memory"] - right["shuffled"])
        lines.append(line | stats.columns("accuracy_beyond_format", beyond))
    return pd.DataFrame(lines)


def collisions(rows: pd.DataFrame) -> pd.DataFrame:
    """A line a pair and seed: the cosine, and the two tasks' mean rise in NLL under the sum."""
    pairs = [" + ".join(sorted(names)) for names in rows[["task", "partner"]].to_numpy()]
    keys = ["kind", "pair", "seed"]
    tasks = rows.assign(pair=pairs, rise=rows["sum"] - rows["alone"]).groupby([*keys, "task"])
    each = {"cosine": tasks["cosine"].first(), "rise": tasks["rise"].sum() / tasks["tokens"].sum()}
    return pd.DataFrame(each).groupby(keys).mean().reset_index()


def aligned_rise(pairs: pd.DataFrame) -> Estimate:
    """Over the pairs of `collisions` with a high cosine. Its interval covers the luck of a fit."""
    return stats.mean(pairs.loc[pairs["cosine"].abs() >= HIGH_COSINE, "rise"])


def rise_beyond_unlike(pairs: pd.DataFrame) -> Estimate:
    """How much more a task loses beside its like than beside an unlike task, paired by seed."""
    rise = pairs.pivot_table("rise", "seed", "kind")
    return stats.mean(rise["alike"] - rise["unlike"])


def worth(rows: pd.DataFrame) -> pd.DataFrame:
    """A line a task and method, over the test rows of all seeds, with what the method costs."""
    lines = []
    for (task, method), own in rows.query("split == 'test'").groupby(
        ["task", "method"], sort=False
    ):
        by_seed = own.groupby("seed")["exact"].mean()
        line = {"task": task, "method": method, "setting": own["setting"].iloc[0], "rows": len(own)}
        line |= stats.columns("exact", stats.proportion(own["exact"].sum(), len(own)))
        line |= {"worst_seed": by_seed.min(), "best_seed": by_seed.max()}
        lines.append(
            line | own[["stored_bytes", "train_seconds", "prompt_tokens"]].mean().to_dict()
        )
    return pd.DataFrame(lines)


def leads(rows: pd.DataFrame) -> pd.DataFrame:
    """The memory's share of exact replies minus each rival's, paired by row, by task and in all."""
    exact = rows.query("split == 'test'").pivot_table("exact", ["task", "seed", "row"], "method")
    return pd.DataFrame(
        {"task": task, "rival": rival}
        | stats.columns("lead", stats.difference(own["memory"] - own[rival]))
        for task, own in [*exact.groupby("task"), ("all", exact)]
        for rival in RIVALS
    )
