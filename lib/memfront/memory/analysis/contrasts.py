"""The paired differences that paper 3's claims are judged on, with a row for each model.

A control is a contrast: `beyond_scrambled` is what a memory saves over the same gates in a random
order. Each task has one fit, so these intervals cover the draw of rows and not the luck of a fit.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd

from memfront.core import stats
from memfront.core.stats import Estimate
from memfront.memory.analysis import diagnostics, estimates, follow_ups, tables
from memfront.memory.model.evaluation import by_row
from memfront.memory.protocol.results import Results
from memfront.memory.studies.placebo import dealt

LEAST = "the least"  # in place of a task: its interval is above zero only if every task's is
Rows = Iterator[dict[str, Any]]


def by_model(runs: Iterable[Any], rows: Callable[..., Any], *arguments: Any) -> pd.DataFrame:
    """The `rows` of each recorded run, with its `model` and its `basis`."""
    parts = [pd.DataFrame(rows(run, *arguments)).assign(**run.about) for run in runs]
    return pd.concat(parts, ignore_index=True)


def beyond_scrambled(run: Any, condition: str, tasks: Iterable[str] = ()) -> Estimate:
    """The loss that a condition saves over its scrambled twin, as a mean over the tasks."""
    scrambled, real = (results.rows.loc[condition] for results in (run.placebo, run.real))
    saved = scrambled["loss"] - real["loss"][scrambled.index]
    each = (stats.ratio(saved[task], scrambled["tokens"][task]) for task in tasks or run.real.tasks)
    return estimates.average(each)


def _with_least(run: Any, name: str, by_task: dict[str, Estimate], condition: str) -> Rows:
    controls = {task: beyond_scrambled(run, condition, [task]) for task in by_task}
    controls[LEAST] = estimates.least(controls.values())
    for task, found in (by_task | {LEAST: estimates.least(by_task.values())}).items():
        control = stats.columns("beyond_scrambled", controls[task])
        yield {"task": task} | stats.columns(name, found) | control


def falls(run: Any, condition: str) -> Rows:
    """How far each task's loss falls under a condition, from the loss with no memory."""
    fall = {t: estimates.difference(run.real, t, "base", condition) for t in run.real.tasks}
    return _with_least(run, "fall_in_loss", fall, condition)


def margins(run: Any) -> Rows:
    """How much lower each task's loss is under its own memory than under the best other one."""
    table = tables.selectivity_summary(run.real)
    margin = dict(
        zip(table["eval_task"], stats.estimates(table, "gold_vs_best_wrong_margin"), strict=True)
    )
    return _with_least(run, "margin", margin, "gold_memory")


def harm(run: Any) -> Rows:
    """The wrong memory whose harm is surest, and how much more it harms than when scrambled.

    That pair is picked from many, so the contrast's interval takes Bonferroni's correction.
    """
    rises = diagnostics.harms(run.real)
    task, other = max(rises, key=lambda pair: rises[pair].low)
    saved = beyond_scrambled(run, f"memory:{other}", [task])
    row = {"task": task, "memory": other} | stats.columns("rise_in_loss", rises[task, other])
    wider = stats.bonferroni_z(len(rises)) / stats.Z
    margin = wider * (saved.high - saved.low) / 2
    beyond = Estimate(-saved.value, -saved.value - margin, -saved.value + margin)
    row |= stats.columns("rise_beyond_scrambled", beyond)
    yield row | stats.columns("own_beyond_scrambled", beyond_scrambled(run, "gold_memory"))


