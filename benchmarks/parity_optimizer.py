"""The optimiser's gain and CPU time, on the full tier-3 scan or on the files named.

Run: python benchmarks/parity_optimizer.py [FILE...]. A file with the inputs and outputs of a task
is optimised for that task.
"""

import sys
import time
from pathlib import Path

from calibration import loop_seconds

from memfront import parity

SHAPES = {(task.spec.inputs, task.spec.outputs): task for task in parity.TASKS.values()}

if __name__ == "__main__":
    circuits = {Path(name).name: parity.load(name) for name in sys.argv[1:]}
    parity.optimize(parity.build("isd", "tier1"), "tier1", steps=3)  # loads the kernels
    loop = loop_seconds(1)
    for name, circuit in (circuits or {"full scan": parity.build("scan", "tier3")}).items():
        start = time.process_time()
        better = parity.optimize(circuit, SHAPES.get((len(circuit.inputs), len(circuit.outputs))))
        seconds = time.process_time() - start
        print(
            f"{name:45} {circuit.energy:>11,} {better.energy:>11,} "
            f"{circuit.energy / better.energy:6.2f}x {seconds:6.1f} s {seconds / loop:6.1f} loops"
        )
