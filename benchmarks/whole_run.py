"""`memfront reproduce` from an empty cache and then again, against the calibration loop.

Nothing compiled is reused, so the first run is that of a new install. Download the models first.
"""

import argparse
import os
import statistics
import sys
import tempfile

from calibration import loop_seconds, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", type=int, default=3, help="Repeat the run this many times.")
    loops, runs = [loop_seconds()], []
    with tempfile.TemporaryDirectory() as folder:
        caches = {"MEMFRONT_CACHE": f"{folder}/cache", "NUMBA_CACHE_DIR": f"{folder}/compiled"}
        command = [sys.executable, "-m", "memfront", "reproduce", "--out", f"{folder}/out"]
        for _ in range(1 + parser.parse_args().again):
            runs.append(timed(command, env=os.environ | caches))
            loops.append(loop_seconds())
    loop = statistics.median(loops)
    print(f"A loop takes {loop:.2f} s ({min(loops):.2f} to {max(loops):.2f}).")
    for number, (wall, cpu, _) in enumerate(runs, 1):
        print(f"Run {number}: {wall:.1f} s of wall time, {cpu:.0f} of CPU, {cpu / loop:.0f} loops")


if __name__ == "__main__":
    main()
