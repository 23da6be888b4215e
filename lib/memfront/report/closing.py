"""How a notebook ends: its claims in one table, our findings, and the way to the next."""

import re
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from memfront.core import paths
from memfront.core.readers import read_text
from memfront.report import formatting, results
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
        shown = results.readable(results.by_weight(claims))
        _table(shown.rename(columns={"statement": "claim"}), "claims")
    if len(findings := results.findings(measurements)):
        shown = results.readable(findings).rename(columns={"statement": "our own finding"})
        _table(shown, "findings")
    _link_to_next(notebook)


def _table(frame: pd.DataFrame, name: str) -> None:
    show_output(formatting.bundle(frame, rows=len(frame)), kind=name)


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
