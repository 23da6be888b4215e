"""Samples on disk: one JSON line for each reply, with all that is needed to score it again."""

import codecs
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from memfront.core.errors import InputError, RunError
from memfront.core.files import PathLike
from memfront.core.readers import Row, parse_rows, read_bytes, read_rows
from memfront.guard.backends.sampling import Chat, Reply
from memfront.guard.problem import FIELDS, Problem, RowNumber, content_id
from memfront.guard.strategies import canonical
from memfront.guard.tasks import reading

FORMAT_VERSION = 1
OPENING = b'{"format_version": '  # of every line that is written here
MAX_BYTES = 2**30
COLUMNS = ["format_version", "model", "task", "strategy", "sample", *Reply._fields]
COLUMNS += ["prompt_hash", "settings", *reading.COLUMNS]
OPENING_FLAGS = {"prompts": "--prompts", "system": "--system", "examples": "--no-examples"}


@dataclass(frozen=True)
class Sample:
    model: str
    task: str
    problem: Problem
    strategy: str
    number: int
    reply: Reply
    prompt_hash: str = ""
    settings: str = ""  # the model's revision, how it was sampled, and the prompts' opening
    content: str = ""  # which problem it is, whatever its id; see `problem.content_id`
    version: str = ""  # of a template
    chat: Chat = field(default=(), compare=False)

    @property
    def place(self) -> tuple[str, str, str, str, int]:
        return self.model, self.task, str(self.problem.id), self.strategy, self.number

    @property
    def subject(self) -> tuple[str, str]:
        """The problem, by its task and its content."""
        return self.task, self.content or str(self.problem.id)

    @property
    def slot(self) -> tuple[object, ...]:
        return self.model, *self.subject, self.strategy, self.number

    def without_problem(self) -> "Sample":
        """With the problem's id, but neither its text nor its key."""
        return replace(self, problem=Problem(self.problem.id, ""), chat=())

    @property
    def opening(self) -> str:
        """The settings that change every prompt. The default ones are not written."""
        return " ".join(s for s in self.settings.split() if s.partition("=")[0] in OPENING_FLAGS)


