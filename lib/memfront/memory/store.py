"""A folder of memories: fit one from examples, find the right ones for a query, and answer."""

import functools
import random
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memfront.core import files, models
from memfront.core.errors import InputError, unknown
from memfront.core.profiles import Profile
from memfront.core.readers import Renames
from memfront.memory.controller import Controller, Identity, Rule, compose
from memfront.memory.model import chat as chats
from memfront.memory.retrieval import Document, Hit, Index
from memfront.memory.settings import STORE_RECIPES, Settings, say
from memfront.memory.storage import index, ntkmirror, teaching, trial
from memfront.memory.storage.index import Memory
from memfront.memory.storage.vectors import Vectors
from memfront.memory.tasks import example_files, examples
from memfront.memory.tasks.examples import NAME, VERBATIM, Example

CONTROLLER_READERS = {".safetensors": Controller.load, ".pt": ntkmirror.read_controller}
REPLY_TOKENS = 512  # or twice the memory's longest stored answer, if that is more
Source = files.PathLike | Sequence[Example]


@dataclass(frozen=True)
class Answer:
    """What `Store.ask` gives. It prints as its text."""

    text: str
    hits: tuple[Hit, ...]  # the memories behind it; none means the base model
    note: str = ""
    cut_off: bool = False  # whether the limit on new tokens ended it

    def __str__(self) -> str:
        return self.text


