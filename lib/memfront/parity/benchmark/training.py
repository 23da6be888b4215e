"""Training rows that only the secret explains, from exactly the authors' random numbers."""

import random
from math import comb

import numpy as np
from numba import njit

from memfront.core.errors import InputError
from memfront.parity.benchmark.tasks import Spec

BUCKETS = 2**15
MAX_DRAWS = 100_000
MAX_SUBSETS = 2**24


def draw(spec: Spec, secrets: np.ndarray, seeds: list[int]) -> np.ndarray:
    """For each secret and seed, the rows and then their labels: (instances, m * n + m)."""
    n, k, m, _ = spec
    if comb(n, k - k // 2) > MAX_SUBSETS:
        raise InputError(f"{spec} has too many candidates to check that a secret is unique")
    binomials = np.array([[comb(c, j) for j in range(k - k // 2 + 1)] for c in range(n + 1)])
    sums = np.zeros((2, binomials.shape[1], binomials.max()), np.int64)
    scratch = sums, np.zeros(BUCKETS, np.int32), np.empty(binomials.max(), np.int32)
    drawn = np.empty((len(seeds), m * n + m), np.int8)
    for instance, secret, seed in zip(drawn, secrets, seeds, strict=True):
        stream = random.Random(seed)
        for _ in range(MAX_DRAWS):
            words = np.frombuffer(stream.randbytes(4 * m * n), "<u4")
            if _is_unique(*_fill(instance, words, secret, n), k, binomials, *scratch):
                break
        else:
            raise InputError(f"{m} rows almost never single out {k} of {n} columns")
    return drawn


@njit(cache=True)
def _fill(
    instance: np.ndarray, words: np.ndarray, secret: np.ndarray, n: int
) -> tuple[np.ndarray, int]:
    """An entry is the top bit of a word, as `getrandbits(1)` gives it. Returns packed columns."""
    m, columns, labels = len(words) // n, np.zeros(n, np.int64), 0
    for r in range(m):
        for c in range(n):
            at = np.uint32(r * n + c)
            instance[at] = words[at] >> 31
            columns[c] |= np.int64(instance[at]) << r
    for c in secret:
        labels ^= int(columns[c])
    for r in range(m):
        instance[m * n + r] = labels >> r & 1
    return columns, labels


@njit(cache=True)
def _subset_sums(columns: np.ndarray, size: int, binomials: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums[size]`, so that subsets of the first c columns are its first C(c, size)."""
    for j in range(1, size + 1):
        for c in range(len(columns)):
            start, column = np.uint64(binomials[c, j]), columns[c]
            for i in range(np.uint64(binomials[c, j - 1])):
                sums[j, start + i] = sums[j - 1, i] ^ column


@njit(cache=True)
def _is_unique(
    columns: np.ndarray,
    labels: int,
    k: int,
    binomials: np.ndarray,
    sums: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
) -> bool:
    """Meet in the middle. A subset is a middle column, some below it and the rest above it."""
    n, low, high = len(columns), k // 2, k - k // 2 - 1
    _subset_sums(columns, low, binomials, sums[0])
    _subset_sums(columns[::-1].copy(), high, binomials, sums[1])
    below, above, hashed, found = sums[0, low], sums[1, high], 0, 0
    for middle in range(n):
        while hashed < binomials[middle, low]:
            bucket = below[hashed] & BUCKETS - 1
            links[hashed], heads[bucket] = heads[bucket], hashed + 1
            hashed += 1
        rest = labels ^ columns[middle]
        for i in range(np.uint64(binomials[n - 1 - middle, high])):
            entry = heads[np.uint64((rest ^ above[i]) & BUCKETS - 1)]
            while entry:
                found += below[entry - 1] == rest ^ above[i]
                entry = links[entry - 1]
        if found > 1:
            break
    for i in range(hashed):
        heads[below[i] & BUCKETS - 1] = 0
    return found == 1
