"""Reading text and tables as people save them."""

from __future__ import annotations

import ast
import csv
import gzip
import io
import json
import logging
import re
import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, takewhile
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from memfront.core import sheets
from memfront.core.errors import InputError, unknown
from memfront.core.files import PathLike

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 32
TITLE_ROWS = 20  # how far down a header may sit
SEPARATORS = ",;\t|"

TABLES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", *sheets.WORKBOOKS)
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS += ["mac-roman", "cp874", "cp932", "cp949", "gb18030", *map("cp125{}".format, range(9))]

Records = Iterable[tuple[int, Iterable[tuple[str, Any]]]]  # a line, and its names and values
Renames = Mapping[str, str]  # a name that we understand, and the header that a file has for it

log = logging.getLogger(__name__)
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_SHEET_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)")
_OPTION = re.compile(r"(option|choice|opt|op|(?:answer|ans)(?!\d))?([a-z]|\d)")
_SUMMARY = re.compile(
    r"(?i)\W*(?P<part>(?:grand|sub)\W?)?(?:totals?|totale|totaal|sum|summe|somme|gesamt\w*|итого"
    r"|合[计計]|average|mean|count)\W*(?:\(.*\)|(?:of )?all\b.*)?"
)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
# pandas and Python's own json write a gap as NaN.
_JSON = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name))


@dataclass(frozen=True)
class Row:
    """One record of a file, which remembers where it came from."""

    fields: Mapping[str, Any]
    path: str
    line: int
    separator: str = ""  # between the cells, if the file has any
    headers: Mapping[str, str] = field(default_factory=dict)  # the file's spelling of each name
    renamed: Collection[str] = ()  # the names that the user gave to a header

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

    def items(self, name: str, bars: bool = True) -> list[str]:
        """A field as a list: a real one, one in brackets, a cell's lines or, on one line, `|`.

        Without `bars` the field is a passage, whose lines keep their indentation.
        """
        value = self.fields[name] if self.has(name) else []
        if isinstance(value, str):
            parsed = listed(value.strip())
            if parsed is None and not bars:
                return [line.rstrip() for line in value.split("\n") if line.strip()]
            if parsed is None:
                items = value.split("\n" if "\n" in value.strip() else "|")
                return [item.strip() for item in items if item.strip()]
            value = parsed
        return [self._scalar(name, item) for item in (value if type(value) is list else [value])]

    def whole_number(self, name: str, default: int) -> int:
        text = self.text(name, "").strip() or str(default)
        if not re.fullmatch(r"-?\d{1,15}(\.0+)?", text):
            raise self.error(f"{name!r} must be a whole number, not {text[:20]!r}")
        return int(text.partition(".")[0])

    def truth(self, name: str) -> bool:
        text = self.text(name, "").strip().lower().removesuffix(".0")
        if text not in ("", "0", "1", "true", "false", "yes", "no"):
            raise self.error(f"{name!r} must be true or false, not {text[:20]!r}")
        return text in ("1", "true", "yes")

    def _scalar(self, name: str, value: Any) -> str:
        if value is None or isinstance(value, list | dict):
            raise self.error(f"{name!r} must hold text, not {json.dumps(value)[:40]}")
        if self.separator and _SHEET_ERROR.fullmatch(str(value)):
            raise self.error(f"{name!r} holds the error {value}; if that is meant, use JSON")
        return value if isinstance(value, str) else json.dumps(value)


def listed(text: str) -> list[Any] | None:
    """A list as JSON, Python or NumPy prints it. NumPy puts no commas between its strings."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    with suppress(ValueError, RecursionError):
        return list(_JSON.decode(text))
    if not _QUOTED.sub("", text[1:-1]).strip(", \n"):
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return [ast.literal_eval(item) for item in _QUOTED.findall(text)]
    return None


def decode(raw: bytes, path: PathLike | None = None) -> str:
    """Text with `\\n` line ends, from Unicode, a Windows code page or Mac Roman."""
    import chardet

    found = chardet.detect(
        raw, include_encodings=ENCODINGS, max_bytes=len(raw) or 1, compat_names=False
    )
    try:
        text = raw.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError("this is not text in an encoding that we read; save it as UTF-8", path)
    return re.sub(r"\r\r\n|\r\n?", "\n", text.lstrip("\ufeff").removesuffix("\x1a"))


def whole(text: str) -> str:
    """Half an emoji, which JSON can hold and no file can, becomes the replacement character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def read_bytes(path: PathLike, max_bytes: int = MAX_BYTES) -> bytes:
    """A file's content, unpacked if its name ends in .gz."""
    raw = bytearray()
    opened: Any = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        size = Path(path).stat().st_size  # 0 for a pipe, which is measured as it is read
        with opened(path, "rb") as file:
            while max(size, len(raw)) <= max_bytes and (piece := file.read(2**20)):
                raw += piece
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"cannot read it: {getattr(error, 'strerror', 0) or error}", path
        ) from None
    if max(size, len(raw)) > max_bytes:
        raise InputError(f"larger than the limit of {max_bytes / 2**20:g} MiB", path)
    return bytes(raw)


