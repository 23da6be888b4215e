"""Merging every notebook's stored measurements into the tables of claims and findings."""

import json
import math
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import pandas as pd

from memfront.core import files, paths
from memfront.core.errors import InputError
from memfront.core.recordings import read_manifest
from memfront.report import ledger
from memfront.report.formatting import cell
from memfront.report.layout import Layout
from memfront.report.outputs import FLOAT_FORMAT

FORMAT_VERSION = 1
NUMBERS = ["measured", "low", "high"]
CLAIM_COLUMNS = ["id", "paper", "notebook", "statement", "published", *NUMBERS]
CLAIM_COLUMNS += ["verdict", "basis", "headline", "note", *ledger.ADDED_COLUMNS]
FINDING_COLUMNS = ["id", "paper", "notebook", "statement", *NUMBERS]
FINDING_COLUMNS += ["basis", "headline", "note", "evidence"]

Measurements = dict[str, dict[str, Any]]  # by notebook


def paper_of(notebook: str) -> str:
    """`11_support_main` belongs to `support`."""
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
        absent = f"Needs a run of its notebook: memfront reproduce --only {claim.notebook}"
        stored = measurements.get(claim.notebook, nothing(absent))
        measured = stored["claims"].get(claim.id) or unmeasured(stored.get("reason", absent))
        rows.append(asdict(claim) | {"evidence": ""} | measured)
    columns = [*CLAIM_COLUMNS, "group"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(NUMBERS, float))


def findings(measurements: Measurements) -> pd.DataFrame:
    rows = [
        {"id": id, "paper": paper_of(notebook), "notebook": notebook, "evidence": ""} | finding
        for notebook, stored in measurements.items()
        for id, finding in stored["findings"].items()
    ]
    types = dict.fromkeys(NUMBERS, float) | {"headline": bool}
    return pd.DataFrame(rows, columns=FINDING_COLUMNS).astype(types)


def write(layout: Layout, measurements: Measurements) -> None:
    files.write_csv(
        layout.results / "claims.csv", claims(measurements)[CLAIM_COLUMNS], FLOAT_FORMAT
    )
    files.write_csv(layout.results / "findings.csv", findings(measurements), FLOAT_FORMAT)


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
            ledger.stated(row.relation, row.published, row.published_high)
            for row in rows.itertuples()
        ]
        shown["tolerance"] = rows.tolerance.map(cell)
    shown["measured"] = [
        cell(row.measured) + (f" [{cell(row.low)}, {cell(row.high)}]" if row.low < row.high else "")
        for row in rows.itertuples()
    ]
    if "verdict" in rows:
        shown["verdict"] = rows.verdict.str.replace("_", " ")
    recorded = rows.basis.map({"recorded": " (From a recording.)"}).fillna("")
    notes = [(note + suffix).strip() for note, suffix in zip(rows.note, recorded, strict=True)]
    return shown.assign(note=notes) if any(notes) else shown
