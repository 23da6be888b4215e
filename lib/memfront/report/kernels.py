"""Making Jupyter start the interpreter that runs memfront, and leaving no kernel behind."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client import AsyncKernelManager

from memfront.core import files


class QuietKernelManager(AsyncKernelManager):
    """A kernel's own streams only repeat what its notebook holds, and would garble the progress."""

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(**options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@contextmanager
def own_kernel(variables: Mapping[str, str]) -> Iterator[None]:
    """In the block, `python3` is this interpreter with `variables` set, whatever is installed."""
    before = os.environ.get("JUPYTER_PATH")
    with tempfile.TemporaryDirectory(prefix="memfront-") as folder:
        specification = {
            "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
            "display_name": "Python 3",
            "language": "python",
            # Jupyter expands $NAME in these values.
            "env": {name: value.replace("$", "$$") for name, value in variables.items()},
        }
        files.write_json(Path(folder, "kernels", "python3", "kernel.json"), specification)
        os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, [folder, before]))
        try:
            yield
        finally:
            os.environ.pop("JUPYTER_PATH")
            if before is not None:
                os.environ["JUPYTER_PATH"] = before


def kill_kernels() -> None:
    """Kill the kernels that this process started, and whatever they started."""
    doomed = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "ipykernel_launcher" in child.cmdline():
                doomed += [child, *child.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(doomed, timeout=3)
