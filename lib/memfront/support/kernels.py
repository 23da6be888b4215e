"""Compiled drawing and scoring of the paper's programs. Memory is proportional to p, never p².

Operations are numbered A+=c, A-=c, B+=c, B-=c, A+=B, B+=A, A-=B, B-=A, observe A, observe B.
Kernels and their callees share this file because numba's disk cache watches only one.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Words = NDArray[np.uint32]

OBSERVE = 8
FLOOR = 1e-9  # under a predicted probability, before its logarithm

# What `score` measures, in order: the authors' twelve, then ours.
METRICS = (
    *("query_mass", "query_nll", "query_top1", "query_support"),
    *("belief_mass", "belief_nll", "belief_top1", "belief_support"),
    *("empty_rate", "active_slots", "slot_weight", "target_support"),
    *("recall", "total_variation", "exact_rate"),
)


@njit(cache=True)
def _word(words: Words, cursor: Ints) -> int:
    """The stream's next 32 bits; zero past its end, which the caller detects by the cursor."""
    cursor[0] += 1
    return int(words[cursor[0] - 1]) if cursor[0] <= len(words) else 0


@njit(cache=True)
def _below(count: int, words: Words, cursor: Ints) -> int:
    """CPython's `randrange(count)`: take the top bits of a word until they are small enough."""
    bits = 0
    while count >> bits:
        bits += 1
    while True:
        value = np.int64(_word(words, cursor)) >> (32 - bits)
        if value < count:
            return int(value)


@njit(cache=True)
def _uniform(words: Words, cursor: Ints) -> float:
    """CPython's `random()`: 53 bits from two words."""
    high = _word(words, cursor) >> 5
    return (high * 2.0**26 + (_word(words, cursor) >> 6)) / 2.0**53


@njit(cache=True)
def _wrap(value: int, p: int) -> int:
    """`value % p` for a value in (-p, 2p), without a division."""
    return value + p if value < 0 else value - p if value >= p else value


@njit(cache=True)
def _place(pairs: Ints, starts: Ints, offset: int, p: int) -> int:
    """Put these starts of the line B = A + offset into `pairs`, (2, p). Returns how many."""
    for slot in range(len(starts)):
        pairs[0, slot], pairs[1, slot] = starts[slot], _wrap(starts[slot] + offset, p)
    return len(starts)


