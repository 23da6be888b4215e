"""Whether a run's tables agree with the committed ones, whose last digits may differ."""

import io
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from memfront.core import paths
from memfront.core.formatting import cell
from memfront.report.layout import Layout

RELATIVE, ABSOLUTE = 1e-3, 1e-6
MERGED = ("claims.csv", "findings.csv", "replications.csv")  # of every notebook, run or not
# Numbers inside a sentence are rounded as they come, and are compared in columns of their own.
PROSE = ["statement", "note"]


def committed() -> dict[str, bytes]:
    """The committed tables by name: from git if possible, as a run in a checkout replaces them."""
    if (paths.ROOT / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "archive", "HEAD", "data/results/*.csv"]
            packed = subprocess.run(command, cwd=paths.ROOT, capture_output=True, check=True).stdout
            with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
                opened = ((Path(item.name).name, archive.extractfile(item)) for item in archive)
                return {name: file.read() for name, file in opened if file}
    return {path.name: path.read_bytes() for path in Layout(paths.ROOT).results.glob("*.csv")}


def compare(
    layout: Layout, before: dict[str, bytes], notebooks: list[str], tables: list[str]
) -> dict[str, str | None]:
    """For each committed table that these notebooks wrote, its first difference, or None."""
    found = {}
    for name in sorted({*MERGED, *(f"{table}.csv" for table in tables)} & before.keys()):
        old, new = (_read(text) for text in (before[name], (layout.results / name).read_bytes()))
        if name in MERGED:
            old, new = (t[t.notebook.isin(notebooks)] for t in (old, new))
            keys = ["id", "model"] if name == "replications.csv" else ["id"]
            old, new = (t.set_axis([*map(" on ".join, t[keys].to_numpy())]) for t in (old, new))
        found[name] = next(_differences(old, new), None)
    return found


def _read(content: bytes) -> pd.DataFrame:
    if not content.strip():
        return pd.DataFrame()
    table = pd.read_csv(io.BytesIO(content)).drop(columns=PROSE, errors="ignore")
    return table.set_axis(table.index + 2)  # a row's line in the file


def _differences(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[str]:
    if list(old.columns) != list(new.columns) or list(old.index) != list(new.index):
        yield "it has other rows or columns"
        return
    for name in old.columns:
        if {old[name].dtype.kind, new[name].dtype.kind} <= set("iuf"):
            same = np.isclose(new[name], old[name], RELATIVE, ABSOLUTE, equal_nan=True)
        else:
            same = old[name].map(cell) == new[name].map(cell)
        for row in old.index[~np.asarray(same, bool)]:
            place = row if isinstance(row, str) else f"line {row}"
            yield f"{place}: {name} is {cell(new[name][row])}, and was {cell(old[name][row])}"
