"""Training rows that only the secret explains, from exactly the authors' random numbers.

Each instance has a `random.Random` of its own, and starting one takes longer than all the rest. So
the first two kernels repeat its algorithm, the Mersenne Twister of Matsumoto and Nishimura.
"""

from math import comb

import numpy as np
from numba import njit

from memfront.core.errors import InputError
from memfront.parity.benchmark.tasks import Spec

BUCKETS = 2**15
MAX_DRAWS = 100_000
MAX_SUBSETS = 2**24
WORDS = 624  # in the Twister's state, of 32 bits each
_UNMIXED = np.array([*np.random.RandomState(19650218).get_state()][1], np.int64)  # before a seed


def draw(spec: Spec, secrets: np.ndarray, seeds: list[int]) -> np.ndarray:
    """For each secret and its seed of 256 bits, the rows and then their labels."""
    n, k, m, _ = spec
    if comb(n, k - k // 2) > MAX_SUBSETS:
        raise InputError(f"{spec} has too many candidates to check that a secret is unique")
    binomials = np.array([[comb(c, j) for j in range(k - k // 2 + 1)] for c in range(n + 1)])
    keys = np.frombuffer(b"".join(seed.to_bytes(32, "little") for seed in seeds), "<u4")
    drawn = np.empty((len(seeds), m * n + m), np.int8)
    if not _fill(drawn, secrets, keys.reshape(-1, 8), binomials):
        raise InputError(f"{m} rows almost never single out {k} of {n} columns")
    return drawn


@njit(cache=True)
def _seeded(key: np.ndarray) -> np.ndarray:
    """The state of `random.Random(seed)`, from the words of the seed, the lowest first."""
    length = len(key)
    while length > 1 and not key[length - 1]:
        length -= 1
    state = _UNMIXED.copy()
    word, i, j = state[0], 1, 0
    for step in range(2 * WORDS - 1):
        word = np.int64(np.uint32(word ^ word >> 30))
        if step < WORDS:
            word = (state[i] ^ word * 1664525) + key[j] + j
        else:
            word = (state[i] ^ word * 1566083941) - i
        state[i] = word = word & 0xFFFFFFFF
        i = i + 1 if i + 1 < WORDS else 1
        j = j + 1 if j + 1 < length else 0
    state[0] = 0x80000000
    return state


@njit(cache=True)
def _bits(bits: np.ndarray, state: np.ndarray, i: int) -> int:
    """Fill `bits` as by `getrandbits(1)`, from word `i` of the state on. Returns the next word."""
    for index in range(len(bits)):
        following = i + 1 if i + 1 < WORDS else 0
        far = i + 397 if i + 397 < WORDS else i + 397 - WORDS
        joined = state[i] & 0x80000000 | state[np.uint64(following)] & 0x7FFFFFFF
        state[i] = word = state[np.uint64(far)] ^ joined >> 1 ^ -(joined & 1) & 0x9908B0DF
        bits[index] = (word >> 31 ^ word >> 27 ^ word >> 24 ^ word >> 16) & 1  # its tempered top
        i = following
    return i


@njit(cache=True)
def _fill(drawn: np.ndarray, secrets: np.ndarray, keys: np.ndarray, binomials: np.ndarray) -> bool:
    """Draw each instance until its secret is unique. Returns False if that never happens."""
    n, k = len(binomials) - 1, secrets.shape[1]
    m = drawn.shape[1] // (n + 1)
    sums = np.zeros((2, binomials.shape[1], binomials[n].max()), np.int64)
    heads, links = np.zeros(BUCKETS, np.int32), np.zeros(sums.shape[2], np.int32)
    for number in range(len(drawn)):
        instance, state, word = drawn[number], _seeded(keys[number]), np.int64(0)
        for _ in range(MAX_DRAWS):
            word = _bits(instance[: m * n], state, word)
            columns, labels = np.zeros(n, np.int64), 0  # each packed into one number
            for r in range(m):
                for c in range(n):
                    columns[c] |= np.int64(instance[np.uint64(r * n + c)]) << r
            for c in secrets[number]:
                labels ^= columns[c]
            if _explanations(columns, labels, k, binomials, sums, heads, links) == 1:
                break
        else:
            return False
        for r in range(m):
            instance[m * n + r] = labels >> r & 1
    return True


@njit(cache=True)
def _subset_sums(columns: np.ndarray, size: int, binomials: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums[size]`, so that subsets of the first c columns are its first C(c, size)."""
    for j in range(1, size + 1):
        for c in range(len(columns)):
            start, column = np.uint64(binomials[c, j]), columns[c]
            for i in range(np.uint64(binomials[c, j - 1])):
                sums[j, start + i] = sums[j - 1, i] ^ column


@njit(cache=True)
def _explanations(
    columns: np.ndarray,
    labels: int,
    k: int,
    binomials: np.ndarray,
    sums: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
) -> int:
    """How many sets of k columns add up to the labels, or 2 or more if there are several.

    A set is a middle column, some below it and the rest above it. The sums of the side that has
    more columns are hashed, and those of the other are looked up. So the upper half of the middle
    columns is searched as it stands, and the lower half in mirror image.
    """
    n, sizes = len(columns), (k // 2, k - k // 2 - 1)
    sides = columns, columns[::-1].copy()
    for side in range(2):
        _subset_sums(sides[side], sizes[side], binomials, sums[side])
    found = 0
    for side in range(2):
        low, high = sizes[side], sizes[1 - side]
        below, above, hashed = sums[side, low], sums[1 - side, high], 0
        for middle in range((n + side) // 2, n - high):
            while hashed < binomials[middle, low]:
                bucket = below[hashed] & BUCKETS - 1
                links[hashed], heads[bucket] = heads[bucket], hashed + 1
                hashed += 1
            rest = labels ^ sides[side][middle]
            for i in range(np.uint64(binomials[n - 1 - middle, high])):
                entry = heads[np.uint64((rest ^ above[i]) & BUCKETS - 1)]
                while entry:
                    found += below[entry - 1] == rest ^ above[i]
                    entry = links[entry - 1]
            if found > 1:
                break
        for i in range(hashed):
            heads[below[i] & BUCKETS - 1] = 0
    return found
