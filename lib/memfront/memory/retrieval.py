"""Finding the memories for a query: the authors' three retrievers, and one that can abstain."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memfront.core import cache, models
from memfront.core.models import ModelSpec
from memfront.memory.settings import Retrieval
from memfront.memory.tasks import Example

Matrix = NDArray[np.float64]

_STOP = "a an and are as at be but by for from how i in is it of on or that the this to what"
STOP_WORDS = frozenset(f"{_STOP} when where who why with you your".split())
SCORERS = ("lexical", "embedding", "snippets")
MIN_SCORE = 1e-8
TAIL = 0.05  # the share of training queries that a threshold may treat as outliers
UNTRAINED_FLOOR = 0.15  # for a memory with no training queries; unrelated texts score about 0.1


@dataclass(frozen=True)
class Document:
    """What retrieval knows of a memory. It never holds an evaluation row."""

    id: str
    descriptor: str
    snippets: tuple[str, ...] = ()
    queries: tuple[str, ...] = ()  # the plain queries of the snippets' rows, to set a threshold
    tags: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, id: str, descriptor: str, train: Sequence[Example], options: Retrieval
    ) -> "Document":
        rows = train[: options.memory_train_snippets]
        snippets = {
            "descriptor": (),
            "descriptor_prompts": tuple(e.prompt[:1000] for e in rows),
            "descriptor_full": tuple(f"{e.prompt}\n{e.completion}"[:1200] for e in rows),
        }[options.memory_text_mode]
        return cls(id, descriptor, snippets, tuple(e.plain_query[:1000] for e in rows), (id,))

    @property
    def text(self) -> str:
        """The single document that the authors index."""
        examples = ["Training examples:", "\n---\n".join(self.snippets)] if self.snippets else []
        parts = [self.id, self.descriptor, *examples, " ".join(self.tags), self.descriptor, self.id]
        return "\n".join(parts)


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    weight: float


@dataclass(frozen=True)
class Scores:
    """Raw cosines, (queries, memories) for each scorer. NaN where no embedder was used."""

    ids: tuple[str, ...]
    lexical: Matrix
    embedding: Matrix  # to the whole document, of which the embedder reads only the start
    snippets: Matrix  # to the mean of the descriptor's and the snippets' own embeddings

    def without(self, id: str) -> "Scores":
        keep = [i for i, name in enumerate(self.ids) if name != id]
        ids = tuple(self.ids[i] for i in keep)
        return Scores(ids, *(getattr(self, scorer)[:, keep] for scorer in SCORERS))

    def combined(self, options: Retrieval) -> Matrix:
        if options.retrieval_method != "hybrid":
            return getattr(self, options.retrieval_method)
        alpha = options.hybrid_alpha
        return alpha * _min_max(self.embedding) + (1 - alpha) * _min_max(self.lexical)

    def hits(
        self, options: Retrieval, floors: Mapping[str, float] | None = None
    ) -> list[list[Hit]]:
        """Each query's best memories. To abstain, hits under their memory's floor are dropped."""
        found = []
        for scores, cosines in zip(self.combined(options), self.snippets, strict=True):
            ranked = sorted(range(len(self.ids)), key=lambda i: (-scores[i], self.ids[i]))
            best = [i for i in ranked if scores[i] >= MIN_SCORE][: options.top_k]
            if options.abstain and floors:
                best = [i for i in best if cosines[i] >= floors[self.ids[i]]]
            weighted = zip(best, weights(scores[best], options), strict=True)
            found.append([Hit(self.ids[i], float(scores[i]), float(w)) for i, w in weighted])
        return found


def _min_max(scores: Matrix) -> Matrix:
    low, spread = scores.min(1, keepdims=True), np.ptp(scores, 1, keepdims=True)
    return np.where(spread > 0, (scores - low) / np.where(spread > 0, spread, 1), scores > 0)


def weights(scores: Matrix, options: Retrieval) -> Matrix:
    if options.weighting == "uniform" or not len(scores):
        return np.ones(len(scores))
    if options.weighting == "softmax":
        scores = np.exp((scores - scores.max()) / options.temperature)
    return scores / scores.sum()


def floors(training: Scores, owners: Sequence[str]) -> dict[str, float]:
    """For each memory, the least cosine at which it answers, from training queries alone.

    It lies halfway between the low tail of the memory's own queries and the high tail of the other
    memories' (0 if there are none), and never above that low tail.
    """
    found = {}
    for id, cosines in zip(training.ids, training.snippets.T, strict=True):
        own = np.array([owner == id for owner in owners], bool)
        others = np.array([owner != id and owner in training.ids for owner in owners], bool)
        high = np.quantile(cosines[others], 1 - TAIL) if others.any() else 0.0
        if own.any():
            low = np.quantile(cosines[own], TAIL)
            found[id] = float(min(low, (low + high) / 2))
        else:
            found[id] = float(max(high, UNTRAINED_FLOOR))
    return found


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9_]+", text.lower())


def _terms(text: str) -> Counter[str]:
    return Counter(word for word in words(text) if len(word) > 1 and word not in STOP_WORDS)


def lexical(documents: Sequence[str], queries: Sequence[str]) -> Matrix:
    """TF-IDF cosines. A word that no document holds still counts in its query's norm."""
    counts = [_terms(document) for document in documents]
    frequency = Counter(term for terms in counts for term in terms)

    def unit(terms: Counter[str]) -> dict[str, float]:
        idf = {t: math.log((1 + len(counts)) / (1 + frequency[t])) + 1 for t in terms}
        norm = math.hypot(*(terms[t] * idf[t] for t in terms))
        return {t: terms[t] * idf[t] / norm for t in terms}

    vectors, cosines = [unit(terms) for terms in counts], np.zeros((len(queries), len(counts)))
    for i, query in enumerate(unit(_terms(text)) for text in queries):
        cosines[i] = [sum(w * vector.get(t, 0) for t, w in query.items()) for vector in vectors]
    return cosines


