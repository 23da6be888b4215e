"""Showing that long work goes on: a bar for a person, and a line now and then for a file.

A notebook that papermill or nbval runs shows neither, as its outputs are kept.
"""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import Any, TypeVar

T = TypeVar("T")

LINE_SECONDS = 30


def _request() -> dict[str, Any] | None:
    """What asked this kernel to run the cell. None outside a kernel."""
    shell: Any = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell.get_parent() if hasattr(shell, "kernel") else None


def attended() -> bool:
    """Whether a person is running this cell: only then may a kernel ask for input."""
    return bool((_request() or {}).get("content", {}).get("allow_stdin"))


def progress(
    items: Iterable[T], label: str = "", total: int | None = None, initial: int = 0
) -> Iterator[T]:
    """Yield `items` under a bar. `initial` counts what was done before, towards `total`."""
    import tqdm

    if total is None and isinstance(items, Sized):
        total = initial + len(items)
    if attended():
        from IPython.display import display
        from tqdm.notebook import tqdm_notebook

        bar = tqdm_notebook(items, label, total, leave=False, initial=initial, display=False)
        place = display(bar.container, display_id=True)
        yield from bar
        # JupyterLab itself clears a spent bar only if it had time to draw it.
        place.update({"text/plain": ""}, raw=True)
        return
    if sys.stderr.isatty():
        yield from tqdm.tqdm(items, label, total, leave=False, initial=initial)
        return
    started = written = time.monotonic()
    for done, item in enumerate(items, initial + 1):
        yield item
        if _request() is None and (now := time.monotonic()) - written >= LINE_SECONDS:
            line = tqdm.tqdm.format_meter(done, total, now - started, 0, label, initial=initial)
            print(line, file=sys.stderr, flush=True)
            written = now
