"""Writing is free, so a constant is best written again just before it is read."""

import numpy as np
from numba import njit

from memfront.parity.machine.isa import Op
from memfront.parity.optimizer.graph import ARITY, Graph

REACHES = (0, 16, 256, 2**31)


def rematerialized(graph: Graph, room: int) -> Graph:
    """Each constant set as near to its readers as `room` instructions allow."""
    for reach in REACHES:
        result = graph.rewritten(*_rewrite(graph.code, graph.outputs, reach))
        if result.instructions <= room:
            break
    return result


@njit(cache=True)
def _rewrite(
    code: np.ndarray, outputs: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A constant that was last read more than `reach` instructions ago is set again."""
    new, origin = np.zeros((4 * len(code), 4), np.int32), np.zeros(4 * len(code), np.int32)
    renamed, count = np.zeros(len(code), np.int32), 0
    holder, last_read = np.zeros(256, np.int32), np.full(256, -(2**32))
    for old in range(len(code) + len(outputs)):
        at_end = old >= len(code)
        if not at_end and code[old, 0] == Op.SET:
            continue
        now = min(old, len(code))
        for slot in range(1 if at_end else ARITY[code[old, 0]]):
            operand = outputs[old - now] if at_end else code[old, 1 + slot]
            if code[operand, 0] == Op.SET:
                literal = code[operand, 1]
                if now - last_read[literal] > reach:
                    new[count, 1], origin[count] = literal, operand if at_end else old
                    holder[literal], count = count, count + 1
                renamed[operand], last_read[literal] = holder[literal], now
        if not at_end:
            new[count, 0], origin[count], renamed[old] = code[old, 0], old, count
            for slot in range(1, 1 + ARITY[code[old, 0]]):
                new[count, slot] = renamed[code[old, slot]]
            count += 1
    return new[:count].copy(), origin[:count], renamed
