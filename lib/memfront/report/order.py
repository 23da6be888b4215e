"""Noticing when a kernel's variables are a mixture of two passes through a notebook.

Running a cell again leaves every cell below it stale, until those are run again in turn. An editor
names the cell that it runs; papermill and nbval do not, and they only ever go from top to bottom.
"""

import ast
from collections.abc import Collection
from typing import Any


class CellOrder:
    """Follows the cells of one kernel, from the one that calls `report.start`."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.parameters = set(shell.user_ns) - set(shell.user_ns_hidden)
        self.cells: list[str] = []  # in the order in which they first ran
        self.stale: set[str] = set()
        self.running: str | None = None
        shell.events.register("pre_run_cell", self._before)
        shell.events.register("post_run_cell", self._after)

    def close(self) -> None:
        self.shell.events.unregister("pre_run_cell", self._before)
        self.shell.events.unregister("post_run_cell", self._after)

    @property
    def mixed(self) -> bool:
        """Whether a cell above the running one is stale."""
        return not self.stale.isdisjoint(self.cells[: self._place(self.running)])

    def _place(self, cell: str | None) -> int:
        return self.cells.index(cell) if cell in self.cells else len(self.cells)

    def _before(self, info: Any) -> None:
        self.running = info.cell_id

    def _after(self, result: Any) -> None:
        if (cell := result and result.info and result.info.cell_id) is None:
            return
        self.running = cell
        if cell not in self.cells and _only_sets(result.info.raw_cell, self.parameters):
            self.stale.update(self.cells)  # a parameter lies above every cell
        elif cell in self.cells:
            self.stale.update(self.cells[self._place(cell) :])
            if result.success and not self.mixed:
                self.stale.remove(cell)
        elif result.success:
            if self.mixed:
                self.stale.add(cell)
            self.cells.append(cell)


def _only_sets(code: str, parameters: Collection[str]) -> bool:
    """Whether this code gives a parameter a new value, and does nothing but assign."""
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError):
        return False
    names = [n for s in statements for n in ast.walk(s) if isinstance(n, ast.Name)]
    uses = {type(name.ctx) for name in names if name.id in parameters}
    return uses == {ast.Store} and all(isinstance(s, ast.Assign) for s in statements)
