"""Every table of a study: as data, as text and as files."""

import base64
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import files, formatting
from memfront.core.errors import unknown
from memfront.guard.analysis import advice, marks, page, replies
from memfront.guard.analysis import tables as analysis
from memfront.guard.strategies import canonical

TITLES = {
    "accuracy": "Accuracy, with 95% intervals",
    "comparisons": "Paired differences",
    "factorial": "The 2x2: main effects and interaction",
    "selectors": "Best-of-N, against the first sample (the oracle reads the key)",
    "between_models": "Model against model, on the same problems",
    "across_models": "Across models, with a sign test",
    "rules": "Replies that each built-in rule marks right",
    "best_models": "Which model is better",
    "recommendations": "Recommendation",
}
# figure: (its table, its plot, what it shows)
FIGURES = {
    "accuracy": ("accuracy", "accuracy", "The accuracy of each strategy, with its interval."),
    "comparisons": ("comparisons", "differences", "Each strategy's difference from the baseline."),
    "pareto": ("accuracy", "pareto", "Each strategy's accuracy against the tokens that it spends."),
    "selectors": ("selectors", "selectors", "The accuracy of each way to pick one sample."),
}
FILES = [f"{name}.csv" for name in ("scores", *TITLES)] + [f"{name}.png" for name in FIGURES]
FILES += [replies.FILE, "report.html"]
SHARES = ["accuracy", "low", "high", *marks.STATUSES]
UNPRINTED = ["chance", "pareto", "same_prompts", "accuracy_low", "accuracy_high"]
HEADINGS = {"p_holm": "corrected p", "at_floor": "near guessing", "same_as": "same prompt as"}


def summarise(scores: pd.DataFrame, baseline: str | None = None) -> dict[str, pd.DataFrame]:
    """The tables that `scores` support, by name: "accuracy", "comparisons", "selectors" and so on.

    `scores` come from `score` or `rescore`. Strategies are compared with `baseline`, which by
    default is M0 or, without that, the first.
    """
    if baseline is not None and (baseline := canonical(baseline)) not in set(scores.strategy):
        raise unknown("baseline", baseline, analysis.in_order(scores.strategy))
    several = scores.model.nunique() > 1
    pairs = analysis.between_models(scores) if several else []
    tables = {
        "accuracy": analysis.accuracy(scores),
        "comparisons": analysis.compare(scores, baseline),
        "factorial": analysis.factorial(scores),
        "selectors": analysis.selectors(scores),
        "between_models": pairs,
        "across_models": analysis.across_models(scores, baseline) if several else [],
        "rules": analysis.rule_gap(scores),
        "best_models": advice.best_models(scores) if len(pairs) else [],
        "recommendations": advice.recommend(scores, baseline),
    }
    return {name: table for name, table in tables.items() if len(table)}