@njit(cache=True)
def _step(pairs: Ints, count: int, op: int, argument: int, p: int, m: int) -> int:
    """Apply one step to the first `count` pairs. Returns how many survive, still in order."""
    if op >= OBSERVE:
        kept = 0
        for slot in range(count):
            if pairs[op - OBSERVE, slot] % m == argument:
                pairs[0, kept], pairs[1, kept] = pairs[0, slot], pairs[1, slot]
                kept += 1
        return kept
    register, sign = (op // 2, 1 - 2 * (op % 2)) if op < 4 else (op % 2, 1 if op < 6 else -1)
    for slot in range(count):
        gain = argument if op < 4 else pairs[1 - register, slot]
        pairs[register, slot] = _wrap(pairs[register, slot] + sign * gain, p)
    return count


@njit(cache=True)
def _residue(values: Ints, m: int, seen: Ints, words: Words, cursor: Ints) -> int:
    """A `choice` from the sorted distinct residues of `values`."""
    seen[:] = 0
    distinct = 0
    for value in values:
        distinct += 1 - seen[value % m]
        seen[value % m] = 1
    rank, residue = _below(distinct, words, cursor), -1
    while rank >= 0:
        residue += 1
        rank -= seen[residue]
    return residue


@njit(cache=True)
def draw(
    words: Words,
    offsets: Ints,
    ops: Ints,
    arguments: Ints,
    line: Ints,
    m: int,
    observe_prob: float,
    family: Ints,
    batch_size: int,
) -> int:
    """Fill `offsets` (n,), `ops` and `arguments` (n, L). `line` is arange(p).

    Returns how many words were used. More than there are means that the result is void.
    """
    p, cursor = len(line), np.zeros(1, np.int64)
    pairs, seen = np.zeros((2, p), np.int64), np.zeros(min(m, p), np.int64)
    for example in range(len(offsets)):
        if example % batch_size == 0:  # the authors draw each length, although it is fixed
            for _ in range(min(batch_size, len(offsets) - example)):
                _below(np.int64(1), words, cursor)
        offsets[example] = _below(p, words, cursor)
        count = _place(pairs, line, offsets[example], p)
        for t in range(ops.shape[1]):
            if _uniform(words, cursor) < observe_prob:
                register = 0 if _uniform(words, cursor) < 0.5 else 1
                op = OBSERVE + register
                argument = _residue(pairs[register, :count], m, seen, words, cursor)
            else:
                op = family[_below(len(family), words, cursor)]
                argument = 1 + _below(p - 1, words, cursor) if op < 4 else 0
            ops[example, t], arguments[example, t] = op, argument
            count = _step(pairs, count, op, argument, p, m)
        _below(count, words, cursor)  # they also draw an answer, and never use it
    return int(cursor[0])


@njit(cache=True)
def _finish(pairs: Ints, line: Ints, offset: int, ops: Ints, arguments: Ints, m: int) -> int:
    """Leave one program's final support in `pairs`. Returns its size."""
    size = _place(pairs, line, offset, len(line))
    for t in range(len(ops)):
        size = _step(pairs, size, ops[t], arguments[t], len(line), m)
    return size


@njit(cache=True)
def spread(grids: Floats, offsets: Ints, ops: Ints, arguments: Ints, line: Ints, m: int) -> None:
    """Write each program's exact final belief into its zeroed grid of `grids`, (n, p, p)."""
    pairs = np.zeros((2, len(line)), np.int64)
    for example in range(len(offsets)):
        size = _finish(pairs, line, offsets[example], ops[example], arguments[example], m)
        for pair in range(size):
            grids[example, pairs[0, pair], pairs[1, pair]] = 1 / size


@njit(cache=True)
def _answer(pairs: Ints, slot: int, query: int, p: int) -> int:
    a, b = pairs[0, slot], pairs[1, slot]
    return a if query == 0 else b if query == 1 else _wrap(a + b if query == 2 else a - b, p)


@njit(cache=True)
def _cell(table: Ints, key: int) -> int:
    """Where `key` is, or would go, in a hash table whose size is a power of two. Empty is -1."""
    cell = (key * 1_000_003 >> 7) & (len(table) - 1)
    while table[cell] != key and table[cell] != -1:
        cell = (cell + 1) & (len(table) - 1)
    return cell


@njit(cache=True)
def _score_query(
    row: Floats, slots: Ints, live: int, query: int, wanted: Ints, size: int, votes: Ints
) -> None:
    """`wanted` counts the `size` target pairs by answer. `votes` is zero before and after."""
    p = len(wanted)
    if live == 0:
        row[0], row[1], row[2] = row[3] / p, math.log(p), wanted[0] > 0
        return
    for slot in range(live):
        votes[_answer(slots, slot, query, p)] += 1
    hits, covered, top, top_votes, log_votes = 0, 0, 0, 0, 0.0
    for slot in range(live):
        answer = _answer(slots, slot, query, p)
        count, votes[answer] = votes[answer], 0
        if count > top_votes or (count == top_votes and answer < top):
            top, top_votes = answer, count
        if count and wanted[answer]:
            hits, covered = hits + count, covered + wanted[answer]
            if count > 1:
                log_votes += wanted[answer] * math.log(count)
    loss = covered * math.log(live) - log_votes - (size - covered) * math.log(FLOOR)
    row[0], row[1] = hits / live, max(loss, 0.0) / size
    row[2] = wanted[top] > 0


@njit(cache=True)
def _score_belief(row: Floats, slots: Ints, live: int, table: Ints, size: int, p: int) -> None:
    """`table` holds the keys of the `size` target pairs."""
    hits, lowest = 0, p * p if live else 0
    for slot in range(live):
        key = slots[0, slot] * p + slots[1, slot]
        hits += table[_cell(table, key)] == key
        lowest = min(lowest, key)
    covered, spread = (hits, live) if live else (size, p * p)
    row[4] = covered / spread
    row[5] = -(covered * math.log(max(1 / spread, FLOOR)) + (size - covered) * math.log(FLOOR))
    row[5] /= size
    row[6] = table[_cell(table, lowest)] == lowest
    row[12], row[13] = hits / size, 1 - covered / max(spread, size)
    row[14] = hits == size and live == size


@njit(cache=True)
def score(
    out: Floats,
    offsets: Ints,
    ops: Ints,
    arguments: Ints,
    line: Ints,
    m: int,
    query: int,
    starts: Ints,
    lazy_capacity: int,
    budgets: Ints,
) -> None:
    """Fill `out` (n, budgets, METRICS) for rising `budgets`, none above the length.

    `starts` holds the first slots: one row for all programs, or a row each. With a
    `lazy_capacity` it is the whole line, which is thinned to that many when first cut.
    """
    p = len(line)
    target, slots = np.zeros((2, p), np.int64), np.zeros((2, p), np.int64)
    wanted, votes, cells = np.zeros(p, np.int64), np.zeros(p, np.int64), np.zeros(8 * p, np.int64)
    for example in range(len(offsets)):
        size = _finish(target, line, offsets[example], ops[example], arguments[example], m)
        width, answers = 4, 0
        while width < 4 * size:
            width *= 2
        table = cells[:width]
        table[:] = -1
        for pair in range(size):
            key = target[0, pair] * p + target[1, pair]
            table[_cell(table, key)] = key
            answers += wanted[_answer(target, pair, query, p)] == 0
            wanted[_answer(target, pair, query, p)] += 1

        live = _place(slots, starts[example % len(starts)], offsets[example], p)
        weight, on_line, done = 1 / live, lazy_capacity > 0, 0
        for column in range(len(budgets)):
            for t in range(done, budgets[column]):
                live = _step(slots, live, ops[example, t], arguments[example, t], p, m)
                if on_line and live < p:
                    kept = min(live, lazy_capacity)
                    for slot in range(kept):
                        source = slot * live // kept
                        slots[0, slot], slots[1, slot] = slots[0, source], slots[1, source]
                    weight, live, on_line = weight * live / kept, kept, False
            done, row = budgets[column], out[example, column]
            row[3], row[7], row[11] = answers, size, size
            row[8], row[9], row[10] = live == 0, 0 if on_line else live, live * weight
            _score_query(row, slots, live, query, wanted, size, votes)
            _score_belief(row, slots, live, table, size, p)
        for pair in range(size):
            wanted[_answer(target, pair, query, p)] = 0
