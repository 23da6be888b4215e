"""Suites, scores and the frontier."""

import hashlib
import random
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import parity
from memfront.core.errors import InputError
from memfront.parity import compat
from memfront.parity.benchmark import suites, training
from memfront.parity.benchmark.leaderboard import least_energy
from memfront.parity.benchmark.scoring import score_on

FINGERPRINTS = {  # of the suites that the authors' code draws
    "31e400675492b8700a2bedc1655a630b5606be01916e9ecba66b4e198c3270d3": lambda: parity.suite(
        "tier1"
    ),
    "83d4c7e98ac4446516cac8c2e8278d8bbe2d71ae50d9bf1bd9807a8ebf842210": lambda: parity.suite(
        "tier1", final=True
    ),
    "6922278cc04cc58754fa2b284a671532ed60f84a069df67e0c830e93d924f3fb": lambda: parity.suite(
        "tier2"
    ),
    "3143aadd22ae35978b25a0e79e6887f9649f39fdddcd63bffbf43da1bba43d14": lambda: parity.suite(
        "tier3"
    ),
    "d620a5a2252c31ed9aaad10ee3d9e08bb73181973154f4d81455ffb016f36935": lambda: suites.seeded(
        "small", [0]
    ),
    "86e87947da662820a47775e72471b88eb479f1907ee09a3bd02f3bcb6ece98e1": lambda: suites.seeded(
        "medium", [0]
    ),
}


@pytest.mark.parametrize("fingerprint", FINGERPRINTS)
def test_suites_are_the_authors(fingerprint):
    assert FINGERPRINTS[fingerprint]().fingerprint() == fingerprint


def test_a_published_audit_suite():
    inputs, masks, meta = compat.mask_suite(suite_key="packed-static-20-audit-a", n_secrets=256)
    digest = hashlib.sha256(inputs.astype("<i2").tobytes()).hexdigest()
    assert digest == "bf51a9217b6aab5f0b0668418431dac7a6a20d4e73c92c0df8c3af8703c67c66"
    assert meta[9] == (tuple(np.flatnonzero(masks[9])), 1) and not inputs.flags.writeable


@given(st.integers(0, 2**256 - 1) | st.integers(0, 2**70), st.integers(6, 9), st.integers(1, 6))
def test_compiled_drawing_equals_python(seed, n, k):
    m, secret, stream = 7, list(range(n - k, n)), random.Random(seed)
    while True:
        rows = np.reshape([stream.getrandbits(1) for _ in range(m * n)], (m, n))
        labels = rows[:, secret].sum(1) % 2
        if sum((rows[:, s].sum(1) % 2 == labels).all() for s in combinations(range(n), k)) == 1:
            break
    drawn = training.draw(parity.Spec(n, k, m, 0), np.array([secret]), [seed])
    assert drawn[0].tolist() == [*rows.ravel(), *labels]


def test_a_size_with_no_unique_secret_fails_instead_of_hanging():
    with pytest.raises(InputError, match="almost never single out"):
        parity.suite(parity.TASKS["tier3"].sized(parity.Spec(12, 5, 1, 0)))


def test_older_tasks_draw_fresh_suites_that_cover_the_secrets():
    small, medium = parity.suite("small"), parity.suite("medium")
    assert (len(small), len(np.unique(small.secrets, axis=0))) == (64, 3)
    assert (len(medium), len(np.unique(medium.secrets, axis=0))) == (8, 8)
    assert small.fingerprint() != parity.suite("small").fingerprint()


def test_a_failure_in_an_older_task_gives_nothing_away():
    text = f"{','.join(map(str, range(2, 114)))};set 1,0;{','.join('1' * 32)}"
    with pytest.raises(ValueError) as caught:
        parity.score(parity.parse(text), "small", "a key")
    assert (
        str(caught.value) == "fails instance 1 of 64: task small needs 100% of the labels in each"
    )


def test_outputs_must_be_exactly_zero_or_one():
    inputs = ",".join(map(str, range(1, 489)))
    twos = parity.parse(f"{inputs};set 1,2;{','.join('1' * 32)}")
    assert parity.score(twos, "tier1").accuracy == 0


def test_wrong_counts_are_refused():
    with pytest.raises(InputError, match="line 1: task tier3 has 594 inputs, not 1"):
        parity.score(parity.parse("1\n1"), "tier3")
    with pytest.raises(InputError, match="line 2: task tier3 has 32 outputs, not 1"):
        parity.score(parity.parse(",".join(map(str, range(1, 595))) + "\n1"), "tier3")


def test_pooling_adds_counts_and_ignores_a_repeated_key():
    circuit = parity.build("isd", "tier3")
    a, b, both = (parity.score(circuit, "tier3", keys) for keys in ("a", "b", ["a", "b", "a"]))
    assert (both.correct, both.instances) == (a.correct + b.correct, 2048)
    assert both.high - both.low < a.high - a.low


def test_intervals_cover_although_a_secrets_instances_agree():
    """An interval that took the 512 instances as independent would cover about half the time."""
    task = parity.TASKS["tier3"].sized(parity.Spec(20, 3, 12, 0))
    circuit = parity.build("enum", task, task.spec.candidates // 3)
    scores = [
        score_on(circuit, parity.suite(task, key, secrets=64)) for key in suites.unseen_keys(60)
    ]
    assert np.mean([s.low <= 1 / 3 <= s.high for s in scores]) >= 0.88
    assert max(s.high - s.low for s in scores) < 0.3


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 9)), min_size=1))
def test_frontier_is_the_least_energy_at_every_accuracy(pairs):
    points = pd.DataFrame(pairs, columns=["energy", "accuracy"])
    best = parity.frontier(points)
    assert all(least_energy(best, a) == least_energy(points, a) for a in range(11))
    assert (best.diff().dropna() > 0).all().all()


def test_the_authors_names():
    spec = compat.Spec(n_bits=8, k_secret=3, m_train=6, m_test=0)
    size = {"spec": spec, "n_secrets": 6, "repetitions": 2}
    texts = [
        compat.generate_scan(spec=spec, walk="weight", weight_cap=1),
        compat.generate_isd_mask(1, spec=spec, subset_seed=3),
        compat.generate_enum_mask(30, spec=spec),
    ]
    for text in texts:
        fast = compat.evaluate_mask(text, **size)
        assert fast == compat.evaluate_mask(text, engine="reference", **size)
        assert 0 < fast.recovery <= 1 and fast.n_instances == 12
    assert compat.evaluate_mask(compat.generate_isd_mask()) == (1_505_862, 59 / 1024, 1024)
    assert compat.evaluate_mask(compat.generate_enum_mask(1), suite_key=None).n_instances == 2048
    joint = compat.generate_scan(0, spec=compat.Spec(12, 3, 8, 32), joint=True)
    assert parity.parse(joint).energy == 476_330
    with pytest.raises(ValueError, match="over the cap"):
        compat.generate_scan(op_cap=250_000)
