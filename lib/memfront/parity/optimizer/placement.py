"""Give each value a cell.

The 2r - 1 cells that cost r to read form ring r. Lifetimes are intervals, so the values of a ring
fit its cells exactly when no more than 2r - 1 of them are ever alive at once.
"""

from __future__ import annotations

from dataclasses import dataclass
from heapq import heappop, heappush, heappushpop

import numpy as np
from numba import njit

from memfront.parity.machine.circuit import Circuit
from memfront.parity.optimizer.graph import Graph

READ = 2**32  # the worth of a read, against the noise that breaks ties
FAR = 2**62
EXACT_RINGS, EXACT_WORK = 14, 2 * 10**7  # beyond these, in cells times values, a greedy rule serves


@dataclass(frozen=True, eq=False)
class Placement:
    graph: Graph
    ring: np.ndarray
    energy: int

    def circuit(self) -> Circuit:
        start, end, _ = self.graph.lifetimes()
        return self.graph.lowered(_addresses(start, end, self.ring, np.argsort(end, kind="stable")))


def placed(graph: Graph, ring: np.ndarray | None = None) -> Placement:
    """Fill each ring in turn with the values that save most there, unless `ring` is given."""
    start, end, reads = graph.lifetimes()
    if ring is None:
        ring, waiting, work = np.zeros_like(reads), np.arange(len(reads)), 0
        for current in range(1, EXACT_RINGS + 2):
            work += (2 * current - 1) * len(waiting)
            if not len(waiting) or current > EXACT_RINGS or work > EXACT_WORK:
                break
            worth = reads[waiting] * READ - (end - start)[waiting].clip(max=64)
            inside = _share(start[waiting], end[waiting], worth, 2 * current - 1, len(reads))
            ring[waiting[inside]], waiting = current, waiting[~inside]
        _fill_greedily(start, end, reads / (end - start), ring, waiting, current - 1)
    return Placement(graph, ring, int(reads @ ring))


def rebalanced(placement: Placement, pairs: int, generator: np.random.Generator) -> Placement:
    """Local search: share out the values of two nearby rings between them in the best way."""
    start, end, reads = placement.graph.lifetimes()
    ring, rings = placement.ring.copy(), min(int(placement.ring.max(initial=0)), 2 * EXACT_RINGS)
    for pair in range(pairs if rings > 1 else 0):
        inner = 1 + pair % (rings - 1)
        outer = min(inner + generator.geometric(0.6), rings)
        members = np.flatnonzero((ring == inner) | (ring == outer))
        if len(members):
            worth = reads[members] * READ + generator.integers(-64, 64, len(members))
            inside = _share(start[members], end[members], worth, 2 * inner - 1, 2 * outer - 1)
            ring[members] = np.where(inside, inner, outer)
    return placed(placement.graph, ring)


def _share(
    start: np.ndarray, end: np.ndarray, worth: np.ndarray, inner: int, outer: int
) -> np.ndarray:
    """The worthiest intervals that fit `inner` cells and leave the rest to fit `outer` cells."""
    marked = np.zeros(end.max() + 1, np.int64)
    marked[start] = marked[end] = 1
    node = marked.cumsum() - 1
    return _min_cost_flow(node[start], node[end], worth, inner, outer)


@njit(cache=True)
def _fill_greedily(
    start: np.ndarray,
    end: np.ndarray,
    density: np.ndarray,
    ring: np.ndarray,
    waiting: np.ndarray,
    current: int,
) -> None:
    """For each further ring, sweep through time; when it overflows, the least dense value goes."""
    left = len(waiting)
    while left:
        current, alive = current + 1, 0
        weakest, ending = [(np.inf, 0)], [(np.inf, 0)]
        for value in waiting[:left]:
            while ending[0][0] <= start[value]:
                alive -= ring[heappop(ending)[1]] == current
            ring[value], alive = current, alive + 1
            heappush(weakest, (density[value], value))
            heappush(ending, (float(end[value]), value))
            while alive > 2 * current - 1:
                loser = heappop(weakest)[1]
                if end[loser] > start[value]:
                    ring[loser], alive = 0, alive - 1
        before, left = left, 0
        for value in waiting[:before]:
            if not ring[value]:
                waiting[left], left = value, left + 1


@njit(cache=True)
def _min_cost_flow(
    first: np.ndarray, last: np.ndarray, worth: np.ndarray, inner: int, outer: int
) -> np.ndarray:
    """Each inner cell is a path through time, which either idles or carries a value.

    Arcs come in pairs, an arc and its reverse; those of the intervals come first.
    """
    count, nodes = len(first), last.max() + 1
    arcs = 2 * (count + nodes - 1)
    target, room, cost, sibling = np.zeros((4, arcs), np.int64)
    head, load, price = np.full(nodes, -1), np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    for pair in range(arcs // 2):
        if pair < count:
            source, sink, room[2 * pair] = first[pair], last[pair], 1
            cost[2 * pair], cost[2 * pair + 1] = -worth[pair], worth[pair]
            load[source] += 1
            load[sink] -= 1
        else:
            source, sink = pair - count, pair - count + 1
            room[2 * pair] = inner - max(0, load[source] - outer)
            load[sink] += load[source]
        target[2 * pair], sibling[2 * pair], head[source] = sink, head[source], 2 * pair
        target[2 * pair + 1], sibling[2 * pair + 1], head[sink] = source, head[sink], 2 * pair + 1
    for node in range(nodes):  # prices that make every cost positive, as Dijkstra needs
        arc = head[node]
        while arc >= 0:
            if arc % 2 == 0:
                price[target[arc]] = min(price[target[arc]], price[node] + cost[arc])
            arc = sibling[arc]
    via = np.zeros(nodes, np.int64)
    for _ in range(inner):
        distance, queue = np.full(nodes, FAR), [(FAR, 0)]
        reached = distance[0] = node = 0
        while node != nodes - 1:
            arc, nearest = head[node], (FAR, 0)  # it is often next, so it stays out of the queue
            while arc >= 0 and reached == distance[node]:
                further = reached + cost[arc] + price[node] - price[target[arc]]
                if room[arc] and further < distance[target[arc]]:
                    distance[target[arc]], via[target[arc]] = further, arc
                    found = further, -target[arc]  # later nodes first, among equals
                    if found < nearest:
                        nearest, found = found, nearest
                    if found[0] < FAR:
                        heappush(queue, found)
                arc = sibling[arc]
            reached, node = heappushpop(queue, nearest) if nearest[0] < FAR else heappop(queue)
            node = -node
        for node in range(nodes):
            price[node] += min(distance[node], distance[-1])
        node = nodes - 1
        while node:
            room[via[node]] -= 1
            room[via[node] ^ 1] += 1
            node = target[via[node] ^ 1]
    return room[: 2 * count : 2] == 0


@njit(cache=True)
def _addresses(
    start: np.ndarray, end: np.ndarray, ring: np.ndarray, by_end: np.ndarray
) -> np.ndarray:
    """Ring r keeps a stack of its free addresses in `free[(r - 1)^2 : r^2]`."""
    rings = ring.max() + 1 if len(ring) else 1
    free, top = np.arange(1, rings**2 + 1), np.arange(-1, rings) ** 2
    addresses, ended = np.zeros(len(ring), np.int64), 0
    for value in range(len(ring)):
        while end[by_end[ended]] <= start[value]:
            top[ring[by_end[ended]]] -= 1
            free[top[ring[by_end[ended]]]] = addresses[by_end[ended]]
            ended += 1
        addresses[value] = free[top[ring[value]]]
        top[ring[value]] += 1
    return addresses