class Store:
    """The memories of one model, kept in `folder`.

    `profile` sets the recipe of a fit, and is "quick" by default. `changes` are settings by name,
    such as `model=`, `steps=64` or `top_k=2`. `retrieval_method` is a name, or a function from
    `Scores` to an array of (queries, memories).

    Any number of processes may read and write. A controller is complete before the index names it,
    and the index is replaced whole, so a kill at any point leaves the store readable.
    """

    def __init__(
        self, folder: files.PathLike, profile: Profile | str | None = None, **changes: Any
    ) -> None:
        self.folder = Path(folder)
        self._profile = profile if isinstance(profile, Profile) else Profile(profile or "quick")
        self._changes = {"retrieval_method": "snippets"} | changes
        by_meaning = self._changes["retrieval_method"] in ("embedding", "hybrid", "snippets")
        self._changes.setdefault("abstain", by_meaning)
        recipe = STORE_RECIPES.get(self._profile.name, {})
        self._chosen = Settings.for_profile(self._profile, **recipe | self._changes)

    def __repr__(self) -> str:
        return f"Store({self.folder}: {', '.join(self.memories()) or 'empty'})"

    @property
    def settings(self) -> Settings:
        """Unless told otherwise, the model is the one that the stored memories were made for."""
        if "model" in self._changes or not (memories := self.memories()):
            return self._chosen
        stored: dict[str, Any] = {"model": next(iter(memories.values())).model}
        if identity := next(filter(None, map(self._identity, memories.values())), None):
            stored["revision"] = identity.model_revision or None
            stored["tokenizer_revision"] = identity.tokenizer_revision or None
        if self._profile.models and _located(self._profile.models[0]) != stored["model"]:
            say(f"{self.folder} holds memories of {stored['model']}, so that model is used.")
            self._profile = replace(self._profile, models=())  # once is enough
        return self._chosen.change(**stored | self._changes)

    def memories(self) -> dict[str, Memory]:
        """The newest version of each memory, by id."""
        return {memory.id: memory for memory in index.read(self.folder)}

    def controller(self, id: str) -> Controller:
        """The gates of the memory `id`, for `attach` or `compose`."""
        path = self.folder / self._memory(id).file
        try:
            return Controller.load(path)
        except InputError as error:
            remedy = f"add {id} again, or drop it with `memfront memory remove {id}`"
            raise InputError(f"{error.cause}. To recover, {remedy}", path) from None

    def search(self, query: str, *, threshold: float | None = None) -> list[Hit]:
        """The memories for a query, best first. None, if it is like no memory's examples.

        `threshold` is the least cosine to those examples. By default each memory has its own.
        """
        if not (memories := self.memories()):
            raise InputError("the store holds no memories; add one first", self.folder)
        options = self._chosen.retrieval
        if threshold is not None and not (options.abstain and -1 <= threshold <= 1):
            raise InputError("a threshold is a cosine, from -1 to 1, and needs --abstain")
        embedder = models.resolve(self._chosen.embedder) if options.needs_embedder else None
        documents = tuple(memory.document for memory in memories.values())
        indexed = _indexed(documents, embedder, options.embedding_batch_size, Vectors(self.folder))
        return indexed.search(query, options, threshold)

    def ask(
        self,
        query: str,
        use: Sequence[str] = (),
        rule: Rule = "sum",
        max_new_tokens: int | None = None,
        *,
        threshold: float | None = None,
    ) -> Answer:
        """Answer a query under the memories that `search` finds at this `threshold`.

        `use` names memories to take instead, each at weight 1. `rule` composes several, as in
        `compose`. `max_new_tokens` is 512 by default, or more for a memory of long answers.
        """
        if not query.strip() or (max_new_tokens is not None and max_new_tokens < 1):
            raise InputError("asking needs a query, and room for at least one new token")
        examples.check_text(query)
        named = [use] if isinstance(use, str) else use
        hits = [Hit(id, float("nan"), 1.0) for id in named]
        hits = hits or self.search(query, threshold=threshold)
        chosen = [self.controller(hit.id) for hit in hits]
        controller = compose(chosen, [hit.weight for hit in hits], rule) if hits else None

        model = self._model()
        first, *others = [self._memory(hit.id) for hit in hits] or [_no_memory(model.tokenizer)]
        prompt = first.prompt(query)
        usual = max([REPLY_TOKENS, *(2 * len(model.ids(answer)) for _, answer in first.shots)])
        room = min(max_new_tokens or usual, model.room_after(prompt))
        lines = 0 if first.end else first.lines
        (reply,) = model.generate([prompt], controller, room, first.end, not first.chat, lines)
        unlike = ", ".join(other.id for other in others if other.template != first.template)
        note = f"The query is framed as for {first.id}, not as for {unlike}." if unlike else ""
        return Answer(first.trimmed(reply.text), tuple(hits), note, reply.cut_off)

    def add(
        self,
        source: Source,
        id: str | None = None,
        descriptor: str | None = None,
        *,
        chat: bool = True,
        end_token: bool = True,
        hold_out: float = 0,
        columns: Renames | None = None,
    ) -> Memory:
        """Fit a memory on a file or a list of examples, or take in a `.safetensors` or `.pt` file.

        `id` is the file's name by default. A taken id gets a new version only if it is given, or
        the examples are much the same. `descriptor` says in a line what the memory is for. `chat`
        uses the model's chat template, and `end_token` teaches the memory to stop. `hold_out` keeps
        so many rows, or that share of them, to see whether the memory helps. `columns` says which
        of a file's columns is which, as in {"answer": "target"}.

        Unless `steps` or the profile fixes its length, the fit goes on until it has learnt. If it
        never does, a RunError is raised and the store stays as it was.
        """
        path = None if isinstance(source, list | tuple) else Path(str(source))
        name = id or (example_files.stem(path) if path else "")
        _check_id(name)
        descriptor = descriptor or name.replace("_", " ")
        examples.check_text(descriptor)
        if path and path.suffix.lower() in CONTROLLER_READERS:
            if hold_out:
                raise InputError("a controller has no rows to hold out; use `memory eval`", path)
            return self._import(path, Document(name, descriptor, tags=(name,)), replaces=bool(id))

        found = _read(source, columns)
        replaces = bool(id) or self._is_revised_by(name, found.examples)
        self._require_free(name, replaces)
        train, held = examples.hold_out(found.examples, hold_out)
        random.Random(0).shuffle(train)  # or a sorted file would teach its last label
        settings = self.settings
        for identity in self._identities():  # refuse before the fit rather than after it
            identity.require(self._model().identity)
        bare = [replace(row, prompt=row.asked) for row in train]
        memory, controller = teaching.teach(
            Document.of(name, descriptor, bare, settings.retrieval),
            train,
            found,
            settings,
            chat=chat,
            end_token=end_token,
            until_learnt=self._profile.name in STORE_RECIPES and "steps" not in self._changes,
        )
        if held:
            tried = trial.run(memory, controller, models.resolve(settings.model), held)
            memory = replace(memory, held_out=files.plain(tried.summary()))
        return self._keep(memory, controller, replaces)

    def evaluate(
        self,
        id: str,
        source: Source,
        shots: int = trial.SHOTS,
        max_new_tokens: int | None = None,
        *,
        others: files.PathLike | Sequence[str] = (),
        threshold: float | None = None,
        columns: Renames | None = None,
    ) -> trial.Trial:
        """Score the memory `id` on held-out rows, from a file or a list, beside three rivals.

        They are the commonest answer, the base model, and the base model after `shots` examples.
        The store is also searched at `threshold` with each row, and with `others`, which are
        queries that need no memory. `max_new_tokens` and `columns` are as in `ask` and `add`.
        """
        memory = self._memory(id)
        controller = self.controller(id)
        found = _read(source, columns)
        if not isinstance(others, list | tuple):
            others = example_files.read_queries(str(others))
        own = [trial.query_of(memory, row) for row in found.examples]
        routes = trial.Routes(id, self._routed(own, threshold), self._routed(others, threshold))
        model = models.resolve(self.settings.model)
        tried = trial.run(memory, controller, model, found.examples, shots, max_new_tokens)
        return replace(tried, note="; ".join(filter(None, (tried.note, found.note))), routes=routes)

    def put(self, controller: Controller, document: Document, model: str, **facts: Any) -> Memory:
        """Store a controller that is already fitted. `facts` are further fields of `Memory`."""
        _check_id(document.id)
        return self._keep(Memory(document, model, len(controller.positions), **facts), controller)

    def remove(self, id: str) -> None:
        """Delete every version of the memory `id`, with its examples and their embeddings."""
        self._memory(id)
        with files.lock(self.folder / "index.lock"):
            entries = index.read(self.folder)
            index.write(self.folder, [memory for memory in entries if memory.id != id])
            for memory in entries:
                if memory.id == id:
                    (self.folder / memory.file).unlink(missing_ok=True)
            Vectors(self.folder).remove(id)

    def _routed(self, queries: Sequence[str], threshold: float | None) -> list[trial.Route]:
        found = (self.search(query, threshold=threshold) for query in queries)
        return [(q, hits[0].id if hits else "") for q, hits in zip(queries, found, strict=True)]

    def _import(self, path: Path, document: Document, replaces: bool) -> Memory:
        controller = CONTROLLER_READERS[path.suffix.lower()](path)
        frame = {} if path.suffix.lower() == ".pt" else index.read_frame(path)
        known = self.memories() or "model" in self._changes or self._profile.models
        model = self.settings.model.name if known else controller.identity.model_name
        memory = Memory(document, model, len(controller.positions), **frame)
        return self._keep(memory, controller, replaces)

    def _is_revised_by(self, id: str, rows: Sequence[Example]) -> bool:
        """Whether these rows hold most of the examples that the memory keeps, answers and all."""
        if not (earlier := self.memories().get(id)):
            return False
        given = {(row.asked, row.completion.removesuffix(earlier.end)) for row in rows}
        return 2 * len(given.intersection(earlier.shots)) > len(earlier.shots)

    def _require_free(self, id: str, replaces: bool) -> None:
        if id in self.memories() and not replaces:
            remedy = f"give --id {id!r} to replace it, or another --id to keep both"
            raise InputError(f"another memory is already called {id!r}; {remedy}", self.folder)

    def _keep(self, memory: Memory, controller: Controller, replaces: bool = True) -> Memory:
        with files.lock(self.folder / "index.lock"):
            self._require_free(memory.id, replaces)
            for stored in self._identities():
                controller.identity.require(stored)
            entries = [
                old if old.identity else replace(old, identity=self._identity(old))
                for old in index.read(self.folder)
            ]
            # Ids that differ only in case would share a file on Windows and macOS.
            earlier = [m.version for m in entries if m.id.casefold() == memory.id.casefold()]
            memory = replace(
                memory,
                model=_located(memory.model),
                identity=controller.identity,
                version=max(earlier, default=0) + 1,
                created_at=datetime.now(UTC).isoformat(timespec="seconds"),
            )
            while (self.folder / memory.file).exists():  # of an index that was lost
                memory = replace(memory, version=memory.version + 1)
            controller.save(self.folder / memory.file, memory.frame)
            index.write(self.folder, [*entries, memory])
        return memory

    def _identities(self) -> set[Identity]:
        return set(filter(None, map(self._identity, self.memories().values())))

    def _identity(self, memory: Memory) -> Identity | None:
        """Format 1 kept it only in the controller's file, whose damage must not stop the rest."""
        with suppress(InputError):
            return memory.identity or Controller.load(self.folder / memory.file).identity
        return None

    def _memory(self, id: str) -> Memory:
        if id not in (memories := self.memories()):
            raise unknown("memory", id, memories or ["nothing: the store is empty"])
        return memories[id]

    def _model(self) -> Any:
        from memfront.memory.model import gated

        return gated.load(models.resolve(self.settings.model))


_indexed = functools.lru_cache(maxsize=1)(Index)


def _check_id(id: str) -> None:
    if not re.fullmatch(NAME, id):
        raise InputError(f"cannot call a memory {id!r}: give an id of letters, digits, _ and -")


def _no_memory(tokenizer: Any) -> Memory:
    """The frame of the base model. Given bare text, a chat model often stops at once."""
    chat = bool(tokenizer.chat_template)
    template = chats.render(tokenizer, [("user", VERBATIM)]) if chat else VERBATIM
    return Memory(Document("", ""), "", 0, template, chat=chat)


def _located(model: str) -> str:
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def _read(source: Source, columns: Renames | None) -> example_files.ExampleFile:
    if not isinstance(source, list | tuple):
        return example_files.read_examples(str(source), columns)
    if not source or not all(isinstance(row, Example) for row in source):
        raise InputError("there are no examples: give a file, or a list of memory.Example")
    return example_files.ExampleFile(tuple(source), VERBATIM)
