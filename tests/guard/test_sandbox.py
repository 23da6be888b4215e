import pytest

from memfront import guard
from memfront.core import datasets
from memfront.core.errors import InputError, RunError
from memfront.guard.marking import sandbox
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
        (RIGHT + "while True: pass", False),
        (RIGHT + "import time; time.sleep(60)", False),
        (RIGHT + "block = bytearray(2**31)", False),
        (RIGHT + "import os; assert 'MEMFRONT_API_KEY' not in os.environ", True),
    ],
)
def test_programs(code, passes, monkeypatch):
    monkeypatch.setattr(sandbox, "CPU_SECONDS", 1)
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
