"""Time a warm search in a store of 1,000 memories, beside scoring every training query afresh.

    python benchmarks/memory_search.py [--memories N]

Each memory has 32 prompts. A stand-in gives their vectors, at the real embedder's width, so that
the store is built in seconds. Queries go through the real embedder. Times are CPU seconds.
"""

import argparse
import itertools
import os
import random
import tempfile
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
from calibration import cpu_seconds

from memfront import memory
from memfront.core import models
from memfront.memory import retrieval
from memfront.memory.controller import Identity
from memfront.memory.storage import index

WIDTH, PROMPTS = 384, 32
rng = random.Random(0)


def document(id: str) -> retrieval.Document:
    prompts = tuple(" ".join(f"w{rng.randrange(9999)}" for _ in range(16)) for _ in range(PROMPTS))
    return retrieval.Document(id, f"about {id}", prompts, prompts)


def random_vectors(texts: list[str], **_: object) -> np.ndarray:
    vectors = np.random.default_rng(rng.randrange(2**32)).normal(1, 1, (len(texts), WIDTH))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def main(folder: str, count: int) -> None:
    store, queries = memory.Store(folder), (f"Where is parcel {n}?" for n in itertools.count())
    gates = memory.Controller(Identity("m", "", "m", "", 1, 2), np.arange(2), np.ones(2, "f"), 0.05)
    first = store.put(gates, document("first"), "m")
    index.write(store.folder, [replace(first, document=document(f"m{n}")) for n in range(count)])
    with mock.patch.object(
        models, "load_embedder", lambda _: SimpleNamespace(encode=random_vectors)
    ):
        store.search("Embed them all.")
    store.search("Load the embedder.")
    warm = cpu_seconds(lambda: store.search(next(queries)), repeats=5)

    def add_and_search() -> None:
        store.put(gates, document("new"), "m")
        store.search(next(queries))

    added, options = cpu_seconds(add_and_search, repeats=1), store.settings.retrieval
    documents = tuple(stored.document for stored in store.memories().values())
    whole = retrieval.Index(documents, models.resolve(store.settings.embedder))
    vectors = whole._vectors
    owners = np.repeat([d.id for d in documents], PROMPTS)

    def every_floor() -> None:
        cosines = np.vstack([v.queries for v in vectors]) @ np.stack([v.centre for v in vectors]).T
        floors = {
            d.id: retrieval.floor(column[owners == d.id], column[owners != d.id])
            for d, column in zip(documents, cosines.T, strict=True)
        }
        whole.scores([next(queries)]).hits(options, floors)

    plain = cpu_seconds(every_floor, repeats=1)
    print(f"{count:,} memories: a warm search takes {warm:.3f} s")
    print(f"working out every floor takes {plain:.2f} s, {plain / warm:.0f} times as long")
    print(f"adding a memory and searching again takes {added:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=1000)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["MEMFRONT_CACHE"] = f"{empty}/cache"
        main(f"{empty}/store", parser.parse_args().memories)
