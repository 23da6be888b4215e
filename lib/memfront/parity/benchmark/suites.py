"""Suites of instances, identical to the authors' for any key."""

import hashlib
import os
import random
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from memfront.core.errors import InputError
from memfront.parity.benchmark import training
from memfront.parity.benchmark.tasks import Spec, Task, get_task

Secret = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Suite:
    """One row of `inputs`, `targets` and `secrets` for each instance, secret by secret."""

    task: Task
    key: str
    inputs: np.ndarray
    targets: np.ndarray
    secrets: np.ndarray

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        return f"Suite({self.task.name}, key {self.key!r}, {len(self):,} instances)"

    def fingerprint(self) -> str:
        """SHA-256 of all inputs and then all targets, one byte a cell."""
        return hashlib.sha256(self.inputs.tobytes() + self.targets.tobytes()).hexdigest()


def fresh_key() -> str:
    return "fresh-" + os.urandom(16).hex()


def unseen_keys(count: int) -> list[str]:
    """Fixed keys that nothing was tuned on, so that a notebook repeats exactly."""
    return [f"unseen-{index}" for index in range(count)]


def suite(
    task: Task | str,
    key: str | None = None,
    *,
    final: bool = False,
    secrets: int | None = None,
    repetitions: int | None = None,
) -> Suite:
    """The suite of `key`, at the dev size or the `final` one. No key means the dev suite.

    The older tasks have no dev suite, so without a key they draw a fresh one.
    """
    task = get_task(task)
    key = key if key is not None else task.dev_key or fresh_key()
    size = task.final_size if final else task.dev_size
    secrets = size[0] if secrets is None else secrets
    repetitions = size[1] if repetitions is None else repetitions
    if secrets < 1 or repetitions < 1:
        raise InputError("a suite needs at least one secret and one repetition")
    if task.version is None:
        return _older_suite(task, key, secrets * repetitions)
    if task.spec.m_test and (repetitions % 2 or task.spec.k_secret % 2 == 0):
        raise InputError("complementary test rows need an even number of repetitions and an odd k")
    chosen = _secrets(task, key, secrets)
    rows = [_test_rows(task, key, s, pair) for s in chosen for pair in range(repetitions // 2)]
    tests = np.array(rows, np.uint64)
    return _assemble(task, key, chosen, repetitions, np.stack([tests, ~tests], axis=1))


def seeded(task: Task | str, seeds: list[int], key: str = "seeds") -> Suite:
    """Instances of an older task, one from each seed."""
    task = get_task(task)
    drawn = [_older_instance(task.spec, random.Random(seed)) for seed in seeds]
    secrets, inputs, targets = (np.array(part, np.int8) for part in zip(*drawn, strict=True))
    return Suite(task, key, inputs, targets, secrets)


def _seed(task: Task, *parts: object) -> int:
    text = "|".join(map(str, (task.version, *parts)))
    return int.from_bytes(hashlib.sha256(text.encode("utf-8", "surrogateescape")).digest(), "big")


def _stream(task: Task, *parts: object) -> random.Random:
    return random.Random(_seed(task, *parts))


def _secrets(task: Task, key: str, count: int) -> list[Secret]:
    n, k, _, _ = task.spec
    if task.every_secret:
        return list(combinations(range(n), k))
    if count > task.spec.candidates:
        raise InputError(f"there are only {task.spec.candidates:,} secrets, not {count:,}")
    stream = _stream(task, key, "secrets", count)
    chosen: dict[Secret, None] = {}
    while len(chosen) < count:
        chosen[tuple(sorted(stream.sample(range(n), k)))] = None
    return list(chosen)


def _test_rows(task: Task, key: str, secret: Secret, pair: int) -> list[int]:
    n, _, _, m_test = task.spec
    if not m_test:
        return []
    stream = _stream(task, key, "test", secret, pair)
    if task.every_secret:
        return stream.sample(range(2**n), m_test)
    return list(map(stream.getrandbits, [n] * m_test))


def _assemble(
    task: Task, key: str, chosen: list[Secret], repetitions: int, tests: np.ndarray
) -> Suite:
    n, _, _, m_test = task.spec
    secrets = np.repeat(chosen, repetitions, axis=0)
    seeds = [_seed(task, key, "train", s, r) for s in map(str, chosen) for r in range(repetitions)]
    inputs = training.draw(task.spec, secrets, seeds)
    if m_test:
        octets = tests.astype("<u8").reshape(len(secrets), m_test, 1).view(np.uint8)
        rows = np.unpackbits(octets, axis=2, count=n, bitorder="little").view(np.int8)
        inputs = np.hstack([inputs, rows.reshape(len(secrets), -1)])
        targets = np.bitwise_xor.reduce(np.take_along_axis(rows, secrets[:, None], 2), axis=2)
    else:
        targets = np.zeros((len(secrets), n), np.int8)
        np.put_along_axis(targets, secrets, 1, axis=1)
    return Suite(task, key, inputs, targets, secrets)


def _older_suite(task: Task, key: str, count: int) -> Suite:
    """`count` instances whose secrets do not repeat until every secret has had its turn."""
    n, k, _, _ = task.spec
    stream, seeds, seen = _stream(task, key), list[int](), set[Secret]()
    while len(seeds) < count:
        seed = stream.getrandbits(256)
        secret = tuple(sorted(random.Random(seed).sample(range(n), k)))
        if secret not in seen or len(seen) == task.spec.candidates:
            seeds.append(seed)
            seen.add(secret)
    return seeded(task, seeds, key)


def _older_instance(spec: Spec, stream: random.Random) -> tuple[list[int], np.ndarray, np.ndarray]:
    n, k, m, m_test = spec
    secret, subsets = sorted(stream.sample(range(n), k)), list(combinations(range(n), k))

    def rows(count: int) -> tuple[np.ndarray, np.ndarray]:
        drawn = np.reshape([stream.choice((0, 1)) for _ in range(count * n)], (count, n))
        return drawn, drawn[:, secret].sum(1) % 2

    train, labels = rows(m)
    while (train[:, subsets].sum(2) % 2 == labels[:, None]).all(0).sum() > 1:
        train, labels = rows(m)
    tests, targets = rows(m_test)
    return secret, np.concatenate([train.ravel(), labels, tests.ravel()]), targets
