"""Finding the memories for a query: the authors' three retrievers, and one that can abstain."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memfront.core import cache, functions, models
from memfront.core.errors import InputError
from memfront.core.models import ModelSpec
from memfront.memory.settings import Retrieval
from memfront.memory.tasks.examples import Example

Matrix = NDArray[np.floating]
Retriever = Callable[["Scores"], Matrix]  # gives (queries, memories); 0 or less is no match

_STOP = "a an and are as at be but by for from how i in is it of on or that the this to what"
STOP_WORDS = frozenset(f"{_STOP} when where who why with you your".split())
SCORERS = ("lexical", "embedding", "snippets")
MIN_SCORE = 1e-8
ROUNDING = 1e-6  # of a cosine in float32: one that ties with a floor passes on every machine
TAIL = 0.05  # the share of training queries that a threshold may treat as outliers
HALFWAY = 0.5  # the usual `caution` of a floor
RECURRING = 0.25  # a word that is in this share of a memory's queries is part of their wording
UNTRAINED_FLOOR = 0.15  # for a memory with no training queries; unrelated texts score about 0.1


@dataclass(frozen=True)
class Document:
    """What retrieval knows of a memory. It never holds an evaluation row."""

    id: str
    descriptor: str
    snippets: tuple[str, ...] = ()
    queries: tuple[str, ...] = ()  # the plain queries of the snippets' rows, to set a threshold
    tags: tuple[str, ...] = ()
    caution: float = HALFWAY  # for a query that is worded like none of `queries`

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

    def caution_for(self, query: str) -> float:
        """A near miss is close in meaning, but lacks a word that recurs in the training queries."""
        known = [set(words(text)) for text in self.queries]
        counts = Counter(word for text in known for word in text)
        recurring = {word for word, count in counts.items() if count >= RECURRING * len(known)}
        familiar = any(text & recurring <= set(words(query)) for text in known)
        return HALFWAY if familiar else self.caution

    @cached_property
    def text(self) -> str:
        """The single document that the authors index."""
        examples = ["Training examples:", "\n---\n".join(self.snippets)] if self.snippets else []
        parts = [self.id, self.descriptor, *examples, " ".join(self.tags), self.descriptor, self.id]
        return "\n".join(parts)


@dataclass(frozen=True)
class Hit:
    """A memory that a query found, the retriever's score, and its weight in the composition."""

    id: str
    score: float
    weight: float


@dataclass(frozen=True)
class Scores:
    """What a retriever is given: three kinds of cosine, each (queries, memories), and the texts.

    `ids` names the memories, in the order of the columns. A cosine that was not measured is NaN.
    """

    ids: tuple[str, ...]
    lexical: Matrix  # of TF-IDF vectors
    embedding: Matrix  # to the whole document, of which the embedder reads only the start
    snippets: Matrix  # to the mean of the descriptor's and the snippets' own embeddings
    texts: tuple[tuple[str, ...], tuple[Document, ...]] | None = None

    @property
    def queries(self) -> tuple[str, ...]:
        """The text of each query, in the order of the rows."""
        return self._texts()[0]

    @property
    def documents(self) -> tuple[Document, ...]:
        """What is known of each memory: its `descriptor`, `snippets` and whole `text`."""
        return self._texts()[1]

    def _texts(self) -> tuple[tuple[str, ...], tuple[Document, ...]]:
        if self.texts is None:
            raise InputError("a recording holds no text; give `tasks=results.load_tasks(data_dir)`")
        return self.texts

    def without(self, id: str) -> "Scores":
        keep = [i for i, name in enumerate(self.ids) if name != id]
        ids = tuple(self.ids[i] for i in keep)
        return Scores(ids, self.lexical[:, keep], self.embedding[:, keep], self.snippets[:, keep])

    def combined(self, options: Retrieval) -> Matrix:
        """The retriever's scores, (queries, memories). Each kind of cosine is a retriever too."""
        method = options.retrieval_method
        if callable(method):
            copies = {name: getattr(self, name).copy() for name in SCORERS}  # it may change them
            given = replace(self, **copies)
            return functions.numbers("retriever", method, self.lexical.shape, given).astype(float)
        if method == "hybrid":
            return hybrid(self, options.hybrid_alpha)
        return getattr(self, method)

    def hits(
        self, options: Retrieval, floors: Mapping[str, float] | None = None
    ) -> list[list[Hit]]:
        """Each query's best memories. To abstain, hits under their memory's floor are dropped."""
        found = []
        for scores, cosines in zip(self.combined(options), self.snippets, strict=True):
            ranked = sorted(range(len(self.ids)), key=lambda i: (-scores[i], self.ids[i]))
            best = [i for i in ranked if scores[i] >= MIN_SCORE][: options.top_k]
            if options.abstain and floors:
                best = [i for i in best if cosines[i] >= floors[self.ids[i]] - ROUNDING]
            weighted = zip(best, weights(scores[best], options), strict=True)
            found.append([Hit(self.ids[i], float(scores[i]), float(w)) for i, w in weighted])
        return found


