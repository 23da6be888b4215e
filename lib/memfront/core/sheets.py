"""The cells of a spreadsheet and the records of a Parquet file."""

import io
import json
import zipfile
from collections.abc import Iterable
from typing import Any

from memfront.core.errors import InputError, first_line
from memfront.core.files import PathLike

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def workbook(raw: bytes, path: PathLike, max_bytes: int) -> dict[str, list[list[str]]]:
    """Each sheet's rows, as text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(io.BytesIO(raw)):
            parts = zipfile.ZipFile(io.BytesIO(raw)).infolist()
            _limit(sum(part.file_size for part in parts), max_bytes, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = {name: book.get_sheet_by_name(name).to_python(False) for name in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read it as a spreadsheet: {first_line(error)}", path) from None
    return {name: [[*map(_shown, row)] for row in rows] for name, rows in sheets.items()}


def _shown(cell: Any) -> str:
    """A spreadsheet holds every number as a float, and shows 15 digits of it."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).replace("\r\n", "\n")


def parquet_records(raw: bytes, path: PathLike, max_bytes: int) -> list[Iterable[tuple[str, Any]]]:
    """Each row's names and values, in JSON's types."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    records: list[dict[str, Any]] = []
    try:
        size = 0
        for batch in pq.ParquetFile(io.BytesIO(raw)).iter_batches(256):
            _limit(size := size + batch.nbytes, max_bytes, path)
            records += json.loads(json.dumps(batch.to_pylist(), default=str), parse_constant=_none)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot read it as Parquet: {first_line(error)}", path) from None
    return [record.items() for record in records]


def _none(_: str) -> None:
    """pandas writes a missing value as NaN."""


def _limit(size: int, max_bytes: int, path: PathLike) -> None:
    if size > max_bytes:
        raise InputError(f"larger than the limit of {max_bytes / 2**20:g} MiB, unpacked", path)
