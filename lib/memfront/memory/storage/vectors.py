"""A memory's embeddings lie in its store, and not in the cache, so that they go when it goes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import safetensors
import safetensors.numpy

from memfront.core import cache, files
from memfront.core.models import ModelSpec
from memfront.memory.retrieval import Document, Embedded

VERSION = "1"


@dataclass(frozen=True)
class Vectors:
    """The `vectors` folder of a store. Whatever is missing or damaged is embedded again."""

    store: Path

    def __call__(
        self, embed: Callable[..., Embedded], document: Document, embedder: ModelSpec, batch: int
    ) -> Embedded:
        key = cache.digest((VERSION, embedder.name, embedder.revision, document))
        path = self.store / "vectors" / f"{document.id}.{key[:16]}.safetensors"
        with suppress(OSError, TypeError, safetensors.SafetensorError):
            return Embedded(**safetensors.numpy.load_file(path))
        found = embed(document, embedder, batch)
        with suppress(OSError):  # a store may be shared read-only
            files.write_bytes(path, safetensors.numpy.save(vars(found), {"version": VERSION}))
        return found

    def remove(self, id: str) -> None:
        for path in self.store.glob(f"vectors/{id}.*.safetensors"):
            path.unlink(missing_ok=True)
