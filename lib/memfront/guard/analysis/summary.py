"""Every table of a study: as data, as text and as files."""

from pathlib import Path

import pandas as pd

from memfront.core import files, formatting
from memfront.core.errors import unknown
from memfront.guard.analysis import advice, page, replies
from memfront.guard.analysis import tables as analysis
from memfront.guard.strategies import canonical
from memfront.guard.studies import scoring

TITLES = {
    "accuracy": "Accuracy, with 95% intervals",
    "comparisons": "Paired differences",
    "factorial": "The 2x2: main effects and interaction",
    "selectors": "Best-of-N, against the first sample (the oracle reads the key)",
    "between_models": "Model against model, on the same problems",
    "across_models": "Across models, with a sign test",
    "rules": "Replies that each built-in rule marks right",
    "recommendations": "Recommendation",
}
# figure: (its table, its plot, what it shows)
FIGURES = {
    "accuracy": ("accuracy", "accuracy", "The accuracy of each strategy, with its interval."),
    "comparisons": ("comparisons", "differences", "Each strategy's difference from the baseline."),
    "pareto": ("accuracy", "pareto", "Each strategy's accuracy against the tokens that it spends."),
    "selectors": ("selectors", "selectors", "The accuracy of each way to pick one sample."),
}
SHARES = ["accuracy", "low", "high", "wrong", "no_answer", "cut_off"]
UNPRINTED = ["chance", "pareto", "same_prompts", "accuracy_low", "accuracy_high"]
HEADINGS = {"p_holm": "corrected p", "at_floor": "near guessing", "same_as": "same prompt as"}


def summarise(scores: pd.DataFrame, baseline: str | None = None) -> dict[str, pd.DataFrame]:
    """The tables that these scores support, by name.

    Strategies are compared with `baseline`: by default M0 or, without it, the first.
    """
    if baseline is not None and (baseline := canonical(baseline)) not in set(scores.strategy):
        raise unknown("baseline", baseline, analysis.in_order(scores.strategy))
    several = scores.model.nunique() > 1
    tables = {
        "accuracy": analysis.accuracy(scores),
        "comparisons": analysis.compare(scores, baseline),
        "factorial": analysis.factorial(scores),
        "selectors": analysis.selectors(scores),
        "between_models": analysis.between_models(scores) if several else [],
        "across_models": analysis.across_models(scores, baseline) if several else [],
        "rules": analysis.rule_gap(scores),
        "recommendations": advice.recommend(scores, baseline),
    }
    return {name: table for name, table in tables.items() if len(table)}


def readable(table: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """A table as text, for a terminal or a page."""
    formats = dict.fromkeys(SHARES, ".0%") | {"p": ".2g", "p_holm": ".2g", "tokens": ".0f"}
    if "accuracy" not in table or "difference" in table:
        formats |= dict.fromkeys(["difference", "low", "high", "median", *models], "+.0%")
    return formatting.cells(table.drop(columns=UNPRINTED, errors="ignore"), formats)


def as_text(tables: dict[str, pd.DataFrame]) -> str:
    """Cell by cell, then across models, and last the recommendations."""
    parts, models = [], list(tables["rules"].model)

    def add(name: str, table: pd.DataFrame) -> None:
        if len(table):
            parts.append(f"{TITLES[name]}\n{readable(table, models).to_string(index=False)}")

    for model, task in tables["rules"][analysis.CELL].itertuples(index=False):
        parts.append(f"== {model} on {task} ==")
        for name in ("accuracy", "comparisons", "factorial", "selectors", "rules"):
            table = tables.get(name, pd.DataFrame(columns=analysis.CELL))
            add(
                name,
                table[(table.model == model) & (table.task == task)].drop(columns=analysis.CELL),
            )
    for name in ("between_models", "across_models"):
        add(name, tables.get(name, pd.DataFrame()))
    advised = [f"{r.model} on {r.task}: {r.advice}" for r in tables["recommendations"].itertuples()]
    return "\n\n".join([*parts, "\n".join([TITLES["recommendations"], *advised])])


def pictures(tables: dict[str, pd.DataFrame]) -> dict[str, bytes]:
    from memfront.core import style
    from memfront.guard.analysis import plots

    return {
        name: style.pictures(getattr(plots, plot)(tables[table]), "png")[0]
        for name, (table, plot, _) in FIGURES.items()
        if table in tables
    }


def as_page(
    title: str,
    tables: dict[str, pd.DataFrame],
    drawn: dict[str, bytes],
    rows: pd.DataFrame,
    notes: list[str],
) -> str:
    models = list(tables["rules"].model)
    shown = {}
    for name in [name for name in tables if name != "recommendations"]:
        table = readable(tables[name], models)
        words = {column: column.replace("_", " ") for column in table if column not in models}
        shown[TITLES[name]] = table.loc[:, ~table.isin(["", "–"]).all()].rename(
            columns=words | HEADINGS
        )
    figures = {FIGURES[name][2]: png for name, png in drawn.items()}
    return page.render(title, tables["recommendations"], figures, shown, rows, notes)


def write(
    folder: Path, marked: pd.DataFrame, tables: dict[str, pd.DataFrame], notes: list[str]
) -> None:
    """Write scores, tables, figures and the page. Remove those that only an earlier run had."""
    scoring.write_scores(folder / "scores.csv", marked)
    for name in TITLES:
        if name in tables:
            files.write_csv(folder / f"{name}.csv", tables[name], "%.6g")
        else:
            (folder / f"{name}.csv").unlink(missing_ok=True)
    drawn, rows = pictures(tables), replies.table(marked)
    for name in FIGURES:
        if name in drawn:
            files.write_bytes(folder / f"{name}.png", drawn[name])
        else:
            (folder / f"{name}.png").unlink(missing_ok=True)
    replies.write(folder, rows)
    title = f"Prompts compared on {', '.join(marked.task.unique())}"
    files.write_text(folder / "report.html", as_page(title, tables, drawn, rows, notes))
