"""Hashes of data, and of the code that a function's result can depend on."""

import dataclasses
import enum
import hashlib
import inspect
import symtable
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from memfront.core import paths

PAPERS = ("support", "parity", "memory", "guard")


def in_notebook(item: Any) -> bool:
    """Whether a notebook, or a script, defined this function or class."""
    return getattr(item, "__module__", None) == "__main__"


def digest(value: Any) -> str:
    """SHA-256 of a value's content, the same in every process."""
    hasher = hashlib.sha256()
    for piece in _pieces(value):
        hasher.update(len(piece).to_bytes(8, "little") + piece)
    return hasher.hexdigest()


def _pieces(value: Any) -> Iterator[bytes]:
    if in_notebook(kind := type(value)):
        raise TypeError(f"cannot key the cache on {kind.__name__}, a class of the notebook")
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
    elif kind.__module__.startswith("pandas") and kind.__name__ == "Series":
        parts = [value.to_frame()]
    elif kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame":
        parts = [value.index.to_numpy(), *((name, c.to_numpy()) for name, c in value.items())]
    else:
        raise TypeError(f"cannot key the cache on a {kind.__name__}: pass its content as data")
    yield str(len(parts)).encode()
    for part in parts:
        yield from _pieces(part)


_MODULES = [
    path
    for path in sorted(paths.PACKAGE.glob("*/**/*.py"))
    if path.relative_to(paths.PACKAGE).parts[0] not in ("report", "cli")  # they only present
]
# Read at import, so that a long-lived kernel does not file old code's results under new source.
_STAMPS = {path: path.stat().st_mtime_ns for path in _MODULES}
LIBRARY = digest([(path.name, path.read_text("utf-8")) for path in _MODULES])


def library_was_edited() -> bool:
    """Since this process imported it."""
    return any(not p.exists() or p.stat().st_mtime_ns != then for p, then in _STAMPS.items())


def paper(function: Callable[..., Any]) -> str:
    """The paper that a function belongs to, or that its notebook has imported; or "other"."""
    names = [function.__module__]
    if in_notebook(function):
        variables = inspect.unwrap(function).__globals__.values()
        names = [value.__name__ for value in variables if inspect.ismodule(value)]
    packages = {name.split(".")[1] for name in names if name.startswith("memfront.")}
    return next((name for name in PAPERS if name in packages), "other")


def source(function: Callable[..., Any]) -> str:
    if not inspect.isfunction(inspect.unwrap(function)) or "<" in function.__qualname__:
        raise TypeError(f"only a `def` at the top level can be cached, not {function.__qualname__}")
    return inspect.getsource(function)


def definition(item: Any, within: Collection[Any] = ()) -> Any:
    """A notebook's function as data: its text, and each function and value that the text names."""
    if inspect.ismodule(item):
        return item.__name__
    if inspect.ismethod(item):
        return definition(item.__self__, within), item.__name__
    if not (inspect.isroutine(item) or inspect.isclass(item)):
        return digest(item)
    if not in_notebook(item) or item in within:
        return getattr(item, "__module__", None), item.__qualname__
    text, plain = source(item), inspect.unwrap(item)
    named = _globals(symtable.symtable(text, "a cell", "exec")) & plain.__globals__.keys()
    used = {name: plain.__globals__[name] for name in sorted(named)}
    used["its defaults"] = plain.__defaults__, plain.__kwdefaults__
    for name, value in used.items():
        try:
            used[name] = definition(value, {*within, item})
        except TypeError as error:
            raise TypeError(f"{item.__name__} uses {name}: {error}") from None
    return text, used


def _globals(scope: symtable.SymbolTable) -> set[str]:
    own = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    return own.union(*map(_globals, scope.get_children()))
