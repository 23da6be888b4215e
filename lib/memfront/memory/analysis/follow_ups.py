"""Estimates from the rows of `studies`: shuffled labels, look-alike pairs, and the rivals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import stats
from memfront.core.stats import Estimate
from memfront.memory.model.evaluation import picks
from memfront.memory.protocol.results import Results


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


def guessed(rows: pd.DataFrame) -> pd.DataFrame:
    """The `picks` of one task, with what chance gets, and what the commonest answer does."""
    commonest = (rows["gold"] == rows["gold"].mode()[0]).astype(float)
    return rows.assign(chance=1 / rows["choices"], commonest=commonest)


def choices(results: Results) -> pd.DataFrame:
    """By task with choices: accuracy beside the guessers', and the memory's most used pick."""
    picked, lines = picks(results.losses), []
    for task, own in picked.loc["gold_memory"].groupby("task", sort=False):
        own, base = guessed(own), picked.loc["base"].loc[own.index]
        right, before = (1.0 * (rows["picked"] == rows["gold"]) for rows in (own, base))
        line = {"task": task, "rows": len(own), **own[["chance", "commonest"]].mean()}
        line |= {"base": before.mean(), "memory": right.mean()}
        line["same_pick"] = own["picked"].value_counts().max() / len(own)
        line |= stats.columns("base_beyond_chance", stats.difference(before - own["chance"]))
        beyond = stats.difference(right - own["commonest"])
        lines.append(line | stats.columns("memory_beyond_commonest", beyond))
    return pd.DataFrame(lines)


def over_fits_and_rows(changes: pd.DataFrame) -> Estimate:
    """The mean of (rows, fits) paired changes. Its interval covers the luck of both."""
    by_row, by_fit = stats.difference(changes.mean(axis=1)), stats.mean(changes.mean(axis=0))
    luck = np.nan_to_num(by_fit.high - by_fit.value)  # fits that all agree add nothing
    below, above = (np.hypot(luck, end - by_row.value) for end in by_row[1:])
    return Estimate(by_row.value, by_row.value - below, by_row.value + above)


def skills(rows: pd.DataFrame) -> pd.DataFrame:
    """By task: each condition's accuracy, the memory's gain, and its lead over each rival."""
    lines = []
    for task, own in rows.groupby("task", sort=False):
        base = guessed(own[own["condition"] == "base"].groupby("row").mean(numeric_only=True))
        right = {
            c: part.pivot_table("right", "row", "seed") for c, part in own.groupby("condition")
        }
        line = {"task": task, "rows": len(base), **base[["chance", "commonest"]].mean()}
        line |= {c: right[c].mean(axis=None) for c in ("base", "few_shot", "shuffled", "memory")}
        for name, rival in (
            ("gain", base["right"]),
            ("memory_beyond_commonest", base["commonest"]),
            ("beyond_shuffled", right["shuffled"]),
            ("beyond_few_shot", right["few_shot"]),
        ):
            line |= stats.columns(name, over_fits_and_rows(right["memory"].sub(rival, axis=0)))
        lines.append(line)
    return pd.DataFrame(lines)


def accuracies(rows: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """For the study of `skills`: the accuracy under each kind of help, with Wilson's interval."""
    for line in skills(rows).to_dict("records"):
        for help in ("chance", "commonest", "base", "shuffled", "memory", "few_shot"):
            found = stats.proportion(line[help] * line["rows"], line["rows"])
            low, high = found[1:] if help != "chance" else (np.nan, np.nan)
            yield {
                "task": line["task"],
                "help": help,
                "accuracy": line[help],
                "low": low,
                "high": high,
            }


def worth(rows: pd.DataFrame) -> pd.DataFrame:
    """A line a task and method, with what the method costs. The fit is the unit of the interval."""
    lines, tested = [], rows[rows["split"] == "test"]
    grids = (
        rows[rows["split"] == "tuning"].groupby(["task", "method"])["setting"].agg(["min", "max"])
    )
    for key, own in tested.groupby(["task", "method"], sort=False):
        by_seed, setting = own.groupby("seed")["exact"].mean(), own["setting"].iloc[0]
        line = {"task": key[0], "method": key[1], "setting": setting, "rows": len(own)}
        line |= stats.columns("exact", Estimate(*np.clip(stats.mean(by_seed), 0, 1)))
        line |= {"worst_seed": by_seed.min(), "best_seed": by_seed.max()}
        line |= own[["stored_bytes", "train_seconds", "prompt_tokens"]].mean().to_dict()
        lines.append(line | {"at_edge": key in grids.index and setting in list(grids.loc[key])})
    return pd.DataFrame(lines)


def leads(rows: pd.DataFrame) -> pd.DataFrame:
    """A memory's share of exact replies minus each rival's, by task and in all, fit by fit."""
    tested = rows[rows["split"] == "test"]
    exact = tested.pivot_table("exact", ["task", "seed"], "method", sort=False)
    return pd.DataFrame(
        {"task": task, "rival": rival} | stats.columns("lead", stats.mean(own.memory - own[rival]))
        for task, own in [("all", exact), *exact.groupby("task")]
        for rival in exact.columns.drop("memory")
    )
