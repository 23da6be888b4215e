"""One table from all the notebooks that a sweep has executed."""

import glob
import json
import os
from collections.abc import Iterable
from io import StringIO

import pandas as pd

from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.readers import read_bytes


def gather(table: str, notebooks: PathLike | Iterable[PathLike]) -> pd.DataFrame:
    """The rows of one table from several runs of a notebook, at full precision.

    `table` is the name that the notebook gave to `report.table`. `notebooks` are the files that
    papermill wrote, or a pattern such as "sweep/*.ipynb". The result has a column for each
    parameter, and then the table's own. A list becomes a tuple, and a parameter whose name the
    table also uses for other values gets the ending `_parameter`.
    """
    if isinstance(notebooks, str | os.PathLike):
        notebooks = sorted(glob.glob(os.fspath(notebooks))) or [notebooks]  # noqa: PTH207
    runs = [_run(table, path) for path in notebooks]
    if not runs:
        raise InputError("there is no executed notebook to gather")
    rows = pd.concat([frame for _, frame in runs], ignore_index=True)
    given = pd.DataFrame([values for values, frame in runs for _ in range(len(frame))])
    for name in given.columns.intersection(rows.columns):
        if (given[name] == rows[name]).all():
            del rows[name]
        else:
            given = given.rename(columns={name: f"{name}_parameter"})
    return pd.concat([given, rows], axis="columns")


def _run(table: str, path: PathLike) -> tuple[dict[str, object], pd.DataFrame]:
    content = read_bytes(path)
    try:
        outputs = [o for cell in json.loads(content)["cells"] for o in cell.get("outputs", ())]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError("this is not a notebook", path) from None
    shown = [output.get("metadata", {}).get("memfront", {}) for output in outputs]
    runs = {facts["name"]: facts["run"] for facts in shown if "run" in facts}
    if table not in runs:
        has = f"it has {', '.join(runs)}" if runs else "papermill has run no table in it"
        raise InputError(f"there is no table named {table!r}; {has}", path)
    given = runs[table]["parameters"]
    values = {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}
    text = StringIO(runs[table]["rows"])
    return values, pd.read_csv(text, keep_default_na=False, na_values=[""])
