"""Each reply beside its problem, its prompt and its marks, for a person to read."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import files
from memfront.core.readers import read_rows
from memfront.guard.analysis.marks import FORMAT_VERSION, MARKS, PLACE
from memfront.guard.marking.answers import RULES

FILE = "marked.jsonl"
COLUMNS = [*PLACE, "question", "expected", "aliases", "chat", "text", "answer", "status", "rule"]
COLUMNS += [*MARKS, "disputed", "verifier", "reason", "ballot"]


def table(marked: pd.DataFrame) -> pd.DataFrame:
    """From `scoring.mark`. A reply is `disputed` if the rules do not all give it the same mark."""
    marks = marked[["correct", *MARKS]].astype(float)
    rows = marked.reindex(columns=COLUMNS).assign(disputed=marks.max(axis=1) > marks.min(axis=1))
    rows = rows.astype(object).where(rows.notna(), None)
    for name, blank in {"question": "", "expected": "", "aliases": (), "chat": ()}.items():
        rows[name] = [cell or blank for cell in rows[name]]  # a table of scores holds no text
    return rows


def write(folder: Path, rows: pd.DataFrame) -> None:
    records = ({"format_version": FORMAT_VERSION} | row for row in rows.to_dict("records"))
    files.write_text(folder / FILE, "".join(f"{json.dumps(files.plain(r))}\n" for r in records))


def read(folder: Path) -> pd.DataFrame:
    lines = []
    for row in read_rows(folder / FILE, (), 2**30):
        if row.fields.get("format_version") != FORMAT_VERSION or not {*COLUMNS[:-2]} <= {
            *row.fields
        }:
            raise row.error(
                "this memfront did not write this line; make it again with rescore --out"
            )
        lines.append(dict.fromkeys(COLUMNS) | dict(row.fields))
    return pd.DataFrame(lines, None, COLUMNS, object)


def as_text(row: dict[str, Any], with_prompt: bool) -> str:
    marks = {rule: row[f"{rule}_correct"] for rule in RULES if row[f"{rule}_correct"] is not None}
    marks[row["rule"]] = row["status"] == "correct"
    said = ", ".join(f"{rule} {'right' if mark else 'wrong'}" for rule, mark in marks.items())
    asked = [f"[{role}]\n{text}" for role, text in row["chat"] if with_prompt]
    lines = [
        "== {model} on {task}, problem {problem}, {strategy}, sample {sample} ==".format(**row),
        *(asked or [f"Question: {row['question']}"]),
        f"Key: {row['expected'] or '(none)'}",
        f"Reply: {'(not on file)' if row['text'] is None else row['text'].strip()}",
        f"Answer read: {row['answer'] or '(none)'}",
        f"Vote: {row['ballot'] or '(none)'}",
        *([f"Judge: {row['reason'].strip()}"] if row["reason"] is not None else []),
        f"Mark: {row['status'].replace('_', ' ')}" + (f" ({said})" if row["disputed"] else ""),
    ]
    return "\n".join(lines)
