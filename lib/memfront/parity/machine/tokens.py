"""Compiled steps of the parser: bytes to instructions, and addresses to cell numbers."""

from typing import Any

import numpy as np
from numba import njit

from memfront.parity.machine.isa import OPCODES, PREDICATES, READS, Op

NEWLINE, SEMICOLON, SPACE, TAB, COMMA, MINUS, ZERO, LETTER_A = b"\n; \t,-0a"
NO_WORD, DIRECT = 99, 2**16
MAX_DIGITS = 18  # so that a number fits a signed word; longer ones take the slow path
WORD_SLOTS = 77  # the words below have distinct remainders
_WORDS = np.zeros((WORD_SLOTS, 2), np.int64)  # letters as one number, and the operation
for _name, _op in (OPCODES | PREDICATES).items():
    _letters = int.from_bytes(_name.encode(), "big")
    _WORDS[_letters % WORD_SLOTS] = _letters, _op if _name in OPCODES else -_op


U = np.uint64  # positions are unsigned, or numba would check each for a negative index
ONE = U(1)
# Counting references to the arrays that these steps take would triple the time.
_inlined = njit(forceinline=True, _nrt=False)


@_inlined
def _word(text: np.ndarray, at: U) -> tuple[int, U]:
    """An opcode's number, a predicate's negated, or NO_WORD; and where the word ends."""
    letters = 0
    while text[at] >= LETTER_A and letters < 2**48:
        letters, at = letters << 8 | text[at], at + ONE
    slot = np.uint32(U(letters) % U(WORD_SLOTS))
    return (_WORDS[slot, 1] if letters and _WORDS[slot, 0] == letters else NO_WORD), at


@_inlined
def _number(text: np.ndarray, at: U) -> tuple[int, U]:
    """The digits' value, or -1 if there are none or too many; and where they end."""
    number, start = 0, at
    while np.uint8(text[at] - ZERO) < 10:
        number, at = number * 10 + (text[at] - ZERO), at + ONE
    return (number if at - start - ONE < U(MAX_DIGITS) else -1), at


@_inlined
def _skip_blanks(text: np.ndarray, at: U) -> U:
    while text[at] == SPACE or text[at] == TAB:
        at += ONE
    return at


@_inlined
def _next_field(text: np.ndarray, at: U) -> tuple[bool, U]:
    """Whether a comma comes next, and where whatever follows begins."""
    if text[at] == COMMA and text[at + ONE] > SPACE:
        return True, at + ONE
    at = _skip_blanks(text, at)
    return (True, _skip_blanks(text, at + ONE)) if text[at] == COMMA else (False, at)


@njit(cache=True, nogil=True)
def tokenize(
    text: np.ndarray, start: int, line: int, rows: np.ndarray, count: int
) -> tuple[Any, int, Any]:
    """Append rows (op, destination, a, b, c, line) until a statement is not a tidy instruction.

    `text` ends with a line break. Returns the position, the line and the count of rows reached.
    """
    at, row = U(start), U(count)
    while at < U(len(text)):
        if text[at] < LETTER_A:
            if text[at] not in (NEWLINE, SEMICOLON, SPACE, TAB):
                break
            line, at = line + int(text[at] == NEWLINE), at + ONE
            continue
        op, end = _word(text, at)
        if op < 0 or op == NO_WORD or text[end] != SPACE:
            break
        d, end = _number(text, _skip_blanks(text, end + ONE))
        more, end = _next_field(text, end)
        negative = op == Op.SET and text[end] == MINUS
        a, end = _number(text, end + U(negative))
        valid, b, c, fields = more and d > 0 and a > -int(op == Op.SET), 0, 0, 1
        more, end = _next_field(text, end)
        if more:
            b, end = _number(text, end)
            more, end = _next_field(text, end)
            valid, fields = valid and b > 0, 2
        if op == Op.EQ:
            predicate, end = _word(text, end)
            valid, op = valid and more and predicate < 0, -predicate
        elif more:
            c, end = _number(text, end)
            valid, fields = valid and c > 0, 3
        elif op == Op.SET:
            valid = valid and a <= (128 if negative else 255)
            a, fields = (128 + (-a if negative else a)) % 256 - 128, fields - 1
        elif Op.ADD <= op <= Op.XOR and fields == 1:
            a, b, fields = d, a, 2
        end = _skip_blanks(text, end)
        ends = text[end] == NEWLINE
        if not (valid and fields == READS[U(op)] and (ends or text[end] == SEMICOLON)):
            break
        rows[row, 0], rows[row, 1], rows[row, 2] = op, d, a
        rows[row, 3], rows[row, 4], rows[row, 5] = b, c, line
        at, row, line = end + ONE, row + ONE, line + int(ends)
    return np.int64(at), line, np.int64(row)


@_inlined
def _cell(address: int, table: np.ndarray, known: np.ndarray, cells: int) -> tuple[int, int]:
    """Addresses below DIRECT index the table's start. The rest of it is a hash table."""
    slot = U(address)
    if slot >= U(DIRECT):
        mask, probe = U(len(table) - DIRECT - 1), slot * U(0x9E3779B97F4A7C15)
        probe = (probe >> U(32) ^ slot >> U(44)) & mask
        while table[U(DIRECT) + probe] and known[table[U(DIRECT) + probe] - 1] != address:
            probe = (probe + ONE) & mask
        slot = U(DIRECT) + probe
    if not table[slot]:
        table[slot], known[cells], cells = cells + 1, address, cells + 1
    return table[slot] - 1, cells


@njit(cache=True, nogil=True)
def number_addresses(
    addresses: np.ndarray, table: np.ndarray, known: np.ndarray, cells: int
) -> tuple[np.ndarray, int]:
    """Cell numbers in order of first appearance. `table` hashes into the `cells` of `known`."""
    numbers = np.empty(len(addresses), np.int32)
    for index in range(len(addresses)):
        numbers[index], cells = _cell(addresses[index], table, known, cells)
    return numbers, cells


@njit(cache=True, nogil=True)
def number_rows(
    rows: np.ndarray, code: np.ndarray, table: np.ndarray, known: np.ndarray, cells: int
) -> int:
    """Copy `rows` to `code`, with cell numbers in place of addresses."""
    for index in range(len(rows)):
        op, a, b, c = rows[index, 0], rows[index, 2], 0, 0
        code[index, 1], cells = _cell(rows[index, 1], table, known, cells)
        if op != Op.SET:
            a, cells = _cell(a, table, known, cells)
        if op > Op.ABS:
            b, cells = _cell(rows[index, 3], table, known, cells)
        if op == Op.SELECT:
            c, cells = _cell(rows[index, 4], table, known, cells)
        code[index, 0], code[index, 2], code[index, 3], code[index, 4] = op, a, b, c
    return cells
