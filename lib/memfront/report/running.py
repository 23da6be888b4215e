"""The notebook that is running in this kernel, and what it has measured so far."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from memfront.core import paths
from memfront.core.errors import RunError
from memfront.core.profiles import Profile
from memfront.report import ledger
from memfront.report.layout import Layout
from memfront.report.order import CellOrder


@dataclass
class Running:
    notebook: str
    profile: Profile
    layout: Layout
    listed: dict[str, ledger.Claim]  # the claims that this notebook must measure
    order: CellOrder | None = None
    claims: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By claim, and then by model and basis. A claim's first is also in `claims`.
    replications: dict[str, dict[tuple[str, str], dict[str, Any]]] = field(default_factory=dict)
    findings: dict[str, dict[str, Any]] = field(default_factory=dict)
    key_figure: dict[str, str] | None = None
    tradeoff: dict[str, Any] | None = None
    answer: Any = None  # the display at the notebook's top, which `finish` fills


_running: list[Running] = []


def start(notebook: str, profile: str | None = None, out: str | None = None) -> Profile:
    """Begin a notebook, and return the profile that it is to run at.

    Unless told otherwise it writes under `runs/explore`, so that no committed file changes.
    """
    folder = Path(out or os.environ.get("MEMFRONT_OUT") or paths.home() / "runs" / "explore")
    listed = {id: claim for id, claim in ledger.claims().items() if claim.notebook == notebook}
    layout = Layout(folder.expanduser().resolve())
    chosen = replace(Profile.from_environment(profile), recordings=str(layout.recordings))
    _running[:] = [Running(notebook, chosen, layout, listed, _cell_order(notebook))]
    return chosen


def _cell_order(notebook: str) -> CellOrder | None:
    """It outlives a second `start`, as the variables of the first pass do."""
    from IPython import get_ipython

    shell = get_ipython()
    if _running and (order := _running[0].order):
        if _running[0].notebook == notebook and order.shell is shell:
            order.start()
            return order
        order.close()
    return shell and CellOrder(shell)


def current() -> Running:
    if not _running:
        raise RunError("call report.start(...) first: run the notebook from its top")
    return _running[0]
