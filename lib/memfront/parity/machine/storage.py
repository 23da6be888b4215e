"""Circuit files: plain or gzipped text, read and written as a stream."""

import gzip
import io
import json
import os
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from memfront.core import files
from memfront.core.errors import InputError
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.parser import CAP, PIECE, parse_pieces


def load(path: files.PathLike, cap: int = CAP) -> Circuit:
    """The circuit in a file of at most `cap` lines, gzipped or not, in UTF-8, 16 or 32."""
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(Path(path).open("rb"))
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(stack.enter_context(gzip.open(stream)))
            encoding = json.detect_encoding(stream.peek(4))
            text = stack.enter_context(io.TextIOWrapper(stream, encoding, "replace", newline=""))
            return parse_pieces(iter(lambda: text.read(PIECE), ""), cap, os.fspath(path))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"damaged gzip data ({error})", path) from None
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}", path) from None


def save(circuit: Circuit, path: files.PathLike) -> None:
    """Write the circuit's text, gzipped if the name ends in `.gz`."""
    with files.atomic(path) as temporary, ExitStack() as stack:
        stream: Any = stack.enter_context(temporary.open("wb"))
        if os.fspath(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        stream.writelines(piece.encode() for piece in circuit.pieces())
