"""Reading text and tables as people save them."""

from __future__ import annotations

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from memfront.core.errors import InputError
from memfront.core.files import PathLike

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 32
TITLE_ROWS = 20  # how far down a header may sit
SEPARATORS = ",;\t|"

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a spreadsheet; save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an Office file; save it as CSV or plain text",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"PAR1": "Parquet; save it as JSON Lines or CSV",
}
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")


@dataclass(frozen=True)
class Row:
    """One record of a file, which remembers where it came from."""

    fields: Mapping[str, Any]
    path: str
    line: int

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.path, self.line)

    def has(self, name: str) -> bool:
        return self.fields.get(name) not in (None, "", [])

    def text(self, name: str, default: str | None = None) -> str:
        """A field as text, unstripped. Without a default, a missing or empty one is an error."""
        if not self.has(name):
            if default is None:
                raise self.error(f"{name!r} is missing or empty")
            return default
        return self._scalar(name, self.fields[name])

    def items(self, name: str) -> list[str]:
        """A field as a list: a JSON list, or a cell whose items are split by `|` or by lines."""
        value = self.fields[name] if self.has(name) else []
        if isinstance(value, str):
            try:
                parsed = json.loads(value) if value.lstrip().startswith("[") else None
            except (ValueError, RecursionError):
                parsed = None
            if not isinstance(parsed, list):
                return [item.strip() for item in re.split(r"[|\n]", value) if item.strip()]
            value = parsed
        return [self._scalar(name, item) for item in (value if type(value) is list else [value])]

    def _scalar(self, name: str, value: Any) -> str:
        if value is None or isinstance(value, list | dict):
            raise self.error(f"{name!r} must hold text, not {json.dumps(value)[:40]}")
        return value if isinstance(value, str) else json.dumps(value)


def decode(raw: bytes, path: PathLike | None = None) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    for magic, what in _NOT_TEXT.items():
        if raw.startswith(magic):
            raise InputError(f"this file is {what}", path)
    encoding = _encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        mixed = encoding != "utf-8" or not raw.decode("utf-8", "ignore").isascii()
        # In Western text an accented letter has plain neighbours; runs mean another script.
        if mixed or re.search(rb"[\x81\x8d\x8f\x90\x9d]|[\xc0-\xff]{4}", raw):
            raise InputError("cannot tell the encoding; save it as UTF-8", path, line) from None
        text = raw.decode("cp1252")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError("this is not a text file: it holds a NUL byte", path, line)
    return re.sub(r"\r\r\n|\r\n?", "\n", text.lstrip("\ufeff").removesuffix("\x1a"))


def _encoding(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    head = raw[:200]
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if head[offset::2].count(0) > len(head) / 4 and not head[1 - offset :: 2].count(0):
            return encoding
    return "utf-8"


def read_text(path: PathLike, max_bytes: int = MAX_BYTES) -> str:
    raw = bytearray()
    try:
        size = Path(path).stat().st_size  # 0 for a pipe, which is measured as it is read
        with Path(path).open("rb") as file:
            while max(size, len(raw)) <= max_bytes and (piece := file.read(2**20)):
                raw += piece
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from None
    if max(size, len(raw)) > max_bytes:
        raise InputError(f"larger than the limit of {max_bytes / 2**20:g} MiB", path)
    return decode(bytes(raw), path)


def fold(name: str) -> str:
    """A header without its case, spacing or punctuation: `Structure Kind` is `structurekind`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_rows(path: PathLike, columns: Iterable[str]) -> list[Row]:
    """The records of a JSON Lines, JSON, CSV or TSV file.

    `columns` are all the names that the caller understands. A header that folds to one of them
    takes its spelling; other headers stay as they are. The caller decides what is required.
    """
    return parse_rows(read_text(path), columns, path)


def parse_rows(text: str, columns: Iterable[str], path: PathLike) -> list[Row]:
    known = {fold(name): name for name in columns}
    is_json = Path(path).suffix.lower() in (".json", ".jsonl", ".ndjson")
    if is_json or re.match(r"\s*(\[\s*)?\{", text):
        records = _json_records(text, path)
    else:
        records = _csv_records(text, known, path)
    rows = []
    for line, pairs in records:
        fields: dict[str, Any] = {}
        for header, value in pairs:
            name = known.get(fold(header), header)
            if name in fields and name in known.values():
                raise InputError(f"{name!r} is given twice", path, line)
            fields[name] = value
        rows.append(Row(fields, str(path), line))
    if not rows:
        raise InputError("the file holds no rows", path)
    return rows


Records = Iterator[tuple[int, Iterable[tuple[str, Any]]]]


def _json_records(text: str, path: PathLike) -> Records:
    """Objects one after another, or in one list, laid out in any way."""
    decoder = json.JSONDecoder()
    opening = re.match(r"\s*\[", text)
    position, counted, line = (opening.end() if opening else 0), 0, 1
    while True:
        position = _BETWEEN_RECORDS.match(text, position).end()  # type: ignore[union-attr]
        line += text.count("\n", counted, position)
        counted = position
        if position == len(text):
            if opening:
                raise InputError("the file ends before its list is closed", path, line)
            return
        if opening and text[position] == "]":
            opening, position = None, position + 1
            continue
        try:
            record, position = decoder.raw_decode(text, position)
            too_deep = _depth(record) > MAX_DEPTH
        except RecursionError:
            too_deep = True
        except ValueError as error:
            raise InputError(
                f"not valid JSON: {getattr(error, 'msg', error)}", path, line
            ) from None
        if too_deep:
            raise InputError(f"nested more than {MAX_DEPTH} levels deep", path, line)
        if not isinstance(record, dict):
            raise InputError("expected a JSON object, in braces", path, line)
        yield line, record.items()


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _csv_records(text: str, known: Mapping[str, str], path: PathLike) -> Records:
    if not text.strip():
        return
    csv.field_size_limit(MAX_BYTES)
    separator, header_line, header = _find_header(text, known, path)
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    line = 1
    try:
        for cells in reader:
            filled = any(cell.strip() for cell in cells)
            if line > header_line and filled and cells != header:
                if any(cell.strip() for cell in cells[len(header) :]):
                    cause = f"{len(cells)} cells under {len(header)} headers"
                    raise InputError(f"{cause}; quote text that holds {separator!r}", path, line)
                yield line, [pair for pair in zip(header, cells, strict=False) if pair[0].strip()]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"a quotation mark is unbalanced ({error})", path, line) from None


def _find_header(text: str, known: Mapping[str, str], path: PathLike) -> tuple[str, int, list[str]]:
    """The separator and the first row that together name the most known columns."""
    best: tuple[int, str, int, list[str]] = (0, ",", 0, [])
    for number, line in enumerate(islice(io.StringIO(text), TITLE_ROWS), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator))
            named = len({fold(cell) for cell in cells if not set(cell) & set(",;|")} & set(known))
            if named > best[0]:
                best = (named, separator, number, cells)
    if not best[0]:
        raise InputError(f"no header names any of: {', '.join(known.values())}", path, 1)
    return best[1:]
