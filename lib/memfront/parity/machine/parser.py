"""Text to circuit, a piece at a time, so that an oversized program is never held in memory."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from memfront.core.errors import InputError
from memfront.parity.machine import syntax, tokens
from memfront.parity.machine.circuit import Circuit

CAP = 2_000_000  # lines, the two of addresses included
PIECE = 2**17  # characters
MAX_LINE = 2**23
_BREAK = re.compile(rb"[\n;]")
CHARACTERS_PER_LINE = 128  # on average; a `select` on the largest addresses needs 91


def parse(text: str, cap: int = CAP) -> Circuit:
    """The circuit that `text` spells, if it is valid and has at most `cap` lines."""
    return parse_pieces((text[at : at + PIECE] for at in range(0, len(text), PIECE)), cap)


def parse_pieces(pieces: Iterable[str], cap: int, path: str | None = None) -> Circuit:
    parser = _Parser(cap, path)
    for piece in parser.whole_lines(pieces):
        parser.feed(piece.encode("utf-8", "replace"))
    return parser.finish()


class _Parser:
    """Tidy instructions go through `tokens`. Every other line is for `syntax` to judge."""

    def __init__(self, cap: int, path: str | None) -> None:
        self.cap, self.path, self.line = cap, path, 1
        self.inputs: np.ndarray | None = None
        self.last: tuple[str, int, InputError] | None = None  # outputs, if nothing follows
        self.rows = np.empty((0, 6), np.int64)
        self.code, self.lines, self.count = np.empty((0, 5), np.int32), np.empty(2, np.int32), 0
        self.table, self.known, self.cells = np.zeros(1, np.int32), np.empty(0, np.int64), 0

    def whole_lines(self, pieces: Iterable[str]) -> Iterator[str]:
        """The text cut at line breaks, with `\\n` for every line end and no byte-order mark."""
        rest, size = "", 0
        for piece in pieces:
            text = rest + (piece if size else piece.lstrip("\ufeff"))
            size += len(piece)
            if size > self.cap * CHARACTERS_PER_LINE + 2 * MAX_LINE:
                cause = f"more text than the cap of {self.cap:,} lines can need"
                raise InputError(cause, self.path, self.line)
            if "\r" in text:  # a final \r waits, since a \n may follow it
                held = "\r" * text.endswith("\r")
                text = text.removesuffix(held).replace("\r\n", "\n").replace("\r", "\n") + held
            cut = text.rfind("\n") + 1
            cut = text.rfind(";", cut) + 1 or cut
            yield text[:cut]
            if len(rest := text[cut:]) > MAX_LINE:
                cause = f"a line is longer than {MAX_LINE:,} characters"
                raise InputError(cause, self.path, self.line)
        yield rest + "\n"

    def feed(self, piece: bytes) -> None:
        if len(self.rows) < (most := len(piece) // 7 + 1):  # none is shorter than `or 1,1;`
            self.rows = np.empty((2 * most, 6), np.int64)
        text, at, count = np.frombuffer(piece, np.uint8), 0, 0
        while at < len(piece):
            before = count
            at, self.line, count = tokens.tokenize(text, at, self.line, self.rows, count)
            if count > before:
                self.expect_instruction(int(self.rows[before, 5]))
            if at < len(piece):
                end = _end_of_statement(piece, at)
                for statement in syntax.statements(piece[at:end].decode()):
                    count = self.take(statement, count)
                at = end
        self.store(self.rows[:count])

    def expect_instruction(self, line: int) -> None:
        if self.inputs is None:
            raise InputError("the first line must list the input addresses", self.path, line)
        if self.last:
            raise InputError(self.last[2].cause, self.path, self.last[1])

    def take(self, statement: str, count: int) -> int:
        if self.inputs is None:
            self.inputs, self.lines[0] = self.address_line(statement, self.line, "input"), self.line
            return count
        self.expect_instruction(self.line)
        try:
            op, destination, sources, literal = syntax.instruction(statement)
        except InputError as error:
            self.last = statement, self.line, error
            return count
        fields = [destination, *(sources or [literal % 2**64]), 0, 0][:4]
        self.rows[count] = np.array([op, *fields, self.line], np.uint64).view(np.int64)
        return count + 1

    def address_line(self, statement: str, line: int, kind: str) -> np.ndarray:
        try:
            addresses = np.array(syntax.addresses(statement), np.uint64).view(np.int64)
        except InputError as error:
            raise InputError(f"in the {kind} addresses, {error.cause}", self.path, line) from None
        self.make_room(len(addresses))
        cells, self.cells = tokens.number_addresses(addresses, self.table, self.known, self.cells)
        return cells

    def make_room(self, more: int) -> None:
        """Keep the hash table of addresses at most half full."""
        if self.cells + more > len(self.known):
            size, old = 1 << (self.cells + more).bit_length(), self.known[: self.cells]
            self.table, self.known = (
                np.zeros(tokens.DIRECT + 2 * size, np.int32),
                np.empty(size, np.int64),
            )
            tokens.number_addresses(old, self.table, self.known, 0)

    def store(self, rows: np.ndarray) -> None:
        start, end = self.count, self.count + len(rows)
        if len(rows) and end + 2 > self.cap:
            line = int(rows[max(self.cap - 2 - start, 0), 5])
            raise InputError(f"more lines than the cap of {self.cap:,}", self.path, line)
        if end > len(self.code):  # pages that are never written cost nothing, so grow boldly
            code, lines, size = (
                self.code,
                self.lines,
                min(max(4 * end, CAP * (start > 0)), self.cap),
            )
            self.code, self.lines = np.empty((size, 5), np.int32), np.empty(size + 2, np.int32)
            self.code[:start], self.lines[: start + 1] = code[:start], lines[: start + 1]
        self.make_room(4 * len(rows))
        code = self.code[start:end]
        self.cells = tokens.number_rows(rows, code, self.table, self.known, self.cells)
        self.lines[start + 1 : end + 1], self.count = rows[:, 5], end

    def finish(self) -> Circuit:
        if self.inputs is None or not (self.last or self.count):
            cause = "a program needs at least two lines: its input and its output addresses"
            raise InputError(cause, self.path, 1)
        if not self.last:
            cause = "the last line must list the output addresses"
            raise InputError(cause, self.path, int(self.lines[self.count]))
        statement, line, _ = self.last
        outputs, self.lines[self.count + 1] = self.address_line(statement, line, "output"), line
        addresses = self.known[: self.cells].astype(np.uint64)
        code, lines = self.code[: self.count], self.lines[: self.count + 2]
        return Circuit(code, addresses, self.inputs, outputs, path=self.path, lines=lines)


def _end_of_statement(piece: bytes, at: int) -> int:
    found = _BREAK.search(piece, at)
    return found.start() if found else len(piece)
