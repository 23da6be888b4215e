"""Every table of a study: as data, as text and as files."""

from pathlib import Path

import pandas as pd

from memfront.core import files
from memfront.guard.analysis import advice
from memfront.guard.analysis import tables as analysis
from memfront.guard.studies import scoring

TITLES = {
    "accuracy": "Accuracy, with 95% intervals",
    "comparisons": "Paired differences",
    "factorial": "The 2x2: main effects and interaction",
    "selectors": "Best-of-N, against the first sample (the oracle reads the key)",
    "across_models": "Across models, with a sign test",
    "rules": "Replies marked right by our rule and by the authors'",
    "recommendations": "Recommendation",
}
FIGURES = ("accuracy", "pareto", "selectors")
SHARES = ["accuracy", "low", "high", "wrong", "no_answer", "cut_off", "difference", "median"]
UNPRINTED = ["chance", "pareto", "same_prompts", "accuracy_low", "accuracy_high"]


def summarise(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables that these scores support, by name."""
    tables = {
        "accuracy": analysis.accuracy(scores),
        "comparisons": analysis.compare(scores, analysis.in_order(scores.strategy)[0]),
        "factorial": analysis.factorial(scores),
        "selectors": analysis.selectors(scores),
        "across_models": analysis.across_models(scores) if scores.model.nunique() > 1 else [],
        "rules": analysis.rule_gap(scores),
        "recommendations": advice.recommend(scores),
    }
    return {name: table for name, table in tables.items() if len(table)}


def as_text(tables: dict[str, pd.DataFrame]) -> str:
    """Cell by cell, then across models, and last the recommendations."""
    parts = []
    for model, task in tables["rules"][analysis.CELL].itertuples(index=False):
        parts.append(f"== {model} on {task} ==")
        for name in ("accuracy", "comparisons", "factorial", "selectors", "rules"):
            table = tables.get(name, pd.DataFrame(columns=analysis.CELL))
            own = table[(table.model == model) & (table.task == task)].drop(columns=analysis.CELL)
            if len(own):
                parts.append(f"{TITLES[name]}\n{_printed(own, SHARES)}")
    if "across_models" in tables:
        shares = [*SHARES, *tables["rules"].model]
        parts.append(f"{TITLES['across_models']}\n{_printed(tables['across_models'], shares)}")
    advised = [f"{r.model} on {r.task}: {r.advice}" for r in tables["recommendations"].itertuples()]
    return "\n\n".join([*parts, "\n".join([TITLES["recommendations"], *advised])])


def _printed(table: pd.DataFrame, shares: list[str]) -> str:
    formats = dict.fromkeys(shares, "{:.0%}".format) | {"tokens": "{:.0f}".format}
    shown = table.drop(columns=UNPRINTED, errors="ignore")
    return shown.to_string(index=False, formatters=formats, float_format="{:.3g}".format, na_rep="")


def write(folder: Path, scores: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> None:
    """Write the scores, tables and figures, and remove those that an earlier run alone had."""
    from memfront.core import style
    from memfront.guard.analysis import plots

    scoring.write_scores(folder / "scores.csv", scores)
    for name in TITLES:
        if name in tables:
            files.write_csv(folder / f"{name}.csv", tables[name], "%.6g")
        else:
            (folder / f"{name}.csv").unlink(missing_ok=True)
    for name in FIGURES:
        table = tables.get("accuracy" if name == "pareto" else name)
        if table is None:
            (folder / f"{name}.png").unlink(missing_ok=True)
        else:
            style.save(getattr(plots, name)(table), folder / f"{name}.png")
