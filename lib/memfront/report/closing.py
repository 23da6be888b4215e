"""How a notebook ends: its claims in one table, our findings, and the way to the next."""

import re

import pandas as pd

from memfront.core import paths
from memfront.core.readers import read_text
from memfront.report import formatting, ledger, results
from memfront.report.outputs import show_output

MIXED = (
    "No verdict was drawn or stored. A cell or a parameter above has changed since the cells "
    "below it ran, so the variables mix two runs. Restart the kernel and run all cells."
)


def refuse() -> None:
    show_output({"text/markdown": f"**{MIXED}**", "text/plain": MIXED}, kind="note")


def show(notebook: str, measurements: results.Measurements) -> None:
    claims = results.claims(measurements).query("notebook == @notebook")
    if len(claims):
        claims = claims.assign(holds=claims.verdict.isin(ledger.HOLDING))
        claims = claims.sort_values(["headline", "holds"], ascending=[False, True], kind="stable")
        _table(results.readable(claims).rename(columns={"statement": "claim"}), "claims")
    if len(findings := results.findings(measurements)):
        shown = results.readable(findings).rename(columns={"statement": "our own finding"})
        _table(shown, "findings")
    link_to_next(notebook)


def _table(frame: pd.DataFrame, name: str) -> None:
    show_output(formatting.bundle(frame, rows=len(frame)), kind=name)


def link_to_next(notebook: str) -> None:
    # Not through the catalogue, whose jupytext would cost every kernel seconds to import.
    if following := next((path for path in paths.notebooks() if path.stem > notebook), None):
        heading = re.search(r"^# # (.+)", read_text(following), re.MULTILINE)
        title = heading[1].strip() if heading else following.stem
        title = re.sub(r"[\\`*_\[\]<>$&]", lambda mark: f"&#{ord(mark[0])};", title)
        shown = {
            "text/markdown": f"**Next:** [{title}]({following.stem}.ipynb)",
            "text/plain": f"Next: {following.stem}",
        }
        show_output(shown, kind="next")
