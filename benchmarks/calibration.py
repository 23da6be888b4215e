"""The yardstick that makes CPU times comparable between machines."""

import statistics
import time
from collections.abc import Callable

LOOP = "x = 0\nfor i in range(10_000_000): x = (x + i) % 97"


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median CPU time of `work()`, summed over this process's threads."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


def loop_seconds(repeats: int = 3) -> float:
    """The CPU time of one calibration loop, run at module level."""
    return cpu_seconds(lambda: exec(LOOP, {}), repeats)
