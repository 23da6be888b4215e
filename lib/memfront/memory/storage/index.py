"""A store's `index.json`: what is known of each memory, apart from its gates."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import safetensors
import tenacity

from memfront.core import files
from memfront.core.errors import InputError
from memfront.core.readers import read_text
from memfront.memory.controller import FORMAT, Identity
from memfront.memory.retrieval import Document
from memfront.memory.tasks.examples import NAME, VERBATIM, Turn, unpadded

FORMAT_VERSION = 3
INDEX, COPY = "index.json", "index.copy.json"
BUSY_SECONDS = 5
STORED_SHOTS = 8
# The fields of a memory that its controller's file repeats, so that the file is enough to use it.
FRAME = {"template": str, "lines": int, "chat": bool, "preamble": list, "end": str, "indents": bool}


@dataclass(frozen=True)
class Memory:
    """What a store knows of one memory, apart from its gates. `note` says how its fit went."""

    document: Document = field(repr=False)
    model: str  # the hub name or the folder to load
    gates: int
    template: str = VERBATIM  # the prompts that it was fitted on, with a last {} for the query
    lines: int = 0  # of its longest completion; 0 if unknown
    note: str = ""
    version: int = 1
    created_at: str = ""
    identity: Identity | None = field(default=None, compare=False)  # saves opening its controller
    chat: bool = False  # whether the template is the model's chat template
    preamble: tuple[Turn, ...] = ()  # the turns in it before the query, such as a system turn
    end: str = ""  # the token that it was taught to stop with
    shots: tuple[tuple[str, str], ...] = ()  # a few training queries with their answers
    seen: tuple[str, ...] = ()  # the fingerprint of each training query
    held_out: dict[str, Any] | None = field(default=None, hash=False)  # the summary of a trial
    indents: bool = False  # whether an answer that it was taught began with indentation

    def __repr__(self) -> str:
        return f"Memory({self.id}, version {self.version}: {self.gates:,} gates for {self.model})"

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def file(self) -> str:
        return f"controllers/{self.id}.v{self.version}.safetensors"

    @property
    def frame(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FRAME}

    def prompt(self, query: str) -> str:
        """The query, framed as the memory's training prompts were."""
        before, _, after = self.template.rpartition(VERBATIM)
        return before + (query.strip() if self.chat else query.rstrip(" ")) + after

    def trimmed(self, reply: str) -> str:
        """A memory that was not taught to stop is cut after as many lines as its examples had."""
        return self.cut(reply, 0 if self.end else self.lines)

    def cut(self, reply: str, lines: int) -> str:
        text = unpadded(reply) if self.indents else reply.strip()
        return "\n".join(text.split("\n")[: lines or None]).rstrip()


def read_frame(path: Path) -> dict[str, Any]:
    """The `Memory.frame` in a controller's file. It is empty if no store wrote one there."""
    with safetensors.safe_open(path, "np") as file:
        frame = json.loads(file.metadata()[FORMAT]).get("frame", {})
    if not isinstance(frame, dict) or any(
        type(frame[name]) is not FRAME.get(name) for name in frame
    ):
        raise InputError("the frame in this controller's header is damaged", path)
    return {name: _frozen(value) for name, value in frame.items()}


def is_store(folder: Path) -> bool:
    """Whether a folder has a store's index or, having lost it, nothing but a store's files."""
    if (folder / INDEX).exists() or (folder / COPY).exists():
        return True
    ours = r"index\.lock|(controllers|vectors)(/.+\.safetensors)?"
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*"))
    return all(re.fullmatch(ours, name) for name in found)


def read(folder: Path) -> tuple[Memory, ...]:
    """Every version of every memory, oldest first."""
    path = folder / INDEX
    # The spare is written second, so it is looked for first.
    if (folder / COPY).exists() and not path.exists():
        raise InputError(f"the index is missing. To recover, copy {COPY} over it", path)
    if not path.exists():
        return ()
    facts = path.stat()
    return _parsed(path, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


@lru_cache(maxsize=1)  # parsing a large index outlasts a search
def _parsed(path: Path, *stamp: int) -> tuple[Memory, ...]:
    line = None
    try:
        index = json.loads(read_text(path))
        if (version := index["format_version"]) <= FORMAT_VERSION:
            return tuple(map(_memory, index["memories"]))
    except InputError as error:
        cause, line = error.cause, error.line
    except json.JSONDecodeError as error:
        cause, line = f"not valid JSON: {error.msg}", error.lineno
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = f"not the index of a memfront store ({error})"
    else:
        cause = f"store format {version} is newer than this memfront, which reads"
        raise InputError(f"{cause} format {FORMAT_VERSION}", path)
    remedy = (
        f"copy {COPY} over it"
        if path.with_name(COPY).exists()
        else "restore it from a backup, or take each file of controllers/ into a new store with "
        "`memfront memory add FILE --id ID --store NEW`"
    )
    raise InputError(f"{cause}. To recover, {remedy}", path, line)


def _memory(entry: dict[str, Any]) -> Memory:
    fields = {name: _frozen(value) for name, value in entry.items()}
    fields["document"] = Document(**{k: _frozen(v) for k, v in entry["document"].items()})
    fields["identity"] = entry.get("identity") and Identity(**entry["identity"])
    memory = Memory(**fields)
    # The id and the version name a file, which must lie inside the store.
    if not re.fullmatch(NAME, memory.id) or not isinstance(memory.version, int):
        raise ValueError(f"bad id or version: {memory.id!r}, {memory.version!r}")
    return memory


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def write(folder: Path, entries: Sequence[Memory]) -> None:
    """Replace the index, and then its spare copy. Call it with the store's lock held."""
    lines = ",\n".join(json.dumps(m, default=_fields, ensure_ascii=False) for m in entries)
    text = f'{{"format_version": {FORMAT_VERSION}, "memories": [\n{lines}\n]}}\n'
    for name in (INDEX, COPY):
        _replace(folder / name, text)
    _parsed.cache_clear()
    files.sweep_abandoned(folder / "controllers")


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


# Windows refuses to replace a file while a reader has it open, which is never for long.
@tenacity.retry(
    retry=tenacity.retry_if_exception_type(PermissionError),
    stop=tenacity.stop_after_delay(BUSY_SECONDS),
    wait=tenacity.wait_random(0.01, 0.1),
    reraise=True,
)
def _replace(path: Path, text: str) -> None:
    files.write_text(path, text)
