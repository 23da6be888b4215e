"""The HTML report: an index of claims, a page for each executed notebook, and a manifest."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import jinja2
import nbformat
import pandas as pd

from memfront.core import files, recordings
from memfront.report import catalogue, pages, results, summary
from memfront.report.layout import Layout


def executed(layout: Layout) -> dict[str, nbformat.NotebookNode]:
    """The notebooks that have run into this folder, in this run or an earlier one."""
    found = {}
    for notebook in catalogue.notebooks():
        try:
            content = nbformat.read(layout.executed / f"{notebook.name}.ipynb", 4)
            content.metadata.memfront.update(name=notebook.name, title=notebook.title)
        except (OSError, ValueError, AttributeError, nbformat.ValidationError):
            continue
        found[notebook.name] = content
    return found


def measurements(layout: Layout) -> results.Measurements:
    """What stands in this folder: a notebook whose latest run failed has measured nothing."""
    failed = [name for name, nb in executed(layout).items() if nb.metadata.memfront.error]
    return results.without(results.load(layout), failed)


def _readable(rows: pd.DataFrame) -> Iterator[tuple[Any, Any]]:
    return zip(rows.itertuples(), results.readable(rows).itertuples(), strict=True)


def build(layout: Layout, command: str, **settings: Any) -> pd.DataFrame:
    """Write the merged tables, the pages and the manifest. Returns the claims."""
    notebooks, measured = executed(layout), measurements(layout)
    results.write(layout, measured)
    listed = [nb.metadata.memfront | {"paper": results.paper_of(n)} for n, nb in notebooks.items()]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(pages.TEMPLATES), autoescape=True, trim_blocks=True
    )
    templates.globals.update(pages=listed, ran=notebooks, count=results.count, readable=_readable)

    neighbours = [None, *listed, None]
    for previous, page, following in zip(neighbours, listed, neighbours[2:], strict=False):
        html = templates.get_template("page.html.j2").render(
            title=f"{page['title']} · memfront",
            page=page,
            body=pages.body(notebooks[page["name"]]),
            previous=previous,
            next=following,
        )
        files.write_text(layout.reports / f"{page['name']}.html", html)

    style = (pages.TEMPLATES / "report.css").read_text(encoding="utf-8")
    files.write_text(layout.reports / "report.css", f"{pages.code_style()}\n{style}")
    index = templates.get_template("index.html.j2").render(
        title="memfront: what memory buys, and what it costs",
        papers=summary.papers(measured),
        tradeoffs=measured.get("90_summary", {}).get("key_figure"),
    )
    files.write_text(layout.index, index)
    _write_manifest(layout, command, listed, settings)
    return results.claims(measured)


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
