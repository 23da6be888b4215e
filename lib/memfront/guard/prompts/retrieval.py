"""B1's retriever: BM25 over a problem's own items, given the question and never the key."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from memfront.guard.logic.phrases import stem, words

Retriever = Callable[[str, Sequence[str], int], Sequence[str]]  # query, items, k -> k items

SATURATION = 1.5  # BM25's usual k1
LENGTH_WEIGHT = 0.75  # and b


def bm25(query: str, items: Sequence[str], k: int) -> list[str]:
    """The `k` items that match the query best. Ties keep their order."""
    bags = [Counter(map(stem, words(item))) for item in items]
    mean_length = sum(bag.total() for bag in bags) / max(len(bags), 1) or 1
    scores = [0.0] * len(items)
    for term in sorted(set(map(stem, words(query)))):
        holders = sum(term in bag for bag in bags)
        rarity = math.log(1 + (len(bags) - holders + 0.5) / (holders + 0.5))
        for index, bag in enumerate(bags):
            damping = SATURATION * (1 + LENGTH_WEIGHT * (bag.total() / mean_length - 1))
            scores[index] += rarity * bag[term] * (SATURATION + 1) / (bag[term] + damping)
    return [items[index] for index in sorted(range(len(items)), key=lambda i: -scores[i])[:k]]
