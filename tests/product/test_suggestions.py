"""Each notebook's closing suggestion uses public names, runs, and shows something readable."""

import ast
import inspect
import re
from importlib import import_module

import nbformat
import pytest

from memfront.report import catalogue

PUBLIC = ("report", "support", "parity", "memory", "guard")
each_notebook = pytest.mark.parametrize("notebook", catalogue.notebooks(), ids=lambda n: n.name)


def imports(code):
    """The full name of whatever this code imports from memfront, by the name that it is given."""
    found = {}
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom):
            found |= {n.asname or n.name: f"{node.module}.{n.name}" for n in node.names}
        elif isinstance(node, ast.Import):
            found |= {n.asname or n.name: n.name for n in node.names}
    return {name: full for name, full in found.items() if full.split(".")[0] == "memfront"}


def is_public(dotted):
    item, parts = import_module("memfront"), dotted.split(".")[1:]
    if parts and parts[0] in PUBLIC:
        item = import_module(f"memfront.{parts.pop(0)}")
    for part in parts:
        if not inspect.ismodule(item):
            break
        if part not in getattr(item, "__all__", vars(item)):
            return False
        item = getattr(item, part)
    return not any(part.startswith("_") for part in parts)


def internal_names(block, before=""):
    known = imports(before) | imports(block)
    nodes = [n for n in ast.walk(ast.parse(block)) if isinstance(n, ast.Name | ast.Attribute)]
    chains = [text for text in map(ast.unparse, nodes) if re.fullmatch(r"[\w.]+", text)]
    parts = [chain.partition(".") for chain in chains]
    used = {known[head] + dot + rest for head, dot, rest in parts if head in known}
    return sorted(name for name in used | set(imports(block).values()) if not is_public(name))


@each_notebook
def test_a_suggestion_uses_public_names(notebook, suggestions):
    before = "\n".join(cell.source for cell in notebook.read().cells if cell.cell_type == "code")
    assert suggestions(notebook), "end with `## Try this` and a Python block"
    for block in suggestions(notebook):
        assert not internal_names(block, before)


def is_readable(data):
    """A picture, or a table that is shown whole and fits on a screen or two."""
    html = data.get("text/html", "")
    rows = [len(re.findall("<t[dh][ >]", row)) for row in html.split("<tr")[1:]]
    whole = not re.search(r"<t[dh]>\.\.\.<|<caption>The first", html)
    return "image/png" in data or bool(rows) and len(rows) <= 64 and max(rows) <= 14 and whole


@each_notebook
def test_a_suggestion_shows_a_picture_or_a_readable_table(notebook, suggestions, smoke_run):
    cells = nbformat.read(smoke_run / f"reports/notebooks/{notebook.name}.ipynb", 4).cells
    tried = [cell for cell in cells if "suggestion" in cell.metadata.get("tags", ())]
    assert len(tried) == len(suggestions(notebook))
    for cell in tried:
        printed = "".join(output.get("text", "") for output in cell.outputs)
        assert "Traceback" not in printed, printed
        assert any(is_readable(output.get("data", {})) for output in cell.outputs), cell.outputs


@each_notebook
def test_no_bare_repr_or_progress_bar_stands_as_a_result(notebook, smoke_run):
    cells = nbformat.read(smoke_run / f"reports/notebooks/{notebook.name}.ipynb", 4).cells
    for output in (output for cell in cells for output in cell.get("outputs", ())):
        assert not re.search(r"\d%\|", output.get("text", ""))
        if output.output_type == "execute_result" and set(output.data) == {"text/plain"}:
            assert not re.match(r"[<\[({]|[\w.]+\(", output.data["text/plain"]), output.data
