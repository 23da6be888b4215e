"""Install the CPU build of torch from an index, before pip would fetch gigabytes of CUDA.

    python cpu_torch.py INDEX

It never fails: whatever it cannot do, it says, and the usual install goes on.
"""

import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

PATIENCE = 5  # seconds for the index to answer
CONSTRAINTS = Path(__file__).with_name("constraints.txt")


def answers(index: str) -> bool:
    """In a thread, since looking up a host's name has no time-out of its own."""
    answered = threading.Event()

    def ask() -> None:
        try:
            urlopen(f"{index.rstrip('/')}/torch/", timeout=PATIENCE).close()
        except (OSError, ValueError):
            return
        answered.set()

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(PATIENCE)
    return answered.is_set()


def main(index: str) -> None:
    if not index or sys.platform != "linux" or find_spec("torch"):
        return
    usual = "Going on in the usual way, which may download about 3 GB of CUDA."
    if not answers(index):
        print(f"{index} cannot be reached. {usual}")
        return
    print("Installing the CPU build of torch. For a GPU, start again with: make TORCH_INDEX=")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--constraint", str(CONSTRAINTS)]
    if subprocess.run([*pip, "--index-url", index, "torch"]).returncode:
        print(f"{index} gave no torch for this machine. {usual}")


if __name__ == "__main__":
    main(sys.argv[1])
