"""The cells of a spreadsheet and the records of a Parquet file."""

import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from memfront.core.errors import InputError, first_line
from memfront.core.files import PathLike

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
CELL_BYTES = 32  # what a cell takes in memory, even an empty one
DIGITS = re.compile(r"(0+)(?:\.(0+))?(%?)")  # such as 00000, 0.00 or 0%
# What a format may add without changing the value: colours, padding, brackets and a currency.
ORNAMENT = re.compile(r'\[(?![hms]+\])[^\]]*\]|[_*].|[\\"$€£¥₹() ]|AM/PM')
NUMERAL = re.compile(r"[#0,]*[#0](?:\.([#0]+))?")
CLOCK = re.compile(r"h+:mm(:ss)?")

Place = tuple[int, int]  # a row and a column, from 1


@dataclass
class Sheet:
    """Rows of text, and the cells that have no value, or do not show the one that they have."""

    rows: list[list[str]] = field(default_factory=list)
    unreadable: dict[Place, str] = field(default_factory=dict)  # with the cause


def cell_name(place: Place) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(place[1])}{place[0]}"


def workbook(raw: bytes, path: PathLike, max_bytes: int) -> dict[str, Sheet]:
    """The visible sheets, by name."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        zipped = zipfile.is_zipfile(io.BytesIO(raw))
        parts = zipfile.ZipFile(io.BytesIO(raw)).infolist() if zipped else []
        _limit(sum(part.file_size for part in parts), max_bytes, path)
        is_xlsx = any(part.filename == "xl/workbook.xml" for part in parts)
        book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(raw)), {}
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        with warnings.catch_warnings(action="ignore"):
            surveys = _surveys(raw, names, path, max_bytes) if is_xlsx else {}
        for name in names:
            forms, lost = surveys.get(name, ({}, {}))
            found = book.get_sheet_by_name(name)
            _within((found.total_height + 1, found.total_width + 1), path, max_bytes)
            sheets[name] = _sheet(found, forms, lost)
    except InputError:
        raise
    except Exception as error:  # each layer of a damaged file fails in a way of its own
        raise InputError(f"cannot read it as a spreadsheet: {first_line(error)}", path) from None
    return sheets


def _surveys(
    raw: bytes, names: list[str], path: PathLike, max_bytes: int
) -> dict[str, tuple[dict[Place, str], dict[Place, str]]]:
    """What calamine does not tell of each sheet: its cells' formats, and which have no value."""
    from openpyxl import load_workbook

    books = [load_workbook(io.BytesIO(raw), True, data_only=saved) for saved in (False, True)]
    surveys = {}
    for written, saved in zip(*(book.worksheets for book in books), strict=True):
        forms, lost, widest = {}, {}, 0
        written.reset_dimensions(), saved.reset_dimensions()
        for rows in zip(written.rows, saved.rows, strict=True) if written.title in names else ():
            for cell, result in zip(*rows, strict=True):
                if cell.value is None:
                    continue
                _within((cell.row, widest := max(widest, cell.column)), path, max_bytes)
                forms[place := (cell.row, cell.column)] = cell.number_format
                if result.data_type == "e":
                    lost[place] = f"holds the error {result.value}"
                elif cell.data_type == "f" and result.value is None and result.data_type == "n":
                    lost[place] = "is a formula with no saved value; open the file and save it"
        surveys[written.title] = forms, lost
    return surveys


def _sheet(found: Any, forms: dict[Place, str], lost: dict[Place, str]) -> Sheet:
    sheet = Sheet(unreadable=lost)
    for row, values in enumerate(found.to_python(False), 1):
        sheet.rows.append([])
        for column, value in enumerate(values, 1):
            form = forms.get((row, column), "")
            text, is_as_shown = _shown(value, form)
            sheet.rows[-1].append(text)
            if not is_as_shown:
                shows = f"its format {form!r} shows" if form else "its format may show"
                remedy = "save the sheet as CSV, which keeps what it shows, or change the format"
                sheet.unreadable[row, column] = f"holds {text}, but {shows} otherwise; {remedy}"
    for (top, left), (bottom, _) in found.merged_cell_ranges or ():  # it holds for all its rows
        for cells in sheet.rows[top + 1 : bottom + 1]:
            cells[left : left + 1] = sheet.rows[top][left : left + 1]
    return sheet


