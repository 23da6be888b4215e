"""The files of one run, in the authors' layout and under their column names."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import files, folders
from memfront.core.errors import InputError
from memfront.core.readers import Row, read_rows
from memfront.support import tables

AUTHORS_NAMES = {
    "query_mass": "decoder_query_target_mass",
    "query_nll": "decoder_query_target_nll",
    "query_top1": "decoder_query_top1_on_support",
    "query_support": "mean_decoder_query_support_size",
    "belief_mass": "decoder_belief_target_mass",
    "belief_nll": "decoder_belief_target_nll",
    "belief_top1": "decoder_belief_top1_on_support",
    "belief_support": "mean_decoder_belief_support_size",
    "empty_rate": "empty_slot_rate",
    "active_slots": "mean_active_slots",
    "slot_weight": "mean_total_slot_weight",
    "target_support": "mean_target_support_size",
}
METRICS = list(AUTHORS_NAMES.values())
COLUMNS: dict[str, type] = {
    **{"model": str, "variant": str, "modulus": int, "observe_mod": int, "observe_prob": float},
    **{"op_family": str, "query_family": str, "slot_capacity": int, "init_strategy": str},
    **{"length": int, "query_type": str, "k": int, "n": int},
    **dict.fromkeys(METRICS, float),
}


def as_authors(results: pd.DataFrame, variant: str, query_family: str = "all") -> pd.DataFrame:
    labelled = results.assign(model="sparse_support", variant=variant, query_family=query_family)
    return labelled.rename(columns=AUTHORS_NAMES)[list(COLUMNS)]


def reserve(folder: Path, flags: Mapping[str, Any], named: bool) -> None:
    """Take a folder for a run. Another run's files are replaced only if the user `named` it."""
    earlier = folder / "results.json"
    ours = earlier.is_file() and (folder / "metrics_with_intervals.csv").is_file()
    if ours and not named:
        try:
            same = json.loads(earlier.read_bytes())["args"] == flags
        except (ValueError, LookupError, TypeError):
            same = False
        if not same:
            raise InputError("it holds a run with other flags; give --output_dir", folder)
    folders.claim(folder, "support run", recognised=ours)


def write_run(
    folder: Path, results: pd.DataFrame, flags: Mapping[str, Any], seconds: float
) -> None:
    """Their two files, and a third with our metrics and the intervals."""
    rows = as_authors(results, flags["variant_name"], flags["query_family"])
    files.write_csv(folder / "metrics_final.csv", rows)
    evaluation = [{"step": 0, "rows": rows.to_dict("records")}]
    record = {"args": flags, "elapsed_seconds": seconds, "eval": evaluation, "checkpoints": []}
    files.write_json(folder / "results.json", record)
    files.write_csv(folder / "metrics_with_intervals.csv", tables.over_queries(results))


def read_run(path: Path) -> pd.DataFrame:
    """A `metrics_final.csv`, theirs or ours."""
    rows = read_rows(path, COLUMNS)
    return pd.DataFrame({name: [_field(row, name) for row in rows] for name in COLUMNS})


def _field(row: Row, name: str) -> Any:
    text = row.text(name).strip()
    if COLUMNS[name] is str:
        return text[1:] if files.inert(text[1:]) == text else text
    try:
        # No metric has a thousands separator, so a comma can only be a spreadsheet's decimal mark.
        number = float(text.replace(",", ".") if COLUMNS[name] is float else text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or COLUMNS[name](number) != number:
        kind = "a whole number" if COLUMNS[name] is int else "a number"
        raise row.error(f"{name} must be {kind}, not {text[:40]!r}")
    return COLUMNS[name](number)
