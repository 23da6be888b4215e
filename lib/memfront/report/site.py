"""The HTML report: a front page, the claims, a page for each executed notebook, and a manifest."""

import base64
import mimetypes
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import nbformat
import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from memfront.core import files, paths, recordings
from memfront.report import catalogue, ledger, pages, results, summary
from memfront.report.layout import Layout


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


def _rows(rows: pd.DataFrame, layout: Layout) -> list[dict[str, Any]]:
    """Claims or findings for a template."""
    found = []
    for row, shown in zip(
        rows.itertuples(), results.readable(rows).to_dict("records"), strict=True
    ):
        linked = row.replies and (layout.results / row.replies.partition("?")[0]).exists()
        found.append(
            row._asdict()
            | {
                "shown": shown,
                "brief": results.brief(row),
                "row": None if pd.isna(row.row) else int(row.row),
            }
            | {"outcome": ledger.OUTCOME_OF.get(getattr(row, "verdict", ""))}
            | {"replies": linked and f"../data/results/{row.replies}"}
        )
    return found


def _link(rows: list[dict[str, Any]], anchors: dict[str, set[str]], prefix: str) -> None:
    """Give each row the address at which its page shows it."""
    for row in rows:
        name = row["evidence"].partition("#")[2]
        row["anchor"] = f"{prefix}-{row['id']}"
        row["decided_by"] = name if name in anchors.get(row["notebook"], ()) else None
        if row["notebook"] in anchors:
            row["link"] = f"{quote(row['notebook'])}.html#{quote(row['anchor'])}"


def _forest(models: list[dict[str, Any]]) -> dict[str, Any]:
    """A claim's rows by model, with each number's place `at` a percentage of one shared axis."""
    names = ["published", "published_high", "placebo", *results.NUMBERS]
    numbers = np.array([[row[name] for name in names] for row in models])
    low, high = np.nanmin(numbers), np.nanmax(numbers)

    def place(number: float) -> float:
        return round(50 + 84 * (number - (low + high) / 2) / (high - low or 1), 1)

    lines = [
        row | {"at": {name: place(row[name]) for name in names if not np.isnan(row[name])}}
        for row in models
    ]
    ticks = [tick for tick in MaxNLocator(4).tick_values(low, high) if 5 < place(tick) < 95]
    labels = [ledger.in_unit(round(tick, 9), models[0]["unit"]) for tick in ticks]
    return {"forest": lines, "ticks": list(zip(map(place, ticks), labels, strict=True))}


def build(layout: Layout, command: str, **settings: Any) -> pd.DataFrame:
    """Write the merged tables, the pages and the manifest. Returns the claims."""
    notebooks, measured = executed(layout), results.standing(layout)
    results.write(layout, measured)
    listed = [nb.metadata.memfront | {"paper": results.paper_of(n)} for n, nb in notebooks.items()]
    anchors = {
        name: {output.facts.get("anchor") for cell in pages.cells(nb) for output in cell.outputs}
        for name, nb in notebooks.items()
    }
    every, ran = results.claims(measured), [*notebooks, *measured]
    claims = _rows(results.by_weight(every[every.notebook.isin(ran)]), layout)
    findings = _rows(results.findings(measured), layout)
    models = _rows(results.replications(measured), layout)
    for claim in claims:
        own = [row for row in models if row["id"] == claim["id"]]
        if any(row["verdict"] != "not_run" for row in own):
            claim |= _forest(own)
    _link(claims, anchors, "claim")
    _link(findings, anchors, "finding")

    def embedded(file: str) -> str:
        """A browser downloads no picture from the disk, but shows it in place of the page."""
        if not (path := layout.root / file).exists():
            return ""
        content = base64.b64encode(path.read_bytes()).decode()
        return f"data:{mimetypes.guess_type(file)[0]};base64,{content}"

    exporter = pages.Page(default_preprocessors=[])
    site = {"pages": listed, "claims": claims, "findings": findings, "embedded": embedded}
    site |= {"papers": {paper.name: paper for paper in summary.papers(measured, ran)}}
    site |= {"models": models, "tradeoffs": measured.get("90_summary", {}).get("key_figure")}
    parts = ledger.published("contents").to_dict("records")
    site["contents"] = [p for p in parts if p["anchor"] in anchors.get(p["notebook"], ())]
    words = {"kinds": summary.KINDS, "outcomes": ledger.OUTCOMES, "meanings": ledger.KINDS}
    exporter.environment.globals.update(words, site=site, tally=summary.tally)
    for name, notebook in notebooks.items():
        files.write_text(layout.reports / f"{name}.html", exporter.from_notebook_node(notebook)[0])
    for name, template in {"claims": "claims", "index": "front"}.items():
        html = exporter.environment.get_template(f"{template}.html.j2").render()
        files.write_text(layout.reports / f"{name}.html", html)
    _write_manifest(layout, command, listed, settings)
    return every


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
