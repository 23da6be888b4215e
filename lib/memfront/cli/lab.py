"""`memfront lab`: JupyterLab on the notebooks."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from memfront.core import files, paths
from memfront.core.errors import InputError

app = typer.Typer()

FIRST = "00_start.ipynb"
SETTINGS = {
    "--LabApp.news_url": "None",
    "--LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager": "readonly",
    "--ContentsManager.pre_save_hook": f"{__name__}.keep_stills",
}


def copy_out(folder: Path, origin: Path = paths.NOTEBOOKS) -> Path:
    """Copy the notebooks into `folder`. Where either file of a pair exists, both are left alone."""
    taken = {path.stem for path in folder.glob("*")}
    for source in sorted(origin.glob("[!._]*")):
        if source.is_dir():
            copy_out(folder / source.name, source)
        elif source.stem not in taken:
            files.write_bytes(folder / source.name, source.read_bytes())
    return folder


def keep_stills(model: dict[str, Any], **_: Any) -> None:
    """Save a control as its still picture, since it dies with its kernel, and no spent bar.

    What JupyterLab adds by itself is left out too, so that saving an unchanged notebook changes
    no file.
    """
    from memfront.report.outputs import WIDGET

    if model.get("type") != "notebook":
        return
    cells = model["content"]["cells"]
    if any("memfront" in out.get("metadata", {}) for c in cells for out in c.get("outputs", ())):
        for added in ("language_info", "jupytext"):
            model["content"]["metadata"].pop(added, None)
    for cell in (cell for cell in cells if "outputs" in cell):
        for output in cell["outputs"]:
            if "memfront" in output.get("metadata", {}):
                output["data"].pop(WIDGET, None)
        cell["outputs"] = [o for o in cell["outputs"] if o.get("data") != {"text/plain": ""}]


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(
    context: typer.Context,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--notebook-dir",
            "--ServerApp.root_dir",
            "--ServerApp.notebook_dir",
            metavar="DIR",
            help="Serve this folder instead, and copy nothing.",
        ),
    ] = None,
) -> None:
    """Open the notebooks in JupyterLab, at the first one.

    Outside a checkout they are first copied to ./notebooks, never overwriting. Other arguments,
    such as --no-browser or --port 8890, go to JupyterLab.
    """
    if folder is None:
        folder = paths.home()
        if not paths.IN_CHECKOUT:
            copy_out(folder / "notebooks")
    folder = folder.expanduser().resolve()
    if not folder.is_dir():
        raise InputError("--notebook-dir is not a folder", folder)
    settings = SETTINGS | {"--ServerApp.root_dir": str(folder)}
    for first in (FIRST, f"notebooks/{FIRST}"):
        if (folder / first).exists():
            settings["--LabApp.default_url"] = f"/lab/tree/{first}"
    given = {argument.partition("=")[0] for argument in context.args}
    ours = [f"{name}={value}" for name, value in settings.items() if name not in given]

    from jupyterlab.labapp import LabApp

    from memfront.report.kernels import own_kernel

    print(f"Serving {folder}", file=sys.stderr)
    # Tables must be written inside the served folder, or their links would lead nowhere.
    with own_kernel({"MEMFRONT_OUT": os.environ.get("MEMFRONT_OUT") or f"{folder}/runs/explore"}):
        LabApp.launch_instance([*ours, *context.args])
