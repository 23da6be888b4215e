"""A file of replies that only grows. Each is found again by what produced it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from memfront.core.errors import InputError, RunError
from memfront.core.files import PathLike
from memfront.core.readers import read_bytes
from memfront.core.waiting import progress
from memfront.guard.backends.sampling import Backend, Reply, Request, Sampling

FORMAT_VERSION = 2
MAX_BYTES = 2**30
SAMPLES, JUDGEMENTS = "samples.jsonl", "judgements.jsonl"  # the two stores of a run's folder
# Format 1 had one dictionary for the model, the sampling and the opening of the prompt.
IDENTITY = ("backend", "revision", "dtype")

Identity = dict[str, Any]  # see `Backend.identity`


class Entry(NamedTuple):
    """One line. `notes` say what had to be adapted to the model."""

    model: str
    identity: Identity
    sampling: Sampling
    prompt_hash: str
    sample: int
    reply: Reply
    notes: Sequence[str] = ()

    def serves(self, wanted: Sampling) -> bool:
        """A reply that ended by itself is the same under any limit that it fits."""
        made = self.sampling
        if vars(made) | {"max_tokens": wanted.max_tokens} != vars(wanted):
            return False
        if self.reply.cut_off:
            return made.max_tokens == wanted.max_tokens
        return min(self.reply.tokens or made.max_tokens, made.max_tokens) <= wanted.max_tokens


@dataclass(frozen=True)
class Replay:
    """A model that is not asked. It has only the `replies` given, by prompt hash and number."""

    name: str
    facts: Identity
    replies: Mapping[tuple[str, int], Reply] = field(default_factory=dict)

    def identity(self) -> Identity:
        return self.facts

    def generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Reply]]:
        for request in requests:
            if reply := self.replies.get((request.prompt_hash, request.sample)):
                yield request, reply


class StoredModel:
    """A model whose replies are kept in a file as they arrive, so that none is asked for twice.

    `model` is a LocalModel or a Server. New replies go to the first of `paths`, and the others
    are only read. With `fresh` every reply is asked for again, and replaces the stored one when
    it arrives. `notes` gathers what had to be adapted to the model for the replies given so far.
    """

    def __init__(self, model: Backend, *paths: PathLike, fresh: bool = False) -> None:
        self.model, self.name, self.fresh = model, model.name, fresh
        self.paths = [Path(path) for path in paths]
        self.notes: list[str] = []

    def identity(self) -> Identity:
        return self.model.identity()

    def known(self, sampling: Sampling) -> dict[tuple[str, int], Entry]:
        """The latest stored reply for each prompt hash and sample number."""
        identity, found = self.identity(), {}
        for path in reversed(self.paths):
            own = [entry for entry in read(path) if entry.model == self.name]
            if "server" in identity:
                own = self._adopted(own, path)
            for entry in own:
                if entry.identity == identity and entry.serves(sampling):
                    found[entry.prompt_hash, entry.sample] = entry
        return found

    def _adopted(self, own: list[Entry], path: Path) -> list[Entry]:
        """Format 1 named no server, so its replies belong to the first server that resumes them."""
        unnamed = {"backend": "server"}
        first = next((entry.identity for entry in own if "server" in entry.identity), None)
        earlier = [entry for entry in own if entry.identity == unnamed]
        if earlier and not first:
            first = self.identity()
            append(path, [earlier[-1]._replace(identity=first)])
        return [e._replace(identity=first) if first and e.identity == unnamed else e for e in own]

    def generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Reply]]:
        known, missing = {} if self.fresh else self.known(sampling), []
        for request in requests:
            if entry := known.get((request.prompt_hash, request.sample)):
                self._note(entry.notes)
                yield request, entry.reply
            else:
                missing.append(request)
        if not missing:
            return
        asked = self.model.generate(missing, sampling)
        done = len(requests) - len(missing)
        with ExitStack() as stack:
            if not isinstance(self.model, Replay):
                stack.enter_context(locked(self.paths[0]))
            for request, reply in progress(asked, self.name, len(requests), done):
                notes = getattr(self.model, "notes", [])
                place = request.prompt_hash, request.sample
                entry = Entry(self.name, self.identity(), sampling, *place, reply, notes)
                append(self.paths[0], [entry])
                self._note(notes)
                yield request, reply

    def _note(self, notes: Iterable[str]) -> None:
        self.notes += [note for note in notes if note not in self.notes]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of a file. The system releases the lock if the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise RunError(f"another run is writing to {path.parent}") from None
    with lock:
        yield


def append(path: Path, entries: Iterable[Entry]) -> None:
    text = ""
    for entry in entries:
        parts = {"sampling": vars(entry.sampling), "reply": entry.reply._asdict()}
        text += json.dumps({"format_version": FORMAT_VERSION} | entry._asdict() | parts) + "\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            unfinished = file.read(1) not in (b"", b"\n")  # as a kill or a full disk leaves it
            file.write(b"\n" * unfinished + text.encode())
    except OSError as error:
        raise OSError(error.errno, f"cannot write: {error.strerror}", str(path)) from error


def lines(path: Path) -> Iterator[tuple[dict[str, Any], Entry]]:
    """Each line, as it stands and as an entry. A damaged line is a reply that is not on file."""
    raw = read_bytes(path, MAX_BYTES) if path.exists() else b""
    for number, text in enumerate(raw.split(b"\n"), 1):
        try:
            line = json.loads(text.strip(b"\0"))
            version = line["format_version"]
            entry = _entry(line) if version in (1, FORMAT_VERSION) else None
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            continue
        if entry is None:
            cause = f"format version {version!r}; this memfront reads {FORMAT_VERSION}"
            raise InputError(cause, path, number)
        yield line, entry


def read(path: Path) -> list[Entry]:
    return [entry for _, entry in lines(path)]


def _entry(line: dict[str, Any]) -> Entry:
    if line["format_version"] == 1:
        # The first releases wrote their settings as text alone: "dtype=int8 temperature=0.6 ...".
        made = dict(pair.split("=", 1) for pair in line["settings"].split())
        identity = {name: made[name] for name in IDENTITY if name in made}
        thinking, seed = made["thinking"] == "True", int(made["seed"])
        sampling = Sampling(float(made["temperature"]), int(made["max_tokens"]), thinking, seed)
        said = line
    else:
        identity, sampling = dict(line["identity"]), Sampling(**line["sampling"])
        said = line["reply"]
    reply = Reply(
        said["text"] + "", int(said["prompt_tokens"]), int(said["tokens"]), said["cut_off"]
    )
    place = str(line["prompt_hash"]), int(line["sample"])
    return Entry(line["model"], identity, sampling, *place, reply, list(line.get("notes", ())))
