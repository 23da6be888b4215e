"""Tables from scores. Everything is paired by problem, within one model on one task (a cell)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import stats
from memfront.core.errors import InputError
from memfront.core.stats import Estimate, proportion
from memfront.guard import selection
from memfront.guard.analysis.marks import STATUSES, UNRESOLVED
from memfront.guard.strategies import BLOCKS, STRATEGIES

CELL = ["model", "task"]
FLOOR = 0.05  # for open answers, what counts as no better than guessing
TEST = ["difference", "low", "high", "gained", "lost", "p"]
TESTED = ["majority", "solver", "verifier", "oracle"]
NOTHING = Estimate(0.0, 0.0, 0.0)
# Weights of the plain, W, G and Q corners.
EFFECTS = {
    "fallback": (-0.5, -0.5, 0.5, 0.5),
    "wording": (-0.5, 0.5, -0.5, 0.5),
    "interaction": (1.0, -1.0, -1.0, 1.0),
}


def in_order(strategies: Sequence[str]) -> list[str]:
    present = set(strategies)
    return [name for name in STRATEGIES if name in present] + sorted(present - set(STRATEGIES))


def cells(scores: pd.DataFrame) -> Iterator[tuple[tuple[str, str], pd.DataFrame]]:
    """Each cell, cut down to the problems and samples that all of its strategies have."""
    for (model, task), cell in scores.groupby(CELL, sort=False):
        have = cell.groupby(["problem", "sample"]).strategy.transform("size")
        common = cell[have == cell.strategy.nunique()]
        if common.empty:
            raise InputError(f"{model} on {task} has no problem yet under all of its strategies")
        yield (model, task), common


def _by_problem(cell: pd.DataFrame) -> pd.DataFrame:
    """The share of right samples: [problems, strategies]."""
    shares = cell.groupby(["problem", "strategy"]).correct.mean().unstack()
    return shares[in_order(shares.columns)]


def _twins(cell: pd.DataFrame) -> dict[str, str]:
    """For each strategy, the first that has the same prompts."""
    prompts = defaultdict(set)
    for name, problem, prompt in cell[["strategy", "problem", "prompt"]].to_numpy():
        prompts[name].add((problem, prompt or name))  # an unknown prompt equals no other
    first: dict[Any, str] = {}
    return {name: first.setdefault(frozenset(prompts[name]), name) for name in in_order([*prompts])}


def _test(differences: Any, identical: bool = False, limit: float = 1.0) -> tuple[Any, ...]:
    estimate = NOTHING if identical else stats.difference(differences, limit)
    return *estimate, *stats.signs(differences), stats.sign_test(differences)


def accuracy(scores: pd.DataFrame) -> pd.DataFrame:
    """Each strategy's accuracy with Wilson's interval, its kinds of failure, and its cost.

    `at_floor`: the interval does not clear guessing. `pareto`: nothing cheaper does as well.
    """
    tables = []
    for (model, task), cell in cells(scores):
        shares, twins = _by_problem(cell), _twins(cell)
        measures = {s: cell.status == s for s in STATUSES[1:]}
        measures |= {"chance": cell.chance, "tokens": cell.prompt_tokens + cell.tokens}
        means = pd.DataFrame(measures).groupby(cell.strategy).mean()
        table = pd.DataFrame(
            [
                (model, task, name, len(right), *proportion(right.sum(), len(right)))
                for name, right in shares.items()
            ],
            columns=[*CELL, "strategy", "problems", "accuracy", "low", "high"],
        ).join(means, on="strategy")
        table["same_as"] = [twins[name] if twins[name] != name else "" for name in shares]
        table["at_floor"] = table.low <= table.chance.clip(lower=FLOOR)
        tables.append(table.assign(pareto=pareto(table.tokens, table.accuracy)))
    return pd.concat(tables, ignore_index=True)


def pareto(cost: Any, merit: Any) -> Any:
    """Whether each point has no other that is as good on both counts and better on one."""
    cost, merit = np.asarray(cost)[:, None], np.asarray(merit)[:, None]
    as_good = (cost >= cost.T) & (merit <= merit.T)
    return ~(as_good & ((cost > cost.T) | (merit < merit.T))).any(axis=1)


def gaps(cell: pd.DataFrame, one: str, other: str, by: str = "strategy") -> pd.Series:
    """For each problem, the accuracy of `one` less that of `other`, on the samples both have."""
    right = cell.pivot(index=["problem", "sample"], columns=by, values="correct")
    both = right.reindex(columns=[one, other]).dropna().astype(float)
    return (both[one] - both[other]).groupby("problem").mean()


def compare(scores: pd.DataFrame, baseline: str | None = "M0") -> pd.DataFrame:
    """Each strategy against `baseline`, or with None against its cell's first strategy.

    The test is McNemar's with one sample, and the sign test on problems with several. Holm's
    correction counts a cell's distinct prompts once.
    """
    rows = []
    for key, cell in scores.groupby(CELL, sort=False):
        twins = _twins(next(cells(cell))[1])
        if (base := baseline or next(iter(twins))) not in twins:
            continue
        found = {name: gaps(cell, name, base) for name in twins if name != base}
        tests = {name: _test(found[name], twins[name] == twins[base]) for name in found}
        distinct = {twins[n]: test[-1] for n, test in tests.items() if twins[n] != twins[base]}
        adjusted = dict(zip(distinct, stats.holm(list(distinct.values())), strict=True))
        for name, test in tests.items():
            p_holm, same = adjusted.get(twins[name], 1.0), twins[name] == twins[base]
            rows.append((*key, name, base, len(found[name]), *test, p_holm, same))
    columns = [*CELL, "strategy", "baseline", "problems", *TEST, "p_holm", "same_prompts"]
    return pd.DataFrame(rows, columns=columns)


def between_models(scores: pd.DataFrame) -> pd.DataFrame:
    """Each pair of models under each distinct strategy, with Holm's correction over a task."""
    rows = []
    for task, cell in scores.groupby("task", sort=False):
        for strategy in dict.fromkeys(_twins(cell).values()):
            own = cell[cell.strategy == strategy]
            for other, model in combinations(own.model.unique(), 2):
                if len(found := gaps(own, model, other, "model")):
                    rows.append((task, strategy, model, other, len(found), *_test(found)))
    table = pd.DataFrame(rows, columns=["task", "strategy", "model", "baseline", "problems", *TEST])
    return table.assign(p_holm=table.groupby("task").p.transform(stats.holm))