def hybrid(scores: Scores, alpha: float = Retrieval.hybrid_alpha) -> Matrix:
    """The paper's retriever: `alpha` of the score comes from meaning, and the rest from words."""
    return alpha * stretched(scores.embedding) + (1 - alpha) * stretched(scores.lexical)


def stretched(scores: Matrix) -> Matrix:
    """Each query's scores, from 0 for its worst memory to 1 for its best."""
    low, spread = scores.min(1, keepdims=True), np.ptp(scores, 1, keepdims=True)
    return np.where(spread > 0, (scores - low) / np.where(spread > 0, spread, 1), scores > 0)


def weights(scores: Matrix, options: Retrieval) -> Matrix:
    if options.weighting == "uniform" or not len(scores):
        return np.ones(len(scores))
    if options.weighting == "softmax":
        scores = np.exp((scores - scores.max()) / options.temperature)
    return scores / scores.sum()


def floor(own: Matrix, others: Matrix, caution: float = HALFWAY) -> float:
    """The least cosine at which a memory answers, from those of the training queries.

    It lies between the high tail of the other memories' queries (0 if there are none), at a
    `caution` of 0, and the low tail of the memory's own, at 1. It is never above that low tail.
    """
    high = np.quantile(others, 1 - TAIL) if len(others) else 0.0
    if not len(own):
        return float(max(high, UNTRAINED_FLOOR))
    low = np.quantile(own, TAIL)
    return float(min(low, high + caution * (low - high)))


def floors(training: Scores, owners: Sequence[str]) -> dict[str, float]:
    """Every memory's `floor`. `owners` names the memory that each training query came from."""
    whose, found = np.array(owners, str), {}
    for id, cosines in zip(training.ids, training.snippets.T, strict=True):
        others = (whose != id) & np.isin(whose, training.ids)
        found[id] = floor(cosines[whose == id], cosines[others])
    return found


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9_]+", text.lower())


def _terms(text: str) -> Counter[str]:
    return Counter(word for word in words(text) if len(word) > 1 and word not in STOP_WORDS)


def tf_idf(documents: Sequence[str]) -> Callable[[str], dict[str, float]]:
    """What turns a text into a unit vector of words. A word in no document counts in its norm."""
    frequency = Counter(term for document in documents for term in _terms(document))

    def vector(text: str) -> dict[str, float]:
        weight = {
            term: count * (math.log((1 + len(documents)) / (1 + frequency[term])) + 1)
            for term, count in _terms(text).items()
        }
        norm = math.hypot(*weight.values())
        return {term: value / norm for term, value in weight.items()}

    return vector


@dataclass(frozen=True)
class Embedded:
    """One memory's unit vectors. They depend on no other memory, so each is embedded once."""

    whole: Matrix  # (width,) of its single document
    centre: Matrix  # (width,) the mean of its descriptor's and its snippets'
    queries: Matrix  # (queries, width)
    own: Matrix  # (queries,) cosines to the centre, each without its own snippet


