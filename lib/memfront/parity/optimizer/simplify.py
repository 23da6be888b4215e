"""Value numbering, constant folding, and identities that save reads."""

import numpy as np
from numba import njit

from memfront.parity.machine.isa import Op
from memfront.parity.optimizer.graph import ARITY, INPUT, Graph

SET, COPY, NOT, ABS, ADD, SUB, MUL, DIV, AND, OR, XOR, EQ, NE, LT, LE, GT, GE, SELECT = map(int, Op)
UNKNOWN = 256  # in place of a literal
# The table of values has these columns after (op, a, b, c).
MAY_SET, LAST_USE, ORIGIN = 4, 5, 6


def simplified(graph: Graph, bits: bool, horizon: int) -> Graph:
    """Equal outputs from fewer reads. `bits` promises that every input is 0 or 1.

    A repeated result is reused only within `horizon` instructions of its last use, since keeping
    it for longer may cost more than computing it again.
    """
    reads = graph.lifetimes()[2]
    values, renamed = _simplify(graph.code, reads, 1 if bits else 255, horizon)
    return graph.rewritten(values[:, :4].copy(), values[:, ORIGIN], renamed).pruned()


@njit(cache=True)
def _simplify(
    code: np.ndarray, reads: np.ndarray, input_bits: int, horizon: int
) -> tuple[np.ndarray, np.ndarray]:
    values, renamed = np.zeros((2 * len(code), 7), np.int32), np.zeros(len(code), np.int32)
    known, clock = np.zeros(4 * len(code) + 1, np.int32), np.zeros(3, np.int64)
    table = values, known, clock
    clock[2] = horizon  # after the count of values, and the old value being rewritten
    zero = clock[0]  # not a literal, for which numba would compile each callee again
    for old in range(len(code)):
        op, clock[1] = code[old, 0] + zero, old
        if op == INPUT:
            values[old, 0], values[old, MAY_SET], renamed[old] = INPUT, input_bits, old
            clock[0] += 1
            continue
        a = np.int64(renamed[code[old, 1]] if op != SET else code[old, 1])
        b = np.int64(renamed[code[old, 2]] if ARITY[op] > 1 else 0)
        c = np.int64(renamed[code[old, 3]] if ARITY[op] > 2 else 0)
        if op == SELECT:
            yes, no, flag = _literal(values, b), _literal(values, c), values[a, MAY_SET] <= 1
            toggles = values[b, 0] == XOR and (values[b, 1] == c or values[b, 2] == c)
            if _literal(values, a) != UNKNOWN or b == c:
                op, a = COPY, b if _literal(values, a) else c
            elif (yes == 1 and no == 0) or (yes == 0 and no == 1):
                op, b = NE if yes else EQ, c if yes else b
            elif flag and no == 0:
                op = MUL
            elif flag and yes == 0 and values[c, MAY_SET] <= 1:
                op, b = LT, c
            elif flag and toggles and reads[code[old, 2]] == 1:  # c ^ a * e reads c only once
                addend = np.int64(values[b, 1] + values[b, 2] - c)
                op, a, b = XOR, _intern(table, np.int64(MUL), a, addend, zero), c
        if op != SET and op != COPY and op != SELECT:
            op, a, b = _reduce(values, op, a, b)
        if op != COPY:
            a = _intern(table, op, a, b if ARITY[op] > 1 else zero, c if op == SELECT else zero)
        renamed[old] = a
    return values[: clock[0]], renamed


@njit(cache=True)
def _literal(values: np.ndarray, value: int) -> int:
    return values[value, 1] if values[value, 0] == SET else UNKNOWN


@njit(cache=True)
def _reduce(values: np.ndarray, op: int, a: int, b: int) -> tuple[int, int, int]:
    """An equal operation that is no dearer: a `set`, a `copy`, or the same in a standard order."""
    x, y = _literal(values, a), _literal(values, b) if ARITY[op] > 1 else 0
    if x != UNKNOWN and y != UNKNOWN and (op != DIV or y):
        return SET, (_evaluate(op, x, y) + 128) % 256 - 128, 0
    if op in (ADD, MUL, AND, OR, XOR, EQ, NE) and y == UNKNOWN and (x != UNKNOWN or a > b):
        a, b, y = b, a, x
    may = values[a, MAY_SET]
    if ARITY[op] == 1:
        return COPY if op == ABS and may < 128 else op, a, b
    if a == b and (op in (SUB, XOR) or op >= EQ):
        return SET, _evaluate(op, y, y), 0
    if (op == MUL and y == 0) or (op == AND and may & values[b, MAY_SET] == 0):
        return SET, 0, 0
    if (
        (a == b and op in (AND, OR))
        or (y == 0 and op in (ADD, SUB, OR, XOR))
        or (y == 1 and op in (MUL, DIV))
        or (y != UNKNOWN and op == AND and may & ~y == 0)
        or (may <= 1 and ((op == NE and y == 0) or (op == EQ and y == 1)))
    ):
        return COPY, a, b
    return NOT if op == XOR and y == -1 else op, a, b


@njit(cache=True)
def _evaluate(op: int, x: int, y: int) -> int:
    if op >= EQ:
        return int((x == y, x != y, x < y, x <= y, x > y, x >= y)[op - EQ])
    return (~x, abs(x), x + y, x - y, x * y, x // (y if y else 1), x & y, x | y, x ^ y)[op - NOT]


@njit(cache=True)
def _intern(table: tuple, op: int, a: int, b: int, c: int) -> int:
    """The value with this definition: an earlier one if it is recent enough, or else a new one."""
    values, known, clock = table
    count, now, horizon = clock
    slot = ((((op * 1000003 + a) * 998244353 + b) * 1000000007 + c) * 2654435761 >> 7) % len(known)
    while known[slot]:
        found = known[slot] - 1
        row = values[found]
        if row[0] == op and row[1] == a and row[2] == b and row[3] == c:
            if op != SET and now - row[LAST_USE] > horizon:
                break
            row[LAST_USE] = now
            return found
        slot = (slot + 1) % len(known)
    row = values[count]
    row[0], row[1], row[2], row[3], row[LAST_USE], row[ORIGIN] = op, a, b, c, now, now
    for operand in row[1 : 1 + ARITY[op]]:
        values[operand, LAST_USE] = now
    row[MAY_SET] = a & 255 if op == SET else _may_set(values, op, a, b, c)
    known[slot], clock[0] = count + 1, count + 1
    return count


@njit(cache=True)
def _may_set(values: np.ndarray, op: int, a: int, b: int, c: int) -> int:
    """The bits of a result that can be 1."""
    x, y = values[a, MAY_SET], values[b, MAY_SET]
    if op == SELECT:
        return y | values[c, MAY_SET]
    if op >= EQ:
        return 1
    if op == AND:
        return x & y
    if op in (OR, XOR) or (op == ADD and x & y == 0):
        return x | y
    return x * y if op == MUL and min(x, y) <= 1 else 255
