"""The HTML report: a front page, the claims, a page for each executed notebook, and a manifest."""

import base64
import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import nbformat
import pandas as pd
from nbconvert.filters import strip_ansi

from memfront.core import files, paths, recordings
from memfront.report import catalogue, ledger, pages, results, summary
from memfront.report.layout import Layout

TEMPLATES = Path(__file__).with_name("templates")


def executed(layout: Layout) -> dict[str, nbformat.NotebookNode]:
    """The notebooks that have run into this folder, in this run or an earlier one."""
    found = {}
    for notebook in map(catalogue.Notebook, paths.notebooks()):
        try:
            content = nbformat.read(layout.executed / f"{notebook.name}.ipynb", 4)
            content.metadata.memfront.update(name=notebook.name, title=notebook.title)
        except (OSError, ValueError, AttributeError, nbformat.ValidationError):
            continue
        found[notebook.name] = content
    return found


def _rows(rows: pd.DataFrame, anchors: dict[str, set[str]], prefix: str) -> list[dict[str, Any]]:
    """Claims or findings for a template, each with a link to where its page shows it."""
    found = []
    for row, shown in zip(
        *(f.to_dict("records") for f in (rows, results.readable(rows))), strict=True
    ):
        row = {str(name): value for name, value in row.items()}
        name, here = row["evidence"].partition("#")[2], anchors.get(row["notebook"])
        row["anchor"] = f"{prefix}-{row['id']}"
        row["decided_by"] = name if name in (here or ()) else None
        if here is not None:
            row["link"] = f"{quote(row['notebook'])}.html#{quote(row['anchor'])}"
        found.append(
            row | {"shown": shown, "outcome": summary.OUTCOME_OF.get(row.get("verdict", ""))}
        )
    return found


def _environment(listed: list[dict[str, Any]]) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True
    )
    names, script = [page["name"] for page in listed], (TEMPLATES / "report.js").read_text("utf-8")
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    templates.globals.update(pages=listed, script=script, script_hash=allowed)
    templates.globals.update(kinds=summary.KINDS, outcomes=summary.OUTCOMES, meanings=ledger.KINDS)
    templates.filters.update(code=pages.code, plain=strip_ansi)
    templates.filters.update(markdown=lambda source: pages.markdown(source, names))
    return templates


def build(layout: Layout, command: str, **settings: Any) -> pd.DataFrame:
    """Write the merged tables, the pages and the manifest. Returns the claims."""
    notebooks, measured = executed(layout), results.standing(layout)
    results.write(layout, measured)
    listed = [nb.metadata.memfront | {"paper": results.paper_of(n)} for n, nb in notebooks.items()]
    cells = {name: list(pages.cells(notebook)) for name, notebook in notebooks.items()}
    anchors = {
        name: {output.facts.get("anchor") for cell in own for output in cell.outputs}
        for name, own in cells.items()
    }
    claims, papers = results.claims(measured), summary.papers(measured)
    templates = _environment(listed)
    templates.globals.update(
        papers={paper.name: paper for paper in papers},
        claims=_rows(results.by_weight(claims), anchors, "claim"),
        findings=_rows(results.findings(measured), anchors, "finding"),
    )

    def write(name: str, template: str, **values: Any) -> None:
        html = templates.get_template(f"{template}.html.j2").render(values)
        files.write_text(layout.reports / f"{name}.html", html)

    neighbours = [None, *listed, None]
    for previous, page, following in zip(neighbours, listed, neighbours[2:], strict=False):
        write(
            page["name"],
            "page",
            page=page,
            cells=cells[page["name"]],
            previous=previous,
            next=following,
        )
    write("claims", "claims")
    tradeoffs = measured.get("90_summary", {}).get("key_figure")
    write("index", "index", tradeoffs=tradeoffs)
    style = (TEMPLATES / "report.css").read_text(encoding="utf-8")
    files.write_text(layout.reports / "report.css", f"{pages.code_style()}\n{style}")
    _write_manifest(layout, command, listed, settings)
    return claims


def _write_manifest(
    layout: Layout, command: str, listed: list[dict[str, Any]], settings: dict[str, Any]
) -> None:
    def seeds(page: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in page["parameters"].items() if "seed" in k or "key" in k}

    kept = ("profile", "parameters", "seconds", "error")
    notebooks = {p["name"]: {k: p[k] for k in kept} | {"seeds": seeds(p)} for p in listed}
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    manifest = recordings.manifest(command, finished=finished, **settings, notebooks=notebooks)
    files.write_json(layout.reports / "manifest.json", manifest)
