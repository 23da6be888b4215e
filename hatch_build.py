"""Bundle what `memfront reproduce` needs into the wheel. An editable install reads the checkout."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = (
    "notebooks/[0-9]*.*",
    "notebooks/jupytext.toml",
    "notebooks/conftest.py",
    "notebooks/nbval.cfg",
    "notebooks/course/*.ipynb",
    "notebooks/course/jupytext.toml",
    "notebooks/course/solutions/*.py",
    "notebooks/course/solutions/otter.yml",
    "data/findings.csv",
    "data/parameters.toml",
    "data/published/*",
    "data/recorded/**/*",
    "data/results/*.csv",  # to compare a run with
    "data/results/measurements/*.json",  # for the article, where a notebook has not been run
)


class Bundle(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        for path in (path for pattern in BUNDLED for path in root.glob(pattern) if path.is_file()):
            inside = f"memfront/bundled/{path.relative_to(root).as_posix()}"
            build_data["force_include"][str(path)] = inside
