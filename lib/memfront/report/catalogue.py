"""The notebooks on offer, and the parameters that each declares."""

import ast
import copy
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat

from memfront.core import paths
from memfront.core.errors import InputError, unknown
from memfront.core.readers import read_text
from memfront.report import parameters as limits

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
RESERVED = ("profile", "out")  # these have flags of their own
OWN = "One of yours is NN_name.py, lies here or in ./notebooks, and calls report.start"


@dataclass(frozen=True)
class Notebook:
    """A notebook's `.py` file, which is its source; the `.ipynb` beside it adds outputs."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def title(self) -> str:
        headings = (line for line in read_text(self.path).splitlines() if line.startswith("# # "))
        return next(headings, self.name).removeprefix("# # ")

    def read(self) -> nbformat.NotebookNode:
        content = copy.deepcopy(_parsed(read_text(self.path)))
        content.metadata = nbformat.from_dict({"kernelspec": KERNEL})
        for number, cell in enumerate(content.cells):
            cell.id = f"cell-{number}"
        return content

    def parameters(self) -> dict[str, Any]:
        """The names and defaults in the cell tagged `parameters`."""
        cells = [c for c in self.read().cells if "parameters" in c.metadata.get("tags", ())]
        try:
            return {
                ast.unparse(statement.targets[0]): ast.literal_eval(statement.value)
                for cell in cells
                for statement in ast.parse(cell.source).body
                if isinstance(statement, ast.Assign)
            }
        except (SyntaxError, ValueError):
            raise InputError("its parameters must be plain literals", self.path) from None


@functools.lru_cache
def _parsed(source: str) -> nbformat.NotebookNode:
    return jupytext.reads(source, fmt="py:percent")


def notebooks() -> list[Notebook]:
    return [Notebook(path) for path in paths.notebooks()]


def select(patterns: Sequence[str]) -> list[Notebook]:
    """The notebooks whose name holds any of `patterns`; all of them if there is none."""
    available = notebooks()
    for pattern in patterns:
        if not any(pattern in notebook.name for notebook in available):
            names = ", ".join(notebook.name for notebook in available)
            raise InputError(f"--only {pattern!r} matches no notebook; there are {names}. {OWN}")
    return [n for n in available if not patterns or any(p in n.name for p in patterns)]


def assign(chosen: Sequence[Notebook], given: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Each notebook's parameters, with the `given` texts in place of their defaults."""
    declared = {
        notebook.name: {k: v for k, v in notebook.parameters().items() if k not in RESERVED}
        for notebook in chosen
    }
    valid = sorted({name for parameters in declared.values() for name in parameters})
    for name in given:
        if name in RESERVED:
            raise InputError(f"use --{name}, not -p {name}")
        if name not in valid:
            raise unknown("parameter", name, valid or ["(these notebooks have none)"])
    for notebook, values in declared.items():
        rules = limits.declared(notebook) or {}
        for name in given.keys() & values.keys():
            values[name] = _parse(name, given[name], values[name])
            if name in rules:
                limits.checked(name, values[name], rules[name])
    return declared


def _parse(name: str, text: str, default: Any) -> Any:
    """`text` as a value of the same kind as `default`."""
    if isinstance(default, str):
        return text
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text.lower(), text))
    except (SyntaxError, ValueError):
        value = text
    if isinstance(default, list | tuple):
        if isinstance(value, str):
            value = [item.strip() for item in value.split(",")]
        items = value if isinstance(value, list | tuple) else [value]
        return [_parse(name, str(item), default[0] if default else None) for item in items]
    if default is None or type(value) is type(default):
        return value
    if isinstance(default, float) and type(value) is int:
        return float(value)
    raise InputError(f"-p {name} takes a value like {default!r}, not {text!r}")
