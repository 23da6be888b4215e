import math
import random
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront.core import models
from memfront.core.errors import InputError
from memfront.memory import Controller, Example, Store, retrieval
from memfront.memory.controller import Identity
from memfront.memory.retrieval import Document, Index, Scores
from memfront.memory.settings import Retrieval
from memfront.memory.tasks import generated


def lexical(texts, queries):
    return Index(tuple(SimpleNamespace(text=text) for text in texts)).lexical(queries)


def scores(lexical, embedding=None, ids=("b", "a", "c")):
    embedding = np.array([embedding or lexical], float)
    return Scores(ids, np.array([lexical], float), embedding, embedding)


def test_lexical_cosines_by_hand():
    found = lexical(["Plum plum tin", "tin bus"], ["the plum and a zebra", "is it"])
    rare, unseen = math.log(3 / 2) + 1, math.log(3) + 1
    expected = 2 * rare**2 / math.hypot(2 * rare, 1) / math.hypot(rare, unseen)
    assert found == pytest.approx(np.array([[expected, 0], [0, 0]]))


@given(st.lists(st.text("ab _é", max_size=12), min_size=1, max_size=4))
def test_no_document_matches_a_text_better_than_itself(texts):
    cosines = lexical(texts, texts)
    assert (cosines >= 0).all() and (cosines <= np.diag(cosines)[:, None] + 1e-12).all()


def test_hybrid_scales_each_list_and_drops_the_memory_that_both_rank_last():
    (hits,) = scores([0.2, 0.1, 0.0], [0.03, 0.04, 0.02]).hits(Retrieval(top_k=3))
    assert [hit.id for hit in hits] == ["a", "b"]
    assert [hit.score for hit in hits] == pytest.approx([0.65 + 0.175, 0.325 + 0.35])
    assert scores([0, 0, 0], [0.1, 0.1, 0.1]).combined(Retrieval()).tolist() == [[0.65] * 3]


@pytest.mark.parametrize(
    ("weighting", "expected"),
    [("softmax", [0.7311, 0.2689]), ("score", [2 / 3, 1 / 3]), ("uniform", [1, 1])],
)
def test_top_k_weights_with_ties_by_id(weighting, expected):
    options = Retrieval("lexical", top_k=2, weighting=weighting)
    (hits,) = scores([0.25, 0.25, 0.5]).hits(options)
    assert [hit.id for hit in hits] == ["c", "a"]
    assert [hit.weight for hit in hits] == pytest.approx(expected, abs=1e-4)
    assert scores([0, 0, 0]).hits(options) == [[]]


def test_text_modes():
    train = [Example("P" * 1500, " secret"), Example("Second", " hidden"), Example("Third", " x")]

    def text(mode):
        options = Retrieval(memory_text_mode=mode, memory_train_snippets=2)
        return Document.of("id", "About", train, options).text

    assert "Second" not in text("descriptor") and "About" in text("descriptor")
    assert f"\n{'P' * 1000}\n---\nSecond\n" in text("descriptor_prompts")
    assert "hidden" not in text("descriptor_prompts")
    assert "Second\n hidden" in text("descriptor_full") and "Third" not in text("descriptor_full")


def test_floors_lie_between_own_and_other_queries_and_forget_a_removed_memory():
    cosines = np.array([[0.8, 0.1, 0.0], [0.2, 0.6, 0.0]])
    training = Scores(("a", "b", "new"), cosines, cosines, cosines)
    expected = {"a": 0.5, "b": 0.35, "new": retrieval.UNTRAINED_FLOOR}
    assert retrieval.floors(training, ["a", "b"]) == pytest.approx(expected)
    assert retrieval.floors(training.without("b"), ["a", "b"])["a"] == pytest.approx(0.4)


def test_abstaining_keeps_on_topic_queries_and_drops_the_rest_where_hybrid_cannot(embedder):
    drawn = [generated.task(n, 8, 6, random.Random(0), True) for n in ("words", "code", "mc")]
    documents = tuple(Document.of(t.name, t.descriptor, t.train, Retrieval()) for t in drawn)
    index, careful = Index(documents, embedder), Retrieval("snippets", abstain=True)
    training, owners = index.training_scores()
    floors = retrieval.floors(training, owners)
    for task in drawn:
        found = index.scores([e.plain_query for e in task.evaluation]).hits(careful, floors)
        assert [hit.id for hits in found for hit in hits] == [task.name] * 6
    strangers = index.scores([example.prompt for example in generated.OFF_TOPIC])
    assert not any(strangers.hits(careful, floors))
    assert all(hits[0].score >= 0.65 - 1e-9 for hits in strangers.hits(Retrieval()))

    first = documents[0]
    rest = Index((Document(first.id, first.descriptor, first.snippets[1:]),), embedder)
    left_out = rest.scores(first.queries[:1]).snippets[0, 0]
    assert training.snippets[0, 0] == pytest.approx(left_out, abs=1e-5)


