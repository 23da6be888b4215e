"""Make each master beside this file into a worksheet, its solutions and its autograder."""

import argparse
import shutil
import tempfile
from pathlib import Path

import jupytext
import nbformat
from otter.assign import main as otter_assign

HERE = Path(__file__).resolve().parent
MASTERS = sorted(HERE.glob("[0-9]_*.py"))


def assign(master: Path, out: Path, check: bool = False) -> None:
    """Write `student` and `autograder` under `out`, in a folder with the master's name."""
    notebook = jupytext.read(master)
    del notebook.metadata["jupytext"]
    notebook.nbformat_minor = 4  # which has no random cell ids, so that the result repeats
    for cell in notebook.cells:
        del cell["id"]
        cell.metadata.pop("lines_to_next_cell", None)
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
