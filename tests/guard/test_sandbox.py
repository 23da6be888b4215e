import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from memfront import guard
from memfront.core import datasets
from memfront.core.errors import InputError, RunError
from memfront.guard.backends.sampling import Reply
from memfront.guard.marking import sandbox
from memfront.guard.studies.scoring import grade
from memfront.guard.tasks.benchmarks import programming

pytestmark = pytest.mark.skipif(not sandbox.limits_work(), reason="no limits on this system")
PROBLEM = programming("p", 'import math\ndef f(x):\n    """Its root."""', "assert f(9) == 3")
RIGHT = "def f(x):\n    return math.sqrt(x)\n"


@pytest.mark.parametrize(
    ("code", "passes"),
    [
        (RIGHT, True),
        (RIGHT + "if __name__ == '__main__':\n    f(input())", True),
        ("def f(x):\n    return x", False),
        ("def f(x:", False),
        ("raise SystemExit(0)", False),
        ("import numpy\ndef f(x):\n    return numpy.sqrt(x)", True),
        (RIGHT + "while True: pass", False),
        (RIGHT + "import time; time.sleep(60)", False),
        (RIGHT + "block = bytearray(2**31)", False),
        (RIGHT + "import os; assert 'MEMFRONT_API_KEY' not in os.environ", True),
    ],
)
def test_programs(code, passes, monkeypatch):
    monkeypatch.setattr(sandbox, "CPU_SECONDS", 3 if passes else 1)
    monkeypatch.setattr(sandbox, "WALL_SECONDS", 20 if passes else 2)
    monkeypatch.setenv("MEMFRONT_API_KEY", "made-up")
    assert sandbox.passes(code, PROBLEM, allow_code=True) == passes


def test_no_code_runs_without_leave_or_without_limits(monkeypatch):
    with pytest.raises(InputError, match="--allow-code"):
        sandbox.passes(RIGHT, PROBLEM)
    monkeypatch.setattr(sandbox, "limits_work", lambda: False)
    with pytest.raises(RunError, match="no code is run"):
        sandbox.passes(RIGHT, PROBLEM, allow_code=True)


def test_humanevals_own_solutions_pass(shared):
    rows = datasets.load("humaneval", "test", shared / "datasets")
    pairs = list(zip(rows, guard.load_task("humaneval", None, shared / "datasets"), strict=True))
    for row, problem in pairs[::16]:
        assert sandbox.passes(row.text("prompt") + row.text("canonical_solution"), problem, True)
        assert not sandbox.passes("", problem, True)


CASES = [
    *map(
        json.loads,
        Path(__file__).with_name("files").joinpath("code.jsonl").read_text().splitlines(),
    )
]
UNIT = "import unittest\nclass T(unittest.TestCase):\n def test(s): s.assertEqual(f(1), 2)\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_code_as_models_write_it(case):
    problem = guard.Problem("p", case["question"], tests=case["tests"])
    if case["tests"].startswith("def check"):
        with pytest.raises(InputError, match="problem p pass without a solution"):
            grade(Reply(case["text"], 0, 0), problem, True)
    else:
        assert grade(Reply(case["text"], 0, 0), problem, True).strict_correct == case["right"]


@pytest.mark.parametrize(
    "tests",
    [
        UNIT,
        UNIT + "if __name__ == '__main__': unittest.main()",
        "def test_f(): assert f(1) == 2",
        "class TestF:\n def test_it(self): assert f(1) == 2",
        "if __name__ == '__main__': assert f(1) == 2",
    ],
)
def test_tests_in_any_style_tell_right_from_wrong(tests):
    problem = guard.Problem("p", "Write f.", tests=tests)
    assert [sandbox.passes(f"f = lambda x: x + {n}", problem, True) for n in (1, 0)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("tests", ["assert f(1) ==", "f(1) == 2", "assert (f(1), 2)", "pass"])
def test_tests_that_cannot_fail_or_compile_are_refused(tests):
    with pytest.raises(InputError, match="tests of problem p7"):
        sandbox.check_tests(guard.Problem("p7", "Write f.", tests=tests))


def test_a_child_ends_at_its_limit_though_memfront_is_killed():
    script = "from memfront.guard.marking import sandbox as s; s.WALL_SECONDS = 3\n"
    script += "s._runs(['import time; time.sleep(600)'], '')"
    with psutil.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as parent:
        while len(children := parent.children(recursive=True)) < 2 and parent.poll() is None:
            time.sleep(0.02)
        parent.kill()
    _, alive = psutil.wait_procs(children, timeout=30)
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