def read_text(path: PathLike, max_bytes: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, max_bytes), path)


@lru_cache(maxsize=4096)  # every row of a file has the same ones
def fold(name: str) -> str:
    """A header without its case, spacing or punctuation: `Structure Kind` is `structurekind`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def option_columns(names: Iterable[str]) -> list[str]:
    """The columns that hold a question's options, one each: A, B, C, or option 1, option 2."""
    families: dict[str, dict[str, str]] = {}
    for name in names:
        if found := _OPTION.fullmatch(fold(name)):
            families.setdefault(found[1] or "", {})[found[2]] = name
    for prefix, family in families.items():
        for labels in (ascii_lowercase, "0123456789", "123456789")[: 3 if prefix else 1]:
            run = [family[label] for label in takewhile(family.__contains__, labels)]
            # A pair such as a and b, or answer a and answer b, is as often something else.
            if len(run) > 2 or (len(run) == 2 and (prefix[:1] in ("o", "c") or run == ["A", "B"])):
                return run
    return []


def options_of(row: Row, columns: list[str]) -> list[str]:
    """A row's options, from `option_columns`. It may have fewer than the others."""
    options = [row.text(name, "").strip() for name in columns]
    while options and not options[-1]:
        options.pop()
    if "" in options:
        raise row.error(f"the option in the column {columns[options.index('')]!r} is empty")
    return options


def refuse_totals(rows: Sequence[Row]) -> None:
    """A table of questions may end in a row that adds up the others, or have subtotals."""
    for row in rows[1:]:
        cells = [str(value).strip() for value in row.fields.values() if value not in (None, "")]
        texts = [cell for cell in cells if re.search(r"[^\W\d_]", cell)]
        summary = _SUMMARY.fullmatch(texts[0]) if len(texts) == 1 < len(cells) else None
        if summary and (summary["part"] or row is rows[-1] or "total" in summary[0].lower()):
            raise row.error(
                f"{texts[0]!r} seems to sum up other rows; delete this one, or reword it"
            )


def renames(given: Iterable[str] | None) -> dict[str, str]:
    """From flags such as `--column question=input`."""
    pairs = [text.partition("=")[::2] for text in given or ()]
    if not all(map(all, pairs)) or len(dict(pairs)) < len(pairs):
        raise InputError("give each --column once, as NAME=HEADER, such as question=input")
    return dict(pairs)


def read_rows(
    path: PathLike,
    columns: Iterable[str],
    max_bytes: int = MAX_BYTES,
    renamed: Renames | None = None,
    also_read: Collection[str] = (),
) -> list[Row]:
    """The records of a JSON Lines, JSON, CSV, TSV, Excel or Parquet file, gzipped or not.

    `columns` are all the names that the caller understands. A header that folds to one of them
    takes its spelling; other headers stay as they are. The caller decides what is required.
    `renamed` gives some of those names to other headers, and a header so displaced gains "own".
    `also_read` are further headers whose cells will be used, and so must be readable.
    """
    raw = read_bytes(path, max_bytes)
    names = _Names(columns, renamed)
    if suffix(path) == ".parquet":
        return _rows(enumerate(sheets.parquet_records(raw, path, max_bytes), 1), names, path)
    if suffix(path) in sheets.WORKBOOKS:
        book = sheets.workbook(raw, path, max_bytes)
        return _rows(_sheet_records(book, names, also_read, path), names, path)
    return parse_rows(decode(raw, path), names.columns, path, renamed)


class _Names:
    """What a caller calls each header."""

    def __init__(self, columns: Iterable[str], renamed: Renames | None) -> None:
        self.columns, self.renamed = list(columns), renamed
        ours = {fold(name): name for name in self.columns}
        if strange := [name for name in renamed or {} if fold(name) not in ours]:
            raise unknown("name in --column", strange[0], ours.values())
        self.given = {fold(header): ours[fold(name)] for name, header in (renamed or {}).items()}
        if len(self.given) < len(renamed or {}):
            raise InputError("--column gives one header two names")
        displaced = {fold(name): f"own {name}" for name in self.given.values()}
        self.known = ours | displaced | self.given


