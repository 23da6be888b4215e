"""Merging every notebook's stored measurements into the tables of claims and findings."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import pandas as pd

from memfront.core import files, paths
from memfront.core.errors import InputError
from memfront.core.recordings import read_manifest
from memfront.report import ledger
from memfront.report.layout import Layout
from memfront.report.outputs import FLOAT_FORMAT

FORMAT_VERSION = 1
NUMBERS = ["measured", "low", "high"]
CLAIM_COLUMNS = ["id", "paper", "notebook", "statement", "published", *NUMBERS]
CLAIM_COLUMNS += ["verdict", "basis", "headline", "note", *ledger.ADDED_COLUMNS, "placebo", "model"]
FINDING_COLUMNS = ["id", "paper", "notebook", "statement", *NUMBERS]
FINDING_COLUMNS += ["basis", "headline", "note", "evidence", "placebo", "model"]
UNSTATED = {"evidence": "", "placebo": math.nan, "model": "", "row": None, "replies": ""}
FLOATS = dict.fromkeys([*NUMBERS, "placebo"], float)

Measurements = dict[str, dict[str, Any]]  # by notebook


def paper_of(notebook: str) -> str:
    """`11_support_main` belongs to `support`. A reader's own notebook belongs to no paper."""
    if not (paths.NOTEBOOKS / f"{notebook}.py").exists():
        return ledger.OWN
    return notebook.partition("_")[2].partition("_")[0]


def load(layout: Layout) -> Measurements:
    """What each notebook last measured in this folder. A damaged file counts as not run."""
    found = {}
    for path in sorted(layout.measurements.glob("*.json")):
        try:
            found[path.stem] = read_manifest(path)
        except InputError as error:
            found[path.stem] = nothing(f"Its stored measurements are unreadable: {error.cause}.")
    return found


def nothing(reason: str) -> dict[str, Any]:
    """The measurements of a notebook that has none to give."""
    return {"claims": {}, "findings": {}, "key_figure": None, "tradeoff": None, "reason": reason}


def standing(layout: Layout) -> Measurements:
    """As `load`, but a notebook whose latest run failed has measured nothing."""
    found = load(layout)
    for name in (path.stem for path in paths.notebooks()):
        with suppress(OSError, ValueError, LookupError, TypeError):  # it has no readable run
            executed = json.loads((layout.executed / f"{name}.ipynb").read_bytes())
            if executed["metadata"]["memfront"]["error"]:
                cause = f"Its notebook, {name}, failed; see the failing cell on its page."
                found[name] = nothing(cause)
    return found


def unmeasured(needs: str) -> dict[str, Any]:
    return dict.fromkeys(NUMBERS, math.nan) | {"verdict": "not_run", "basis": "", "note": needs}


def claims(measurements: Measurements) -> pd.DataFrame:
    """One row for every claim of the ledger, measured or not."""
    rows = []
    for claim in ledger.claims().values():
        absent = f"Its notebook, {claim.notebook}, has not been run into this folder."
        stored = measurements.get(claim.notebook, nothing(absent))
        measured = stored["claims"].get(claim.id) or unmeasured(stored.get("reason", absent))
        rows.append(asdict(claim) | UNSTATED | measured)
    return _claim_table(rows)


def replications(measurements: Measurements) -> pd.DataFrame:
    """One row for each claim about a language model, and each model that it was judged on."""
    rows = {id: own for m in measurements.values() for id, own in m.get("replications", {}).items()}
    return _claim_table(
        asdict(claim) | UNSTATED | measured
        for claim in ledger.claims().values()
        for measured in rows.get(claim.id, ())
    )


def _claim_table(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    columns = [*CLAIM_COLUMNS, "group", "unit", "cell", "row", "replies"]
    return pd.DataFrame(rows, columns=columns).astype(FLOATS | {"headline": bool})


def findings(measurements: Measurements) -> pd.DataFrame:
    rows = [
        {"id": id, "paper": paper_of(notebook), "notebook": notebook, "unit": ""} | UNSTATED | found
        for notebook, stored in measurements.items()
        for id, found in stored["findings"].items()
    ]
    columns = [*FINDING_COLUMNS, "unit", "row", "replies"]
    return pd.DataFrame(rows, columns=columns).astype(FLOATS | {"headline": bool})


def write(layout: Layout, measurements: Measurements) -> None:
    for name, table in {
        "claims": claims(measurements)[CLAIM_COLUMNS],
        "replications": replications(measurements)[CLAIM_COLUMNS],
        "findings": findings(measurements)[FINDING_COLUMNS],
    }.items():
        files.write_csv(layout.results / f"{name}.csv", table, FLOAT_FORMAT)


def count(claims: pd.DataFrame) -> dict[str, int]:
    """How many claims have each verdict that occurs."""
    counts = claims.verdict.value_counts()
    return {verdict: int(counts[verdict]) for verdict in ledger.VERDICTS if verdict in counts}


def count_by(claims: pd.DataFrame, column: str) -> pd.DataFrame:
    rows = [{column: key} | count(part) for key, part in claims.groupby(column, sort=False)]
    counts = pd.DataFrame(rows, columns=[column, *ledger.VERDICTS])
    return counts.fillna(0).astype(dict.fromkeys(ledger.VERDICTS, int))


def by_weight(claims: pd.DataFrame) -> pd.DataFrame:
    """The headline claims, then those that do not hold, then the rest."""
    keyed = claims.assign(minor=~claims.headline, holds=claims.verdict.isin(ledger.HOLDING))
    return keyed.sort_values(["minor", "holds"], kind="stable")[claims.columns]


def readable(rows: pd.DataFrame) -> pd.DataFrame:
    """Claims or findings as a reader sees them: bounds and intervals beside their numbers."""
    shown = pd.DataFrame({"statement": rows.statement})
    if "published" in rows:
        shown["published"] = [
            ledger.stated(row.relation, row.published, row.published_high, row.unit)
            for row in rows.itertuples()
        ]
        shown["tolerance"] = [t.lstrip("+") for t in map(_with_unit, rows.tolerance, rows.unit)]
    shown["measured"] = [*map(_measured, rows.itertuples())]
    if rows.placebo.notna().any():
        shown["a guesser"] = [*map(_with_unit, rows.placebo, rows.unit)]
    if any(rows.model):
        shown["model"] = rows.model
    if "verdict" in rows:
        shown["verdict"] = rows.verdict.str.replace("_", " ")
    recorded = rows.basis.map({"recorded": " (From a recording.)"}).fillna("")
    notes = [(note + suffix).strip() for note, suffix in zip(rows.note, recorded, strict=True)]
    return shown.assign(note=notes) if any(notes) else shown


def _with_unit(value: float, unit: str) -> str:
    return ledger.stated("eq", value, unit="" if math.isnan(value) else unit)


def _measured(row: Any) -> str:
    low, high = (ledger.in_unit(end, row.unit) for end in (row.low, row.high))
    return _with_unit(row.measured, row.unit) + (f" [{low}, {high}]" if row.low < row.high else "")


def brief(row: Any) -> str:
    """A claim's or a finding's figure on a language model, in a sentence. Others have none."""
    if not row.model or math.isnan(row.measured):
        return ""
    beside = (
        "" if math.isnan(row.placebo) else f"; a guesser gets {_with_unit(row.placebo, row.unit)}"
    )
    return f"On {row.model}: {_measured(row)}{beside}."