def _embed(embedder: ModelSpec, texts: tuple[str, ...], batch_size: int) -> NDArray[np.float32]:
    model = models.load_embedder(embedder)
    return model.encode(
        list(texts), batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False
    )


def _embed_document(document: Document, embedder: ModelSpec, batch_size: int) -> Embedded:
    short = tuple(dict.fromkeys((document.descriptor, *document.snippets, *document.queries)))
    vectors = _embed(embedder, short, batch_size)
    parts, queries = (
        vectors[[short.index(text) for text in texts]]
        for texts in ((document.descriptor, *document.snippets), document.queries)
    )
    # A training query would find its own snippet, as no new query can.
    paired = len(document.snippets) == len(queries)
    own = (queries * _unit(parts.sum(0) - (parts[1:] if paired else 0))).sum(1)
    (whole,) = _embed(embedder, (document.text,), 1)  # apart, or it would pad all the rest
    return Embedded(whole, _unit(parts.sum(0)), queries, own)


@dataclass(frozen=True)
class Index:
    documents: tuple[Document, ...]
    embedder: ModelSpec | None = None  # resolved; without one, only the lexical scores exist
    batch_size: int = 64
    keep: Callable[..., Embedded] = cache.call  # embeds a document, unless it has kept the result

    def search(self, query: str, options: Retrieval, threshold: float | None = None) -> list[Hit]:
        """One query's hits. Only their floors are worked out, so a large store stays quick.

        A `threshold` takes the place of every floor.
        """
        by_words = options.retrieval_method not in ("embedding", "snippets")
        scores = self.scores([query], by_words)
        (hits,) = scores.hits(options)
        if options.abstain:
            least = {
                h.id: self._floor(h.id, query) if threshold is None else threshold for h in hits
            }
            (hits,) = scores.hits(options, least)
        return hits

    def scores(self, queries: Sequence[str], by_words: bool = True) -> Scores:
        ids = tuple(document.id for document in self.documents)
        unknown = np.full((len(queries), len(ids)), np.nan)
        lexical = self.lexical(queries) if by_words else unknown
        texts = tuple(queries), self.documents
        if self.embedder is None or not queries:
            return Scores(ids, lexical, unknown, unknown, texts)
        vectors = cache.call(_embed, self.embedder, tuple(queries), self.batch_size).astype(float)
        wholes, centres = np.stack([(e.whole, e.centre) for e in self._vectors], 1)
        return Scores(ids, lexical, vectors @ wholes.T, vectors @ centres.T, texts)

    def lexical(self, queries: Sequence[str]) -> Matrix:
        """TF-IDF cosines, (queries, memories)."""
        vector, documents = self._words
        cosines = np.zeros((len(queries), len(documents)))
        for i, query in enumerate(map(vector, queries)):
            cosines[i] = [sum(w * d.get(term, 0) for term, w in query.items()) for d in documents]
        return cosines

    def training_scores(self) -> tuple[Scores, list[str]]:
        """Scores of the memories' own training queries, and the memory that each came from."""
        owners = [document.id for document in self.documents for _ in document.queries]
        scores = self.scores([query for document in self.documents for query in document.queries])
        if self.embedder is not None and owners:
            for column, id in enumerate(scores.ids):
                scores.snippets[np.array(owners) == id, column] = self._vectors[column].own
        return scores, owners

    def _floor(self, id: str, query: str) -> float:
        column = [document.id for document in self.documents].index(id)
        mine = self._vectors[column]
        others = [e.queries @ mine.centre for i, e in enumerate(self._vectors) if i != column]
        caution = self.documents[column].caution_for(query)
        return floor(mine.own, np.concatenate([np.empty(0), *others]), caution)

    @cached_property
    def _words(self) -> tuple[Callable[[str], dict[str, float]], list[dict[str, float]]]:
        vector = tf_idf([document.text for document in self.documents])
        return vector, [vector(document.text) for document in self.documents]

    @cached_property
    def _vectors(self) -> list[Embedded]:
        return [
            self.keep(_embed_document, d, self.embedder, self.batch_size) for d in self.documents
        ]


def _unit(vectors: Matrix) -> Matrix:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
