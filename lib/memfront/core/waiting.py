"""Showing that long work goes on: on a terminal, and in a notebook that a person is running.

Nothing is left behind when the work ends, and nothing is shown under papermill or nbval.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

REDRAW_SECONDS = 0.2

_lines: dict[object, str] = {}  # of the work in hand, outermost first
_boards: dict[str, Any] = {}  # the running cell's one display, by the id of its request


def _request() -> str | None:
    """The id of the cell's request, if a person made it: only then can a kernel ask for input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    request = shell.get_parent() if hasattr(shell, "kernel") and shell else None
    asked = request and request.get("content", {}).get("allow_stdin")
    return request["header"]["msg_id"] if request and asked else None


def attended() -> bool:
    """Whether a person is running this cell, rather than papermill or nbval."""
    return _request() is not None


def _draw(request: str) -> None:
    from IPython.display import display

    shown = {"text/plain": "\n".join(_lines.values())} if _lines else {}
    if request in _boards:
        _boards[request].update(shown or {"text/plain": ""}, raw=True)
    elif shown:
        _boards.clear()
        _boards[request] = display(shown, raw=True, display_id=True)


@contextmanager
def working(text: str) -> Iterator[Callable[[str], None]]:
    """In a notebook, show `text` while the block runs. Gives a function that changes the text."""
    request, key = _request(), object()

    def change(text: str) -> None:
        if request:
            _lines[key] = text
            _draw(request)

    change(text)
    try:
        yield change
    finally:
        if request:
            del _lines[key]
            _draw(request)


def progress(
    items: Iterable[T], label: str = "", total: int | None = None, initial: int = 0
) -> Iterator[T]:
    """Yield `items` under a bar. `initial` counts what was done before, towards `total`."""
    from tqdm import tqdm

    if total is None and isinstance(items, Sized):
        total = initial + len(items)
    if not _request():
        yield from tqdm(items, label, total, leave=False, initial=initial, disable=None, delay=1)
        return
    started = drawn = time.monotonic()

    def bar(done: int) -> str:
        seconds = time.monotonic() - started
        return tqdm.format_meter(done, total, seconds, 80, label, initial=initial)

    with working(bar(initial)) as change:
        for done, item in enumerate(items, initial + 1):
            yield item
            if time.monotonic() - drawn > REDRAW_SECONDS:
                drawn = time.monotonic()
                change(bar(done))
