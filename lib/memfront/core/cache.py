"""Results of pure functions, stored under a hash of everything that they depend on.

An entry is a checksum and a pickle. Pickles run code when loaded, so only the owner may enter their
folder; nothing that users exchange is stored this way.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import os
import pickle
import platform
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from memfront.core import files, fingerprints, paths
from memfront.core.fingerprints import digest as digest

P = ParamSpec("P")
R = TypeVar("R")

FORMAT = b"memfront-cache-1\n"
LIBRARIES = ["numba", "numpy", "pandas", "python-sat", "scipy"]
LIBRARIES += ["sentence-transformers", "tokenizers", "torch", "transformers"]
KEY = "[0-9a-f]" * 64
MISSING: Any = object()


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def entry(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Path:
    """The file that holds, or will hold, the result of this call."""
    own = None
    if fingerprints.in_notebook(function):
        own = fingerprints.definition(function)
    elif "<" in function.__qualname__ or inspect.ismethod(function):
        raise TypeError(f"only module-level functions can be cached, not {function.__qualname__}")
    elif not function.__module__.startswith("memfront."):
        own = inspect.getsource(function)
    code = (function.__module__, function.__qualname__, fingerprints.LIBRARY, own)
    key = digest((code, versions(), args, sorted(kwargs.items())))
    return _private(paths.cache() / "results") / fingerprints.paper(function) / f"{key}.entry"


def _private(folder: Path) -> Path:
    """Whatever the umask, and also if an earlier release made the folder."""
    for own in (folder.parent, folder):
        own.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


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
    if fingerprints.library_was_edited():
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


def _kept(package: str) -> dict[str, list[Path]]:
    """The files of each package. Rounded weights count as paper 4's."""
    found = [(path.parent.name, path) for path in paths.cache().glob(f"results/*/{KEY}.*")]
    for pattern in ("results/guard/judgements.jsonl", "int8/*/v*.safetensors"):
        found += [("guard", path) for path in paths.cache().glob(pattern)]
    recorded = paths.cache().glob("recordings/*/*/**/*.*")  # of runs that named no folder
    found += [(path.relative_to(paths.cache()).parts[2], path) for path in recorded]
    kept: dict[str, list[Path]] = {}
    for name, path in sorted(found):
        if path.suffix != ".lock" and package in ("*", name):
            kept.setdefault(name, []).append(path)
    return kept


def usage() -> dict[str, dict[str, int]]:
    """Entries and bytes, by package. A file of replies or of rounded weights is an entry too."""
    return {
        name: {"entries": len(kept), "bytes": sum(path.stat().st_size for path in kept)}
        for name, kept in _kept("*").items()
    }


def clear(package: str = "*") -> int:
    """Remove entries, and nothing else that may share the folder. Returns how many."""
    entries = [path for kept in _kept(package).values() for path in kept]
    locks = paths.cache().glob(f"results/{package}/*{KEY}*.lock")
    for path in [*entries, *locks]:
        path.unlink(missing_ok=True)
    for folder in [*paths.cache().glob("results/*/"), *paths.cache().glob("int8/*/")]:
        files.sweep_abandoned(folder)
    return len(entries)
