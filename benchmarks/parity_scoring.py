"""CPU time of scoring the full tier-3 scan, in calibration loops, and its growth with length.

Run: python benchmarks/parity_scoring.py [--scaling]. Only a Unix reports the time of a command.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from calibration import cpu_seconds, loop_seconds, timed

from memfront import parity
from memfront.parity.benchmark.scoring import score_on

AUTHORS_LOOPS = 26.5  # their scorer on the same work, measured once against the same loop
ROUNDS = 3
# The child reports its own peak, since a forked process starts with its parent's.
COMMAND = """
import sys
from memfront.cli import main
status = main(sys.argv[1:])
if sys.platform == "linux":
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
sys.exit(status)
"""


def command(*arguments: object) -> tuple[float, str]:
    """CPU seconds of `memfront parity ...` in a new process, and the last line that it prints."""
    run = timed([sys.executable, "-c", COMMAND, "parity", *map(str, arguments)])
    return run.cpu, run.printed.splitlines()[-1]


def scoring(path: Path) -> None:
    text, dev = path.read_text(), parity.suite("tier3")
    circuit = parity.parse(text)
    stages = {
        "suite": lambda: parity.suite("tier3"),
        "parse": lambda: parity.parse(text),
        "run": lambda: score_on(circuit, dev),
        "all three": lambda: score_on(parity.parse(text), parity.suite("tier3")),
    }
    print(score_on(circuit, dev))
    loops: dict[str, list[float]] = {}
    for _ in range(ROUNDS):  # the yardstick alternates with the work, as the machine's speed drifts
        loop = loop_seconds(1)
        seconds = {name: cpu_seconds(work, repeats=3) for name, work in stages.items()}
        seconds["whole command, --fresh"] = command("score", path, "--task=tier3", "--fresh")[0]
        for name, value in seconds.items():
            loops.setdefault(name, []).append(value / loop)
    for name, values in loops.items():
        print(f"{name:24} {statistics.median(values):.3f} loops")
    print(f"{AUTHORS_LOOPS / statistics.median(loops['all three']):.0f} times the authors' speed")


def scaling(path: Path) -> None:
    """Repeat the scan's instructions, which leaves it a valid solver."""
    first, *body, last = path.read_text().splitlines(keepends=True)
    longer, loop = path.with_name("longer.ir"), loop_seconds(1)
    for copies in (1, 3, 6, 12):
        with longer.open("w") as file:
            file.writelines([first, *["".join(body)] * copies, last])
        seconds, peak = command("score", longer, "--task=tier3", "--cap=25000000")
        memory = f"{int(peak) / 1024:.0f} MiB" if peak.isdigit() else ""
        print(f"{copies * len(body):>12,} instructions: {seconds / loop:.2f} loops {memory}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        parity.save(parity.build("scan", "tier3"), scan := Path(folder, "scan.ir"))
        (scaling if "--scaling" in sys.argv else scoring)(scan)
