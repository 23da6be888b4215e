"""The library's own code, shown in a notebook as it stands today."""

import inspect
import re
import textwrap
from typing import Any

from memfront.core.errors import InputError
from memfront.report.outputs import show_output


def _definition(item: Any) -> Any:
    """What was written, under a property, a numba kernel or another decorator."""
    return inspect.unwrap(getattr(item, "fget", item))


def source(*objects: Any) -> None:
    """Show the source of these functions, methods or classes, highlighted."""
    if not objects:
        raise InputError("report.source needs a function or a class to show")
    texts, names = [], []
    for item in map(_definition, objects):
        try:
            texts.append(textwrap.dedent(inspect.getsource(item)).rstrip())
            names.append(f"{item.__module__}.{item.__qualname__}")
        except (OSError, TypeError, AttributeError):
            name = getattr(item, "__name__", f"a value of type {type(item).__name__}")
            raise InputError(f"{name} is not a function or class with Python source") from None
    text = "\n\n\n".join(texts)
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    shown = {"text/markdown": f"{fence}python\n{text}\n{fence}", "text/plain": text}
    show_output(shown, kind="source", names=names)
