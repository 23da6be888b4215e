"""Hashes of data, and of the code that a function's result can depend on."""

import dataclasses
import dis
import enum
import functools
import hashlib
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from types import CodeType
from typing import Any

from memfront.core import paths

PAPERS = ("support", "parity", "memory", "guard")
# Modules and subpackages of these names only present results, so editing them discards none.
DRAWING = {"plots", "style"}
REPORTING = DRAWING | {"tables", "analysis"}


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

    def hash(self, read: Callable[[str], dict[tuple[str, ...], str]] = _SOURCES.__getitem__) -> str:
        """Of the source as it was when this process began."""
        modules = [item for package in ("core", *self.packages) for item in read(package).items()]
        return digest([(name, text) for name, text in modules if self.left_out.isdisjoint(name)])

    def edited(self) -> bool:
        return self.hash(_read_package) != self.hash()


def in_notebook(item: Any) -> bool:
    """Whether a notebook, or a script, defined this function or class."""
    return getattr(item, "__module__", None) == "__main__"


def reach(function: Callable[..., Any]) -> Reach:
    """A library function's own package; or the papers that a notebook has imported."""
    if in_notebook(function):
        names = [_origin(value) for value in inspect.unwrap(function).__globals__.values()]
        names += [f"memfront.{part}" for part in _imported(function)]
        used = {name.split(".")[1] for name in names if name.startswith("memfront.")}
        return Reach(tuple(paper for paper in PAPERS if paper in used), frozenset(DRAWING))
    top, *parts = function.__module__.split(".")
    left_out = next(names for names in (REPORTING, DRAWING, set()) if names.isdisjoint(parts))
    return Reach(tuple(parts[:1]) if top == "memfront" else (), frozenset(left_out))


def _origin(value: Any) -> str:
    if inspect.ismodule(value):
        return value.__name__
    return str(
        (value if inspect.isroutine(value) or inspect.isclass(value) else type(value)).__module__
    )


def _imported(function: Callable[..., Any]) -> set[str]:
    """The words in a function's own code that may name a package: `parity`, however it is got."""
    codes = _nested(inspect.unwrap(function).__code__)
    return {part for code in codes for name in code.co_names for part in name.split(".")}


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def definition(item: Any, within: Collection[int] = ()) -> Any:
    """A notebook's function as data: its code, and each function, class and value it names."""
    if inspect.ismodule(item):
        return item.__name__
    if isinstance(item, property | functools.cached_property):
        item = item.fget if isinstance(item, property) else item.func
    if isinstance(item, list | tuple | dict):  # which may hold functions
        members = item.items() if isinstance(item, dict) else item
        return type(item).__name__, [definition(member, within) for member in members]
    item = inspect.unwrap(item)
    if not (inspect.isroutine(item) or inspect.isclass(item)):
        return digest(item), definition(type(item), within)
    if inspect.ismethod(item):
        return definition([item.__self__, item.__func__], within)
    if not in_notebook(item) or id(item) in within:
        return getattr(item, "__module__", None), item.__qualname__
    within = {*within, id(item)}
    if inspect.isclass(item):
        own = {name: value for name, value in vars(item).items() if _is_written(name, value)}
        return item.__qualname__, definition([item.__bases__, own], within)
    return _function(item, within)


def _function(item: Any, within: Collection[int]) -> Any:
    codes = list(_nested(item.__code__))
    steps = [step for code in codes for step in dis.get_instructions(code)]
    named = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    used = {name: item.__globals__[name] for name in sorted(named & item.__globals__.keys())}
    cells = [cell.cell_contents for cell in item.__closure__ or ()]
    used |= dict(zip(item.__code__.co_freevars, cells, strict=True))
    used["its defaults"] = item.__defaults__, item.__kwdefaults__
    found = []
    for name, value in used.items():
        try:
            found.append((name, definition(value, within)))
        except TypeError as error:
            raise TypeError(f"{item.__name__} uses {name}: {error}") from None
    return [_instructions(code) for code in codes], found


def _is_written(name: str, member: Any) -> bool:
    """Whether a class's author wrote this member, rather than Python or a dataclass."""
    if name.startswith("__annotate"):  # Python 3.14 makes a function of the annotations
        return False
    if inspect.isfunction(member := inspect.unwrap(member)):
        return in_notebook(member) and member.__code__.co_filename != "<string>"
    described = isinstance(member, property | functools.cached_property)
    return described or not (name.startswith("_") or hasattr(member, "__get__"))


def _instructions(code: CodeType) -> Any:
    """What the code does, without its comments, its lines or its cell's number."""
    constants = [
        sorted(map(repr, c)) if isinstance(c, frozenset) else repr(c)
        for c in code.co_consts
        if not isinstance(c, CodeType)
    ]
    return code.co_code, constants, code.co_names, code.co_varnames
