"""How a notebook ends: its claims, our findings, its answer, and the way to the next."""

import re
from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from memfront.core import paths
from memfront.core.readers import read_text
from memfront.report import ledger, results
from memfront.report.outputs import bundle, show_output
from memfront.report.running import current


def answer() -> None:
    """Keep a place for the notebook's answer, which `finish` writes from its verdicts."""
    from IPython.display import display

    waiting = {"text/plain": "The answer appears here once the last cell has run."}
    current().answer = display(waiting, raw=True, display_id=True)


def refuse(cell: str) -> None:
    text = (
        f"No verdict was drawn or stored. The cell that begins {cell!r} has not run since a "
        "parameter or a cell above it changed, so the variables mix two runs. Run all cells."
    )
    show_output({"text/html": f"<b>{escape(text)}</b>", "text/plain": text}, kind="note")


def show(measurements: results.Measurements) -> None:
    (notebook,) = measurements
    claims = results.by_weight(results.claims(measurements).query("notebook == @notebook"))
    if len(claims):
        _table(results.readable(claims).rename(columns={"statement": "claim"}), "claims")
    if len(findings := results.findings(measurements)):
        shown = results.readable(findings).rename(columns={"statement": "our own finding"})
        _table(shown, "findings")
    if current().answer:
        _fill_answer(claims, findings)
    _link_to_next(notebook)


def _fill_answer(claims: pd.DataFrame, findings: pd.DataFrame) -> None:
    """The headline claims and findings or, if it has none, all that were measured."""
    found = findings.dropna(subset="measured").assign(verdict="")
    rows = pd.concat([claims, found], ignore_index=True)
    rows = rows[rows.headline if rows.headline.any() else rows.verdict != "not_run"]
    lines = [
        (ledger.OUTCOME_OF.get(row.verdict, "our finding").capitalize(), results.sentences(row))
        for row in rows.itertuples()
    ]
    items = "".join(f"<li><b>{outcome}.</b> {escape(text)}</li>" for outcome, text in lines)
    html = f'<div class="mathjax_ignore"><p><b>The answer</b></p><ul>{items}</ul></div>'
    plain = "\n".join(["The answer", *(f"{outcome}. {text}" for outcome, text in lines)])
    show_output({"text/html": html, "text/plain": plain}, current().answer, kind="answer")


def _table(frame: pd.DataFrame, name: str) -> None:
    show_output(bundle(frame, rows=len(frame)), kind=name)


def link(source: Path) -> str:
    """A notebook's title as a Markdown link, which the HTML report turns into one to its page."""
    # Not through the catalogue, whose jupytext would cost every kernel seconds to import.
    heading = re.search(r"^# # (.+)", read_text(source), re.MULTILINE)
    title = heading[1].strip() if heading else source.stem
    inert = re.sub(r"[\\`*_\[\]<>$&]", lambda mark: f"&#{ord(mark[0])};", title)
    return f"[{inert}]({quote(source.stem)}.ipynb)"


def _link_to_next(notebook: str) -> None:
    if following := next((path for path in paths.notebooks() if path.stem > notebook), None):
        shown = {"text/markdown": f"**Next:** {link(following)}"}
        show_output(shown | {"text/plain": f"Next: {following.stem}"}, kind="next")
