"""A claim is a cell of a saved table, and so is a finding. This reads those cells.

Further columns of the cell's row may hold its interval, the `model`, its `basis`, the `guesser`'s
figure, the address of its `replies`, a `caveat`, and why it is `undecided` or what it `lacks`.
"""

import functools
import math
from dataclasses import replace
from typing import Any

import pandas as pd

from memfront.core import stats
from memfront.core.errors import InputError, first_line
from memfront.core.stats import Estimate
from memfront.report import ledger, measuring
from memfront.report.running import current

TRUTHS = {"True": 1.0, "False": 0.0}  # in a column that also holds numbers


def measure(strictly: bool) -> None:
    """Enter every claim and finding whose cell the ledger names.

    Unless `strictly`, a cell that is not there is passed over: other parameters give other rows.
    """
    running = current()
    read = functools.cache(_saved)
    items: list[ledger.Claim | ledger.Finding] = [*running.listed.values()]
    items += ledger.findings(running.notebook)
    for item in items:
        if not item.cell.table:
            if item.note and item.id not in running.claims:
                measuring.not_run(item.id, item.note)
            continue
        try:
            found = rows(item.cell, read(item.cell.table))
            if isinstance(item, ledger.Finding):
                _finding(item, found)
            else:
                for row in found:
                    _claim(item, row)
        except InputError as error:
            if strictly:
                raise InputError(f"{item.id}: {error.cause}") from None


def _saved(name: str) -> pd.DataFrame:
    running = current()
    path = running.layout.results / f"{name}.csv"
    if name not in running.tables or path.stat().st_size <= 1:
        raise InputError(f"the notebook has saved no table named {name}")
    return pd.read_csv(path)


def rows(cell: ledger.Cell, table: pd.DataFrame) -> list[dict[str, Any]]:
    """The row of `table` that holds a cell, or one for each model, with its place as `row`."""
    place = f"{cell.table} where {cell.where or 'nothing is asked'}"
    try:
        found = table.query(cell.where, engine="python") if cell.where else table
    except Exception as error:  # a query may fail in any of Python's ways
        raise InputError(f"cannot read {place}: {first_line(error)}") from None
    models = found.filter(["model", "basis"]).assign(any=0)
    if found.empty or models.duplicated().any():
        count = "no row" if found.empty else "several rows for one model"
        raise InputError(f"there should be one row of {place}, and there is {count}")
    return [{"row": number} | row for number, row in found.to_dict("index").items()]


def estimate(row: dict[str, Any], column: str) -> Estimate:
    """A cell with its interval: `<column>_low` and `_high`, or the `low` and `high` next to it."""
    if column not in row:
        raise InputError(f"its table has no column {column}")
    following = list(row)[list(row).index(column) + 1 :][:2]
    ends = following if following == ["low", "high"] else [f"{column}_low", f"{column}_high"]
    try:
        value = float(TRUTHS.get(row[column], row[column]))
    except ValueError:
        raise InputError(f"its cell holds {row[column]!r:.40}, which is no number") from None
    return Estimate(value, *(float(row.get(end, math.nan)) for end in ends))


def _text(row: dict[str, Any], name: str, default: str = "") -> str:
    return default if pd.isna(row.get(name)) else str(row[name])


def _filled(text: str, row: dict[str, Any]) -> str:
    """A statement or a note may quote its row, as in `{energy:,}`."""
    try:
        return text.format_map(row)
    except (LookupError, ValueError) as error:
        raise InputError(f"cannot fill in {text!r:.60} from its row: {error}") from None


def _about(cell: ledger.Cell, row: dict[str, Any]) -> dict[str, Any]:
    basis, guesser = _text(row, "basis", "computed"), row.get("guesser", math.nan)
    return {
        "basis": basis,
        "evidence": cell.table,
        "model": _text(row, "model"),
        "placebo": guesser,
    }


def _place(cell: ledger.Cell, row: dict[str, Any]) -> dict[str, Any]:
    """Where the report finds the number's row, and the replies behind it."""
    place = {"row": row["row"]} if current().tables[cell.table] else {}
    return place | ({"replies": row["replies"]} if _text(row, "replies") else {})


def _claim(listed: ledger.Claim, row: dict[str, Any]) -> None:
    running, measured = current(), estimate(row, listed.cell.column)
    if math.isnan(measured.value) and _text(row, "lacks"):
        measuring.not_run(listed.id, row["lacks"], _text(row, "model"))
        return
    notes = [_text(row, "undecided"), _filled(listed.note, row), _text(row, "caveat")]
    listed = replace(listed, note=" ".join(filter(None, notes)))
    if _text(row, "undecided"):
        listed = replace(listed, judged_by="nothing")
    another_sample = listed.judged_by == "sample" and "seed" in running.changed
    if another_sample:
        among = sum(other.judged_by == "sample" for other in running.listed.values())
        measured = replication(measured, among)
    lead = estimate(row, listed.floor) if listed.floor else None
    facts = measuring.about(**_about(listed.cell, row)) | _place(listed.cell, row)
    measuring.judge(listed, measured, facts, lead, another_sample)


def _finding(listed: ledger.Finding, found: list[dict[str, Any]]) -> None:
    """A finding is about the first model that has measured it."""
    known = [row for row in found if not math.isnan(estimate(row, listed.cell.column).value)]
    if not known:
        return
    row, measured = known[0], estimate(known[0], listed.cell.column)
    statement, note = _filled(listed.statement, row), _filled(listed.note, row)
    shown: dict[str, Any] = {"headline": listed.headline, "unit": listed.unit, "note": note}
    measuring.finding(listed.id, statement, measured, **shown, **_about(listed.cell, row))
    current().findings[listed.id] |= _place(listed.cell, row)


def replication(measured: Estimate, among: int) -> Estimate:
    """Where another sample of the same size should land, in all `among` cells 95 times in 100.

    Both samples carry error, which gives √2, and Bonferroni's correction gives the rest.
    """
    wider = math.sqrt(2) * stats.bonferroni_z(among) / stats.Z
    low, high = (measured.value + wider * (end - measured.value) for end in measured[1:])
    return Estimate(measured.value, max(0.0, low), min(1.0, high))
