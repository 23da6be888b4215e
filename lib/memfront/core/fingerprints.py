"""Hashes of data, and of the code that a function's result can depend on."""

import dataclasses
import enum
import hashlib
import inspect
import re
import symtable
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from memfront.core import paths

PAPERS = ("support", "parity", "memory", "guard")
# Modules and subpackages of these names only present results, so editing them discards none.
DRAWING = {"plots", "style"}
REPORTING = DRAWING | {"tables", "analysis"}
# These modules of core only fetch, carry and store: what they read reaches a unit as an argument.
PLUMBING = {"cache", "errors", "files", "fingerprints", "parallel", "paths", "profiles", "waiting"}
PLUMBING |= {"datasets", "readers", "recordings", "sheets"}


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


def _read_package(package: str) -> dict[tuple[str, ...], str]:
    """The hash of each module's text, by the parts of its name."""
    folder = paths.PACKAGE / package
    return {
        path.relative_to(folder).with_suffix("").parts: digest(path.read_text("utf-8"))
        for path in sorted(folder.rglob("*.py"))
    }


# Read at import, so that a long-lived kernel does not file old code's results under new source.
_SOURCES = {
    p.parent.name: _read_package(p.parent.name) for p in paths.PACKAGE.glob("*/__init__.py")
}


@dataclasses.dataclass(frozen=True)
class Reach:
    """The library's modules that a function can depend on."""

    packages: tuple[str, ...]  # besides core
    left_out: frozenset[str]
    may_read: bool = False  # a notebook's function may hand a file to the library

    def hash(self, read: Callable[[str], dict[tuple[str, ...], str]] = _SOURCES.__getitem__) -> str:
        """Of the source as it was when this process began."""
        modules = [
            item for item in read("core").items() if self.may_read or PLUMBING.isdisjoint(item[0])
        ]
        modules += [item for package in self.packages for item in read(package).items()]
        return digest([(name, text) for name, text in modules if self.left_out.isdisjoint(name)])

    def edited(self) -> bool:
        return self.hash(_read_package) != self.hash()


def reach(function: Callable[..., Any]) -> Reach:
    """A library function's own package; or the papers that a notebook has imported."""
    if in_notebook(function):
        names = [_origin(value) for value in inspect.unwrap(function).__globals__.values()]
        used = {name.split(".")[1] for name in names if name.startswith("memfront.")}
        used |= set(re.findall(r"\w+", source(function)))  # it may import one itself
        return Reach(tuple(paper for paper in PAPERS if paper in used), frozenset(DRAWING), True)
    top, *parts = function.__module__.split(".")
    left_out = next(names for names in (REPORTING, DRAWING, set()) if names.isdisjoint(parts))
    return Reach(tuple(parts[:1]) if top == "memfront" else (), frozenset(left_out))


def _origin(value: Any) -> str:
    if inspect.ismodule(value):
        return value.__name__
    return str(
        (value if inspect.isroutine(value) or inspect.isclass(value) else type(value)).__module__
    )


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
