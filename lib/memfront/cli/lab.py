"""`memfront lab`: JupyterLab on the notebooks."""

import sys
from pathlib import Path

import typer

from memfront.core import files, paths

app = typer.Typer()

OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


def copy_out(folder: Path) -> Path:
    """Copy the notebooks into `folder`. Where either file of a pair exists, both are left alone."""
    taken = {path.stem for path in folder.glob("*")}
    for source in sorted(paths.NOTEBOOKS.glob("*.*")):
        if source.is_file() and source.stem not in taken:
            files.write_bytes(folder / source.name, source.read_bytes())
    return folder


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: typer.Context) -> None:
    """Open the notebooks in JupyterLab.

    Outside a checkout they are first copied to ./notebooks, never overwriting. Other arguments,
    such as --no-browser or --port 8890, go to JupyterLab.
    """
    from jupyterlab.labapp import LabApp

    from memfront.report.kernels import own_kernel

    folder = paths.NOTEBOOKS if paths.IN_CHECKOUT else copy_out(Path("notebooks").resolve())
    print(f"Notebooks: {folder}", file=sys.stderr)
    with own_kernel({}):
        LabApp.launch_instance([f"--ServerApp.root_dir={folder}", *OFFLINE, *context.args])