def factorial(scores: pd.DataFrame) -> pd.DataFrame:
    """Main effects and interaction of each whole 2x2. `inert` ones cancel prompt by prompt."""
    rows = []
    for key, cell in cells(scores):
        shares, twins = _by_problem(cell), _twins(cell)
        for family in BLOCKS:
            corners = [family + suffix for suffix in ("", "W", "G", "Q")]
            if not set(corners) <= set(shares):
                continue
            for effect, weights in EFFECTS.items():
                net = pd.Series(weights).groupby([twins[corner] for corner in corners]).sum()
                inert, limit = not net.any(), sum(map(abs, weights)) / 2
                test = _test(shares[corners].to_numpy() @ weights, inert, limit)
                rows.append((*key, family, effect, len(shares), *test, inert))
    table = pd.DataFrame(rows, columns=[*CELL, "family", "effect", "problems", *TEST, "inert"])
    return _with_holm(table, ~table.inert.astype(bool))


def _with_holm(table: pd.DataFrame, tested: pd.Series) -> pd.DataFrame:
    adjusted = table[tested].groupby(CELL).p.transform(stats.holm)
    return table.assign(p_holm=adjusted.reindex(table.index))


def selections(scores: pd.DataFrame, n: int | None = None) -> pd.DataFrame:
    """Whether each selector's pick from the first `n` samples is right, and the tokens spent.

    A sample beyond the first `n` appears as "separate": a baseline from outside the pool.
    """
    drawn: dict[tuple[str, ...], dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    scores = scores if "verifier" in scores else scores.assign(verifier=np.nan)
    for sample in scores.sort_values("sample", kind="stable").itertuples():
        drawn[sample.model, sample.task, sample.strategy][sample.problem].append(sample)
    rows, seen = [], set()
    yes_or_no = scores.verifier.isin([-np.inf, 0, 1]).all()  # an unfinished reply has -inf
    for key, problems in drawn.items():
        prompts = [sample.prompt for own in problems.values() for sample in own]
        coincides = (*key[:2], *prompts) in seen and all(prompts)
        seen.add((*key[:2], *prompts))
        size = n or max(map(len, problems.values()))
        for problem, own in problems.items():
            if 1 < size <= len(own) and not coincides:
                picks = _picks(own[:size], own[size:], yes_or_no)
                rows += [(*key, size, problem, name, *pick) for name, pick in picks.items()]
    columns = [*CELL, "strategy", "n", "problem", "selector", "correct", "tokens"]
    return pd.DataFrame(rows, columns=columns)


def _picks(pool: list[Any], spare: list[Any], yes_or_no: bool) -> dict[str, tuple[float, int]]:
    def cost(samples: list[Any]) -> int:  # the samples share one reading of the prompt
        return samples[0].prompt_tokens + sum(sample.tokens for sample in samples)

    candidates = [
        selection.Candidate(None if s.vote < 0 else s.vote, s.verified, s.verifier, s.correct)
        for s in pool
    ]
    picks = {}
    for name in ["first", *TESTED]:
        if np.isnan(merits := selection.merits(name, candidates)).any():
            continue
        right = pool[selection.pick(merits)].correct
        picks[name] = (right, cost(pool[:1] if name == "first" else pool))
        if name == "first" and spare:
            picks["separate"] = (spare[0].correct, cost(spare[:1]))
        if name == "solver" or (name == "verifier" and yes_or_no):  # the first yes is enough
            accepted = next((n for n, merit in enumerate(merits, 1) if merit == 1), len(pool))
            picks[f"{name}, stopping"] = (right, cost(pool[:accepted]))
    if pool[0].chance:
        picks["oracle on guesses"] = (1 - (1 - pool[0].chance) ** len(pool), 0)
    return {name: (float(right), tokens) for name, (right, tokens) in picks.items()}


def selectors(scores: pd.DataFrame, n: int | None = None, baseline: str = "first") -> pd.DataFrame:
    """Each selector's accuracy and cost, and its test against `baseline`.

    "oracle" reads the key: it is pass@n, an upper bound. "oracle on guesses" is what it would
    score on blind guesses, which is an expectation and so has no test. No vote is held where most
    finished replies give no answer that can be read.

    Args:
        scores: What `score` gave, with several samples of each prompt.
        n: How many of those are picked from. By default all are.
        baseline: "first", or "separate" for the sample that follows those `n`.
    """
    rows = []
    mute = (scores.vote < 0) & ~scores.status.isin(UNRESOLVED)
    unreadable = mute.groupby([scores.model, scores.task, scores.strategy]).mean() > 0.5
    for key, picks in selections(scores, n).groupby([*CELL, "strategy", "n"], sort=False):
        if unreadable[key[:3]]:
            picks = picks[picks.selector != "majority"]
        right = picks.pivot(index="problem", columns="selector", values="correct")
        for name, own in picks.groupby("selector", sort=False) if baseline in right else ():
            estimate = proportion(own.correct.sum(), len(own))
            test = _test((right[name] - right[baseline]).dropna(), name == baseline)
            if name == "oracle on guesses":
                estimate, test = Estimate(*[estimate.value] * 3), (np.nan,) * len(TEST)
            rows.append((*key, name, len(own), *estimate, own.tokens.mean(), *test))
    columns = [*CELL, "strategy", "n", "selector", "problems", "accuracy", "accuracy_low"]
    table = pd.DataFrame(rows, columns=[*columns, "accuracy_high", "tokens", *TEST])
    return _with_holm(table, table.selector.isin(TESTED))


def across_models(scores: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """The paper's cross-model table: each model's difference, their median, and a sign test."""
    guarded = compare(scores, "M3").query("strategy in ['M3W', 'M3G', 'M3Q']")
    picked = selectors(scores).query("selector in @TESTED")
    contrasts = [
        (row.task, f"{row.strategy} - {row.baseline}", row.model, row.difference)
        for table in (compare(scores, baseline), guarded)
        for row in table.itertuples()
    ] + [
        (row.task, f"{row.strategy}: {row.selector} of {row.n} - first", row.model, row.difference)
        for row in picked.itertuples()
    ]
    tidy = pd.DataFrame(
        dict.fromkeys(contrasts).keys(), columns=["task", "contrast", "model", "difference"]
    )
    rows = []
    for (task, contrast), group in tidy.groupby(["task", "contrast"], sort=False):
        positive, negative = stats.signs(group.difference)
        rows.append(
            {"task": task, "contrast": contrast}
            | dict.fromkeys(tidy.model, np.nan)
            | dict(zip(group.model, group.difference, strict=True))
            | {"median": group.difference.median(), "positive": positive}
            | {"tied": len(group) - positive - negative, "negative": negative}
            | {"p": stats.sign_test(group.difference)}
        )
    return pd.DataFrame(rows)


def rule_gap(scores: pd.DataFrame) -> pd.DataFrame:
    """How far the authors' rule and ours differ, over the distinct replies of each cell."""
    replies = scores[
        ~scores.duplicated([*CELL, "problem", "prompt", "sample"]) | (scores.prompt == "")
    ]
    replies = replies[replies.strict_correct.notna()]  # those with a key
    strict, paper = replies.strict_correct.astype(bool), replies.paper_correct.astype(bool)
    marks = replies[CELL].assign(replies=1, strict=strict, paper=paper)
    marks = marks.assign(only_paper=paper & ~strict, only_strict=strict & ~paper)
    marks["contains"] = replies.contains_correct.astype(float)
    return marks.groupby(CELL, sort=False, as_index=False).sum(min_count=1)
