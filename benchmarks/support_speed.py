"""Paper 1: the 14 runs and one very large run, against the calibration loop.

The authors' script takes 200 calibration loops for the 14 runs.
"""

import resource
import sys
import tempfile

from calibration import cpu_seconds, loop_seconds, timed

from memfront.support import PHASES
from memfront.support.runs import measure

AUTHORS_LOOPS = 200
LARGE = "--modulus 10007 --slot_capacity 10007 --eval_lengths 24 --eval_examples 256"
LARGE += " --eval_k 0,1,2,4,8,12,16,24"


def large_run(folder: str, label: str) -> None:
    """The whole command in a new process, with no cached result."""
    with tempfile.TemporaryDirectory() as cache:
        variables = {"MEMFRONT_CACHE": cache, "NUMBA_CACHE_DIR": folder}
        command = [sys.executable, "-m", "memfront", "support", "run", *LARGE.split()]
        wall, cpu, _ = timed([*command, "--output_dir", f"{folder}/run"], env=variables)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"p = S = 10,007, {label}: {cpu:.1f} s CPU, {wall:.1f} s wall, {megabytes:.0f} MB")


if __name__ == "__main__":
    measure(PHASES["smoke"])  # compile
    loop = loop_seconds()
    seconds = cpu_seconds(lambda: [measure(phase) for phase in PHASES.values()], repeats=5)
    print(f"calibration loop: {loop:.2f} s")
    print(f"14 runs: {seconds:.2f} s = {seconds / loop:.2f} loops")
    print(f"against the authors: {AUTHORS_LOOPS * loop / seconds:.0f} times faster")
    with tempfile.TemporaryDirectory() as scratch:
        large_run(scratch, "compiling")
        large_run(scratch, "compiled")
