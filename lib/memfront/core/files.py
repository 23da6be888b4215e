"""Writing files so that a crash, a full disk or a second writer never leaves half of one."""

from __future__ import annotations

import csv
import functools
import json
import math
import os
import platform
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_HOST = f"{zlib.crc32(platform.node().encode()):08x}"


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds."""
    target = Path(path).resolve() if Path(path).is_symlink() else Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a device or a pipe must be written to, not replaced
        return
    writer = f"{_HOST}-{os.getpid()}-{os.urandom(4).hex()}"
    temporary = target.parent / f".{target.name[:50]}.{writer}.part"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _sweep_once(target.parent)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"cannot write: {error.strerror}", os.fspath(path)) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def sweep_abandoned(folder: Path) -> None:
    """Remove the temporary files that killed writers on this machine left in `folder`."""
    for leftover in folder.glob(f".*.{_HOST}-*-*.part"):
        import psutil

        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(leftover.name.split("-")[-2])):
                leftover.unlink()


_sweep_once = functools.cache(sweep_abandoned)


@contextmanager
def lock(path: PathLike) -> Iterator[None]:
    """Hold the lock file `path`. The system releases it if the process dies."""
    from filelock import FileLock

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path):
        yield


def write_bytes(path: PathLike, content: bytes) -> None:
    with atomic(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def plain(value: Any) -> Any:
    """`value` in JSON's own types. NaN and infinities, which JSON lacks, become None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(plain(value), indent=2, ensure_ascii=False) + "\n")


def inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    bare = cell.lstrip("'") if isinstance(cell, str) else ""
    return "'" + cell if _FORMULA.match(bare) and not _NUMBER.fullmatch(bare) else cell


def revived(cell: str) -> str:
    """The inverse of `inert`."""
    return cell[1:] if cell[:1] == "'" and inert(cell[1:]) == cell else cell


def write_csv(path: PathLike, frame: pd.DataFrame, float_format: str | None = None) -> None:
    """Write the columns of `frame` (not its index), with no cell that can act as a formula."""
    safe = frame.rename(columns=inert)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, safe.iloc[:, position].map(inert))
    to_csv = functools.partial(
        safe.to_csv, index=False, lineterminator="\n", float_format=float_format
    )
    text = to_csv()
    # The csv module leaves a lone carriage return unquoted, and readers start a new row at it.
    write_text(path, to_csv(quoting=csv.QUOTE_ALL) if "\r" in text else text)
