import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest


def install(source, folder):
    """Install `source` into a new environment that borrows this one's third-party packages."""
    venv.create(folder, symlinks=os.name != "nt")
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", source], check=True)
    # A plain path entry does not follow the .pth files there, so the editable checkout stays out.
    next(folder.rglob("site-packages")).joinpath("borrowed.pth").write_text(
        "\n".join(site.getsitepackages())
    )
    # JupyterLab looks for its pages and extensions beside the interpreter.
    for shared in ("share/jupyter", "etc/jupyter"):
        shutil.copytree(Path(sys.prefix, shared), folder / shared)
    return scripts / "memfront"


@pytest.fixture(scope="session")
def installer():
    return install


@pytest.fixture(scope="session")
def installed(root, tmp_path_factory):
    """The `memfront` command of a built wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, root]
    subprocess.run(build, check=True)
    return install(next(folder.glob("*.whl")), folder / "venv")


@pytest.fixture(scope="session")
def smoke_run(installed, tmp_path_factory):
    """Every notebook at smoke size, from the wheel, in a folder outside the checkout."""
    folder = tmp_path_factory.mktemp("a reader's folder")
    command = [installed, "reproduce", "--profile", "smoke"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "runs/smoke"
