"""Orders of instructions that keep values alive for less long."""

import numpy as np
from numba import njit

from memfront.parity.machine.isa import Op
from memfront.parity.optimizer.graph import ARITY, INPUT, Graph

REACH = 32  # how far one move may take an instruction


def pressure(graph: Graph) -> float:
    """A stand-in for energy: a value read once in d instructions earns about the d-th cell."""
    start, end, reads = graph.lifetimes()
    return float(np.sqrt((end - start) * reads)[graph.code[:, 0] != Op.SET].sum())


def on_demand(graph: Graph) -> Graph:
    """Compute each value only when an output needs it, the longest chain of operands first."""
    return graph.reordered(_depth_first(graph.code, graph.inputs, graph.outputs))


def shifted(graph: Graph, moves: int, generator: np.random.Generator) -> Graph:
    """Local search: slide random instructions to where `pressure` is lowest."""
    ops = graph.code[:, 0]
    graph = graph.reordered(np.argsort((ops != INPUT) * (1 + (ops != Op.SET)), kind="stable"))
    fixed = int((ARITY[ops] == 0).sum())
    if fixed == len(ops):
        return graph
    start, end, reads = graph.lifetimes()
    start[:fixed] = fixed - 1
    weights = np.sqrt(reads * (graph.code[:, 0] != Op.SET))
    chosen = generator.integers(2 * fixed, 2 * len(ops), moves)  # a value and a direction
    return graph.reordered(_slide(graph.code, start, end, weights, fixed, chosen))


@njit(cache=True)
def _depth_first(code: np.ndarray, inputs: int, outputs: np.ndarray) -> np.ndarray:
    depth = np.zeros(len(code), np.int32)
    for value in range(len(code)):
        for operand in code[value, 1 : 1 + ARITY[code[value, 0]]]:
            depth[value] = max(depth[value], depth[operand] + 1)
    order, stack, count = np.arange(len(code)), np.empty(len(code), np.int32), inputs
    done = order < inputs
    for output in outputs:
        stack[0], height = output, int(not done[output])
        while height:
            value, deepest = stack[height - 1], -1
            for operand in code[value, 1 : 1 + ARITY[code[value, 0]]]:
                if not done[operand] and (deepest < 0 or depth[operand] > depth[deepest]):
                    deepest = operand
            if deepest >= 0:
                stack[height], height = deepest, height + 1
            else:
                done[value], order[count] = True, value
                count, height = count + 1, height - 1
    return order[:count]


@njit(cache=True)
def _slide(
    code: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    weights: np.ndarray,
    fixed: int,
    chosen: np.ndarray,
) -> np.ndarray:
    order = np.arange(len(code))
    for choice in chosen:
        value, later = choice // 2, choice % 2
        change, best, best_place = 0.0, 0.0, start[value]
        for _ in range(REACH):
            at = start[value] - 1 + later
            if at < fixed or at + 1 >= len(order) or _reads(code, order[at + 1], order[at], 4):
                break
            change += _swap(code, order, start, end, weights, at)
            if change < best - 1e-9:
                best, best_place = change, start[value]
        while start[value] != best_place:
            _swap(code, order, start, end, weights, start[value] - later)
    return order


@njit(forceinline=True, _nrt=False)
def _reads(code: np.ndarray, reader: int, value: int, before_slot: int) -> bool:
    found = False
    for slot in range(1, min(before_slot, 1 + ARITY[code[reader, 0]])):
        found |= code[reader, slot] == value
    return found


@njit(_nrt=False)
def _swap(
    code: np.ndarray,
    order: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    weights: np.ndarray,
    at: int,
) -> float:
    """Exchange the instructions at `at` and after it, and return the change in pressure."""
    change, first, second = 0.0, order[at], order[at + 1]
    for value, other, step in ((first, second, 1), (second, first, -1)):
        for slot in range(1, 1 + ARITY[code[value, 0]]):
            operand = code[value, slot]
            if end[operand] == start[value] and not _reads(code, other, operand, 4):
                life = end[operand] - start[operand]
                change += weights[operand] * (np.sqrt(life + step) - np.sqrt(life))
                end[operand] += step
        life = end[value] - start[value]
        change += weights[value] * (np.sqrt(life - step) - np.sqrt(life))
        start[value] += step
    order[at], order[at + 1] = second, first
    return change
