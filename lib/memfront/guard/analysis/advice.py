"""What a study's numbers recommend, or how many more problems would tell."""

import math

import pandas as pd

from memfront.core import stats
from memfront.core.stats import ALPHA
from memfront.guard.analysis import tables
from memfront.guard.marking.answers import RULES
from memfront.guard.studies.scoring import under

WORTH_FINDING = 0.1  # the gain that more problems are counted for, where none is seen


def recommend(scores: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """For each model and task, a `strategy` (empty if the data cannot tell) and the `advice`.

    Only differences that survive Holm's correction are acted on.
    """
    rows, offered = [], scores.groupby("task").strategy.unique()
    for (model, task), cell in scores.groupby(tables.CELL, sort=False):
        tried = tables.in_order(cell.strategy)
        base = baseline if baseline and baseline in tried else tried[0]
        strategy, advice, more = _on_memory(cell, base)
        remarks = [*_on_rules(cell, base, strategy), *_on_replies(cell), *_on_sampling(cell)]
        if lacking := [name for name in offered[task] if name not in tried]:
            remarks.append(f"It has no current replies under {', '.join(lacking)}: run those too.")
        rows.append((model, task, strategy, " ".join([advice, *remarks]), more))
    return pd.DataFrame(rows, columns=[*tables.CELL, "strategy", "advice", "more_problems"])


def best_models(tests: pd.DataFrame) -> pd.DataFrame:
    """From `tables.between_models`: each pair's better `model`, if the data tell, and `advice`."""
    rows = []
    for (task, one, other), pair in tests.groupby(["task", "model", "baseline"], sort=False):
        said, winners = [], set()
        for _, test in pair[pair.p_holm < ALPHA].iterrows():
            won, lost = (one, other) if test.gained > test.lost else (other, one)
            if won == other:
                test[["difference", "low", "high"]] = [-test.difference, -test.high, -test.low]
            said.append(f"Under {test.strategy}, {won} beats {lost} by {_effect(test)}.")
            winners.add(won)
        best = winners.pop() if len(winners) == 1 else ""
        span = f"{_points(pair.low.min())} to {_points(pair.high.max())} points"
        unclear = f"The data cannot tell {one} from {other}: differences of {span} remain possible."
        opening = f"{best} is the better model." if best else "It depends on the prompt."
        rows.append((task, best, " ".join([opening, *said]) if said else unclear))
    return pd.DataFrame(rows, columns=["task", "model", "advice"])


def _on_memory(cell: pd.DataFrame, baseline: str) -> tuple[str, str, float]:
    table, tests = tables.accuracy(cell), tables.compare(cell, baseline)
    distinct = tests.strategy.isin(table.strategy[table.same_as == ""])
    tests = tests[distinct & ~tests.same_prompts.astype(bool)]
    if tests.empty:
        return "", "Nothing can be compared: there are replies to only one prompt.", math.nan
    more, wanted = _more_problems(tests)
    if table.at_floor.all():
        advice = "The data cannot tell: no strategy is clearly above guessing."
        if (lost := (table.no_answer + table.cut_off).mean()) > 0.25:
            return (
                "",
                f"{advice} {lost:.0%} of replies were cut off or gave no answer: read them. "
                "If they are sentences, mark them with --rule judge.",
                math.nan,
            )
        if not table.accuracy.any():
            hint = "read some. If they are right in other words, mark them with --rule judge"
            hint = hint if cell.rule.iloc[0] in RULES else "read some, and check the rule"
            return "", f"The data cannot tell, since no reply was marked right: {hint}.", math.nan
        return "", f"{advice} Try a stronger model. {wanted}", more
    decided = tests[tests.p_holm < ALPHA]
    better = decided[(decided.difference > 0) & (decided.gained > decided.lost)]
    worse = decided[(decided.difference < 0) & (decided.gained < decided.lost)]
    avoid = f" Avoid {', '.join(worse.strategy)}: worse than {baseline}." if len(worse) else ""
    if len(better):
        best = better.loc[better.difference.idxmax()]
        return best.strategy, f"Use {best.strategy}: {_effect(best)} over {baseline}.{avoid}", 0
    if len(worse):
        return baseline, f"Use {baseline}: nothing is shown to beat it.{avoid}", 0
    span = f"{_points(tests.low.min())} to {_points(tests.high.max())} points"
    advice = (
        f"The data cannot tell the strategies apart: on {table.problems.iloc[0]} problems, "
        f"differences from {baseline} of {span} remain possible. {wanted}"
    )
    if table.tokens.any():
        advice += f" {table.strategy[table.tokens.idxmin()]} spends the fewest tokens."
    return "", advice, more


def _more_problems(tests: pd.DataFrame) -> tuple[int, str]:
    """How many give the clearest difference four chances in five, after Holm's correction."""
    lead = tests.loc[(tests.gained - tests.lost).abs().idxmax()]
    gained, lost, count = int(lead.gained), int(lead.lost), int(lead.problems)
    what = f"decide {lead.strategy} against {lead.baseline}, if the difference is as seen"
    if gained == lost:
        gained = min(gained + math.ceil(WORTH_FINDING * count), count)
        lost = min(lost, count - gained)
        what = f"show a difference of {100 * (gained - lost) / count:.0f} points"
    changes = [1] * gained + [-1] * lost + [0] * (count - gained - lost)
    more = int(float(f"{max(stats.more_pairs(changes, tests=len(tests)) or 0, 5):.2g}"))
    return more, f"About {more:,} more problems would {what}."


def _on_rules(cell: pd.DataFrame, baseline: str, strategy: str) -> list[str]:
    remarks = []
    for rule in RULES:
        marks = cell[f"{rule}_correct"]
        if marks.notna().all() and (marks.astype(bool) != cell.correct).any():
            other = _on_memory(under(cell, rule), baseline)[0]
            outcome = f"the recommendation would be {other}" if other else "the data could not tell"
            remarks += [f"Under the rule '{rule}' {outcome}."] * (other != strategy)
    return remarks


def _on_replies(cell: pd.DataFrame) -> list[str]:
    remarks = []
    if (share := cell.still_thinking.mean()) > 0.1:
        remarks.append(
            f"{share:.0%} of replies ended while the model was still thinking: give --thinking or "
            "a larger --max-tokens, or turn thinking off in the server."
        )
    elif (cut := (cell.status == "cut_off").groupby(cell.strategy).mean()).max() > 0.1:
        remarks.append(
            f"Under {cut.idxmax()}, {cut.max():.0%} of replies were cut off and count as wrong: a "
            "larger --max-tokens may change the result."
        )
    if unjudged := (cell.status == "unjudged").sum():
        remarks.append(
            f"The judge's verdict on {unjudged} of {len(cell)} replies could not be read, so they "
            "count as wrong. If they are many, choose another judge."
        )
    if left := cell.problem.nunique() - next(tables.cells(cell))[1].problem.nunique():
        remarks.append(f"The accuracies leave out {left} problems that some strategy lacks.")
    return remarks


def _on_sampling(cell: pd.DataFrame) -> list[str]:
    table = tables.selectors(cell)
    if table.empty:
        return []
    advice, helps = [], table[(table.p_holm < ALPHA) & (table.difference > 0)]
    repeated = cell.duplicated(["strategy", "problem", "vote"]) & (cell.vote >= 0)
    agreeing = repeated.groupby([cell.strategy, cell.problem]).any().mean()
    for selector, name in (("majority", "A majority vote"), ("verifier", "Your verifier")):
        if len(own := helps[helps.selector == selector]):
            best = own.loc[own.accuracy.idxmax()]
            advice.append(f"{name} on {best.n} samples of {best.strategy} adds {_effect(best)}.")
        elif selector == "majority" and agreeing < 0.5:
            advice.append(
                "No vote could be held: on most problems, no two samples gave answers that read "
                "the same."
            )
        elif selector in set(table.selector):
            advice.append(f"{name} is not shown to help.")
    if cell.verified.notna().all():
        advice.append("The solver reads these puzzles, and needs no model: memfront guard solve.")
    else:
        best = table.loc[table[table.selector == "oracle"].difference.idxmax()]
        advice.append(f"A perfect verifier would add {_effect(best)} to {best.strategy}.")
    return advice


def _effect(row: pd.Series) -> str:
    interval = f"{_points(row.low)} to {_points(row.high)}"
    return f"{_points(row.difference)} points (95% interval {interval}, Holm p {row.p_holm:.2g})"


def _points(share: float) -> str:
    return stats.rounded(100 * share, "+.0f")
