"""Users' own markers and verifiers, given as functions or as `file.py:function`."""

import math
import runpy
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memfront.core.errors import InputError, first_line
from memfront.guard.problem import Problem

Judge = Callable[[str, Problem], Any]  # of a whole reply


@dataclass(frozen=True)
class Own:
    """A user's function, whose failures are reported with their file and line."""

    function: Judge
    name: str

    def __call__(self, reply: str, problem: Problem) -> float:
        try:
            result = self.function(reply, problem)
        except Exception as error:
            raise _located(f"{self.name} fails on problem {problem.id}", error) from None
        if isinstance(result, str) or (hasattr(result, "__float__") and math.isnan(result)):
            raise InputError(f"{self.name} must return True or False, not {result!r:.40}")
        return float(result) if hasattr(result, "__float__") else float(bool(result))


def load(given: str | Judge) -> Own:
    if isinstance(given, Own):
        return given
    if callable(given):
        return Own(given, getattr(given, "__name__", "function"))
    file, _, name = given.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f"{given!r} must have the form file.py:function")
    if not Path(file).is_file():
        raise InputError("no such file", file)
    sys.path.append(str(Path(file).resolve().parent))  # so that it can import its neighbours
    try:
        defined = runpy.run_path(file)
    except Exception as error:
        raise _located(f"cannot load {file}", error) from None
    if not callable(defined.get(name)):
        raise InputError(f"defines no function {name!r}", file)
    return Own(defined[name], f"{Path(file).name}:{name}")


def _located(what: str, error: Exception) -> InputError:
    cause = f"{what}: {type(error).__name__}: {first_line(error)}"
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [
        frame
        for frame in frames
        if "runpy" not in frame.filename and "pkgutil" not in frame.filename
    ]
    own = [frame for frame in own if frame.filename == own[0].filename]
    return InputError(cause, own[-1].filename, own[-1].lineno) if own else InputError(cause)