def stored_prompts(results: Results, **search: Any) -> Rows:
    """Lexical recall on the paper's two examples, under a description alone and with prompts."""
    search |= {"retrieval_method": "lexical"}
    bare, stored = (
        estimates.found_first(results, "authors", memory_text_mode=mode, **search)
        for mode in ("descriptor", "descriptor_prompts")
    )
    gains = []
    for task in ("gsm8k", "boolq"):
        before, after = (found.loc[found["task"] == task, "among"] for found in (bare, stored))
        gains.append(stats.difference(after - before))
        row: dict[str, Any] = {"task": task}
        row |= stats.columns("description_alone", stats.proportion(before.sum(), len(before)))
        row |= stats.columns("with_prompts", stats.proportion(after.sum(), len(after)))
        yield row | stats.columns("gain", gains[-1])
    yield {"task": LEAST} | stats.columns("gain", estimates.least(gains))


def retrievers(run: Any, **search: Any) -> Rows:
    """Paired gains in recall. A guesser has the sentence model's scores dealt out at random."""

    def found(results: Results, kind: str, method: str, text: str = "descriptor_prompts") -> Any:
        options = search | {"retrieval_method": method, "memory_text_mode": text}
        return estimates.found_first(results, kind, **options)["among"]

    alone = "descriptor"
    for what, one, other in [
        (
            "hybrid over lexical, on descriptions",
            ("plain", "hybrid", alone),
            ("plain", "lexical", alone),
        ),
        ("the authors' queries over plain ones", ("authors", "hybrid"), ("plain", "hybrid")),
        ("snippets over embedding", ("plain", "snippets"), ("plain", "embedding")),
    ]:
        ours, guessed = found(run.real, *one), found(run.placebo, *one)
        gain = stats.difference(ours - found(run.real, *other))
        row = {"comparison": what} | stats.columns("gain", gain)
        row["guesser"] = (guessed - found(run.placebo, *other)).mean()
        row |= stats.columns("over_a_guesser", stats.difference(ours - guessed))
        yield row | {"model": run.real.manifest["embedder"]["name"], "basis": run.basis}


def collision(study: Any) -> Rows:
    """What a sum with a like memory costs beyond one with an unlike. The fit is the unit."""
    pairs = follow_ups.collisions(study.rows)
    rise = pairs.pivot_table("rise", "seed", "kind")
    row = {f"{kind}_memories": rise[kind].mean() for kind in ("alike", "unlike")}
    row |= stats.columns("difference", stats.mean(rise["alike"] - rise["unlike"]))
    alike = pairs.loc[pairs["kind"] == "alike", "cosine"].abs().min() >= diagnostics.HIGH_COSINE
    yield row if alike else row | {"undecided": "The like memories have no high cosine."}


def choice_lengths(run: Any) -> Rows:
    """How the two ways of picking a choice differ, with no memory, beside a guesser's gap."""
    for choices in follow_ups.choices(run.real).to_dict("records"):
        task = choices["task"]
        asked = run.real.losses.query("condition == 'base' and task == @task")
        guessed = dealt((asked["loss"] / asked["tokens"]).to_numpy(), "losses")
        by_lot = by_row(asked.assign(loss=guessed * asked["tokens"]))
        gap = diagnostics.choice_length_bias(run.real.rows.loc["base", task]).estimate
        row = {"task": task} | stats.columns("gap", gap)
        row["guesser"] = diagnostics.choice_length_bias(by_lot).estimate.value
        yield row | {name: x for name, x in choices.items() if name.startswith("base_beyond")}


def rivals(rows: pd.DataFrame) -> Rows:
    """A memory's lead over each rival in exact replies, over all skills. The fit is the unit."""
    leads = follow_ups.leads(rows).query("task == 'all'").set_index("rival")
    at_edge = follow_ups.worth(rows).groupby("method")["at_edge"].any()
    by_rival = dict(zip(leads.index, stats.estimates(leads, "lead"), strict=True))
    floor = stats.columns("beyond_commonest", by_rival.pop("commonest"))
    for rival, lead in by_rival.items():
        row = {"rival": rival} | stats.columns("lead", lead)
        edge = "A best learning rate lies at the edge of those tried."
        yield row | floor | {"undecided": edge if at_edge[["memory", rival]].any() else None}