def suffix(path: PathLike) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def parse_rows(
    text: str, columns: Iterable[str], path: PathLike, renamed: Renames | None = None
) -> list[Row]:
    names = _Names(columns, renamed)
    if suffix(path) in (".json", ".jsonl", ".ndjson") or re.match(r"\s*(\[\s*)?\{", text):
        return _rows(_json_records(text, path), names, path)
    if not text.strip():
        raise InputError("the file holds no rows", path)
    csv.field_size_limit(MAX_BYTES)
    separator, line, header = _best_header(
        (
            (separator, number, next(csv.reader([line], delimiter=separator)))
            for number, line in enumerate(islice(io.StringIO(text), TITLE_ROWS), 1)
            for separator in SEPARATORS
        ),
        names,
        path,
    )
    records = _under(_csv_lines(text, separator, path), line, header, path, separator)
    return _rows(records, names, path, separator)


def _rows(records: Records, names: _Names, path: PathLike, separator: str = "") -> list[Row]:
    rows, headers = [], {}
    for line, pairs in records:
        fields: dict[str, Any] = {}
        for header, value in pairs:
            name = names.known.get(fold(header), header)
            if name in fields and name in names.columns:
                raise InputError(f"{name!r} is given twice", path, line)
            fields[f"{name} {len(fields) + 1}" if name in fields else name] = value
            headers[name] = header
        rows.append(Row(fields, str(path), line, separator, headers, tuple(names.given.values())))
    if not rows:
        raise InputError("the file holds no rows", path)
    for header in (names.renamed or {}).values():
        if names.given[fold(header)] not in headers:
            cause = f"it has no column {header!r}, only {', '.join(headers.values())}"
            raise InputError(cause, path)
    return rows


def _json_records(text: str, path: PathLike) -> Records:
    """Objects one after another, or in one list, laid out in any way."""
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
            record, position = _JSON.raw_decode(text, position)
            too_deep = _depth(record) > MAX_DEPTH
            if _SURROGATE.search(text, counted, position):
                record = json.loads(whole(json.dumps(record, ensure_ascii=False)))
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


def _csv_lines(text: str, separator: str, path: PathLike) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, strict=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"a quotation mark is unbalanced ({error})", path, line) from None


def _sheet_records(
    book: dict[str, sheets.Sheet], names: _Names, also_read: Collection[str], path: PathLike
) -> Records:
    tops = [(name, *row) for name in book for row in enumerate(book[name].rows[:TITLE_ROWS], 1)]
    chosen, line, header = _best_header(tops, names, path)
    if twins := [name for name, _, cells in tops if name != chosen and cells == header]:
        cause = f"the sheets {chosen!r} and {twins[0]!r} have the same columns"
        raise InputError(f"{cause}; join them, or hide one", path)
    if others := [name for name in book if name != chosen and book[name].rows]:
        log.warning("%s: only the sheet %r is read, not %s", path, chosen, ", ".join(others))
    sheet = book[chosen]
    used = {*names.known, *map(fold, [*also_read, *option_columns(header)])}
    unused: dict[int, str] = {}
    for (row, column), what in sorted(sheet.unreadable.items()):
        cause = f"cell {sheets.cell_name((row, column))} {what}"
        if row > line and fold("".join(header[column - 1 : column])) in used:
            raise InputError(cause, path, row)
        if row > line:
            unused.setdefault(column, cause)
    for cause in unused.values():
        log.warning("%s: in a column that is not asked for, %s", path, cause)
    return _under(enumerate(sheet.rows, 1), line, header, path)


def _best_header(
    rows: Iterable[tuple[str, int, list[str]]], names: _Names, path: PathLike
) -> tuple[str, int, list[str]]:
    """Of rows with their sheet or separator and their line, the first to name the most columns."""

    def named(row: tuple[str, int, list[str]]) -> int:
        cells = {fold(cell) for cell in row[2] if not set(cell) & set(",;|")}
        return len(cells & names.known.keys())

    best = max(rows, key=named, default=("", 0, []))
    if not named(best):
        hint = "" if names.renamed is None else "; or name yours, as in --column question=input"
        raise InputError(f"no header names any of: {', '.join(names.columns)}{hint}", path, 1)
    return best


def _under(
    lines: Iterable[tuple[int, list[str]]],
    header_line: int,
    header: list[str],
    path: PathLike,
    separator: str = "",
) -> Records:
    """The filled rows below a header. A filled cell with no header is named by its position."""
    for line, cells in lines:
        if line > header_line and any(cell.strip() for cell in cells) and cells != header:
            if any(cell.strip() for cell in cells[len(header) :]):
                cause = f"{len(cells)} cells under {len(header)} headers"
                raise InputError(f"{cause}; quote text that holds {separator!r}", path, line)
            pairs = enumerate(zip(header, cells, strict=False), 1)
            yield (
                line,
                [(h if h.strip() else f"column {n}", c) for n, (h, c) in pairs if (h + c).strip()],
            )
