"""The script that the sandbox starts. It imports nothing of memfront.

Success is a token written after the tests, so that code cannot pass by exiting early.
"""

import json
import os
import resource
import signal
import sys
import types
from typing import Any


def run_tests(source: str, names: dict[str, Any]) -> None:
    """As a script, and then the tests that it defines for pytest or unittest."""
    if "unittest" in source:
        import unittest

        unittest.main = lambda *_, **__: None  # type: ignore[assignment]
    before = dict(names)
    names["__name__"] = "__main__"
    exec(source, names)
    for name, test in list(names.items()):
        if before.get(name) is test:
            continue
        if isinstance(test, types.FunctionType) and name.startswith("test"):
            if not test.__code__.co_argcount:
                test()
        elif isinstance(test, type) and hasattr(test, "assertEqual"):
            suite = unittest.defaultTestLoader.loadTestsFromTestCase(test)
            assert suite.run(unittest.TestResult()).wasSuccessful()
        elif isinstance(test, type) and name.startswith("Test"):
            for method in (method for method in vars(test) if method.startswith("test")):
                getattr(test(), method)()


def main() -> None:
    job = json.load(sys.stdin)
    if os.fork():  # this half only watches, so the limit holds even if memfront is killed
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(0, signal.SIGKILL))
        signal.alarm(job["seconds"])
        os.wait()
        os.killpg(0, signal.SIGKILL)
    for name, limit in job["limits"].items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))
    sys.path += job["packages"]
    module = sys.modules["candidate"] = types.ModuleType("candidate")
    with open("passed", "w") as verdict:  # noqa: PTH123
        for source in job["sources"]:
            exec(source, vars(module))
        run_tests(job["tests"], vars(module))
        verdict.write(job["token"])


if __name__ == "__main__":
    main()
