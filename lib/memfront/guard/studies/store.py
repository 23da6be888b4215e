"""Samples on disk: one JSON line for each reply, with all that is needed to score it again."""

import codecs
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from memfront.core.errors import InputError, RunError
from memfront.core.files import PathLike, plain
from memfront.core.readers import Renames, Row, parse_rows, read_bytes, read_rows
from memfront.guard.backends import local
from memfront.guard.backends.sampling import Backend, Chat, Reply
from memfront.guard.problem import FIELDS, Problem, RowNumber, content_id
from memfront.guard.strategies import canonical
from memfront.guard.studies.upgrades import upgraded
from memfront.guard.tasks import reading

FORMAT_VERSION = 1
SAMPLES_FILE = "samples.jsonl"
OPENING = b'{"format_version": '  # of every line that is written here
MAX_BYTES = 2**30
COLUMNS = ["format_version", "model", "task", "strategy", "sample", *Reply._fields]
COLUMNS += ["prompt_hash", "settings", *reading.COLUMNS]
OPENING_FLAGS = {"prompts": "--prompts", "system": "--system", "examples": "--no-examples"}

Settings = Mapping[str, Any]  # the model's revision, how it was sampled, and the prompts' opening


@dataclass(frozen=True)
class Sample:
    model: str
    task: str
    problem: Problem
    strategy: str
    number: int
    reply: Reply
    prompt_hash: str = ""
    settings: Settings = field(default_factory=dict, hash=False)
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
        """The settings that change every prompt, in words. The default ones are not written."""
        return _in_words({n: value for n, value in self.settings.items() if n in OPENING_FLAGS})


