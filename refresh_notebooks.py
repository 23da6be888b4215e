"""`python refresh_notebooks.py OUT`: put a run's outputs into the committed notebooks."""

import sys
from pathlib import Path

import nbformat
from nbconvert.preprocessors import CoalesceStreamsPreprocessor

from memfront.core import files, paths
from memfront.core.errors import RunError
from memfront.report import catalogue, pages, site
from memfront.report.layout import Layout
from memfront.report.outputs import WIDGET


def cleaned(source: catalogue.Notebook, executed: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """The source's cells with the run's outputs: no injected cell, widget id or timing."""
    notebook, facts = source.read(), executed.metadata.memfront
    ran = [c for c in executed.cells if "injected-parameters" not in c.metadata.get("tags", ())]
    if facts.error or facts.profile != "quick":
        raise RunError(f"{source.name} must first run to its end, at profile quick")
    if [cell.source for cell in ran] != [cell.source for cell in notebook.cells]:
        raise RunError(f"{source.name} has changed since it was run")
    count = 0
    for cell, done in zip(notebook.cells, ran, strict=True):
        if cell.cell_type == "code":
            cell.execution_count = count = count + 1
            cell.outputs = [_cleaned_output(output, count) for output in pages.shown(done.outputs)]
    CoalesceStreamsPreprocessor().preprocess(notebook, {})  # timing decides where a print is cut
    return notebook


def _cleaned_output(output: nbformat.NotebookNode, count: int) -> nbformat.NotebookNode:
    if "execution_count" in output:
        output.execution_count = count
    if "data" in output:
        output.data.pop(WIDGET, None)
        output.metadata.get("memfront", {}).pop("html", None)  # a table of timings
        output.metadata.get("memfront", {}).pop("run", None)  # its rows are in the CSV
    return output


def refresh(layout: Layout) -> None:
    for name, executed in site.executed(layout).items():
        source = catalogue.Notebook(paths.NOTEBOOKS / f"{name}.py")
        content = nbformat.writes(cleaned(source, executed))
        files.write_text(source.path.with_suffix(".ipynb"), content + "\n")


if __name__ == "__main__":
    refresh(Layout(Path(sys.argv[1])))
