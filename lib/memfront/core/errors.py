"""The two failures that a user is told about in one line."""

import os
import re
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input: names the file, the line and the cause. The command line exits with 2."""

    def __init__(
        self, cause: str, path: str | os.PathLike[str] | None = None, line: int | None = None
    ) -> None:
        self.cause, self.path, self.line = cause, path, line
        place = [os.fspath(path)] if path is not None else []
        if line is not None:
            place.append(f"line {line}")
        super().__init__(f"{', '.join(place)}: {cause}" if place else cause)


class RunError(RuntimeError):
    """The input was fine, but the work could not be done. The command line exits with 1."""


def unknown(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """The error for a mistyped name, which lists the valid ones."""
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(map(str, valid))}")


def printable(text: str) -> str:
    """Users', models' and servers' text, with the codes that would steer a terminal spelt out."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda code: ascii(code[0])[1:-1], text)


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit one of our messages."""
    return next((line for line in str(error).splitlines() if line.strip()), type(error).__name__)
