"""A folder of memories: fit one from examples, find the right ones for a query, and answer."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memfront.core import files, models
from memfront.core.errors import InputError, unknown
from memfront.core.profiles import Profile
from memfront.core.readers import read_text
from memfront.memory import fitting, ntkmirror, retrieval, tasks
from memfront.memory.controller import Controller, Rule, compose
from memfront.memory.retrieval import Document, Hit
from memfront.memory.settings import Settings
from memfront.memory.tasks import NAME, Example, ExampleFile

FORMAT_VERSION = 1
CONTROLLER_READERS = {".safetensors": Controller.load, ".pt": ntkmirror.read_controller}


@dataclass(frozen=True)
class Memory:
    """One entry of a store's index."""

    document: Document = field(repr=False)
    model: str  # the hub name or the folder to load
    gates: int
    template: str = tasks.VERBATIM  # turns a query into a prompt like those it was fitted on
    lines: int = 0  # of its longest completion, after which a reply is cut; 0 if unknown
    note: str = ""
    version: int = 1
    created_at: str = ""

    def __repr__(self) -> str:
        return f"Memory({self.id}, version {self.version}: {self.gates:,} gates for {self.model})"

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def file(self) -> str:
        return f"controllers/{self.id}.v{self.version}.safetensors"


@dataclass(frozen=True)
class Answer:
    text: str
    hits: tuple[Hit, ...]  # the memories behind it; none means the base model

    def __str__(self) -> str:
        return self.text