def _shown(value: Any, form: str) -> tuple[str, bool]:
    """A cell's text, and whether the sheet is sure to show the same. Nothing is rounded."""
    if isinstance(value, str | bool):
        return str(value).replace("\r\n", "\n"), True
    bare = ORNAMENT.sub("", form.split(";")[0]).lower()
    if not isinstance(value, float | int):
        return str(value), _shows_all_of(value, bare)
    if digits := DIGITS.fullmatch(form):
        text = format(value, f"0{len(form)}.{len(digits[2] or '')}{digits[3] or 'f'}")
        if math.isclose(float(text.rstrip("%")), value * (100 if digits[3] else 1), rel_tol=1e-14):
            return text, True
    text = f"{value:.15g}"  # a spreadsheet keeps 15 digits
    if numeral := NUMERAL.fullmatch(
        bare or "0"
    ):  # where the format is unknown, decimals may be hidden
        return text, math.isclose(value, round(value, len(numeral[1] or "")), rel_tol=1e-14)
    return text, bare in ("general", "@")


def _shows_all_of(moment: Any, form: str) -> bool:
    """Whether a format shows the whole of a date or a time of day. A duration reads as neither."""
    if isinstance(moment, datetime.timedelta):
        return False
    if isinstance(moment, datetime.date) and not set("ymd") <= set(CLOCK.sub("", form)):
        return False
    if not hasattr(moment, "hour"):
        return True
    clock = CLOCK.search(form)
    return bool(clock and (clock[1] or not moment.second))


def _within(corner: Place, path: PathLike, max_bytes: int) -> None:
    if math.prod(corner) > (most := max_bytes // CELL_BYTES):
        cause = f"a sheet reaches {cell_name(corner)}, past the limit of {most:,} cells"
        raise InputError(cause, path)


def parquet_records(raw: bytes, path: PathLike, max_bytes: int) -> list[Iterable[tuple[str, Any]]]:
    """Each row's names and values, in JSON's types, and spelt as in a clean CSV file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(io.BytesIO(raw))
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(n) for group in groups for n in range(about.num_columns)]
        _limit(sum(c.total_uncompressed_size + 8 * c.num_values for c in chunks), max_bytes, path)
        leaves = [chunk.path_in_schema for chunk in chunks]  # repeated text stays packed
        batches = [*pq.ParquetFile(io.BytesIO(raw), read_dictionary=leaves).iter_batches()]
        _limit(sum(_unpacked(c) for batch in batches for c in batch.columns), max_bytes, path)
        singles = {f.name for b in batches for f in b.schema if f.type == pa.float32()}
        records = [record for batch in batches for record in batch.to_pylist()]
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise InputError(f"cannot read it as Parquet: {first_line(error)}", path) from None
    return [[(n, _plain(v, n in singles)) for n, v in record.items()] for record in records]


def _unpacked(array: Any) -> int:
    """The bytes that a column's repeated text takes, once each row has a copy."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.dictionary.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked, array.flatten()))
    return _unpacked(array.values) if hasattr(array, "values") else 0


def _plain(value: Any, single: bool = False) -> Any:
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, float):  # pandas writes a gap as NaN, and its neighbours as floats
        value = float(str(np.float32(value))) if single else value
        return None if not math.isfinite(value) else int(value) if value.is_integer() else value
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value if isinstance(value, str | int | None) else str(value)


def _limit(size: int, max_bytes: int, path: PathLike) -> None:
    if size > max_bytes:
        raise InputError(f"larger than the limit of {max_bytes / 2**20:g} MiB, unpacked", path)
