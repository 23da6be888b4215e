"""The yardstick that makes CPU times comparable between machines."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

LOOP = "x = 0\nfor i in range(10_000_000): x = (x + i) % 97"


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median CPU time of `work()`, summed over this process's threads."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


class Timed(NamedTuple):
    wall: float
    cpu: float  # with that of its own children; only a Unix reports it
    printed: str


def timed(command: Sequence[str], **options: Any) -> Timed:
    """Run a command in a new process. `options` go to `subprocess.run`."""
    before, started = os.times(), time.monotonic()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options)
    wall, after = time.monotonic() - started, os.times()
    return Timed(wall, sum(after[2:4]) - sum(before[2:4]), done.stdout)


def loop_seconds(repeats: int = 3) -> float:
    """The CPU time of one calibration loop, run at module level."""
    return cpu_seconds(lambda: exec(LOOP, {}), repeats)
