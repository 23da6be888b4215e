"""Run generated code against its tests, in a subprocess with limits on time and memory.

This contains accidents. It is no defence against hostile code, which can reach your files.
"""

import ast
import builtins
import json
import os
import secrets
import signal
import site
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path

from memfront.core.errors import InputError, RunError
from memfront.guard.marking.code import FENCE, blocks, parsed
from memfront.guard.problem import Problem

CPU_SECONDS = 3
WALL_SECONDS = 20
MEMORY_BYTES = 2**30
FILE_BYTES = 2**20


def require(allow_code: bool) -> None:
    """Refuse unless the user has allowed generated code, and this system can limit it."""
    if not allow_code:
        raise InputError("scoring these problems runs generated code: allow it with --allow-code")
    if not limits_work():
        raise RunError("this system cannot limit a subprocess's memory, so no code is run")


@cache
def limits_work() -> bool:
    """Tried rather than assumed: Windows has no such limits, and macOS ignores that on memory."""
    too_much = f"import mmap; mmap.mmap(-1, {2 * MEMORY_BYTES})"
    return os.name == "posix" and _runs([], "pass") and not _runs([], too_much)


def passes(code: str, problem: Problem, allow_code: bool = False) -> bool:
    """Whether `code` passes a problem's tests, after the imports and helpers in its question."""
    require(allow_code)
    check_tests(problem)
    given = _given(problem)
    if code[:1] in (" ", "\t"):  # the body of the question's last function
        return _runs([f"{given.rstrip()}\n{code}"], problem.tests)
    return _runs([given if parsed(given) else "", code], problem.tests)


def _given(problem: Problem) -> str:
    found = blocks(problem.question)
    return found[0] if found and (FENCE.search(problem.question) or parsed(found[0])) else ""


@cache
def check_tests(problem: Problem) -> None:
    """Refuse tests that no code could pass, or that any code would."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(problem.tests, "tests", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the tests of problem {problem.id} do not compile: {error}") from None
    given = _given(problem) if parsed(_given(problem)) else ""
    used = {node.id for node in ast.walk(ast.parse(problem.tests)) if isinstance(node, ast.Name)}
    names = "".join(f"{name} = " for name in used - set(dir(builtins)))
    fakes = (f"{names}lambda *_, **__: {result}" for result in ("None", "object()"))
    if _runs([given], problem.tests) or all(_runs([given, f], problem.tests) for f in fakes):
        raise InputError(
            f"the tests of problem {problem.id} pass without a solution, so they cannot fail; "
            "they must call the function and check its result"
        )


def _runs(sources: list[str], tests: str) -> bool:
    token = secrets.token_hex(8)
    limits = {"CPU": CPU_SECONDS, "AS": MEMORY_BYTES, "FSIZE": FILE_BYTES, "CORE": 0, "NPROC": 0}
    job: dict[str, object] = {"token": token, "sources": sources, "tests": tests, "limits": limits}
    job |= {"seconds": WALL_SECONDS, "packages": site.getsitepackages()}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("launcher.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env={"OPENBLAS_NUM_THREADS": "1"},  # and no keys
            start_new_session=True,
        ) as process:
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(json.dumps(job).encode(), timeout=WALL_SECONDS + 1)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        verdict = Path(folder, "passed")
        return verdict.is_file() and verdict.read_bytes() == token.encode()
