import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from memfront.cli import main

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker, and the long ones start first."""
    items.sort(key=lambda item: item.path.parent.name != "product")
    for item in items:
        alone = item.path.relative_to(ROOT).with_suffix("").as_posix()
        fixtures = getattr(item, "fixturenames", ())  # a notebook's cell has none
        item.add_marker(pytest.mark.xdist_group("wheel" if "installed" in fixtures else alone))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads the user's cache or settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MEMFRONT_")]:
            patch.delenv(name)
        patch.setenv("MEMFRONT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMFRONT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("the authors' reference files and the datasets are not beside the checkout")
    return folder


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run
