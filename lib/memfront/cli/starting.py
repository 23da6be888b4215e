"""Shortening the imports of a command whose own work takes little longer than they do."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quickly(library: str, without: tuple[str, ...]) -> Iterator[None]:
    """In the block, `library` does not find these optional modules, and no garbage is collected.

    Imports leave none worth collecting. If `library` is loaded already, nothing changes.
    """
    if library in sys.modules:
        yield
        return
    hidden = [name for name in without if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        gc.enable()
