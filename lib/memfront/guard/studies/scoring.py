"""From replies to numbers: one row for each sample, holding no text of any problem or reply."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from memfront.core import files
from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.readers import Row
from memfront.guard.backends.sampling import Reply
from memfront.guard.marking import sandbox
from memfront.guard.marking.answers import is_correct, options, vote
from memfront.guard.marking.extraction import extract_answer, extract_code, is_complete, visible
from memfront.guard.problem import Problem
from memfront.guard.selection import verify
from memfront.guard.studies import store
from memfront.guard.studies.store import Sample

SAMPLES_FILE = "samples.jsonl"
STATUSES = ("correct", "wrong", "no_answer", "cut_off")
PLACE = ["model", "task", "problem", "strategy", "sample"]
COLUMNS = [*PLACE, "prompt", "status", "paper_correct", "vote", "verified", "chance"]
COLUMNS += ["prompt_tokens", "tokens"]


class Grade(NamedTuple):
    status: str
    paper_correct: bool  # under the authors' extraction and comparison
    ballot: str | None
    verified: float  # by the solver; NaN if it cannot read the problem
    chance: float  # of a blind guess; 0 if the answer is open


def final_answer(reply: Reply) -> str | None:
    """A line that the token limit interrupted is no answer: "12" may have been "1250"."""
    if visible(reply.text) is None:
        return None
    return extract_answer(reply.text.rpartition("\n")[0] if reply.cut_off else reply.text)


def grade(reply: Reply, problem: Problem, allow_code: bool = False) -> Grade:
    verified, chance = math.nan, 1 / len(options(problem)) if options(problem) else 0.0
    if problem.tests:
        finished = not reply.cut_off or is_complete(reply.text, code=True)
        answer = extract_code(reply.text) if finished else None
        right = by_paper = answer is not None and sandbox.passes(answer, problem, allow_code)
        ballot = answer and " ".join(answer.split())
    else:
        answer = final_answer(reply)
        right = is_correct(answer, problem)
        by_paper = is_correct(extract_answer(reply.text, "paper"), problem, "paper")
        ballot = answer and vote(answer, problem)
        try:
            verdict = verify(answer, problem.question)
        except InputError:
            pass  # not a puzzle that the solver reads
        else:
            verified, chance = float(verdict.verified), 1 / len(verdict.choices)
            ballot = verdict.value or ballot
    if answer is not None:
        status = "correct" if right else "wrong"
    else:
        status = "cut_off" if reply.cut_off or visible(reply.text) is None else "no_answer"
    return Grade(status, by_paper, ballot, verified, chance)


def score(samples: Iterable[Sample], allow_code: bool = False) -> pd.DataFrame:
    """Grade every sample. `vote` numbers a problem's distinct answers, and is -1 for none."""
    graded = cache(grade)  # strategies that coincide share their replies
    ballots: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    rows = []
    for sample in sorted(samples, key=lambda sample: sample.place):
        status, by_paper, ballot, *checks = graded(sample.reply, sample.problem, allow_code)
        seen = ballots[sample.place[:4]]
        number = -1 if ballot is None else seen.setdefault(ballot, len(seen))
        verdicts = (status, by_paper, number, *checks)
        rows.append((*sample.place, sample.prompt_hash[:8], *verdicts, *sample.reply[1:3]))
    return _frame(rows)


def _frame(rows: list[tuple[Any, ...]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=COLUMNS)
    return frame.assign(correct=frame.status == "correct")


def write_scores(path: PathLike, scores: pd.DataFrame) -> None:
    table = scores[COLUMNS].astype({"paper_correct": int})
    files.write_csv(path, table.assign(format_version=store.FORMAT_VERSION), "%.6g")


def rescore(*paths: PathLike, allow_code: bool = False) -> pd.DataFrame:
    """The scores of one or more runs, with no model: from folders, samples or tables of scores."""
    frames = []
    for path in map(Path, paths):
        file = path / SAMPLES_FILE if path.is_dir() else path
        rows = store.read_rows(file, [*store.COLUMNS, *COLUMNS])
        if "status" in rows[0].fields and "text" not in rows[0].fields:
            frames.append(_frame([_stored_score(row) for row in rows]))
        else:
            frames.append(score(store.samples_from(rows), allow_code))
        merged = pd.concat(frames, ignore_index=True)
        merged = merged.drop_duplicates([*PLACE, "prompt", "status", "tokens"], ignore_index=True)
        if len(clashes := merged[merged.duplicated(PLACE)]):
            place = ", ".join(f"{name} {clashes.iloc[0][name]}" for name in PLACE)
            raise InputError(f"another sample is already filed under {place}", file)
    if not frames:
        raise InputError("name at least one file of samples")
    return merged


def _stored_score(row: Row) -> tuple[Any, ...]:
    if (status := row.text("status").strip().lower()) not in STATUSES:
        raise row.error(f"'status' must be one of {', '.join(STATUSES)}, not {status[:20]!r}")
    try:
        chance = float(row.text("chance", "0").replace(",", "."))
    except ValueError:
        raise row.error("'chance' must be a number") from None
    return (
        *(row.text(name).strip().removeprefix("'") for name in PLACE[:4]),
        store.whole_number(row, "sample", 0),
        row.text("prompt", "").strip(),
        status,
        store.truth(row, "paper_correct"),
        store.whole_number(row, "vote", -1),
        float(store.truth(row, "verified")) if row.text("verified", "").strip() else math.nan,
        chance,
        store.whole_number(row, "prompt_tokens", 0),
        store.whole_number(row, "tokens", 0),
    )
