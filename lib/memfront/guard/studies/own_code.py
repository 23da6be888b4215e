"""Users' own markers and verifiers, given as functions or as `file.py:function`."""

import inspect
import math
import numbers
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from memfront.core.errors import InputError, first_line
from memfront.guard.problem import Problem

Function = Callable[[str, Problem], Any]  # of a whole reply
RUNNERS = "runpy|pkgutil"  # whose frames lie between ours and a file's


@dataclass(frozen=True)
class Own:
    """A user's function, whose failures are reported with their file and line."""

    function: Function
    name: str

    def __call__(self, reply: str, problem: Problem) -> float:
        """As a verifier, it may give any number."""
        with _running(f"{self.name} fails on problem {problem.id}"):
            result = self.function(reply, problem)
        if result is None or isinstance(result, re.Match):
            return float(bool(result))
        if getattr(result, "shape", None) == ():  # NumPy's and torch's single values
            result = result.item()
        if not isinstance(result, numbers.Real) or math.isnan(result):
            raise InputError(f"{self.name} must return True, False or a number, not {result!r:.40}")
        return float(result)

    def verdicts(
        self, cases: Sequence[tuple[str, Problem]]
    ) -> list[tuple[bool | None, str | None]]:
        passes = cache(self._passes)
        return [(passes(*case), None) for case in cases]

    def _passes(self, reply: str, problem: Problem) -> bool:
        """As a rule, it may not: only the user knows which grades pass."""
        if (result := self(reply, problem)) not in (0, 1):
            cause = f"must return True or False, not {result:g}; compare it with a pass mark"
            raise InputError(f"{self.name} {cause}")
        return bool(result)


def load(given: str | Function) -> Own:
    if isinstance(given, Own):
        return given
    own = Own(given, getattr(given, "__name__", "function")) if callable(given) else _read(given)
    if inspect.iscoroutinefunction(own.function):
        raise InputError(f"{own.name} is async; wrap it in a plain function, with asyncio.run")
    return own


def _read(given: str) -> Own:
    file, _, name = given.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f"{given!r} must have the form file.py:function")
    if not Path(file).is_file():
        raise InputError("no such file", file)
    sys.path.append(str(Path(file).resolve().parent))  # so that it can import its neighbours
    with _running(f"cannot load {file}"):
        defined = runpy.run_path(file)
    if not callable(defined.get(name)):
        raise InputError(f"defines no function {name!r}", file)
    return Own(defined[name], f"{Path(file).name}:{name}")


@contextmanager
def _running(failure: str) -> Iterator[None]:
    """What a user's code prints goes to the error stream, where it cannot spoil our JSON."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        cause = f"{failure}: {type(error).__name__}: {first_line(error)}"
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if f.filename != __file__ and not re.search(RUNNERS, f.filename)]
        own = [frame for frame in own if frame.filename == own[0].filename]
        raise InputError(cause, *((own[-1].filename, own[-1].lineno) if own else ())) from None
