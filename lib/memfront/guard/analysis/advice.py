"""What a study's numbers recommend, or that they cannot tell."""

import pandas as pd

from memfront.guard.analysis import tables as analysis
from memfront.guard.analysis.paired import ALPHA


def recommend(scores: pd.DataFrame) -> pd.DataFrame:
    """For each model and task, a `strategy` (empty if the data cannot tell) and the `advice`.

    Only differences that survive Holm's correction are acted on.
    """
    rows = []
    for (model, task), cell in scores.groupby(analysis.CELL, sort=False):
        strategy, advice = _on_memory(cell, analysis.accuracy(cell))
        rows.append((model, task, strategy, " ".join([advice, *_on_sampling(cell)])))
    return pd.DataFrame(rows, columns=[*analysis.CELL, "strategy", "advice"])


def _on_memory(cell: pd.DataFrame, table: pd.DataFrame) -> tuple[str, str]:
    baseline = table.strategy.iloc[0]
    tests = analysis.compare(cell, baseline)
    tests = tests[tests.strategy.isin(table.strategy[table.same_as == ""])]
    if tests.empty:
        return "", "The data cannot tell which strategy is best: only one prompt was tried."
    if table.at_floor.all():
        advice = "The data cannot tell: no strategy is clearly above guessing."
        if (lost := (table.no_answer + table.cut_off).mean()) > 0.25:
            advice += f" {lost:.0%} of replies were cut off or gave no answer."
        return "", f"{advice} Try a stronger model or more problems."
    decided = tests[tests.p_holm < ALPHA]
    better = decided[(decided.difference > 0) & (decided.gained > decided.lost)]
    worse = decided[(decided.difference < 0) & (decided.gained < decided.lost)]
    avoid = f" Avoid {', '.join(worse.strategy)}: worse than {baseline}." if len(worse) else ""
    if len(better):
        best = better.loc[better.difference.idxmax()]
        return best.strategy, f"Use {best.strategy}: {_effect(best)} over {baseline}.{avoid}"
    if len(worse):
        return baseline, f"Use {baseline}: nothing is shown to beat it.{avoid}"
    span = f"{100 * tests.low.min():+.0f} to {100 * tests.high.max():+.0f} points"
    advice = (
        f"The data cannot tell the strategies apart: on {table.problems.iloc[0]} problems, "
        f"differences from {baseline} of {span} remain possible."
    )
    if table.tokens.any():
        advice += f" {table.strategy[table.tokens.idxmin()]} spends the fewest tokens."
    return "", advice


def _on_sampling(cell: pd.DataFrame) -> list[str]:
    table = analysis.selectors(cell)
    if table.empty:
        return []
    advice = []
    votes = table[(table.selector == "majority") & (table.p_holm < ALPHA) & (table.difference > 0)]
    if len(votes):
        best = votes.loc[votes.accuracy.idxmax()]
        advice.append(f"A vote of {best.n} samples of {best.strategy} adds {_effect(best)}.")
    else:
        advice.append("A majority vote is not shown to help.")
    if cell.verified.notna().all():
        advice.append("The solver reads these puzzles, and needs no model: memfront guard solve.")
    else:
        best = table.loc[table[table.selector == "oracle"].difference.idxmax()]
        advice.append(f"A perfect verifier would add {_effect(best)} to {best.strategy}.")
    return advice


def _effect(row: pd.Series) -> str:
    interval = f"{100 * row.low:+.0f} to {100 * row.high:+.0f}"
    return f"{100 * row.difference:+.0f} points (95% interval {interval}, Holm p {row.p_holm:.2g})"
