"""Many token sequences as one row with no padding: a prefix tree, with a mask of ancestors.

Sequences that begin alike, such as the choices of one question, share the nodes of their common
beginning. A sequence's last token is predicted but never read, so it gets no node.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Tokens:
    """A prompt and its completion; `ids[start:]` are scored."""

    ids: tuple[int, ...]
    start: int
    truncated: bool = False

    @property
    def scored(self) -> int:
        return len(self.ids) - self.start


@dataclass(frozen=True)
class Pack:
    """N nodes, of which H predict the P scored tokens."""

    ids: Ints  # (N,)
    depth: Ints  # (N,) position within the node's own sequence
    visible: NDArray[np.bool_]  # (N, N) each node sees itself and its ancestors
    heads: Ints  # (H,) the nodes that need logits
    head: Ints  # (P,) index into heads
    target: Ints  # (P,) the token to predict
    owner: Ints  # (P,) index of the sequence


def packs(sequences: Sequence[Tokens], budget: int, share: bool = True) -> Iterator[Pack]:
    """Packs of about `budget` nodes. A budget of 0 without sharing gives one sequence a pack."""
    # In sorted order, a sequence shares most with the one before it.
    order = sorted(range(len(sequences)), key=lambda i: sequences[i].ids)
    reads = [sequences[i].ids[:-1] for i in order]
    commons = [_common(a, b) if share else 0 for a, b in pairwise([(), *reads])]
    members: list[tuple[int, list[int]]] = []  # a sequence, and the node of each token it reads
    size, left = 0, sum(map(len, reads)) - sum(commons)
    for owner, read, common in zip(order, reads, commons, strict=True):
        # A new pack would compute the common part again, so a long one earns more room. A last,
        # small pack would read all the weights for a few tokens.
        full = size + len(read) - common > budget + 3 * common and left > budget / 3
        left -= len(read) - common
        if members and full:
            yield _pack(sequences, members, size)
            members, size, common = [], 0, 0
        inherited = members[-1][1][:common] if members else []
        members.append((owner, [*inherited, *range(size, size + len(read) - common)]))
        size += len(read) - common
    if members:
        yield _pack(sequences, members, size)


def _common(a: Sequence[int], b: Sequence[int]) -> int:
    differences = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def _pack(sequences: Sequence[Tokens], members: list[tuple[int, list[int]]], size: int) -> Pack:
    ids, depth = np.empty(size, np.int64), np.empty(size, np.int64)
    visible = np.zeros((size, size), bool)
    nodes: list[int] = []
    targets: list[int] = []
    owners: list[int] = []
    for owner, path in members:
        tokens = sequences[owner]
        ids[path], depth[path] = tokens.ids[:-1], np.arange(len(path))
        visible[np.ix_(path, path)] = np.tri(len(path), dtype=bool)
        nodes += path[tokens.start - 1 :]
        targets += tokens.ids[tokens.start :]
        owners += [owner] * tokens.scored
    heads, head = np.unique(nodes, return_inverse=True)
    return Pack(ids, depth, visible, heads, head, np.array(targets), np.array(owners))
