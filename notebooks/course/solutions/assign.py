"""Make each master beside this file into a worksheet, its solutions and its autograder."""

import argparse
import ast
import shutil
import tempfile
import textwrap
from pathlib import Path

import jupytext
import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from otter.assign import main as otter_assign

HERE = Path(__file__).resolve().parent
MASTERS = sorted(HERE.glob("[0-9]_*.py"))

# The first code cell of every worksheet. It stands where the master says `grader = ...`.
GRADER = '''\
# This cell sets up the checks. Run it as it is: you need not read it.
from contextlib import chdir
from pathlib import Path

import otter  # comes with the extra "course"


class Grader(otter.Notebook):
    def __init__(self, worksheet, folder):
        """Find this file, which holds the checks, by its contents and not by its name."""
        self.folder, self.results = Path(folder).resolve(), {}
        label = f'"assignment_name":"{worksheet}"'.encode()
        notebooks = [path for path in self.folder.glob("*.ipynb") if path.is_file()]
        copies = [path for path in notebooks if label in path.read_bytes().replace(b" ", b"")]
        newest = max(copies, key=lambda path: path.stat().st_mtime, default=None)
        with chdir(self.folder):
            super().__init__(newest and str(newest), tests_dir="")

    def check(self, exercise, global_env=None):
        with chdir(self.folder):
            self.results[exercise] = super().check(exercise, global_env or globals())
        return self.results[exercise]

    def passed(self, *exercises):
        """Whether these checks have passed. If they have not, say which are missing."""
        done = {name for name, result in self.results.items() if result.passed_all}
        if missing := [name for name in exercises if name not in done]:
            print("Run this cell again when these checks have passed:", ", ".join(missing))
        return not missing


grader = Grader("WORKSHEET", globals().get("_dh", ["."])[0])  # where the kernel started'''


def defined(statement: ast.stmt) -> list[str]:
    """The names that an import, a function definition or a plain assignment gives a value."""
    match statement:
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return [name.asname or name.name.partition(".")[0] for name in names]
        case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
    return []


def borrowed(statement: ast.stmt) -> set[str]:
    """The names that a statement reads, and nowhere sets itself."""
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    own = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    own |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return {name.id for name in names} - own


def self_contained(check: str, given: dict[str, ast.stmt]) -> str:
    """A check's cell, with a copy of each definition that it uses at the top of its function.

    So a check does not depend on the student's variables, except for the answers that it takes.
    """
    function = ast.parse(check).body[0]
    needed, waiting = set(), [function]
    while waiting:
        found = {given[name] for name in borrowed(waiting.pop()) if name in given}
        waiting += found - needed
        needed |= found
    copies = [ast.unparse(each) for each in dict.fromkeys(given.values()) if each in needed]
    lines, top = check.splitlines(), function.body[0].lineno - 1
    return "\n".join([*lines[:top], textwrap.indent("\n".join(copies), "    "), *lines[top:]])


def complete(cells: list[nbformat.NotebookNode], worksheet: str) -> None:
    """Fill in the grader's cell, and make each check self-contained."""
    given, in_tests = {}, False
    for cell in cells:
        if cell.cell_type == "raw":
            in_tests = "BEGIN TESTS" in cell.source
        elif cell.cell_type != "code":
            continue
        elif cell.source.startswith("grader = ..."):
            cell.source = GRADER.replace("WORKSHEET", worksheet)
        elif in_tests:
            cell.source = self_contained(cell.source, given)
        else:
            python = TransformerManager().transform_cell(cell.source)
            for statement in ast.parse(python).body:
                if "SOLUTION" not in ast.get_source_segment(python, statement):
                    given |= dict.fromkeys(defined(statement), statement)


def assign(master: Path, out: Path, check: bool = False) -> None:
    """Write `student` and `autograder` under `out`, in a folder with the master's name."""
    notebook = jupytext.read(master)
    del notebook.metadata["jupytext"]
    notebook.nbformat_minor = 4  # which has no random cell ids, so that the result repeats
    for cell in notebook.cells:
        del cell["id"]
        cell.metadata.pop("lines_to_next_cell", None)
    complete(notebook.cells, master.stem)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(HERE / "otter.yml", folder)
        nbformat.write(notebook, source := Path(folder, f"{master.stem}.ipynb"))
        otter_assign(str(source), str(out.resolve() / master.stem), no_run_tests=not check)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--check", action="store_true", help="see that the solutions pass")
    arguments = parser.parse_args()
    for master in MASTERS:
        assign(master, arguments.out, arguments.check)
        print(arguments.out / master.stem)