def test_a_snippet_past_the_embedders_window_still_counts(embedder):
    filler = ("The committee approved the minutes of the previous meeting. " * 6,) * 6
    late = [
        Document("m", "notes", (*filler, text)) for text in ("Bake the bread.", "Tune a cello.")
    ]
    found = Index(tuple(late), embedder).scores(["baking bread"])
    assert found.embedding[0, 0] == pytest.approx(found.embedding[0, 1], abs=1e-6)
    assert found.snippets[0, 0] > found.snippets[0, 1] + 0.05


@pytest.fixture
def embedded(monkeypatch, tmp_path, empty_cache):
    """A stand-in embedder that counts words, and the texts that it was given."""
    texts = []

    def encode(batch, **_):
        texts.extend(batch)
        counts = np.full((len(batch), 64), 0.01)
        for row, text in enumerate(batch):
            np.add.at(counts[row], [zlib.crc32(w.encode()) % 64 for w in text.split()], 1)
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    monkeypatch.setattr(models, "load_embedder", lambda _: SimpleNamespace(encode=encode))
    return texts


def random_document(number):
    rng = random.Random(number)
    own = [f"w{rng.randrange(40)}" for _ in range(6)]
    rows = [Example(" ".join(rng.sample(own, 3)), " x") for _ in range(number % 5)]
    return Document.of(f"m{number}", " ".join(own[:2]), rows, Retrieval())


@pytest.mark.parametrize("method", ["lexical", "embedding", "hybrid", "snippets"])
def test_a_search_equals_scoring_everything(embedded, method):
    index = Index(tuple(map(random_document, range(12))), models.ModelSpec("counts"))
    options, rng = Retrieval(method, top_k=3, abstain=True), random.Random(0)
    queries = [" ".join(f"w{rng.randrange(40)}" for _ in range(3)) for _ in range(12)]
    floors = retrieval.floors(*index.training_scores())
    expected = [index.scores([query]).hits(options, floors)[0] for query in queries]
    assert [index.search(query, options) for query in queries] == expected
    assert len(set(map(len, expected))) > 1


def test_adding_a_memory_embeds_only_that_one(embedded, tmp_path):
    (tmp_path / "embedder").mkdir()
    store = Store(tmp_path / "store", embedding_model=str(tmp_path / "embedder"))
    gates = Controller(Identity("m", "", "m", "", 1, 2), np.arange(2), np.ones(2, "f"), 0.05)
    for number in range(8):
        store.put(gates, random_document(number), "m")
    store.search("w1 w2")
    embedded.clear()
    new = Document("new", "plum jam", ("stir the jam",), ("stir the jam",))
    store.put(gates, new, "m")
    assert [hit.id for hit in store.search("stir the plum jam")] == ["new"]
    assert sorted(embedded) == sorted(["stir the plum jam", "plum jam", "stir the jam", new.text])
    store.remove("new")
    assert {path.name.split(".")[0] for path in store.folder.glob("vectors/*")} == set(
        store.memories()
    )


def test_a_store_takes_a_retriever_of_ones_own(embedded, tmp_path):
    def by_initial(scores):
        return [[query[0] == d.descriptor[0] for d in scores.documents] for query in scores.queries]

    (tmp_path / "embedder").mkdir()
    where = {"folder": tmp_path / "store", "embedding_model": str(tmp_path / "embedder")}
    store = Store(**where, retrieval_method=by_initial)
    gates = Controller(Identity("m", "", "m", "", 1, 2), np.arange(2), np.ones(2, "f"), 0.05)
    for name in ("plums", "kale"):
        store.put(gates, Document(name, name), "m")
    assert [[hit.id for hit in store.search(q)] for q in ("kettle", "zoo")] == [["kale"], []]
    with pytest.raises(InputError, match=r"retriever <lambda> must return .* shape \(1, 2\)"):
        Store(**where, retrieval_method=lambda scores: [1, 2, 3]).search("kettle")
