"""How a notebook ends: its claims, our findings, and the way to the next."""

import re
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from memfront.core import files, paths, waiting
from memfront.core.errors import RunError
from memfront.core.readers import read_text
from memfront.report import cells, results
from memfront.report.outputs import bundle, show_output
from memfront.report.running import as_published, current

BY_HAND = "Cells that are run by hand may be run in any order, so no verdict is drawn here."


def finish() -> None:
    """End a notebook: judge its claims from the tables that it saved, and link to the next.

    Verdicts are drawn and stored only by a run from top to bottom with the paper's parameters.
    Otherwise the reader's numbers are set beside the paper's.
    """
    running, attended = current(), waiting.attended()
    judged = as_published() and not attended
    cells.measure(strictly=judged)
    if judged:
        _check_whole()
    stored: dict[str, Any] = {
        "format_version": results.FORMAT_VERSION,
        "profile": running.profile.name,
        "claims": running.claims,
        "findings": running.findings,
        "key_figure": running.key_figure,
        "tradeoff": running.tradeoff,
    }
    if running.replications:
        stored["replications"] = {id: [*rows.values()] for id, rows in running.replications.items()}
    if judged:
        _show_verdicts({running.notebook: stored})
    else:
        changed = ", ".join(f"{name} = {value!r}" for name, value in running.changed.items())
        reason = f"This run has {changed}, and a verdict needs the paper's parameters."
        _show_numbers({running.notebook: stored}, BY_HAND if as_published() else reason)
        stored = {"format_version": results.FORMAT_VERSION} | results.nothing(reason)
    if not attended:
        files.write_json(running.layout.measurements / f"{running.notebook}.json", stored)
    _link_to_next(running.notebook)


def _check_whole() -> None:
    running = current()
    if missed := [id for id in running.listed if id not in running.claims]:
        raise RunError(f"{running.notebook} did not measure its claims {', '.join(missed)}")
    layout = running.layout
    for id, facts in (running.claims | running.findings).items():
        name = facts.get("evidence", "").partition("#")[2]
        saved = [folder / f"{name}.csv" for folder in (layout.results, layout.timings)]
        if name and not any(path.exists() for path in [*saved, layout.figures / f"{name}.png"]):
            raise RunError(f"the evidence for {id} is {name!r}, but no table or figure is so named")


def _own_claims(measurements: results.Measurements) -> pd.DataFrame:
    claims = results.claims(measurements)
    return claims[claims.notebook.isin(measurements)]


def _show_verdicts(measurements: results.Measurements) -> None:
    claims, findings = _own_claims(measurements), results.findings(measurements)
    if len(claims):
        shown = results.readable(results.by_weight(claims))
        _table(shown.rename(columns={"statement": "claim"}), "claims")
    if len(findings):
        shown = results.readable(findings)
        _table(shown.rename(columns={"statement": "our own finding"}), "findings")


def _show_numbers(measurements: results.Measurements, reason: str) -> None:
    claims = _own_claims(measurements).dropna(subset="measured")
    findings = results.findings(measurements)
    if len(claims):
        show_output({"text/html": f"<p>{escape(reason)}</p>", "text/plain": reason}, kind="note")
        shown = results.readable(claims).filter(["statement", "published", "measured", "model"])
        names = {"statement": "claim", "published": "the paper", "measured": "this run"}
        _table(shown.rename(columns=names), "numbers")
    if len(findings):
        shown = results.readable(findings).filter(["statement", "measured", "model"])
        names = {"statement": "our own finding", "measured": "this run"}
        _table(shown.rename(columns=names), "numbers")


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
