"""From replies to numbers: one row for each sample, holding no text of any problem or reply."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from memfront.core import files
from memfront.core.errors import InputError, unknown
from memfront.core.files import PathLike
from memfront.core.readers import Renames, Row
from memfront.guard import selection
from memfront.guard.backends.sampling import Reply
from memfront.guard.logic import grids
from memfront.guard.marking import judge, sandbox
from memfront.guard.marking.answers import RULES, extract_answer, is_correct
from memfront.guard.marking.code import FENCE, extract_code
from memfront.guard.marking.extraction import last_paragraph, visible
from memfront.guard.problem import Problem
from memfront.guard.studies import functions, sheet, store
from memfront.guard.studies.functions import Function, Own
from memfront.guard.studies.judging import ModelJudge
from memfront.guard.studies.store import Sample

Rule = str | Function | ModelJudge
STATUSES = ("correct", "wrong", "no_answer", "cut_off", "unjudged")  # the last: no verdict was read
PLACE = ["model", "task", "problem", "strategy", "sample"]
SLOT = ["model", "task", "content", "strategy", "sample"]
MARKS = [f"{rule}_correct" for rule in RULES]
COLUMNS = [*PLACE, "prompt", "status", "paper_correct", "vote", "verified", "chance"]
COLUMNS += ["prompt_tokens", "tokens", "strict_correct", "contains_correct", "still_thinking"]
COLUMNS += ["verifier", "content", "opening", "rule"]

log = logging.getLogger(__name__)


class Grade(NamedTuple):
    status: str
    strict_correct: float  # NaN without a key
    paper_correct: float  # under the authors' extraction and comparison
    contains_correct: float
    answer: str | None
    ballot: str | None
    verified: float  # by the solver; NaN if it cannot read the problem
    chance: float  # of a blind guess; 0 if the answer is open


def choose_rule(rule: Rule) -> str | Own | ModelJudge:
    if isinstance(rule, ModelJudge):
        return rule
    if isinstance(rule, str) and ".py" not in rule:
        if rule not in RULES:
            raise unknown("rule", rule, [*RULES, "judge", "judge:FILE", "file.py:function"])
        return rule
    return functions.load(rule)


def final_answer(reply: Reply, problem: Problem) -> str | None:
    """A line that the token limit interrupted is no answer: "12" may have been "1250".

    A grid may run on over the lines below its marker.
    """
    if visible(reply.text) is None:
        return None
    text = reply.text.rpartition("\n")[0] if reply.cut_off else reply.text
    line = extract_answer(text)
    if line and (puzzle := grids.asked(problem.question)) and not grids.read(line, puzzle):
        return last_paragraph(text)
    return line


def grade(
    reply: Reply, problem: Problem, allow_code: bool = False, rule: str | bool | None = "strict"
) -> Grade:
    """`rule` is a built-in rule's name, or another rule's verdict: None if it gave none."""
    if isinstance(rule, str) and not problem.has_key:
        raise InputError(f"problem {problem.id} has no key, so give a rubric or a rule of your own")
    marks: dict[str, float]
    verified, chance = math.nan, 1 / len(problem.options) if problem.options else 0.0
    if problem.tests:
        finished = not reply.cut_off or len(FENCE.findall(reply.text)) > 1
        code = extract_code(reply.text) if finished else None
        answers = dict.fromkeys(RULES, code)
        marks = dict.fromkeys(RULES, code is not None and sandbox.passes(code, problem, allow_code))
        ballot = code and " ".join(code.split())
    else:
        answers = {"strict": final_answer(reply, problem)}
        answers |= {name: extract_answer(reply.text, name) for name in RULES[1:]}
        marks = {
            name: is_correct(answers[name], problem, name) if problem.has_key else math.nan
            for name in RULES
        }
        whole = None if rule in ("strict", "paper") or reply.cut_off else answers["contains"]
        ballot, verdict = selection.ballot(answers["strict"] or whole, problem.without_key())
        if verdict:
            verified, chance = float(verdict.verified), verdict.chance
    right = marks[rule] if isinstance(rule, str) else rule
    ran_out = reply.cut_off or visible(reply.text) is None
    answered = (
        answers[rule] is not None
        if rule in ("strict", "paper")
        else not ran_out and reply.text.strip()
    )
    status = "correct" if right else "wrong" if answered else "cut_off" if ran_out else "no_answer"
    status = "unjudged" if rule is None else status
    answer = answers["paper" if rule == "paper" else "strict"]
    return Grade(
        status, marks["strict"], marks["paper"], marks["contains"], answer, ballot, verified, chance
    )


def score(
    samples: Iterable[Sample],
    allow_code: bool = False,
    rule: Rule = "strict",
    verifier: str | Function | None = None,
) -> pd.DataFrame:
    """Grade every sample. `vote` numbers a problem's distinct answers, and is -1 for none.

    `rule` is "strict", "paper", "contains", a ModelJudge, or a function of a whole reply and its
    problem. `verifier` is such a function too, for Best-of-N, and gets the problem without its key.
    """
    return mark(samples, allow_code, rule, verifier)[[*COLUMNS, "correct"]]


def mark(
    samples: Iterable[Sample],
    allow_code: bool = False,
    rule: Rule = "strict",
    verifier: str | Function | None = None,
) -> pd.DataFrame:
    """The scores, with each row's `answer`, the judge's `reason`, and its Sample as `source`."""
    chosen, verify = choose_rule(rule), cache(functions.load(verifier)) if verifier else None
    samples = sorted(samples, key=lambda sample: sample.place)
    graded = cache(grade)  # strategies that coincide share their replies
    ballots: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)
    rows = []
    for sample, (verdict, reason) in zip(samples, _verdicts(samples, chosen), strict=True):
        reply, problem = sample.reply, sample.problem
        found, seen = graded(reply, problem, allow_code, verdict), ballots[sample.slot[:-1]]
        rows.append(
            dict(zip(PLACE, sample.place, strict=True))
            | found._asdict()
            | {
                "prompt": sample.prompt_hash[:8],
                "vote": -1 if found.ballot is None else seen.setdefault(found.ballot, len(seen)),
                "prompt_tokens": reply.prompt_tokens,
                "tokens": reply.tokens,
                "still_thinking": visible(reply.text) is None,
                "verifier": verify(reply.text, problem.without_key()) if verify else math.nan,
                "content": sample.subject[1],
                "opening": sample.opening,
                "rule": getattr(chosen, "name", chosen),
                "reason": reason,
                "source": sample,
            }
        )
    return _labelled(pd.DataFrame(rows, columns=[*COLUMNS, "answer", "reason", "source"]))


def _verdicts(
    samples: list[Sample], rule: str | Own | ModelJudge
) -> list[tuple[str | bool | None, str | None]]:
    """For each sample, what `grade` takes as its rule, and the judge's reason."""
    cases = [(sample.reply.text, sample.problem) for sample in samples]
    if isinstance(rule, str):
        return [(rule, None)] * len(cases)
    if isinstance(rule, Own):
        passes = cache(rule.passes)
        return [(passes(*case), None) for case in cases]
    spoken = [case for case in cases if (visible(case[0]) or "").strip()]  # silence passes nothing
    said = dict(zip(spoken, rule.judgements(spoken), strict=True))
    return [(judge.verdict(said[c]), said[c].text) if c in said else (False, None) for c in cases]


