"""What a study's numbers recommend, however its unresolved replies would have turned out."""

import math
from typing import Any, NamedTuple

import pandas as pd

from memfront.core import stats
from memfront.core.stats import ALPHA
from memfront.guard.analysis import tables
from memfront.guard.analysis.marks import UNRESOLVED, under
from memfront.guard.marking.answers import RULES

WITHHELD = "No advice yet: it depends on replies that are unresolved."
REMEDIES = {
    "cut_off": "were cut off: run again with a larger --max-tokens, which asks only for those",
    "missing": "are missing: run again to ask for them",
    "unjudged": "have no verdict: run again with --judge-model, and with a larger "
    "--judge-max-tokens or another judge if this one's words cannot be read",
}


class Advice(NamedTuple):
    strategy: str  # empty if the data cannot tell
    text: str
    more_problems: float = math.nan


def recommend(scores: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """For each model and task, a `strategy` (empty if the data cannot tell) and the `advice`.

    A difference is acted on only if it survives Holm's correction, even when every reply that
    was cut off, is missing or has no verdict is counted against it.
    """
    rows = []
    for (model, task), cell in scores.groupby(tables.CELL, sort=False):
        tried = tables.in_order(cell.strategy)
        base = baseline if baseline and baseline in tried else tried[0]
        found = _on_prompts(cell, base)
        said = [found.text, *_on_replies(cell), *_on_rules(cell, base, found.strategy)]
        said += _on_sampling(cell)
        rows.append((model, task, found.strategy, " ".join(said), found.more_problems))
    return pd.DataFrame(rows, columns=[*tables.CELL, "strategy", "advice", "more_problems"])


def best_models(scores: pd.DataFrame) -> pd.DataFrame:
    """For each pair of models on a task, the better `model`, if the data tell, and `advice`."""
    unresolved = scores.status.isin(UNRESOLVED)
    lucky = {}  # for each model, the tests if its unresolved replies alone were all right
    for model in scores.model.unique():
        right = scores.correct | (unresolved & (scores.model == model))
        tests = tables.between_models(scores.assign(correct=right))
        lucky[model] = dict(list(tests.groupby(["task", "model", "baseline"], sort=False)))
    rows = []
    for pair in lucky[model]:
        task, one, other = pair
        ends = {name: _better_model(lucky[name][pair]) for name in (one, other)}
        winners = ends[one][0]
        if winners != ends[other][0]:
            rows.append((task, "", WITHHELD))
        elif len(winners) == 1:
            (best,) = winners
            said = ends[other if best == one else one][1]
            rows.append((task, best, f"{best} is the better model. {said}"))
        elif winners:
            rows.append((task, "", f"It depends on the prompt. {ends[one][1]}"))
        else:
            span = _span(lucky[other][pair].low.min(), lucky[one][pair].high.max())
            rows.append((task, "", f"The data cannot tell {one} from {other}: differences {span}"))
    return pd.DataFrame(rows, columns=["task", "model", "advice"])


def _better_model(tests: pd.DataFrame) -> tuple[set[str], str]:
    """The models that win under some prompt, and by how much."""
    said, winners = [], set()
    for test in tests[tests.p_holm < ALPHA].itertuples():
        if test.gained > test.lost:
            won, lost, lead = test.model, test.baseline, (test.difference, test.low, test.high)
        else:
            won, lost, lead = test.baseline, test.model, (-test.difference, -test.high, -test.low)
        said.append(f"Under {test.strategy}, {won} beats {lost} by {_effect(lead, test.p_holm)}.")
        winners.add(won)
    return winners, " ".join(said)


def _on_prompts(cell: pd.DataFrame, baseline: str) -> Advice:
    table = tables.accuracy(cell)
    twin = table.same_as[table.strategy == baseline].item() or baseline
    rivals = [name for name in table.strategy[table.same_as == ""] if name != twin]
    if not rivals:
        return Advice("", "Nothing can be compared: there are replies to only one prompt.")
    unresolved = cell.status.isin(UNRESOLVED)
    if table.at_floor.all():
        return Advice("", WITHHELD if unresolved.any() else _on_the_floor(table, cell.rule.iloc[0]))

    def gaps(name: str, lucky: str) -> pd.Series:
        right = cell.correct | (unresolved & (cell.strategy == lucky))
        return tables.gaps(cell.assign(correct=right), name, baseline)

    # Each rival's gains over the baseline, at their least and at their most.
    least = {name: gaps(name, baseline) for name in rivals}
    most = {name: gaps(name, name) for name in rivals} if unresolved.any() else least
    better, worse = _decided(least, most)
    perhaps_better, perhaps_worse = _decided(most, least)
    avoid = f" Avoid {', '.join(worse)}: worse than {baseline}." if worse else ""
    if better:
        best = max(better, key=lambda name: least[name].mean())
        floor = gaps(best, "").mean()
        if any(most[name].mean() > floor for name in perhaps_better if name != best):
            return Advice("", WITHHELD + avoid)
        effect = _effect(stats.difference(least[best]), better[best])
        bound = "" if least[best].equals(most[best]) else "at least "
        return Advice(best, f"Use {best}: {bound}{effect} over {baseline}.{avoid}", 0)
    if worse and not perhaps_better:
        return Advice(baseline, f"Use {baseline}: nothing is shown to beat it.{avoid}", 0)
    if perhaps_better or perhaps_worse:
        return Advice("", WITHHELD + avoid)
    low = min(stats.difference(found).low for found in least.values())
    high = max(stats.difference(found).high for found in most.values())
    said = (
        f"The data cannot tell the strategies apart: on {table.problems.iloc[0]} problems, "
        f"differences from {baseline} {_span(low, high)}"
    )
    if unresolved.any():
        return Advice("", said)
    if table.tokens.any():
        said += f" {table.strategy[table.tokens.idxmin()]} spends the fewest tokens."
    lead = min(rivals, key=lambda name: stats.sign_test(least[name]))
    gained, lost = stats.signs(least[lead])
    if (gained - lost) * least[lead].mean() <= 0:  # then no number of such problems would decide
        return Advice("", said)
    more = max(stats.more_pairs(least[lead], tests=len(rivals)) or 0, 5)
    wanted = f"About {more:,} more problems would decide {lead} against {baseline}"
    return Advice("", f"{said} {wanted}, if the difference is as seen.", more)


def _decided(
    upward: dict[str, pd.Series], downward: dict[str, pd.Series]
) -> tuple[dict[str, float], dict[str, float]]:
    """The rivals that are better by their gaps `upward`, and worse by those `downward`.

    Each comes with its p after Holm's correction.
    """

    def p_of_gain(gaps: pd.Series) -> float:
        gained, lost = stats.signs(gaps)
        return stats.mcnemar(gained, lost) if gained > lost and gaps.mean() > 0 else 1.0

    up = pd.Series({name: p_of_gain(gaps) for name, gaps in upward.items()})
    down = pd.Series({name: p_of_gain(-gaps) for name, gaps in downward.items()})
    corrected = pd.Series(stats.holm(up.clip(upper=down)), up.index)
    decided = corrected[corrected < ALPHA]
    return decided[up < ALPHA].to_dict(), decided[down < ALPHA].to_dict()


def _on_the_floor(table: pd.DataFrame, rule: str) -> str:
    said = "The data cannot tell: no strategy is clearly above guessing."
    if table.no_answer.mean() > 0.25:
        return (
            f"{said} {table.no_answer.mean():.0%} of replies gave no answer: read them. "
            "If they are sentences, mark them with --rule judge."
        )
    if table.accuracy.any():
        return f"{said} Try a stronger model, or more problems."
    hint = "read some. If they are right in other words, mark them with --rule judge"
    hint = hint if rule in RULES else "read some, and check the rule"
    return f"The data cannot tell, since no reply was marked right: {hint}."


def _on_rules(cell: pd.DataFrame, baseline: str, strategy: str) -> list[str]:
    remarks = []
    for rule in RULES:
        marks = cell[f"{rule}_correct"]
        if marks.notna().all() and (marks.astype(bool) != cell.correct).any():
            other = _on_prompts(under(cell, rule), baseline).strategy
            outcome = f"the recommendation would be {other}" if other else "the data could not tell"
            if other != strategy:
                remarks.append(f"Under the rule '{rule}' {outcome}.")
    return remarks


def _on_replies(cell: pd.DataFrame) -> list[str]:
    remarks = []
    for status, remedy in REMEDIES.items():
        found = cell.strategy[cell.status == status]
        if len(found):
            under_which = ", ".join(tables.in_order(found))
            remarks.append(f"{len(found)} of {len(cell)} replies (under {under_which}) {remedy}.")
    if left := cell.problem.nunique() - next(tables.cells(cell))[1].problem.nunique():
        remarks.append(f"The accuracies leave out {left} problems that some strategy lacks.")
    return remarks


def _on_sampling(cell: pd.DataFrame) -> list[str]:
    """Only on the strategies whose replies are all resolved, since any reply may sway a pick."""
    table = tables.selectors(cell)
    table = table[~table.strategy.isin(cell.strategy[cell.status.isin(UNRESOLVED)])]
    if table.empty:
        return []

    def gain(row: pd.Series) -> str:
        return _effect((row.difference, row.low, row.high), row.p_holm)

    advice, helps = [], table[(table.p_holm < ALPHA) & (table.difference > 0)]
    for selector, name in (("majority", "A majority vote"), ("verifier", "Your verifier")):
        own = helps[helps.selector == selector]
        if len(own):
            best = own.loc[own.accuracy.idxmax()]
            advice.append(f"{name} on {best.n} samples of {best.strategy} adds {gain(best)}.")
        elif selector in set(table.selector):
            advice.append(f"{name} is not shown to help.")
        elif selector == "majority":
            advice.append('No vote was held, since most replies have no "Answer:" line to count.')
    if cell.verified.notna().all():
        advice.append("The solver reads these puzzles, and needs no model: memfront guard solve.")
    else:
        best = table.loc[table[table.selector == "oracle"].difference.idxmax()]
        advice.append(f"A perfect verifier would add {gain(best)} to {best.strategy}.")
    return advice


def _effect(estimate: Any, p: float) -> str:
    difference, low, high = map(_points, estimate)
    return f"{difference} points (95% interval {low} to {high}, Holm p {p:.2g})"


def _span(low: float, high: float) -> str:
    return f"of {_points(low)} to {_points(high)} points remain possible."


def _points(share: float) -> str:
    return stats.rounded(100 * share, "+.0f")
