"""Circuit files: plain or gzipped text, read and written as a stream.

The authors' format has no comments, so a circuit's phases lie in a second file beside it.
"""

import gzip
import hashlib
import io
import json
import os
import zlib
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from memfront.core import files
from memfront.core.errors import InputError
from memfront.parity.machine.circuit import UNLABELLED, Circuit
from memfront.parity.machine.parser import CAP, PIECE, parse_pieces

FORMAT_VERSION = 1  # of the phases


def load(path: files.PathLike, cap: int = CAP) -> Circuit:
    """The circuit in a file of at most `cap` lines, gzipped or not, in UTF-8, 16 or 32."""
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(Path(path).open("rb"))
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(stack.enter_context(gzip.open(stream)))
            encoding = json.detect_encoding(stream.peek(4))
            text = stack.enter_context(io.TextIOWrapper(stream, encoding, "replace", newline=""))
            circuit = parse_pieces(iter(lambda: text.read(PIECE), ""), cap, os.fspath(path))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"damaged gzip data ({error})", path) from None
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}", path) from None
    return _with_phases(circuit, _beside(path)) if _beside(path).is_file() else circuit


def save(circuit: Circuit, path: files.PathLike) -> None:
    """Write the circuit's text, gzipped if the name ends in `.gz`, and any phases beside it."""
    with files.atomic(path) as temporary, ExitStack() as stack:
        stream: Any = stack.enter_context(temporary.open("wb"))
        if os.fspath(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        stream.writelines(piece.encode() for piece in circuit.pieces())
    if circuit.phases == UNLABELLED:
        _beside(path).unlink(missing_ok=True)
    elif Path(path).is_file() and not Path(path).is_symlink():  # so not /dev/stdout
        facts = {"format_version": FORMAT_VERSION, "operations_sha256": _operations(circuit)}
        files.write_text(_beside(path), json.dumps(facts | {"phases": circuit.phases}) + "\n")


def _beside(path: files.PathLike) -> Path:
    return Path(f"{os.fspath(path)}.phases.json")


def _operations(circuit: Circuit) -> str:
    """Addresses are left out, since a circuit that is laid out anew by hand keeps its phases."""
    return hashlib.sha256(circuit.code[:, 0].astype("u1").tobytes()).hexdigest()


def _with_phases(circuit: Circuit, path: Path) -> Circuit:
    """Phases that were saved with other instructions no longer apply."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] == FORMAT_VERSION:
            if stored["operations_sha256"] != _operations(circuit):
                return circuit
            phases = tuple((str(label), int(start)) for label, start in stored["phases"])
            starts = [start for _, start in phases]
            if starts == sorted(starts) and starts[0] == 0 and starts[-1] <= circuit.instructions:
                return replace(circuit, phases=phases)
    except (ValueError, LookupError, TypeError, OverflowError):
        pass
    cause = "these phases are damaged, or from a later memfront; delete the file to do without them"
    raise InputError(cause, path)
