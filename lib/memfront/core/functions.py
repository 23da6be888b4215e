"""Calling a function that a user has given in place of a name, so that its faults name it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memfront.core.errors import InputError, first_line


def name_of(function: object) -> str:
    """A function's own name. Anything else, such as a built-in's name, is shown as text."""
    return str(getattr(function, "__name__", function))


def call(role: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`. `role` says what it stands for, such as "eviction rule"."""
    try:
        return function(*arguments)
    except Exception as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise InputError(f"the {role} {name_of(function)} raised {cause}") from error


def numbers(
    role: str, function: Callable[..., Any], shape: tuple[int, ...], *arguments: Any
) -> NDArray[Any]:
    """As `call`, for a function that must return finite numbers of this shape."""
    returned = call(role, function, *arguments)
    wanted = f"the {role} {name_of(function)} must return finite numbers of shape {shape}"
    try:
        found = np.asarray(returned)
    except (ValueError, TypeError, RuntimeError):
        raise InputError(f"{wanted}, not {returned!r:.60}") from None
    if found.dtype.kind not in "biuf" or not np.isfinite(found).all():
        raise InputError(f"{wanted}, not {returned!r:.60}")
    if found.shape != shape:
        raise InputError(f"{wanted}, not of shape {found.shape}")
    return found
