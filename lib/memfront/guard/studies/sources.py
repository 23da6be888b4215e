"""Replies that already exist: in a run's folder, in a recording, or in anyone's table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core.errors import InputError
from memfront.core.readers import Renames, Row, read_rows
from memfront.guard.analysis import marks
from memfront.guard.backends.sampling import Reply
from memfront.guard.marking.answers import RULES
from memfront.guard.problem import Problem, RowNumber, content_id
from memfront.guard.strategies import canonical
from memfront.guard.studies import plan, scoring, store, upgrades
from memfront.guard.studies.evidence import Recording
from memfront.guard.studies.plan import Plan
from memfront.guard.studies.study import Sample
from memfront.guard.tasks import reading

COLUMNS = ["format_version", "model", "task", "strategy", "sample", *Reply._fields]
COLUMNS += ["prompt_hash", *reading.COLUMNS]
SLOT = ["model", "task", "content", "strategy", "sample"]


@dataclass(frozen=True)
class Source:
    """It has either `samples` or, if it holds marks without their replies, `scores`."""

    path: Path
    samples: Sequence[Sample] = ()
    plan: Plan = Plan()
    adapted: dict[str, list[str]] = field(default_factory=dict)  # to each model
    scores: pd.DataFrame | None = None

    @property
    def folder(self) -> Path | None:
        """The run's folder that it is, or that it is the store of."""
        folder = self.path if self.path.is_dir() else self.path.parent
        return folder if self.plan.models and self.scores is None else None


def last_plan(folder: Path) -> Plan:
    """An empty plan, with the default settings, where the folder has none."""
    if (folder / plan.FILE).exists():
        return Plan.read(folder)
    return upgrades.plan(folder / store.SAMPLES)


def read(path: Path, renamed: Renames | None = None) -> Source:
    if (path / "placebo.csv").exists():
        return Source(path, Recording(path).samples())
    file = path / store.SAMPLES if path.is_dir() else path
    if file.name == store.SAMPLES and file.with_name(plan.FILE).exists():
        made = Plan.read(file.parent)
        samples, adapted = made.samples(file.parent)
        return Source(path, samples, made, adapted)
    if file.suffix == ".jsonl" and file.is_file() and store.read(file):
        samples = upgrades.samples(file)
        if not any(sample.problem.question for sample in samples):
            raise InputError("these replies come without their problems; give their folder", file)
        return Source(path, samples, upgrades.plan(file))
    rows = read_rows(file, [*COLUMNS, *marks.COLUMNS], store.MAX_BYTES, renamed)
    if "status" in rows[0].fields and "text" not in rows[0].fields:
        made = last_plan(file.parent) if file.name == "scores.csv" else Plan()
        made = replace(made, settings=replace(made.settings, verifier=None))  # it has been applied
        return Source(path, plan=made, scores=marks.from_rows(rows))
    return Source(path, _from_rows(rows))


def _from_rows(rows: Sequence[Row]) -> list[Sample]:
    """`question`, `text` and, for a built-in rule, `expected` are all that a row needs."""
    samples: dict[tuple[object, ...], Sample] = {}
    counts: Counter[tuple[object, ...]] = Counter()
    first: dict[tuple[str, str], tuple[Row, Problem]] = {}
    ids: dict[tuple[str, str], dict[object, int]] = defaultdict(dict)
    for row, problem in zip(rows, reading.problems_from(rows, (), False, COLUMNS), strict=True):
        if "text" not in row.fields:
            raise row.error("'text', the model's reply, is missing; give --column text=HEADER")
        model, task = row.text("model", "model").strip(), row.text("task", "task").strip()
        # One question is one problem, unless the file gives it several ids of its own.
        own = ids[task, content_id(problem.question)]
        rank = own.setdefault(None if type(problem.id) is RowNumber else problem.id, len(own))
        content = content_id(problem.question, rank)
        earlier, kept = first.setdefault((task, content), (row, problem))
        if _key(kept) != _key(problem):
            raise row.error(f"line {earlier.line} gives this question another key")
        tokens = row.whole_number("prompt_tokens", 0), row.whole_number("tokens", 0)
        reply = Reply(row.text("text", ""), *tokens, row.truth("cut_off"))
        for strategy in map(canonical, row.items("strategy") or ["M0"]):
            cell = model, task, content, strategy
            number = row.whole_number("sample", counts[cell])
            counts[cell] += 1
            if (*cell, number) in samples:
                raise row.error(f"sample {number} of problem {problem.id} is given twice")
            rest = strategy, number, reply, row.text("prompt_hash", ""), content
            samples[*cell, number] = Sample(model, task, kept, *rest)
    return list(samples.values())


def _key(problem: Problem) -> tuple[object, ...]:
    return problem.expected, set(problem.aliases), problem.tests


def merged(
    sources: Sequence[Source], allow_code: bool, rule: scoring.Rule | None, verifier: Any
) -> pd.DataFrame:
    """Their marks as one table. Without a `rule`, a table of scores keeps the marks that it has."""
    samples: dict[tuple[object, ...], Sample] = {}
    keys: dict[tuple[str, str], tuple[Problem, Path]] = {}
    frames = []
    for source in sources:
        if source.scores is not None:
            frames.append(_remarked(source.scores, rule, verifier, source.path))
        for sample in source.samples:
            problem, origin = keys.setdefault(sample.subject, (sample.problem, source.path))
            if _key(problem) != _key(sample.problem):
                cause = f"{origin} gives problem {sample.problem.id} another key"
                raise InputError(cause, source.path)
            if samples.setdefault(sample.slot, sample).reply != sample.reply:
                raise _clash(sample.place, source.path)
    if samples:
        frames.append(scoring.mark(samples.values(), allow_code, rule or "strict", verifier))
    if not frames:
        raise InputError("it holds no replies to problems that we have", sources[0].path)
    table = pd.concat(frames, ignore_index=True)
    # An older table has no contents, so its ids stand for the problems that bear them elsewhere.
    content = table.content.mask(table.content == "")
    elsewhere = content.groupby([table.task, table.problem]).transform("first")
    table["content"] = content.fillna(elsewhere).fillna(table.problem)
    same = [*SLOT, "prompt", "status", "tokens"]
    table = table.drop_duplicates(same, keep="last", ignore_index=True)
    clashes = table[table.duplicated(SLOT)]
    if len(clashes):
        raise _clash(clashes.iloc[0][marks.PLACE], sources[-1].path)
    for within, column, what in (
        (["task"], "opening", "prompts of different kinds"),
        (["task"], "rule", "marks by different rules"),
        (["task", "content", "strategy"], "prompt", "different prompts under one name"),
    ):
        known = table[table.prompt != ""] if column == "prompt" else table
        mixed = known[known.groupby(within)[column].transform("nunique") > 1]
        if len(mixed):
            raise InputError(f"{mixed.task.iloc[0]} has {what}; rescore them apart")
    return scoring.labelled(table)


def _remarked(scores: pd.DataFrame, rule: object, verifier: object, path: Path) -> pd.DataFrame:
    if verifier or not (
        rule is None or (rule in RULES and scores[f"{rule}_correct"].notna().all())
    ):
        raise InputError("holds no replies to mark anew; give the run's folder", path)
    return marks.under(scores, rule) if isinstance(rule, str) else scores


def _clash(place: Iterable[object], file: Path) -> InputError:
    where = ", ".join(f"{name} {value}" for name, value in zip(marks.PLACE, place, strict=True))
    return InputError(f"another reply is already filed under {where}", file)
