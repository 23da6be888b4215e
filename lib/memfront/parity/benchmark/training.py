"""Training rows that only the secret explains, drawn exactly as Python's `random` would.

The Mersenne Twister is Matsumoto and Nishimura's, seeded from an array as CPython seeds it.
"""

from math import comb

import numpy as np
from numba import njit

from memfront.core.errors import InputError
from memfront.parity.benchmark.tasks import Spec

STATE, SHIFT, WORD = 624, 397, 0xFFFFFFFF
BUCKETS = 2**15
MAX_DRAWS = 100_000
MAX_SUBSETS = 2**24


def draw(spec: Spec, secrets: np.ndarray, seeds: list[int]) -> np.ndarray:
    """For each secret and seed, the rows and then their labels: (instances, m * n + m)."""
    n, k, m, _ = spec
    if comb(n, k - k // 2) > MAX_SUBSETS:
        raise InputError(f"{spec} has too many candidates to check that a secret is unique")
    words = np.frombuffer(b"".join(seed.to_bytes(32, "little") for seed in seeds), "<u4")
    binomials = np.array([[comb(c, j) for j in range(k - k // 2 + 1)] for c in range(n + 1)])
    drawn = np.empty((len(seeds), m * n + m), np.int8)
    if not _draw_all(words.astype(np.int64).reshape(-1, 8), secrets, binomials, m, drawn):
        raise InputError(f"{m} rows almost never single out {k} of {n} columns")
    return drawn


@njit(cache=True, nogil=True)
def _draw_all(
    seeds: np.ndarray, secrets: np.ndarray, binomials: np.ndarray, m: int, drawn: np.ndarray
) -> bool:
    n, k = len(binomials) - 1, secrets.shape[1]
    initial, state = np.empty(STATE, np.uint32), np.empty(STATE, np.uint32)
    initial[0] = 19650218
    for i in range(1, STATE):
        initial[i] = 1812433253 * (np.int64(initial[i - 1]) ^ initial[i - 1] >> 30) + i
    bits, columns = np.empty(STATE, np.int8), np.empty(n, np.int64)
    sums = np.zeros((2, binomials.shape[1], binomials.max()), np.int64)
    heads, links = np.zeros(BUCKETS, np.int32), np.empty(binomials.max(), np.int32)
    for instance in range(len(seeds)):
        _seed(state, initial, seeds[instance])
        used, row = STATE, drawn[instance]
        for attempt in range(MAX_DRAWS + 1):
            if attempt == MAX_DRAWS:
                return False
            for entry in range(m * n):
                if used == STATE:
                    _next_bits(state, bits)
                    used = 0
                row[entry] = bits[np.uint32(used)]
                used += 1
            columns[:] = 0
            for r in range(m):
                for c in range(n):
                    columns[c] |= np.int64(row[np.uint32(r * n + c)]) << r
            labels = 0
            for c in secrets[instance]:
                labels ^= columns[c]
            if _is_unique(columns, labels, k, binomials, sums, heads, links):
                break
        for r in range(m):
            row[m * n + r] = labels >> r & 1
    return True


@njit(cache=True)
def _seed(state: np.ndarray, initial: np.ndarray, words: np.ndarray) -> None:
    length = len(words)
    while length > 1 and words[length - 1] == 0:
        length -= 1
    for i in range(STATE):
        state[i] = initial[i]
    i, j, last = 1, 0, np.int64(state[0])
    for step in range(2 * STATE - 1):
        if step < STATE:
            last = ((state[i] ^ (last ^ last >> 30) * 1664525) + words[j] + j) & WORD
            j = j + 1 if j + 1 < length else 0
        else:
            last = ((state[i] ^ (last ^ last >> 30) * 1566083941) - i) & WORD
        state[i] = last
        i = i + 1 if i + 1 < STATE else 1
    state[0] = 0x80000000


@njit(inline="always")
def _twisted(here: int, after: int, ahead: int) -> int:
    mixed = here & 0x80000000 | after & 0x7FFFFFFF
    return ahead ^ mixed >> 1 ^ -(after & 1) & 0x9908B0DF


@njit(cache=True)
def _next_bits(state: np.ndarray, bits: np.ndarray) -> None:
    """Advance the state, and keep the top bit of each output, as `getrandbits(1)` does."""
    for i in range(STATE - SHIFT):
        state[i] = _twisted(state[i], state[i + 1], state[i + SHIFT])
    for i in range(STATE - SHIFT, STATE - 1):
        state[i] = _twisted(state[i], state[i + 1], state[i + SHIFT - STATE])
    state[STATE - 1] = _twisted(state[STATE - 1], state[0], state[SHIFT - 1])
    for i in range(STATE):
        y = state[i] ^ state[i] >> 11
        y ^= y << 7 & 0x9D2C5680
        bits[i] = (y ^ y << 15 & 0xEFC60000) >> 31 & 1  # the last tempering spares the top bit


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
