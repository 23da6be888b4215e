"""The text format, one line at a time. This is its definition; `tokens` is the fast path."""

from typing import NamedTuple

from memfront.core.errors import InputError, unknown
from memfront.parity.machine.isa import MAX_ADDRESS, OPCODES, PREDICATES, READS, Op, wrap


class Instruction(NamedTuple):
    op: Op
    destination: int
    sources: tuple[int, ...] = ()
    literal: int = 0


def statements(text: str) -> list[str]:
    """The lines that count: a semicolon breaks a line, and blank ones are dropped."""
    return [line.strip() for line in text.replace(";", "\n").splitlines() if line.strip()]


def addresses(statement: str) -> list[int]:
    return [_address(field) for field in _fields(statement)]


def instruction(statement: str) -> Instruction:
    opcode, _, rest = statement.partition(" ")
    if opcode not in OPCODES:
        if opcode.split()[0] in OPCODES:
            raise InputError(f"a plain space must follow the opcode in {_quote(statement)}")
        raise unknown("opcode", opcode[:40], OPCODES)
    op, fields = OPCODES[opcode], _fields(rest)
    if Op.ADD <= op <= Op.XOR and len(fields) == 2:
        fields.insert(0, fields[0])
    wanted = 1 + READS[op] + (opcode in ("set", "cmp"))
    if len(fields) != wanted:
        counts = "2 or 3" if Op.ADD <= op <= Op.XOR else wanted
        raise InputError(f"{opcode} takes {counts} operands, not {len(fields)}")
    if opcode == "set":
        if not -128 <= (literal := _number(fields[1])) <= 255:
            raise InputError(f"the literal {_quote(fields[1])} is outside -128 to 255")
        return Instruction(op, _address(fields[0]), literal=wrap(literal))
    if opcode == "cmp":
        if (predicate := fields.pop()) not in PREDICATES:
            raise unknown("predicate", predicate[:40], PREDICATES)
        op = PREDICATES[predicate]
    return Instruction(op, _address(fields[0]), tuple(map(_address, fields[1:])))


def _fields(text: str) -> list[str]:
    return [field.strip() for field in text.split(",") if field.strip()]


def _number(field: str) -> int:
    try:
        return int(field)
    except ValueError:
        raise InputError(f"{_quote(field)} is not a whole number") from None


def _address(field: str) -> int:
    if not 1 <= (address := _number(field)) <= MAX_ADDRESS:
        raise InputError(f"bad address {_quote(field)}: addresses run from 1 to 2^64 - 1")
    return address


def _quote(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")
