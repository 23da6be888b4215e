"""The authors' analysis files, from a folder of runs."""

import html
import re
from pathlib import Path

import pandas as pd

from memfront.core import files, folders, style
from memfront.core.errors import InputError
from memfront.support import plots, run_files, tables
from memfront.support.run_files import AUTHORS_NAMES, METRICS
from memfront.support.settings import PHASES

HEADING = "# Sparse support executor: analysis"
VARIANT = ["phase", "modulus", "slot_capacity", "variant"]
SETTINGS = [name for name in run_files.COLUMNS if name not in ("query_type", "n", *METRICS)]
MASSES = ["decoder_query_target_mass", "decoder_belief_target_mass", "empty_slot_rate"]
BEST_BEFORE = "best_decoder_query_mass_before_k_ge_l"
FIGURES = {
    "decoder_query_mass_at_k_ge_l": (plots.by_length, "query_mass"),
    "decoder_belief_mass_at_k_ge_l": (plots.by_length, "belief_mass"),
    "empty_slot_rate_at_k_ge_l": (plots.by_length, "empty_rate"),
    "capacity_longest_decoder_query_mass": (plots.by_capacity, "query_mass"),
}


def gather(runs: Path) -> pd.DataFrame:
    """Every run's rows. A run is named by its folder, and its phase by that name's first word."""
    frames = []
    for path in sorted(runs.glob("*/metrics_final.csv")):
        run = path.parent.name
        phase = next((name for name in PHASES if run.startswith(f"{name}_")), "other")
        frames.append(run_files.read_run(path).assign(run=run, phase=phase))
    if not frames:
        raise InputError("no folder in it holds a metrics_final.csv", runs)
    return pd.concat(frames).sort_values([*VARIANT, "length", "query_type", "k"], ignore_index=True)


def query_means(rows: pd.DataFrame) -> pd.DataFrame:
    keys = list(dict.fromkeys(["run", "phase", "variant", *SETTINGS]))
    return rows.groupby(keys, as_index=False)[METRICS].mean()


def headline(means: pd.DataFrame) -> pd.DataFrame:
    """A row for each run and length at the first K >= L, with the best query mass before it."""
    early = means[means.k < means.length].groupby(["run", "length"])[MASSES[0]].max()
    rows = tables.first_finished(means, ["run"]).join(early.rename(BEST_BEFORE), ["run", "length"])
    rows = rows.rename(columns={"k": "first_k_ge_l"}).sort_values([*VARIANT[:3], "length", "run"])
    sizes = ["mean_active_slots", "mean_target_support_size"]
    return rows[["run", *VARIANT, "length", "first_k_ge_l", BEST_BEFORE, *MASSES, *sizes]]


def _markdown(table: pd.DataFrame) -> str:
    def cell(column: str, value: object) -> str:
        if isinstance(value, float):
            return format(value, ".1%" if column in MASSES else ".3f")
        return re.sub(r"[|\[\]\\]", r"\\\g<0>", html.escape(" ".join(str(value).split())))

    body = [map(cell, table.columns, row) for row in table.itertuples(index=False)]
    return "\n".join(
        f"| {' | '.join(r)} |" for r in [table.columns, ["---"] * table.shape[1], *body]
    )


def summary(rows: pd.DataFrame, top: pd.DataFrame) -> str:
    keys = ["phase", "modulus", "slot_capacity", "variant", "observe_prob"]
    runs = rows.groupby(keys, as_index=False)[["length", "k", "n"]].max()
    parts = [HEADING, "## Runs", _markdown(runs)]
    parts.append("## At the first budget K >= L")
    for (phase, modulus), part in top.groupby(["phase", "modulus"]):
        shown = part.drop(columns=["run", "phase", "modulus", BEST_BEFORE])
        parts += [f"### {phase}, modulus {modulus}", _markdown(shown)]
    if top.empty:
        parts.append("No run has a budget that reaches the end of its programs.")
    return "\n\n".join(parts) + "\n"


def analyze(runs: Path, out: Path) -> pd.DataFrame:
    """Write the three tables, the summary and four figures a phase. Returns the headline rows."""
    rows = gather(runs)
    means = query_means(rows)
    top = headline(means)
    earlier = out / "summary.md"
    ours = earlier.is_file() and earlier.read_bytes().startswith(HEADING.encode())
    folders.claim(out, "support analyze", recognised=ours)
    files.write_csv(out / "all_metrics_long.csv", rows)
    files.write_csv(out / "all_metrics_query_mean.csv", means)
    files.write_csv(out / "first_k_ge_l_summary.csv", top.drop(columns="run"))
    files.write_text(out / "summary.md", summary(rows, top))
    named = top.rename(columns={theirs: name for name, theirs in AUTHORS_NAMES.items()})
    for (phase, modulus), part in named.groupby(["phase", "modulus"]):
        for name, (plot, metric) in FIGURES.items():
            path = out / "figures" / f"{phase}_mod{modulus}_{name}.png"
            style.save(plot(part, metric), path)
    return top.drop(columns="run")
