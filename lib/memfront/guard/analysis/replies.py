"""Each reply beside its problem, its prompt and its marks, for a person to read."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import files
from memfront.guard.marking.answers import RULES
from memfront.guard.studies import scoring, sheet, store
from memfront.guard.studies.store import Sample

FILE = "marked.jsonl"
TEXTS = {"question": "", "expected": "", "aliases": (), "chat": (), "text": None, "answer": None}
COLUMNS = [*scoring.PLACE, *TEXTS, "status", "rule", *scoring.MARKS, "disputed", "verifier"]
COLUMNS += ["reason"]


def table(marked: pd.DataFrame) -> pd.DataFrame:
    """From `scoring.mark`. A reply is `disputed` if the rules do not all give it the same mark."""
    sources = marked["source"] if "source" in marked else [None] * len(marked)
    texts = pd.DataFrame(map(_texts, sources), marked.index, [*TEXTS][:-1], object)
    marks = marked[["correct", *scoring.MARKS]].astype(float)
    rows = marked.reindex(columns=COLUMNS).assign(
        **texts, disputed=marks.max(axis=1) > marks.min(axis=1)
    )
    return rows.astype(object).where(rows.notna(), None)


def _texts(sample: Any) -> tuple[Any, ...]:
    if not isinstance(sample, Sample):  # a table of scores holds no text
        return (*TEXTS.values(),)[:-1]
    problem = sample.problem
    key = problem.expected or problem.tests
    return problem.question, key, problem.aliases, sample.chat, sample.reply.text


def write(folder: Path, rows: pd.DataFrame) -> None:
    records = ({"format_version": store.FORMAT_VERSION} | row for row in rows.to_dict("records"))
    files.write_text(folder / FILE, "".join(f"{json.dumps(files.plain(r))}\n" for r in records))


def stored(folder: Path) -> pd.DataFrame | None:
    """The marks that a folder's last run or rescoring gave, unless it has changed since."""
    path, sources = folder / FILE, [folder / store.SAMPLES_FILE, folder / sheet.FILE]
    changed = max((source.stat().st_mtime for source in sources if source.exists()), default=0)
    if not path.is_file() or changed > path.stat().st_mtime:
        return None
    lines = [dict.fromkeys(COLUMNS) | dict(row.fields) for row in store.read_lines(path, COLUMNS)]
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
        *([f"Judge: {row['reason'].strip()}"] if row["reason"] is not None else []),
        f"Mark: {row['status'].replace('_', ' ')}" + (f" ({said})" if row["disputed"] else ""),
    ]
    return "\n".join(lines)
