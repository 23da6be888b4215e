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
from jupyter_core.utils import run_sync

from memfront.core import files

# Importing and drawing make many objects that live on, and the collector would keep visiting them.
TUNING = "--IPKernelApp.code_to_run=__import__('gc').set_threshold(50_000)"
RESET = "__import__('gc').freeze(); get_ipython().reset()"


class Kernel(AsyncKernelManager):
    """A kernel that papermill starts, and that outlives a notebook until it is closed."""

    connected: Any = None  # papermill opens a client for each notebook, and closes none

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        # Its own streams only repeat what its notebook holds, and would garble the progress.
        await super().start_kernel(**options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def client(self, **options: Any) -> Any:
        """A later notebook finds the modules imported, and every variable gone."""
        earlier, self.connected = self.connected, super().client(**options)
        if earlier:
            earlier.stop_channels()
            self.connected.execute(RESET, silent=True)
        return self.connected

    def close(self) -> None:
        if self.connected:
            self.connected.stop_channels()
        if self.has_kernel:
            run_sync(self.shutdown_kernel)(now=True)  # a graceful shutdown can hang


@contextmanager
def own_kernel(variables: Mapping[str, str]) -> Iterator[None]:
    """In the block, `python3` is this interpreter with `variables` set, whatever is installed."""
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # Colab's ipykernel would warn
    before = os.environ.get("JUPYTER_PATH")
    with tempfile.TemporaryDirectory(prefix="memfront-") as folder:
        specification = {
            "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", TUNING],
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