@contextmanager
def opened(path: Path) -> Iterator[list[Sample]]:
    """Hold a file of samples for appending, and give every one that was ever written to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise RunError(f"another run is writing to {path}") from None
    with lock:
        whole = _whole_lines(read_bytes(path, MAX_BYTES) if path.exists() else b"")
        if whole.removeprefix(codecs.BOM_UTF8).strip() and not _is_ours(whole):
            raise InputError("this is not a file that a run wrote; choose another folder", path)
        stored = _stored(read_lines(path)) if _is_ours(whole) else []
        with path.open("ab") as file:
            file.truncate(len(whole))
            file.write(b"\n" if whole.endswith(b"}") else b"")
        yield stored


def check_settings(stored: Sequence[Sample], new: Sample, path: PathLike | None) -> None:
    """A folder has one opening for all its prompts, and one way to sample a model on a task."""
    for old in stored:
        if old.opening != new.opening:
            changed = {
                fact.partition("=")[0] for fact in {*old.opening.split()} ^ {*new.opening.split()}
            }
            flags = " and ".join(flag for name, flag in OPENING_FLAGS.items() if name in changed)
            had = old.opening or "the default prompts"
            cause = f"its samples were made with {had}; give {flags} as then, or use another folder"
            raise InputError(cause, path)
        if old.place[:2] == new.place[:2] and old.settings != new.settings:
            had = " ".join(
                fact for fact in old.settings.split() if fact not in new.settings.split()
            )
            raise InputError(f"its samples were made with {had}; use that, or another folder", path)


def append(path: Path, twins: Sequence[Sample]) -> None:
    """Store one reply, for all the strategies that share its prompt."""
    first = twins[0]
    record = {
        "format_version": FORMAT_VERSION,
        "model": first.model,
        "task": first.task,
        **{name: getattr(first.problem, name) for name in FIELDS},
        "strategy": [sample.strategy for sample in twins],
        "sample": first.number,
        **first.reply._asdict(),
        "prompt_hash": first.prompt_hash,
        "settings": first.settings,
        "content": first.content,
        "id_is_row": isinstance(first.problem.id, RowNumber),
        "version": first.version,
        "columns": dict(first.problem.columns),
        "chat": first.chat,
    }
    try:
        with path.open("ab") as file:
            file.write(json.dumps(record, default=str).encode() + b"\n")
    except OSError as error:
        raise OSError(error.errno, f"cannot write: {error.strerror}", str(path)) from error


def _is_ours(raw: bytes) -> bool:
    return raw[:200].removeprefix(codecs.BOM_UTF8).lstrip().startswith(OPENING)


def _whole_lines(raw: bytes) -> bytes:
    """A kill, a power cut or a full disk can leave the beginning of a line, or NUL bytes."""
    raw = raw.rstrip(b"\0")
    last = raw[raw.rfind(b"\n") + 1 :].removeprefix(codecs.BOM_UTF8)
    if last and OPENING.startswith(last[: len(OPENING)]):
        try:
            json.loads(last)
        except (ValueError, RecursionError):
            return raw.removesuffix(last)
    return raw


def read_lines(path: PathLike, columns: Sequence[str] = COLUMNS) -> list[Row]:
    if _is_ours(raw := read_bytes(path, MAX_BYTES)):
        rows = parse_rows(_whole_lines(raw).decode("utf-8-sig", "replace"), columns, path)
    else:
        rows = read_rows(path, columns, MAX_BYTES)
    for row in rows:
        if (version := row.whole_number("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise row.error(f"format version {version}; this memfront reads {FORMAT_VERSION}")
    return rows


def read_samples(path: PathLike) -> list[Sample]:
    return samples_from(read_lines(path))


def samples_from(rows: Sequence[Row]) -> list[Sample]:
    """A run's samples, or anyone's: `question`, `expected` and `text` are all that a row needs."""
    if rows[0].has("format_version"):
        return current(_stored(rows))
    samples: dict[tuple[object, ...], Sample] = {}
    counts: Counter[tuple[object, ...]] = Counter()
    first: dict[tuple[str, str], Row] = {}
    keys: dict[tuple[str, str], Problem] = {}
    for row, problem, content in _with_contents(rows, reading.problems_from(rows, known=COLUMNS)):
        for sample in _samples(row, problem, content):
            cell = sample.slot[:-1]
            sample = replace(sample, number=row.whole_number("sample", counts[cell]))
            counts[cell] += 1
            if sample.slot in samples:
                raise row.error(f"sample {sample.number} of problem {problem.id} is given twice")
            earlier = first.setdefault(sample.subject, row)
            if not same_key(keys.setdefault(sample.subject, problem), problem):
                raise row.error(f"line {earlier.line} gives this question another key")
            samples[sample.slot] = replace(sample, problem=keys[sample.subject])
    return list(samples.values())


def same_key(one: Problem, other: Problem) -> bool:
    keys = [(p.expected, set(p.aliases), p.tests) for p in (one, other)]
    return keys[0] == keys[1]


def current(stored: Sequence[Sample]) -> list[Sample]:
    """What a run's file amounts to. A later line replaces an earlier one.

    So a problem has its latest key everywhere, and a template its latest version. A question that
    was edited under an id of its own is replaced too.
    """
    problems = {sample.subject: sample.problem for sample in stored}
    named = {(sample.task, sample.problem.id): sample.content for sample in stored}
    versions = {sample.strategy: sample.version for sample in stored}
    kept = {}
    for sample in stored:
        problem = problems[sample.subject]
        edited = (
            type(problem.id) is not RowNumber and named[sample.task, problem.id] != sample.content
        )
        if not edited and sample.version == versions[sample.strategy]:
            kept[sample.slot] = replace(sample, problem=problem)
    return list(kept.values())


def _stored(rows: Sequence[Row]) -> list[Sample]:
    samples = []
    for row, problem, content in _with_contents(rows, [*map(_stored_problem, rows)]):
        number, version = row.whole_number("sample", 0), row.text("version", "")
        chat = tuple((role, text) for role, text in row.fields.get("chat") or ())
        for sample in _samples(row, problem, row.text("content", content)):
            samples.append(replace(sample, number=number, version=version, chat=chat))
    return samples


def _with_contents(
    rows: Sequence[Row], problems: Sequence[Problem]
) -> Iterator[tuple[Row, Problem, str]]:
    """One question is one problem, unless a file gives it several ids of its own."""
    ids: dict[tuple[str, str], dict[object, int]] = defaultdict(dict)
    for row, problem in zip(rows, problems, strict=True):
        own = ids[row.text("task", ""), content_id(problem.question)]
        rank = own.setdefault(None if type(problem.id) is RowNumber else problem.id, len(own))
        yield row, problem, content_id(problem.question, rank)


def _samples(row: Row, problem: Problem, content: str) -> Iterator[Sample]:
    if "text" not in row.fields:
        raise row.error("'text', the model's reply, is missing")
    tokens = row.whole_number("prompt_tokens", 0), row.whole_number("tokens", 0)
    reply = Reply(row.text("text", ""), *tokens, row.truth("cut_off"))
    model, task = row.text("model", "model").strip(), row.text("task", "task").strip()
    origin = row.text("prompt_hash", ""), row.text("settings", ""), content
    for strategy in map(canonical, row.items("strategy") or ["M0"]):
        yield Sample(model, task, problem, strategy, 0, reply, *origin)


def _stored_problem(row: Row) -> Problem:
    name = row.text("id")
    is_row = row.truth("id_is_row") if row.has("content") else name.isdigit()
    try:
        return Problem(
            RowNumber(name) if is_row else name,
            row.text("question", ""),
            row.text("expected", ""),
            row.items("constraints"),
            row.text("structure_kind", "none"),
            row.items("aliases"),
            row.text("tests", ""),
            row.fields.get("columns") or {},
        )
    except InputError as error:
        raise row.error(error.cause) from None
