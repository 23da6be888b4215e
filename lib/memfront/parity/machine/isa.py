"""The v3 instruction set of the simplified Dally model, and what a read costs."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from memfront.core import functions
from memfront.core.errors import InputError

Cost = Callable[[np.ndarray], ArrayLike]  # of a read, for each of an array of addresses

MAX_ADDRESS = 2**64 - 1


class Op(IntEnum):
    """Operations in order of how many cells they read. Each predicate of `cmp` is its own."""

    SET = 0
    COPY = 1
    NOT = 2
    ABS = 3
    ADD = 4
    SUB = 5
    MUL = 6
    DIV = 7
    AND = 8
    OR = 9
    XOR = 10
    EQ = 11
    NE = 12
    LT = 13
    LE = 14
    GT = 15
    GE = 16
    SELECT = 17

    @property
    def opcode(self) -> str:
        return "cmp" if Op.EQ <= self <= Op.GE else self.name.lower()


PREDICATES = {op.name.lower(): op for op in Op if op.opcode == "cmp"}
OPCODES = {op.opcode: op for op in Op if not Op.EQ < op <= Op.GE}
READS = np.array([0 if op == Op.SET else 1 + (op > Op.ABS) + (op == Op.SELECT) for op in Op])


def wrap(value: int) -> int:
    """The signed byte that a cell holds after `value` is written to it."""
    return (value + 128) % 256 - 128


def read_cost(addresses: ArrayLike) -> np.ndarray:
    """The ceiling of each address's square root, exact up to 2^64 - 1."""
    below = np.asarray(addresses, np.uint64) - np.uint64(1)
    root = np.minimum(np.sqrt(below.astype(float)), 2**32 - 1).astype(np.uint64)
    root = root - (root * root > below)  # a double rounds large addresses either way
    root = root + (below - root * root > 2 * root)
    return root.astype(np.int64) + 1


def costs(addresses: np.ndarray, cost: Cost | None = None) -> np.ndarray:
    """What a read of each address costs: by the paper's rule, or by a function of the array."""
    if cost is None:
        return read_cost(addresses)
    fits = addresses.max(initial=0) < 2**31  # beyond that, a square would wrap round unseen
    given = addresses.astype(np.int64 if fits else float)
    found = functions.numbers("cost", cost, addresses.shape, given)
    if (found < 0).any():
        raise InputError(f"the cost {functions.name_of(cost)} gives a read a negative cost")
    return found.astype(float)