class Store:
    """The memories of one model. `changes` are settings by name, such as `steps=64` or `top_k=2`.

    Any number of processes may read and write. A controller is complete before the index names it,
    and the index is replaced whole, so a kill at any point leaves the store readable.
    """

    def __init__(self, folder: files.PathLike, profile: str | None = None, **changes: Any) -> None:
        self.folder, self._profile = Path(folder), Profile.from_environment(profile)
        self._changes = {"retrieval_method": "snippets"} | changes
        self._changes.setdefault("abstain", self._changes["retrieval_method"] != "lexical")
        Settings.for_profile(self._profile, **self._changes)  # a mistyped one fails here

    def __repr__(self) -> str:
        return f"Store({self.folder}: {', '.join(self.memories()) or 'empty'})"

    @property
    def settings(self) -> Settings:
        """Unless told otherwise, the model is the one that the stored memories were made for."""
        stored: dict[str, Any] = {}
        if (memories := self.memories()) and "model" not in self._changes:
            first = next(iter(memories.values()))
            identity = self.controller(first.id).identity
            stored = {"model": first.model, "revision": identity.model_revision or None}
            stored["tokenizer_revision"] = identity.tokenizer_revision or None
        return Settings.for_profile(self._profile, **stored | self._changes)

    def memories(self) -> dict[str, Memory]:
        """The newest version of each memory, by id."""
        return {memory.id: memory for memory in self._read()}

    def controller(self, id: str) -> Controller:
        if id not in (memories := self.memories()):
            raise unknown("memory", id, memories or ["nothing: the store is empty"])
        return Controller.load(self.folder / memories[id].file)

    def add(
        self,
        source: files.PathLike | Sequence[Example],
        id: str | None = None,
        descriptor: str | None = None,
    ) -> Memory:
        """Fit a memory on a file or a list of examples, or take in a `.safetensors` or `.pt` file.

        The id defaults to the file's name. Adding an id again retires its earlier version.
        """
        path = None if isinstance(source, list | tuple) else Path(str(source))
        id = id or (path.stem if path else "")
        if not re.fullmatch(NAME, id):
            raise InputError(f"cannot call a memory {id!r}: give an id of letters, digits, _ and -")
        descriptor = descriptor or id.replace("_", " ")
        tasks.check_text(descriptor)
        if path and (read := CONTROLLER_READERS.get(path.suffix.lower())):
            controller = read(path)
            known = self.memories() or "model" in self._changes
            model = self.settings.model.name if known else controller.identity.model_name
            return self.put(controller, Document(id, descriptor, tags=(id,)), model)
        if isinstance(source, list | tuple):
            return self._fit(id, descriptor, ExampleFile(tuple(source), tasks.VERBATIM, ""))
        return self._fit(id, descriptor, tasks.read_examples(str(source)))

    def _fit(self, id: str, descriptor: str, found: ExampleFile) -> Memory:
        from memfront.memory import gated

        settings, examples = self.settings, found.examples
        if not examples:
            raise InputError(f"{id} has no examples")
        model, recipe = models.resolve(settings.model), settings.recipe
        for other in list(self.memories())[:1]:  # refuse before the fit rather than after it
            self.controller(other).identity.require(gated.load(model).identity)
        (fit,) = fitting.fit([fitting.Job(id, model, recipe, examples)])
        seen = min(len(examples), recipe.steps * recipe.train_batch_size)
        notes = [
            f"fitted on {seen} of {len(examples)} rows, {fit.truncated} truncated",
            f"batch loss {fit.losses[0]:.2f} at first, {fit.losses[-1]:.2f} at last",
            found.note,
        ]
        return self.put(
            fit.controller,
            Document.of(id, descriptor, examples, settings.retrieval),
            model.name,
            template=found.template,
            lines=tasks.lines_of(examples),
            note="; ".join(filter(None, notes)),
        )

    def put(self, controller: Controller, document: Document, model: str, **facts: Any) -> Memory:
        """Store a controller that is already fitted. `facts` are further fields of `Memory`."""
        if not re.fullmatch(NAME, document.id):
            raise InputError(f"cannot call a memory {document.id!r}")
        if Path(model).is_dir():
            model = str(Path(model).resolve())
        with files.lock(self.folder / "index.lock"):
            entries = self._read()
            for other in self.memories().values():
                controller.identity.require(Controller.load(self.folder / other.file).identity)
            # Ids that differ only in case would share a file on Windows and macOS.
            earlier = [m.version for m in entries if m.id.casefold() == document.id.casefold()]
            now = datetime.now(UTC).isoformat(timespec="seconds")
            facts |= {"version": max(earlier, default=0) + 1, "created_at": now}
            memory = Memory(document, model, len(controller.positions), **facts)
            controller.save(self.folder / memory.file)
            self._write([*entries, memory])
        return memory

    def remove(self, id: str) -> None:
        """Delete every version of a memory, and the snippets of its examples."""
        if id not in (memories := self.memories()):
            raise unknown("memory", id, memories or ["nothing: the store is empty"])
        with files.lock(self.folder / "index.lock"):
            entries = self._read()
            self._write([memory for memory in entries if memory.id != id])
            for memory in entries:
                if memory.id == id:
                    (self.folder / memory.file).unlink(missing_ok=True)

    def search(self, query: str) -> list[Hit]:
        """The memories for a query, best first. None, if it is like no memory's examples."""
        if not (memories := self.memories()):
            raise InputError("the store holds no memories; add one first", self.folder)
        settings = self.settings
        options, documents = settings.retrieval, tuple(m.document for m in memories.values())
        embedder = models.resolve(settings.embedder) if options.needs_embedder else None
        index = retrieval.Index(documents, embedder, options.embedding_batch_size)
        floors = retrieval.floors(*index.training_scores()) if options.abstain else None
        return index.scores([query]).hits(options, floors)[0]

    def ask(
        self, query: str, use: Sequence[str] = (), rule: Rule = "sum", max_new_tokens: int = 64
    ) -> Answer:
        """Generate under the retrieved memories, or under those named in `use`, at weight 1."""
        if not query.strip() or max_new_tokens < 1:
            raise InputError("asking needs a query, and room for at least one new token")
        tasks.check_text(query)
        named = [use] if isinstance(use, str) else use
        hits = [Hit(id, float("nan"), 1.0) for id in named] or self.search(query)
        chosen = [self.controller(hit.id) for hit in hits]
        controller = compose(chosen, [hit.weight for hit in hits], rule) if hits else None

        from memfront.memory import gated

        model, lines = gated.load(models.resolve(self.settings.model)), 0
        if hits:
            best = self.memories()[hits[0].id]
            prompt, lines = best.template.replace("{}", query.rstrip(" ")), best.lines
        else:
            prompt = model.as_chat(query)
        text = model.generate([prompt], controller, max_new_tokens)[0].strip()
        # A memory is never taught to stop.
        return Answer("\n".join(text.split("\n")[: lines or None]).rstrip(), tuple(hits))

    def _read(self) -> list[Memory]:
        path = self.folder / "index.json"
        if not path.exists():
            return []
        text = read_text(path)
        try:
            index = json.loads(text)
            if (version := index["format_version"]) > FORMAT_VERSION:
                cause = f"store format {version} is newer than this memfront, which reads"
                raise InputError(f"{cause} format {FORMAT_VERSION}", path)
            return [_memory(entry) for entry in index["memories"]]
        except InputError:
            raise
        except json.JSONDecodeError as error:
            raise InputError(f"not valid JSON: {error.msg}", path, error.lineno) from None
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"not the index of a memfront store ({error})", path) from None

    def _write(self, entries: list[Memory]) -> None:
        index = {"format_version": FORMAT_VERSION, "memories": [asdict(m) for m in entries]}
        files.write_json(self.folder / "index.json", index)
        files.sweep_abandoned(self.folder / "controllers")


def _memory(entry: dict[str, Any]) -> Memory:
    fields = {k: tuple(v) if isinstance(v, list) else v for k, v in entry["document"].items()}
    memory = replace(Memory(**entry), document=Document(**fields))  # type: ignore[arg-type]
    # The id and the version name a file, which must lie inside the store.
    if not re.fullmatch(NAME, memory.id) or not isinstance(memory.version, int):
        raise ValueError(f"bad id or version: {memory.id!r}, {memory.version!r}")
    return memory
