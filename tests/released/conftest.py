import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def today():
    """The functions that described the release, to describe the library as it is now."""
    return SimpleNamespace(**runpy.run_path(str(HERE / "record.py")))


@pytest.fixture(scope="session", params=["386cff7", "f7b1e80"])
def released(request):
    folder = HERE / request.param
    found = {path.stem: json.loads(path.read_text("utf-8")) for path in folder.glob("*.json")}
    return SimpleNamespace(commit=request.param, **found)


@pytest.fixture
def old(released, tmp_path, monkeypatch):
    """A working folder with a copy of the files that the release wrote."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.chdir(shutil.copytree(HERE / released.commit / "files", tmp_path / "files"))
    shutil.copytree(HERE / "inputs", "inputs")
    return Path.cwd()
