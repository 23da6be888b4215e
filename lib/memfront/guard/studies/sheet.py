"""The rows that a folder's files of problems had when it was last run. Only those count."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from memfront.core import files
from memfront.guard.problem import Problem, RowNumber, content_id, contents
from memfront.guard.strategies import STRATEGIES
from memfront.guard.studies import store
from memfront.guard.studies.store import Sample

FILE = "sheet.jsonl"
Sheets = Mapping[str, Sequence[Problem]]  # by task


def read(folder: Path) -> Sheets:
    sheets = defaultdict(list)
    for row in store.read_lines(folder / FILE) if (folder / FILE).is_file() else ():
        sheets[row.text("task")].append(store.problem_of(row))
    return dict(sheets)


def write(folder: Path, sheets: Sheets) -> None:
    """Other tasks keep their rows."""
    lines = [
        {"format_version": store.FORMAT_VERSION, "task": task, **store.fields_of(problem)}
        for task, problems in {**read(folder), **sheets}.items()
        for problem in problems
    ]
    if lines:
        files.write_text(folder / FILE, "".join(f"{json.dumps(line)}\n" for line in lines))


def current(stored: Sequence[Sample], sheets: Sheets) -> tuple[list[Sample], list[str]]:
    """The samples that count, each under its row as it is now, and notes on the others."""
    rows = defaultdict(list)
    for task, problems in sheets.items():
        for problem, content in zip(problems, contents(problems), strict=True):
            rows[task, content_id(problem.question)].append((problem, content))
    latest = store.latest_versions(stored)
    kept = {s.slot: s for s in store.current(latest) if s.task not in sheets}
    for sample in latest:
        alike = rows[sample.task, content_id(sample.problem.question)]
        named = [row for row in alike if row[0].id == sample.problem.id]
        for problem, content in alike if type(sample.problem.id) is RowNumber else named or alike:
            if _answers(sample, problem):
                filed = replace(sample, problem=problem, content=content)
                kept[filed.slot] = filed
    counted, recent, every = (
        {(s.model, s.task, s.strategy, s.number, s.prompt_hash) for s in samples}
        for samples in (kept.values(), latest, stored)
    )
    left_out = {
        "rows that have since left the sheet, or changed": recent - counted,
        "a template that has since been edited": every - recent,
    }
    notes = [
        f"{len(replies)} replies to {what} are kept on file, and left out of these results."
        for what, replies in left_out.items()
        if replies
    ]
    return list(kept.values()), notes


def _answers(sample: Sample, row: Problem) -> bool:
    """Whether a sample's prompt is what this row would give. A template may read any column."""
    then = sample.problem
    read = () if sample.strategy in STRATEGIES else then.columns.keys() & row.columns.keys()
    return (then.constraints, then.structure_kind) == (row.constraints, row.structure_kind) and all(
        str(then.columns[name]) == str(row.columns[name]) for name in read
    )
