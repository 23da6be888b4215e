"""Noticing when a kernel's variables are a mixture of two passes through a notebook.

Running a cell again leaves the cells below it stale, until those are run again in turn. So does a
new value of a parameter, however it was set, from the first cell that names it. An editor names the
cell that it runs; papermill and nbval do not, and they only ever go from top to bottom.
"""

import re
from typing import Any

PLAIN = (type(None), bool, int, float, str, list, tuple, dict)


class CellOrder:
    """Follows the cells of one kernel, from the one that calls `report.start`."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        own = shell.user_ns.keys() - shell.user_ns_hidden.keys()
        self.parameters = [n for n in own if n[0] != "_" and type(shell.user_ns[n]) in PLAIN]
        self.values = self._values()
        self.cells: dict[str, str] = {}  # their code, in the order in which they first ran
        self.known: set[str] = set()  # of any pass
        self.stale: set[str] = set()
        self.outdated: set[str] = set()  # stale cells that ran with other values
        self.running: str | None = None
        shell.events.register("pre_run_cell", self._before)
        shell.events.register("post_run_cell", self._after)

    def close(self) -> None:
        self.shell.events.unregister("pre_run_cell", self._before)
        self.shell.events.unregister("post_run_cell", self._after)

    def start(self) -> None:
        """Begin a new pass. With the same values, cells may have been moved or deleted freely."""
        if not self.outdated:
            self.cells, self.stale = {}, set()

    @property
    def mixed(self) -> str:
        """The first line of a stale cell above the running one, or nothing."""
        self._follow_parameters()
        above = [*self.cells][: self._place(self.running)]
        stale = (self.cells[cell].strip() for cell in above if cell in self.stale)
        return next((code.partition("\n")[0] for code in stale), "")

    def _place(self, cell: str | None) -> int:
        return [*self.cells, cell].index(cell)

    def _values(self) -> dict[str, str]:
        return {name: repr(self.shell.user_ns.get(name)) for name in self.parameters}

    def _follow_parameters(self) -> None:
        before, self.values = self.values, self._values()
        if changed := "|".join(name for name in before if before[name] != self.values[name]):
            named = re.compile(rf"\b({changed})\b").search
            naming = (cell for cell, code in self.cells.items() if named(code))
            below = [*self.cells][self._place(next(naming, None)) :]
            self.stale.update(below)
            self.outdated.update(below)

    def _before(self, info: Any) -> None:
        self.running = info.cell_id
        request = getattr(self.shell, "parent_header", None) or {}
        for cell in request.get("metadata", {}).get("deletedCells", ()):  # JupyterLab tells
            self._forget(cell)

    def _after(self, result: Any) -> None:
        if (cell := result and result.info and result.info.cell_id) is None:
            return
        self.running, code = cell, result.info.raw_cell
        if self._values() != self.values and "report.start(" not in code:
            self._forget(cell)  # it sets a parameter, and may lie anywhere
            self._follow_parameters()
            return
        if not (result.success or cell in self.known) or not code.strip():
            return
        fresh = not self.mixed and result.success
        self.cells[cell] = code
        self.known.add(cell)
        self.stale.update([*self.cells][self._place(cell) :])
        if fresh:
            self.stale.remove(cell)
            self.outdated.discard(cell)
        elif self.outdated:
            self.outdated.add(cell)

    def _forget(self, cell: str) -> None:
        self.cells.pop(cell, None)
        self.outdated.discard(cell)
