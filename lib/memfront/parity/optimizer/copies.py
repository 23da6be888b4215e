"""Copy a value into a cheap cell while it is busy, and out of it while it waits.

A placement shows how contested each ring is at each time, which sets a rent on its cells. Each
value then takes its cheapest route through the rings, paying for rent, reads and copies.
"""

import numpy as np
from numba import njit

from memfront.parity.machine.isa import Op
from memfront.parity.optimizer.graph import ARITY, Graph
from memfront.parity.optimizer.placement import Placement

PERIODS, SHORTEST_PERIOD, RINGS = 4096, 32, 64
COPY_IN, COPY_OUT, GO_HOME = 1, 2, 4  # before a read; after it; after it, back to the original


def with_copies(graph: Graph, prices: Placement, scale: float) -> Graph:
    """`graph` with copies, at `scale` times the rents that `prices` implies.

    `prices` places this graph or one much like it; their times are matched in proportion.
    """
    start, _, reads = graph.lifetimes()
    plan = _plan(graph.code, graph.outputs, start, reads, scale * _rents(prices, len(start)))
    return graph.rewritten(*_insert(graph.code, graph.inputs, plan)).pruned()


def _rents(placement: Placement, duration: int) -> np.ndarray:
    """(periods + 2, rings): the rent of a cell from the start until each period begins."""
    start, end, reads = placement.graph.lifetimes()
    periods = int(np.clip(len(start) // SHORTEST_PERIOD, 1, PERIODS))
    first, last = start * periods // len(start), (end - 1) * periods // len(start) + 1
    ring = np.minimum(placement.ring, RINGS + 1) - 1
    steps = np.zeros((periods + 2, ring.max() + 2))
    np.add.at(steps, (first, ring), reads / (last - first))
    np.add.at(steps, (last, ring), -reads / (last - first))
    use = steps.cumsum(0).clip(0)[:-1] / (2 * np.arange(steps.shape[1]) + 1)  # reads of a cell
    margin = np.sqrt(use[:, :-1] * use[:, 1:])  # what a cell saves by being one ring nearer
    rents = margin[:, ::-1].cumsum(1)[:, ::-1] * duration / len(start)
    return np.vstack([np.zeros(rents.shape[1]), rents.cumsum(0)])


@njit(cache=True)
def _plan(
    code: np.ndarray, outputs: np.ndarray, start: np.ndarray, reads: np.ndarray, rents: np.ndarray
) -> np.ndarray:
    """Moves by instruction and slot. Slot 0 is the result, and an extra row is the outputs."""
    stop = np.cumsum(reads)
    filled, uses = stop - reads, np.empty(stop[-1], np.int64)  # 4 * time + slot, by value
    for reader in range(len(code)):
        for slot in range(1, 1 + ARITY[code[reader, 0]]):
            uses[filled[code[reader, slot]]] = 4 * reader + slot
            filled[code[reader, slot]] += 1
    for value in outputs:
        uses[filled[value]] = 4 * len(code)
        filled[value] += 1
    plan = np.zeros(4 * len(code) + 4, np.int8)
    came_from = np.zeros((2 * reads.max(), rents.shape[1]), np.int8)
    rate = (len(rents) - 2) / len(code)  # periods in an instruction
    for value in range(len(code)):
        mine = uses[stop[value] - reads[value] : stop[value]]
        if len(mine) < 2 or mine[-1] // 4 - start[value] < 8:
            continue
        route = _route(start[value], mine, rents, rate, came_from)
        previous, home = 4 * value, -1
        for read in range(len(mine)):
            was, waits, then = route[2 * read : 2 * read + 3]
            if waits > was:
                plan[previous] |= GO_HOME if 0 <= home <= waits + 1 else COPY_OUT
            if then < waits:
                plan[mine[read]] |= COPY_IN
                home = waits
            previous = mine[read]
    plan[plan == COPY_IN | GO_HOME] = 0  # a copy for one read only adds a read
    return plan.reshape(-1, 4)


@njit(cache=True)
def _route(
    written: int, uses: np.ndarray, rents: np.ndarray, rate: float, came_from: np.ndarray
) -> np.ndarray:
    """Viterbi's algorithm. Rings from 0: at the write, then in each wait and at each read."""
    rings = rents.shape[1]
    cost, then = np.zeros(rings), written * rate
    for read in range(len(uses)):
        now = uses[read] // 4 * rate
        i, j = int(then), int(now)
        moved, source = np.inf, 0
        for ring in range(rings):  # wait here, or further out
            stay = cost[ring]
            came_from[2 * read, ring] = ring if stay <= moved else source
            rent = rents[j, ring] + (now - j) * (rents[j + 1, ring] - rents[j, ring])
            rent -= rents[i, ring] + (then - i) * (rents[i + 1, ring] - rents[i, ring])
            cost[ring] = min(stay, moved) + rent
            if stay + ring + 1 < moved:
                moved, source = stay + ring + 1, ring
        moved = np.inf
        for ring in range(rings - 1, -1, -1):  # read here, or further in
            stay = cost[ring]
            came_from[2 * read + 1, ring] = ring if stay <= moved else source
            cost[ring] = min(stay, moved) + ring + 1
            if stay + ring + 1 < moved:
                moved, source = stay + ring + 1, ring
        then = now
    route = np.full(2 * len(uses) + 1, cost.argmin())
    for step in range(2 * len(uses) - 1, -1, -1):
        route[step] = came_from[step, route[step + 1]]
    return route


@njit(cache=True)
def _insert(
    code: np.ndarray, inputs: int, plan: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = len(code) + 2 * np.count_nonzero(plan)
    new, origin, count = np.zeros((size, 4), np.int32), np.zeros(size, np.int32), 0
    current, home = np.zeros((2, len(code)), np.int32)
    for old in range(len(code)):
        arity = ARITY[code[old, 0]]
        for slot in range(1, 1 + arity):
            if plan[old, slot] & COPY_IN:
                value = code[old, slot]
                new[count, 0], new[count, 1], origin[count] = Op.COPY, current[value], old
                home[value], current[value], count = current[value], count, count + 1
        new[count, 0], new[count, 1], origin[count] = code[old, 0], code[old, 1], old
        for slot in range(1, 1 + arity):
            new[count, slot] = current[code[old, slot]]
        current[old], count = count, count + 1
        for slot in range(1 + arity if old >= inputs else 0):
            value = code[old, slot] if slot else old
            if plan[old, slot] & GO_HOME:
                current[value] = home[value]
            elif plan[old, slot] & COPY_OUT:
                new[count, 0], new[count, 1], origin[count] = Op.COPY, current[value], old
                current[value], count = count, count + 1
    return new[:count].copy(), origin[:count], current
