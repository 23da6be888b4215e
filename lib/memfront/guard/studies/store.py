"""Samples on disk: one JSON line for each reply, with all that is needed to score it again."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from memfront.core.errors import InputError, RunError
from memfront.core.files import PathLike
from memfront.core.readers import Row, parse_rows, read_text
from memfront.guard.backends.sampling import Reply
from memfront.guard.problem import Problem
from memfront.guard.tasks import reading

FORMAT_VERSION = 1
OPENING = '{"format_version": '  # of every line that is written here
MAX_BYTES = 2**30
COLUMNS = ["format_version", "model", "task", "strategy", "sample", *Reply._fields]
COLUMNS += ["prompt_hash", "settings", *reading.COLUMNS]


@dataclass(frozen=True)
class Sample:
    model: str
    task: str
    problem: Problem
    strategy: str
    number: int
    reply: Reply
    prompt_hash: str = ""
    settings: str = ""  # the model's revision and how it was sampled

    @property
    def place(self) -> tuple[str, str, str, str, int]:
        return self.model, self.task, str(self.problem.id), self.strategy, self.number


@contextmanager
def opened(path: Path) -> Iterator[list[Sample]]:
    """Hold a file of samples for appending, and give those that it has."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise RunError(f"another run is writing to {path}") from None
    with lock:
        raw = path.read_bytes() if path.exists() else b""
        if raw and not raw.lstrip().startswith(OPENING.encode()[: len(raw)]):
            raise InputError("this is not a file that a run wrote; choose another folder", path)
        whole = len(_without_torn_line(raw.decode("latin-1")))
        stored = read_samples(path) if raw[:whole].strip() else []
        with path.open("ab") as file:
            file.truncate(whole)
            file.write(b"\n" if raw[whole - 1 : whole] == b"}" else b"")
        yield stored


def append(path: Path, twins: Sequence[Sample]) -> None:
    """Store one reply, for all the strategies that share its prompt."""
    first = twins[0]
    record = {
        "format_version": FORMAT_VERSION,
        "model": first.model,
        "task": first.task,
        **asdict(first.problem),
        "strategy": [sample.strategy for sample in twins],
        "sample": first.number,
        **first.reply._asdict(),
        "prompt_hash": first.prompt_hash,
        "settings": first.settings,
    }
    try:
        with path.open("ab") as file:
            file.write(json.dumps(record).encode() + b"\n")
    except OSError as error:
        raise OSError(error.errno, f"cannot write: {error.strerror}", str(path)) from error


def _without_torn_line(text: str) -> str:
    """A kill or a full disk can leave the beginning of a line, which is then generated again."""
    last = text[text.rfind("\n") + 1 :]
    if last and OPENING.startswith(last[: len(OPENING)]):
        try:
            json.loads(last)
        except (ValueError, RecursionError):
            return text.removesuffix(last)
    return text


def read_rows(path: PathLike, columns: Sequence[str] = COLUMNS) -> list[Row]:
    rows = parse_rows(_without_torn_line(read_text(path, MAX_BYTES)), columns, path)
    for row in rows:
        if (version := whole_number(row, "format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise row.error(f"format version {version}; this memfront reads {FORMAT_VERSION}")
    return rows


def read_samples(path: PathLike) -> list[Sample]:
    return samples_from(read_rows(path))


def samples_from(rows: Sequence[Row]) -> list[Sample]:
    """A run's samples, or anyone's: `question`, `expected` and `text` are all that a row needs.

    In a run's own file a later line replaces an earlier one, as when a problem was edited.
    """
    samples: dict[tuple[str, str, str, str, int], Sample] = {}
    counts: Counter[tuple[str, ...]] = Counter()
    ids: dict[str, str] = {}
    for row in rows:
        if "text" not in row.fields:
            raise row.error("'text', the model's reply, is missing")
        default_id = ids.setdefault(row.text("question").strip(), str(len(ids) + 1))
        own = row.has("format_version")
        problem = _stored_problem(row) if own else reading.problem_from(row, default_id)
        tokens = whole_number(row, "prompt_tokens", 0), whole_number(row, "tokens", 0)
        reply = Reply(row.text("text", ""), *tokens, truth(row, "cut_off"))
        model, task = row.text("model", "model").strip(), row.text("task", "task").strip()
        for strategy in [name.strip().upper() for name in row.items("strategy")] or ["M0"]:
            cell = (model, task, str(problem.id), strategy)
            number = whole_number(row, "sample", counts[cell])
            counts[cell] += 1
            origin = row.text("prompt_hash", ""), row.text("settings", "")
            sample = Sample(model, task, problem, strategy, number, reply, *origin)
            if not own and sample.place in samples:
                raise row.error(f"sample {number} of problem {problem.id} is given twice")
            samples[sample.place] = sample
    return list(samples.values())


def _stored_problem(row: Row) -> Problem:
    try:
        return Problem(
            row.text("id"),
            row.text("question"),
            row.text("expected", ""),
            row.items("constraints"),
            row.text("structure_kind", "none"),
            row.items("aliases"),
            row.text("tests", ""),
        )
    except InputError as error:
        raise row.error(error.cause) from None


def whole_number(row: Row, name: str, default: int) -> int:
    text = row.text(name, "").strip() or str(default)
    if not re.fullmatch(r"-?\d{1,15}(\.0+)?", text):
        raise row.error(f"{name!r} must be a whole number, not {text[:20]!r}")
    return int(text.partition(".")[0])


def truth(row: Row, name: str) -> bool:
    text = row.text(name, "").strip().lower().removesuffix(".0")
    if text not in ("", "0", "1", "true", "false", "yes", "no"):
        raise row.error(f"{name!r} must be true or false, not {text[:20]!r}")
    return text in ("1", "true", "yes")
