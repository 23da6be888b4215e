"""The machine as its definition reads: one instance, one instruction at a time."""

import operator
from collections.abc import Callable, Sequence
from math import isqrt

from memfront.parity.machine import syntax
from memfront.parity.machine.isa import Op, wrap

MEANING: dict[Op, Callable[..., int]] = {
    Op.COPY: lambda a: a,
    Op.NOT: operator.invert,
    Op.ABS: abs,
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: operator.floordiv,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.GT: operator.gt,
    Op.GE: operator.ge,
    Op.SELECT: lambda condition, yes, no: yes if condition else no,
}


def interpret(text: str, inputs: Sequence[int]) -> tuple[list[int], int]:
    """The outputs of a valid program on one instance, and the energy spent."""
    first, *body, last = syntax.statements(text)
    memory = {a: wrap(int(v)) for a, v in zip(syntax.addresses(first), inputs, strict=True)}
    energy = 0

    def read(address: int) -> int:
        nonlocal energy
        energy += isqrt(address - 1) + 1
        return memory[address]

    for op, destination, sources, literal in map(syntax.instruction, body):
        result = literal if op == Op.SET else MEANING[op](*map(read, sources))
        memory[destination] = wrap(result)
    return [read(address) for address in syntax.addresses(last)], energy
