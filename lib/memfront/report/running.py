"""The notebook that is running in this kernel, and what it has measured so far."""

import os
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from memfront.core import cache, files, paths
from memfront.core.errors import RunError
from memfront.core.profiles import Profile
from memfront.report import ledger, parameters
from memfront.report.layout import Layout

IN_REPORT = "MEMFRONT_REPORT"  # set by `memfront reproduce`, which answers for its own folder


@dataclass
class Running:
    notebook: str
    profile: Profile
    layout: Layout
    parameters: dict[str, Any]
    listed: dict[str, ledger.Claim]  # the claims that this notebook must measure
    tables: dict[str, bool] = field(default_factory=dict)  # whether each is shown row for row
    claims: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By claim, and then by model and basis. A claim's first is also in `claims`.
    replications: dict[str, dict[tuple[str, str], dict[str, Any]]] = field(default_factory=dict)
    findings: dict[str, dict[str, Any]] = field(default_factory=dict)
    key_figure: dict[str, str] | None = None
    tradeoff: dict[str, Any] | None = None

    @property
    def changed(self) -> dict[str, Any]:
        """The parameters that are not at the paper's values."""
        return parameters.changed(self.notebook, self.parameters)


_running: list[Running] = []


def start(notebook: str, profile: str | None = None, out: str | None = None) -> Profile:
    """Begin a notebook: check its parameters, and choose the folder that it writes to.

    `notebook` is its file's name, without the ending. `profile` is smoke, quick, full or paper, and
    by default MEMFRONT_PROFILE or quick. `out` is the folder, by default MEMFRONT_OUT or
    `runs/explore`, so that no committed file changes. If that holds this notebook's results for
    other parameters, these go to a folder inside it. Returns the profile to run at.
    """
    chosen = Profile.from_environment(profile)
    values = parameters.given(notebook, sys._getframe(1).f_globals)
    named = out or os.environ.get("MEMFRONT_OUT") or paths.home() / "runs" / "explore"
    root = Path(named).expanduser().resolve()
    layout = Layout(_folder(root, notebook, cache.digest((chosen.name, values))[:8]))
    chosen = replace(chosen, recordings=str(Layout(root).recordings))
    listed = {id: claim for id, claim in ledger.claims().items() if claim.notebook == notebook}
    _running[:] = [Running(notebook, chosen, layout, values, listed)]
    return chosen


def _folder(root: Path, notebook: str, key: str) -> Path:
    """The first parameters that a notebook is run with keep `root`, even in a parallel sweep."""
    holder = root / ".parameters" / notebook
    with files.lock(holder.with_name(".folder.lock")):
        if IN_REPORT in os.environ or not holder.exists():
            files.write_text(holder, key)
        return root if holder.read_text("utf-8") == key else root / f"{notebook}-{key}"


def current() -> Running:
    if not _running:
        raise RunError("call report.start(...) first: run the notebook from its top")
    return _running[0]


def as_published() -> bool:
    """Whether the running notebook has the paper's parameters. Its seed may be any."""
    return not current().changed.keys() - {"seed"}