def _embed(embedder: ModelSpec, texts: tuple[str, ...], batch_size: int) -> NDArray[np.float32]:
    model = models.load_embedder(embedder)
    return model.encode(
        list(texts), batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False
    )


@dataclass(frozen=True)
class Index:
    documents: tuple[Document, ...]
    embedder: ModelSpec | None = None  # resolved; without one, only the lexical scores exist
    batch_size: int = 64

    def scores(self, queries: Sequence[str]) -> Scores:
        ids, texts = tuple(d.id for d in self.documents), [d.text for d in self.documents]
        by_words = lexical(texts, queries)
        if self.embedder is None or not queries:
            return Scores(ids, by_words, by_words * np.nan, by_words * np.nan)
        vectors = self._vectors(queries)
        centres = _unit(np.stack([parts.sum(0) for parts in self._parts]))
        return Scores(ids, by_words, vectors @ self._vectors(texts).T, vectors @ centres.T)

    def training_scores(self) -> tuple[Scores, list[str]]:
        """Scores of the memories' own training queries, and the memory that each came from.

        A query would find its own snippet, as no new query can, so that snippet is left out.
        """
        queries = [query for document in self.documents for query in document.queries]
        owners = [document.id for document in self.documents for _ in document.queries]
        scores = self.scores(queries)
        if self.embedder is None or not queries:
            return scores, owners
        cosines, vectors = scores.snippets.copy(), self._vectors(queries)
        for column, (document, parts) in enumerate(zip(self.documents, self._parts, strict=True)):
            if document.snippets:
                own = np.array(owners) == document.id
                cosines[own, column] = (vectors[own] * _unit(parts.sum(0) - parts[1:])).sum(1)
        return replace(scores, snippets=cosines), owners

    @cached_property
    def _parts(self) -> list[Matrix]:
        return [self._vectors((d.descriptor, *d.snippets)) for d in self.documents]

    def _vectors(self, texts: Sequence[str]) -> Matrix:
        assert self.embedder is not None
        return cache.call(_embed, self.embedder, tuple(texts), self.batch_size).astype(float)


def _unit(vectors: Matrix) -> Matrix:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
