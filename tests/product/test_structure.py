import pkgutil
import re
import subprocess
import sys
import tomllib
from importlib import import_module

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CONDA_NAMES = {"torch": "pytorch", "matplotlib": "matplotlib-base"}


def requirements(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    return [Requirement(line) for line in project["dependencies"] + extras]


def test_imports_run_one_way(root):
    # In a process of its own, since the linter turns off every logger that exists.
    script = "from importlinter.cli import lint_imports as f; raise SystemExit(f(no_cache=True))"
    assert subprocess.run([sys.executable, "-c", script], cwd=root).returncode == 0


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_papers_1_and_2_load_without_torch():
    assert "torch" not in modules_after(
        "from memfront.support import *\nfrom memfront.parity import *"
    )


def test_help_imports_nothing_heavy():
    loaded = modules_after("from memfront.cli import main\nassert main(['--help']) == 0")
    assert not loaded & {"numpy", "pandas", "matplotlib", "numba", "torch", "jupytext"}


@pytest.mark.parametrize("package", ["report", "support", "parity", "memory", "guard"])
def test_no_submodule_replaces_an_export_when_it_is_imported(package):
    module = import_module(f"memfront.{package}")
    submodules = {found.name for found in pkgutil.iter_modules(module.__path__)}
    exported = {name: getattr(module, name) for name in module.__all__}
    for name in exported.keys() & submodules:
        assert exported[name] is import_module(f"{module.__name__}.{name}")


def test_the_conda_environment_is_in_step_with_the_project(root):
    listed = yaml.safe_load((root / "environment.yml").read_text())["dependencies"]
    lines = [line for line in listed if isinstance(line, str)] + listed[-1]["pip"]
    found = {Requirement(line) for line in lines if re.match(r"(?!python[>=]|pip$|make$)\w", line)}
    wanted = {
        Requirement(CONDA_NAMES.get(r.name, r.name) + str(r.specifier)) for r in requirements(root)
    }
    assert found == wanted


def test_every_dependency_is_pinned_within_its_bounds(root):
    lines = (root / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if line and not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pins.items()}
    for wanted in requirements(root):
        assert wanted.specifier.contains(pins[canonicalize_name(wanted.name)], prereleases=True)


@pytest.mark.parametrize("folder", ["notebooks", "data", "docs"])
def test_no_committed_file_names_a_machine(root, folder):
    for path in (root / folder).rglob("*"):
        if path.suffix in (".py", ".ipynb", ".csv", ".json", ".md"):
            found = re.search(r"(?<![\w+/])/(tmp|home|root|work|Users)/\w", path.read_text("utf-8"))
            assert not found, path
