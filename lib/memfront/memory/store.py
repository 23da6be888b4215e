"""A folder of memories: fit one from examples, find the right ones for a query, and answer."""

import functools
import math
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
from memfront.memory.model import fitting
from memfront.memory.retrieval import Document, Hit, Index
from memfront.memory.settings import CAUTION, MAX_ROWS, STORE_RECIPES, Settings, say
from memfront.memory.storage import index, ntkmirror, trial
from memfront.memory.storage.index import Memory
from memfront.memory.tasks import examples, reading
from memfront.memory.tasks.examples import NAME, VERBATIM, Example, unpadded

CONTROLLER_READERS = {".safetensors": Controller.load, ".pt": ntkmirror.read_controller}
Source = files.PathLike | Sequence[Example]


@dataclass(frozen=True)
class Answer:
    text: str
    hits: tuple[Hit, ...]  # the memories behind it; none means the base model
    note: str = ""

    def __str__(self) -> str:
        return self.text


class Store:
    """The memories of one model. `changes` are settings by name, such as `steps=64` or `top_k=2`.

    Any number of processes may read and write. A controller is complete before the index names it,
    and the index is replaced whole, so a kill at any point leaves the store readable.
    """

    def __init__(
        self, folder: files.PathLike, profile: Profile | str | None = None, **changes: Any
    ) -> None:
        self.folder = Path(folder)
        self._profile = profile if isinstance(profile, Profile) else Profile(profile or "quick")
        self._changes = {"retrieval_method": "snippets"} | changes
        self._changes.setdefault("abstain", self._changes["retrieval_method"] != "lexical")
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
        options, documents = self._chosen.retrieval, tuple(m.document for m in memories.values())
        if threshold is not None and not (options.abstain and -1 <= threshold <= 1):
            raise InputError("a threshold is a cosine, from -1 to 1, and needs --abstain")
        embedder = models.resolve(self._chosen.embedder) if options.needs_embedder else None
        return _indexed(documents, embedder, options.embedding_batch_size).search(
            query, options, threshold
        )

    def ask(
        self,
        query: str,
        use: Sequence[str] = (),
        rule: Rule = "sum",
        max_new_tokens: int = 64,
        *,
        threshold: float | None = None,
    ) -> Answer:
        """Generate under the retrieved memories, or under those named in `use`, at weight 1."""
        if not query.strip() or max_new_tokens < 1:
            raise InputError("asking needs a query, and room for at least one new token")
        examples.check_text(query)
        named = [use] if isinstance(use, str) else use
        hits = [Hit(id, float("nan"), 1.0) for id in named] or self.search(
            query, threshold=threshold
        )
        chosen = [self.controller(hit.id) for hit in hits]
        controller = compose(chosen, [hit.weight for hit in hits], rule) if hits else None

        model = self._model()
        if not hits:
            chat = bool(model.tokenizer.chat_template)  # given bare text, a chat model often stops
            prompt = chats.render(model.tokenizer, [("user", query)]) if chat else query
            return Answer(
                model.generate([prompt], None, max_new_tokens, "", not chat)[0].strip(), ()
            )
        first, *others = (self._memory(hit.id) for hit in hits)
        (text,) = model.generate([first.prompt(query)], controller, max_new_tokens, first.end)
        unlike = ", ".join(other.id for other in others if other.template != first.template)
        note = f"The query is framed as for {first.id}, not as for {unlike}." if unlike else ""
        return Answer(first.trimmed(text), tuple(hits), note)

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

        The id defaults to the file's name. Adding an id again retires its earlier version.
        `hold_out` keeps so many rows, or that share of them, to see whether the memory helps.
        `columns` says which of a file's columns is which, as in {"answer": "target"}.
        """
        path = None if isinstance(source, list | tuple) else Path(str(source))
        id = id or (reading.stem(path) if path else "")
        if not re.fullmatch(NAME, id):
            raise InputError(f"cannot call a memory {id!r}: give an id of letters, digits, _ and -")
        descriptor = descriptor or id.replace("_", " ")
        examples.check_text(descriptor)
        if path and (read := CONTROLLER_READERS.get(path.suffix.lower())):
            if hold_out:
                raise InputError("a controller has no rows to hold out; use `memory eval`", path)
            controller = read(path)
            known = self.memories() or "model" in self._changes or self._profile.models
            model = self.settings.model.name if known else controller.identity.model_name
            return self.put(controller, Document(id, descriptor, tags=(id,)), model)
        found = _read(source, columns)
        train, held = examples.hold_out(found.examples, hold_out)
        random.Random(0).shuffle(train)  # or a sorted file would teach its last label
        memory, controller = self._fit(id, descriptor, train, found, chat, end_token)
        if held:
            tried = trial.run(memory, controller, models.resolve(self.settings.model), held)
            memory = replace(memory, held_out=files.plain(tried.summary()))
        return self._keep(memory, controller)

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
        """Score a memory on held-out rows, beside the base model and `shots` prompt examples.

        The store is also searched with each row, and with `others`: queries that need no memory.
        """
        memory, controller, found = self._memory(id), self.controller(id), _read(source, columns)
        unwanted = others if isinstance(others, list | tuple) else reading.read_queries(str(others))
        own = [trial.query_of(memory, row) for row in found.examples]
        routes = trial.Routes(id, self._routed(own, threshold), self._routed(unwanted, threshold))
        model = models.resolve(self.settings.model)
        tried = trial.run(memory, controller, model, found.examples, shots, max_new_tokens)
        return replace(tried, note="; ".join(filter(None, (tried.note, found.note))), routes=routes)

    def put(self, controller: Controller, document: Document, model: str, **facts: Any) -> Memory:
        """Store a controller that is already fitted. `facts` are further fields of `Memory`."""
        if not re.fullmatch(NAME, document.id):
            raise InputError(f"cannot call a memory {document.id!r}")
        return self._keep(Memory(document, model, len(controller.positions), **facts), controller)

    def remove(self, id: str) -> None:
        """Delete every version of a memory, and the snippets of its examples."""
        self._memory(id)
        with files.lock(self.folder / "index.lock"):
            entries = index.read(self.folder)
            index.write(self.folder, [memory for memory in entries if memory.id != id])
            for memory in entries:
                if memory.id == id:
                    (self.folder / memory.file).unlink(missing_ok=True)

    def _routed(self, queries: Sequence[str], threshold: float | None) -> list[trial.Route]:
        found = (self.search(query, threshold=threshold) for query in queries)
        return [(q, hits[0].id if hits else "") for q, hits in zip(queries, found, strict=True)]

    def _fit(
        self,
        id: str,
        descriptor: str,
        train: list[Example],
        found: reading.ExampleFile,
        chat: bool,
        end_token: bool,
    ) -> tuple[Memory, Controller]:
        settings, model = self.settings, self._model()
        for identity in self._identities():  # refuse before the fit rather than after it
            identity.require(model.identity)
        tokenizer, preamble = model.tokenizer, examples.preamble_of(found.examples)
        chat = bool(chat and tokenizer.chat_template and all(row.turns for row in train))
        template = chats.template(tokenizer, preamble) if chat else found.template
        end = chats.end_token(tokenizer, chat) if end_token else ""
        recipe = settings.recipe
        if self._profile.name in STORE_RECIPES and "steps" not in self._changes:
            one_pass = math.ceil(min(len(train), MAX_ROWS) / recipe.train_batch_size)
            recipe = replace(recipe, steps=max(recipe.steps, one_pass))
        read = train[: recipe.steps * recipe.train_batch_size]
        taught = tuple(chats.taught(tokenizer, row, chat, end) for row in train)
        job = fitting.Job(id, models.resolve(settings.model), recipe, taught, start_token=not chat)
        (fit,) = fitting.fit_all([job])

        unlike = sum(row.turns[:-1] != preamble for row in train)
        notes = [
            f"fitted on {len(read)} of {len(found.examples)} rows, {fit.truncated} truncated",
            f"--steps {job.batches} would read them all" if len(read) < len(train) else "",
            f"batch loss {fit.losses[0]:.2f} at first, {fit.losses[-1]:.2f} at last",
            f"{unlike} rows have other earlier turns than `ask` will give" if unlike else "",
            "the model has no end token to teach" if end_token and not end else "",
            found.note,
        ]
        bare = [replace(row, prompt=row.asked) for row in train]
        answered = [(row.asked, row.completion.removesuffix(end)) for row in read]
        memory = Memory(
            replace(Document.of(id, descriptor, bare, settings.retrieval), caution=CAUTION),
            settings.model.name,
            len(fit.controller.positions),
            template,
            examples.lines_of(train),
            "; ".join(filter(None, notes)),
            chat=chat,
            preamble=preamble,
            end=end,
            shots=tuple(examples.varied(answered, trial.STORED_SHOTS)),
            seen=tuple(examples.fingerprint(row.asked) for row in read),
            indents=any(unpadded(row.completion)[0].isspace() for row in read),
        )
        return memory, fit.controller

    def _keep(self, memory: Memory, controller: Controller) -> Memory:
        with files.lock(self.folder / "index.lock"):
            for identity in self._identities():
                controller.identity.require(identity)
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
            controller.save(self.folder / memory.file)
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


def _located(model: str) -> str:
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def _read(source: Source, columns: Renames | None) -> reading.ExampleFile:
    if not isinstance(source, list | tuple):
        return reading.read_examples(str(source), columns)
    if not source or not all(isinstance(row, Example) for row in source):
        raise InputError("there are no examples: give a file, or a list of memory.Example")
    return reading.ExampleFile(tuple(source), VERBATIM)
