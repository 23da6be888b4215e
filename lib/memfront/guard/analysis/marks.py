"""The table of scores: a row for each reply, with its marks and no text of any problem or reply."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from memfront.core import files
from memfront.core.files import PathLike
from memfront.core.readers import Row
from memfront.guard.marking.answers import RULES

FORMAT_VERSION = 1
UNRESOLVED = ["cut_off", "unjudged", "missing"]  # these might yet turn out right or wrong
STATUSES = ["correct", "wrong", "no_answer", *UNRESOLVED]
PLACE = ["model", "task", "problem", "strategy", "sample"]
MARKS = [f"{rule}_correct" for rule in RULES]
COLUMNS = [*PLACE, "prompt", "status", "paper_correct", "vote", "verified", "chance"]
COLUMNS += ["prompt_tokens", "tokens", "strict_correct", "contains_correct", "still_thinking"]
COLUMNS += ["verifier", "content", "opening", "rule"]


def under(scores: pd.DataFrame, rule: str) -> pd.DataFrame:
    """The same replies, marked by another built-in rule. None passes a reply that was cut off."""
    right = (scores[f"{rule}_correct"] == 1) & (scores.status != "cut_off")
    status = scores.status.replace(["correct", "unjudged"], "wrong").mask(right, "correct")
    return scores.assign(status=status, correct=right, rule=rule)


def write(path: PathLike, scores: pd.DataFrame) -> None:
    table = scores[COLUMNS].astype(dict.fromkeys([*MARKS, "still_thinking"], float))
    table.insert(COLUMNS.index("tokens") + 1, "format_version", FORMAT_VERSION)
    files.write_csv(path, table, "%.6g")


def from_rows(rows: Sequence[Row]) -> pd.DataFrame:
    """The inverse of `write`, also for a table that has been through a spreadsheet."""
    scores = pd.DataFrame(map(_score, rows), columns=COLUMNS)
    return scores.assign(correct=scores.status == "correct")


def _score(row: Row) -> dict[str, Any]:
    version = row.whole_number("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise row.error(f"format version {version}; this memfront reads {FORMAT_VERSION}")
    status = row.text("status").strip().lower()
    if status not in STATUSES:
        raise row.error(f"'status' must be one of {', '.join(STATUSES)}, not {status[:20]!r}")

    def number(name: str, default: float) -> float:
        try:
            return float(row.text(name, "").strip().replace(",", ".") or default)
        except ValueError:
            raise row.error(f"{name!r} must be a number") from None

    def truth(name: str, default: float) -> float:
        return row.truth(name) if row.text(name, "").strip() else default

    keyless = "strict_correct" in row.fields and not row.has("strict_correct")
    defaults = {"prompt": "", "content": "", "opening": "", "rule": "strict"}
    return {
        **{name: files.revived(row.text(name).strip()) for name in PLACE[:4]},
        **{name: files.revived(row.text(name, text).strip()) for name, text in defaults.items()},
        **{name: row.whole_number(name, 0) for name in ("sample", "prompt_tokens", "tokens")},
        "status": status,
        "paper_correct": truth("paper_correct", math.nan if keyless else False),
        "strict_correct": truth("strict_correct", math.nan if keyless else status == "correct"),
        "contains_correct": truth("contains_correct", math.nan),
        "still_thinking": row.truth("still_thinking"),
        "vote": row.whole_number("vote", -1),
        "verified": float(truth("verified", math.nan)),
        "verifier": number("verifier", math.nan),
        "chance": number("chance", 0),
    }
