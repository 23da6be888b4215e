"""Run generated code against its tests, in a subprocess with limits on time and memory.

This contains accidents. It is no defence against hostile code, which can reach your files.
"""

import ast
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from memfront.core.errors import InputError, RunError
from memfront.guard.marking.extraction import extract_code
from memfront.guard.problem import Problem

CPU_SECONDS = 3
WALL_SECONDS = 20
MEMORY_BYTES = 2**30
FILE_BYTES = 2**20

# Success is a token written after the tests, so that code cannot pass by exiting early.
LAUNCHER = """
import resource, sys
def main(token, seconds, memory, size):
    limits = {"CPU": seconds, "AS": memory, "FSIZE": size, "CORE": 0, "NPROC": 0}
    for name, limit in limits.items():
        resource.setrlimit(getattr(resource, "RLIMIT_" + name), (int(limit), int(limit)))
    with open("passed", "w") as verdict, open("program.py", encoding="utf-8") as program:
        exec(program.read(), {"__name__": "candidate"})
        verdict.write(token)
main(input(), *sys.argv[1:])
"""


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
    return os.name == "posix" and _runs("pass") and not _runs(too_much)


def passes(code: str, problem: Problem, allow_code: bool = False) -> bool:
    """Whether `code` passes a problem's tests, after the imports and helpers in its question."""
    require(allow_code)
    given = extract_code(problem.question) or ""
    try:
        ast.parse(given)
    except SyntaxError:
        given = ""
    return _runs(f"{given}\n{code}\n\n{problem.tests}\n")


def _runs(program: str) -> bool:
    token = secrets.token_hex(8)
    limits = map(str, (CPU_SECONDS, MEMORY_BYTES, FILE_BYTES))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "program.py").write_text(program, encoding="utf-8", errors="replace")
        with subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", LAUNCHER, *limits],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env={},  # no keys
            start_new_session=True,
        ) as process:
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(f"{token}\n".encode(), timeout=WALL_SECONDS)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        verdict = Path(folder, "passed")
        return verdict.is_file() and verdict.read_bytes() == token.encode()