def readable(table: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """A table as text, for a terminal or a page."""
    formats = dict.fromkeys(SHARES, ".0%") | {"p": ".2g", "p_holm": ".2g", "tokens": ".0f"}
    if "accuracy" not in table or "difference" in table:
        formats |= dict.fromkeys(["difference", "low", "high", "median", *models], "+.0%")
    idle = [name for name in ("unjudged", "missing") if name in table and not table[name].any()]
    return formatting.cells(table.drop(columns=UNPRINTED + idle, errors="ignore"), formats)


def as_text(tables: dict[str, pd.DataFrame]) -> str:
    """Cell by cell, then across models, and last the recommendations."""
    parts, models = [], list(tables["recommendations"].model)

    def add(name: str, table: pd.DataFrame) -> None:
        if len(table):
            parts.append(f"{TITLES[name]}\n{readable(table, models).to_string(index=False)}")

    for model, task in tables["recommendations"][analysis.CELL].itertuples(index=False):
        parts.append(f"== {model} on {task} ==")
        for name in ("accuracy", "comparisons", "factorial", "selectors", "rules"):
            table = tables.get(name, pd.DataFrame(columns=analysis.CELL))
            add(
                name,
                table[(table.model == model) & (table.task == task)].drop(columns=analysis.CELL),
            )
    for name in ("between_models", "across_models"):
        add(name, tables.get(name, pd.DataFrame()))
    advised = [f"{subject}: {text}" for subject, text in _advice(tables)]
    return "\n\n".join([*parts, "\n".join([TITLES["recommendations"], *advised])])


def _advice(tables: dict[str, pd.DataFrame]) -> list[tuple[str, str]]:
    """What each piece of advice is about, and its text."""
    on_models = tables["best_models"].itertuples() if "best_models" in tables else ()
    return [(f"The models on {row.task}", row.advice) for row in on_models] + [
        (f"{row.model} on {row.task}", row.advice) for row in tables["recommendations"].itertuples()
    ]


def _stand_ins(tables: dict[str, pd.DataFrame]) -> dict[str, dict[str, str]]:
    """For each column of names, what the plots call those that they cannot show."""
    from memfront.guard.analysis.plots import stand_ins

    return {
        name: stand_ins(tables["accuracy"][name], name) for name in (*analysis.CELL, "strategy")
    }


def pictures(tables: dict[str, pd.DataFrame]) -> dict[str, bytes]:
    """The ways to pick a sample are drawn for the recommended strategy, or the most accurate."""
    from memfront.core import style
    from memfront.guard.analysis import plots

    if "selectors" in tables:
        advised = tables["recommendations"][[*analysis.CELL, "strategy"]].assign(rank=2.0)
        seen = tables["accuracy"][[*analysis.CELL, "strategy"]].assign(
            rank=tables["accuracy"].accuracy
        )
        ranks = pd.concat([advised, seen]).drop_duplicates([*analysis.CELL, "strategy"])
        ranked = tables["selectors"].merge(ranks)
        best = ranked["rank"] == ranked.groupby(analysis.CELL)["rank"].transform("max")
        tables = tables | {"selectors": ranked[best]}
    names = _stand_ins(tables)
    names |= dict.fromkeys(("baseline", "same_as"), names["strategy"])
    return {
        name: style.pictures(getattr(plots, plot)(tables[table].replace(names)), "png")[0]
        for name, (table, plot, _) in FIGURES.items()
        if table in tables
    }


def as_page(
    title: str,
    tables: dict[str, pd.DataFrame],
    drawn: dict[str, bytes],
    rows: pd.DataFrame,
    notes: list[str],
    made: dict[str, Any] | None = None,
    back: str = "",
) -> str:
    """`made` has a run's templates, rubric, sampling and command. `back` is a page to link to."""
    models = list(tables["recommendations"].model)
    shown = {}
    for name in [name for name in tables if "advice" not in tables[name]]:
        table = readable(tables[name], models)
        words = {column: column.replace("_", " ") for column in table if column not in models}
        shown[TITLES[name]] = table.loc[:, ~table.isin(["", "–"]).all()].rename(
            columns=words | HEADINGS
        )
    figures = {FIGURES[name][2]: base64.b64encode(png).decode() for name, png in drawn.items()}
    legend = {a: name for own in _stand_ins(tables).values() for name, a in own.items()}
    return page.render(
        rows,
        title=title,
        advice=_advice(tables),
        figures=figures,
        legend=legend if drawn else {},
        tables=shown,
        notes=notes,
        made=made or {},
        back=back,
    )


def write(
    folder: Path,
    marked: pd.DataFrame,
    tables: dict[str, pd.DataFrame],
    notes: list[str],
    made: dict[str, Any],
) -> None:
    """Write the scores, tables, figures and page, in place of any that are there."""
    drawn, rows = pictures(tables), replies.table(marked)
    for name in FILES:
        (folder / name).unlink(missing_ok=True)
    marks.write(folder / "scores.csv", marked)
    for name, table in tables.items():
        files.write_csv(folder / f"{name}.csv", table, "%.6g")
    for name, picture in drawn.items():
        files.write_bytes(folder / f"{name}.png", picture)
    replies.write(folder, rows)
    title = f"Prompts compared on {', '.join(marked.task.unique())}"
    files.write_text(folder / "report.html", as_page(title, tables, drawn, rows, notes, made))