def _in_words(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


@contextmanager
def opened(path: Path) -> Iterator[list[Sample]]:
    """Hold a file of samples for appending, and give every one that was ever written to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise RunError(f"another run is writing to {path}") from None
    with lock:
        stored = every_sample(path)
        whole = _whole_lines(read_bytes(path, MAX_BYTES) if path.exists() else b"")
        with path.open("ab") as file:
            file.truncate(len(whole))
            file.write(b"\n" if whole.endswith(b"}") else b"")
        yield stored


def every_sample(path: Path) -> list[Sample]:
    """All that was ever written to a file of ours, which may not exist yet."""
    whole = _whole_lines(read_bytes(path, MAX_BYTES) if path.exists() else b"")
    if whole.removeprefix(codecs.BOM_UTF8).strip() and not _is_ours(whole):
        raise InputError("this is not a file that a run wrote; choose another folder", path)
    return stored_in(read_lines(path)) if _is_ours(whole) else []


def resume(stored: Sequence[Sample], backend: Backend, task: str) -> None:
    """Go on with the model as it was, though the hub may have a newer commit of it."""
    if own := next((s for s in stored if (s.model, s.task) == (backend.name, task)), None):
        local.go_back(backend, own.settings.get("revision"))


def check_settings(
    stored: Sequence[Sample], model: str, task: str, settings: Settings, path: PathLike | None
) -> None:
    """A folder has one opening for all its prompts, and one way to sample a model on a task."""
    for old in stored:
        had = {name: old.settings.get(name) for name in [*old.settings, *settings]}
        had = {name: then for name, then in had.items() if str(then) != str(settings.get(name))}
        if flags := " and ".join(flag for name, flag in OPENING_FLAGS.items() if name in had):
            made = f"its samples were made with {old.opening or 'the default prompts'}"
            raise InputError(f"{made}; give {flags} as then, or use another folder", path)
        if had and (old.model, old.task) == (model, task):
            made = f"its samples were made with {_in_words(had)}"
            raise InputError(f"{made}; use that, or another folder", path)


def fields_of(problem: Problem) -> dict[str, Any]:
    """The inverse of `problem_of`."""
    fields = {name: getattr(problem, name) for name in FIELDS}
    return fields | {"id_is_row": type(problem.id) is RowNumber, "columns": dict(problem.columns)}


def append(path: Path, twins: Sequence[Sample]) -> None:
    """Store one reply, for all the strategies that share its prompt."""
    first = twins[0]
    record = {
        "format_version": FORMAT_VERSION,
        "model": first.model,
        "task": first.task,
        **fields_of(first.problem),
        "strategy": [sample.strategy for sample in twins],
        "sample": first.number,
        **first.reply._asdict(),
        "prompt_hash": first.prompt_hash,
        "settings": _in_words(first.settings),  # for people
        "made_with": plain(first.settings),
        "content": first.content,
        "version": first.version,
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


def read_lines(
    path: PathLike, columns: Sequence[str] = COLUMNS, renamed: Renames | None = None
) -> list[Row]:
    if _is_ours(raw := read_bytes(path, MAX_BYTES)):
        rows = parse_rows(_whole_lines(raw).decode("utf-8-sig", "replace"), columns, path)
    else:
        rows = read_rows(path, columns, MAX_BYTES, renamed)
    for row in rows:
        if (version := row.whole_number("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise row.error(f"format version {version}; this memfront reads {FORMAT_VERSION}")
    return rows


def read_samples(path: PathLike) -> list[Sample]:
    return samples_from(read_lines(path))


def samples_from(rows: Sequence[Row], need_keys: bool = True) -> list[Sample]:
    """A run's samples, or anyone's: `question`, `expected` and `text` are all that a row needs."""
    if rows[0].has("format_version"):
        return current(stored_in(rows))
    samples: dict[tuple[object, ...], Sample] = {}
    counts: Counter[tuple[object, ...]] = Counter()
    first: dict[tuple[str, str], Row] = {}
    keys: dict[tuple[str, str], Problem] = {}
    problems = reading.problems_from(rows, (), need_keys, COLUMNS)
    for row, problem, content in _with_contents(rows, problems):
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


def latest_versions(stored: Sequence[Sample]) -> list[Sample]:
    """Without the replies to a template's earlier texts."""
    versions = {sample.strategy: sample.version for sample in stored}
    return [sample for sample in stored if sample.version == versions[sample.strategy]]


def current(stored: Sequence[Sample]) -> list[Sample]:
    """What a run's file amounts to. A later line replaces an earlier one.

    So a problem has its latest key everywhere, and a template its latest version. A question that
    was edited under an id of its own is replaced too.
    """
    problems = {sample.subject: sample.problem for sample in stored}
    named = {(sample.task, sample.problem.id): sample.content for sample in stored}
    kept = {}
    for sample in latest_versions(stored):
        problem = problems[sample.subject]
        edited = (
            type(problem.id) is not RowNumber and named[sample.task, problem.id] != sample.content
        )
        if not edited:
            kept[sample.slot] = replace(sample, problem=problem)
    return list(kept.values())


def stored_in(rows: Sequence[Row]) -> list[Sample]:
    """Every sample in the lines of a file of ours."""
    samples, rows = [], [*map(_as_today, rows)]
    for row, problem, content in _with_contents(rows, [*map(problem_of, rows)]):
        number, version = row.whole_number("sample", 0), row.text("version", "")
        ours = {name: row.fields[name] for name in ("settings", "chat")}
        for sample in _samples(row, problem, row.text("content", content)):
            samples.append(replace(sample, number=number, version=version, **ours))
    return samples


def _as_today(row: Row) -> Row:
    try:
        line = upgraded(dict(row.fields))
        chat = tuple((role, text) for role, text in line.get("chat") or ())
        return replace(row, fields=line | {"settings": dict(line["made_with"]), "chat": chat})
    except (LookupError, TypeError, ValueError) as error:
        raise row.error(f"this line is damaged ({error!r:.60})") from None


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
        raise row.error("'text', the model's reply, is missing; give --column text=HEADER")
    tokens = row.whole_number("prompt_tokens", 0), row.whole_number("tokens", 0)
    reply = Reply(row.text("text", ""), *tokens, row.truth("cut_off"))
    model, task = row.text("model", "model").strip(), row.text("task", "task").strip()
    for strategy in map(canonical, row.items("strategy") or ["M0"]):
        yield Sample(
            model, task, problem, strategy, 0, reply, row.text("prompt_hash", ""), {}, content
        )


def problem_of(row: Row) -> Problem:
    name = row.text("id")
    try:
        return Problem(
            RowNumber(name) if row.truth("id_is_row") else name,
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