def _labelled(frame: pd.DataFrame) -> pd.DataFrame:
    """Give each problem one label, its first id, which no other problem of its task has."""
    label = frame.groupby(["task", "content"]).problem.transform("first")
    shared = frame.content.groupby([frame.task, label]).transform("nunique") > 1
    label = label.mask(shared, label + " (" + frame.content + ")") if shared.any() else label
    return frame.assign(problem=label, correct=frame.status == "correct")


def write_scores(path: PathLike, scores: pd.DataFrame) -> None:
    table = scores[COLUMNS].astype(dict.fromkeys([*MARKS, "still_thinking"], float))
    table.insert(COLUMNS.index("tokens") + 1, "format_version", store.FORMAT_VERSION)
    files.write_csv(path, table, "%.6g")


def rescore(
    *paths: PathLike,
    allow_code: bool = False,
    rule: Rule | None = None,
    verifier: str | Function | None = None,
) -> pd.DataFrame:
    """The scores of one or more runs, with no model: from folders, samples or tables of scores.

    Without a `rule`, replies are marked strictly, and a table of scores keeps its marks.
    """
    return remark(paths, allow_code, rule, verifier)[[*COLUMNS, "correct"]]


def remark(
    paths: Iterable[PathLike],
    allow_code: bool = False,
    rule: Rule | None = None,
    verifier: str | Function | None = None,
    renamed: Renames | None = None,
    tell: Callable[[str], object] = log.warning,
) -> pd.DataFrame:
    """As `rescore`, with the columns of `mark` wherever the replies are on file."""
    samples: dict[tuple[object, ...], Sample] = {}
    keys: dict[tuple[str, str], tuple[Problem, Path]] = {}
    frames = []
    for path in map(Path, paths):
        file = path / store.SAMPLES_FILE if path.is_dir() else path
        rows = store.read_lines(file, [*store.COLUMNS, *COLUMNS], renamed)
        if "status" in rows[0].fields and "text" not in rows[0].fields:
            frames.append(_stored_scores(rows, rule, verifier))
            continue
        if file.name == store.SAMPLES_FILE and rows[0].has("format_version"):
            found, notes = sheet.current(store.stored_in(rows), sheet.read(file.parent))
        else:
            found, notes = store.samples_from(rows, isinstance(rule or "strict", str)), []
        for note in notes:
            tell(note)
        for sample in found:
            problem, source = keys.setdefault(sample.subject, (sample.problem, file))
            if not store.same_key(problem, sample.problem):
                raise InputError(f"{source} gives problem {sample.problem.id} another key", file)
            if samples.setdefault(sample.slot, sample).reply != sample.reply:
                raise _clash(sample.place, file)
    if samples:
        frames.append(mark(samples.values(), allow_code, rule or "strict", verifier))
    if not frames:
        raise InputError("no reply is on file for these problems yet")
    merged = pd.concat(frames, ignore_index=True)
    # An older table has no contents, so its ids stand for the problems that bear them elsewhere.
    known = merged.content.mask(merged.content == "").groupby([merged.task, merged.problem])
    merged["content"] = merged.content.mask(
        merged.content == "", known.transform("first").fillna(merged.problem)
    )
    merged = merged.drop_duplicates(
        [*SLOT, "prompt", "status", "tokens"], keep="last", ignore_index=True
    )
    if len(clashes := merged[merged.duplicated(SLOT)]):
        raise _clash(clashes.iloc[0][PLACE], file)
    for name, what in (
        ("opening", "prompts of different kinds"),
        ("rule", "marks by different rules"),
    ):
        for task, found in (
            merged[name].replace("", "the default").groupby(merged.task).unique().items()
        ):
            if len(found) > 1:
                raise InputError(f"{task} has {what} ({' and '.join(found)}); rescore them apart")
    return _labelled(merged)


def _clash(place: Iterable[object], file: Path) -> InputError:
    where = ", ".join(f"{name} {value}" for name, value in zip(PLACE, place, strict=True))
    return InputError(f"another reply is already filed under {where}", file)


def under(scores: pd.DataFrame, rule: str) -> pd.DataFrame:
    """The same replies, marked by another built-in rule."""
    right = scores[f"{rule}_correct"].astype(bool)
    status = scores.status.replace(["correct", "unjudged"], "wrong").mask(right, "correct")
    return scores.assign(status=status, correct=right, rule=rule)


def _stored_scores(rows: list[Row], rule: Rule | None, verifier: object) -> pd.DataFrame:
    frame = pd.DataFrame(map(_stored_score, rows), columns=COLUMNS)
    if verifier or not (rule is None or (rule in RULES and frame[f"{rule}_correct"].notna().all())):
        raise InputError("holds no replies to mark anew; give the run's folder", rows[0].path)
    return under(frame, rule) if isinstance(rule, str) else frame


def _stored_score(row: Row) -> dict[str, Any]:
    if (status := row.text("status").strip().lower()) not in STATUSES:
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
