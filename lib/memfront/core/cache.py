"""Results of pure functions, stored under a hash of everything that they depend on.

An entry is a checksum and a pickle. Pickles run code when loaded, so the cache must be a folder
that only you can write to; nothing that users exchange is stored this way.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import hashlib
import inspect
import os
import pickle
import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from memfront.core import files, paths

P = ParamSpec("P")
R = TypeVar("R")

FORMAT = b"memfront-cache-1\n"
LIBRARIES = ["numba", "numpy", "pandas", "python-sat", "scipy"]
LIBRARIES += ["sentence-transformers", "tokenizers", "torch", "transformers"]
MISSING: Any = object()


def digest(value: Any) -> str:
    """SHA-256 of a value's content, the same in every process."""
    hasher = hashlib.sha256()
    for piece in _pieces(value):
        hasher.update(len(piece).to_bytes(8, "little") + piece)
    return hasher.hexdigest()


def _pieces(value: Any) -> Iterator[bytes]:
    kind = type(value)
    yield kind.__qualname__.encode()
    parts: Any = ()
    if isinstance(value, bytes):
        yield value
    elif value is None or isinstance(value, int | float | str | range | enum.Enum):
        yield repr(value).encode()
    elif dataclasses.is_dataclass(value):
        parts = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    elif isinstance(value, list | tuple):
        parts = value
    elif isinstance(value, Mapping):
        parts = list(value.items())
    elif isinstance(value, set | frozenset):
        parts = sorted(map(digest, value))
    elif kind.__module__.startswith("numpy"):
        content = value.tolist() if value.dtype.hasobject else value.tobytes()
        parts = (str(value.dtype), value.shape, content)
    elif kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame":
        parts = [value.index.to_numpy(), *((name, c.to_numpy()) for name, c in value.items())]
    else:
        raise TypeError(f"cannot key the cache on a {kind.__name__}: pass its content as data")
    yield str(len(parts)).encode()
    for part in parts:
        yield from _pieces(part)


def _hash_package(package: str) -> str:
    folder = paths.PACKAGE / package
    sources = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.py")}
    return digest([(n, sources[n].read_bytes().replace(b"\r\n", b"\n")) for n in sorted(sources)])


# Read at import, so that a long-lived kernel does not file old code's results under new source.
_SOURCES = {
    init.parent.name: _hash_package(init.parent.name)
    for init in paths.PACKAGE.glob("*/__init__.py")
}


def source_hash(package: str) -> str:
    """A hash of the source of one paper's package and of `core`."""
    return digest([_SOURCES["core"], _SOURCES.get(package)])


def package_of(function: Callable[..., Any]) -> str:
    top, _, rest = function.__module__.partition(".")
    return rest.partition(".")[0] if top == "memfront" else "other"


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def entry(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Path:
    """The file that holds, or will hold, the result of this call."""
    if "<" in function.__qualname__ or inspect.ismethod(function):
        raise TypeError(f"only module-level functions can be cached, not {function.__qualname__}")
    package = package_of(function)
    own_source = inspect.getsource(function) if package == "other" else None
    code = (function.__module__, function.__qualname__, source_hash(package), own_source)
    key = digest((code, versions(), args, sorted(kwargs.items())))
    return paths.cache() / "results" / package / f"{key}.entry"


def to_be_redone(path: Path) -> bool:
    """Whether this file of the cache is from before a run that was told to start afresh."""
    since = float(os.environ.get("MEMFRONT_CACHE_SINCE", 0))
    return path.exists() and path.stat().st_mtime < since


def fetch(path: Path) -> Any:
    """The stored result, or MISSING if there is none, it is damaged, or it is to be redone."""
    try:
        if to_be_redone(path):
            return MISSING
        content = path.read_bytes()
    except OSError:
        return MISSING
    payload = content[len(FORMAT) + 32 :]
    if not content.startswith(FORMAT + hashlib.sha256(payload).digest()):
        return MISSING
    return pickle.loads(payload)


def store(path: Path, result: Any) -> None:
    packages = {"core", path.parent.name} & set(_SOURCES)
    if any(_hash_package(package) != _SOURCES[package] for package in packages):
        return  # modules load lazily, so this process may be running a mixture of two versions
    payload = pickle.dumps(result, protocol=5)
    files.write_bytes(path, FORMAT + hashlib.sha256(payload).digest() + payload)


def call(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """`function(*args, **kwargs)`, computed at most once however many processes ask."""
    path = entry(function, *args, **kwargs)
    if (result := fetch(path)) is MISSING:
        with files.lock(path.with_suffix(".lock")):
            if (result := fetch(path)) is MISSING:
                result = function(*args, **kwargs)
                store(path, result)
    return result


def usage() -> dict[str, dict[str, int]]:
    """Entries and bytes, by package."""
    folders = sorted(paths.cache().glob("results/*/"))
    sizes = {f.name: [path.stat().st_size for path in f.glob("*.entry")] for f in folders}
    return {name: {"entries": len(s), "bytes": sum(s)} for name, s in sizes.items() if s}


def clear(package: str = "*") -> int:
    """Remove entries, and nothing else that may share the folder. Returns how many."""
    removed = 0
    for folder in paths.cache().glob(f"results/{package}/"):
        files.sweep_abandoned(folder)
        for path in folder.glob("[0-9a-f]" * 64 + ".*"):
            removed += path.suffix == ".entry"
            path.unlink(missing_ok=True)
    return removed
