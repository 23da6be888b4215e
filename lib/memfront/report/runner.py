"""Running notebooks with papermill. One that fails does not stop the others."""

import logging
import os
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill

from memfront.core import files, parallel
from memfront.core.errors import first_line
from memfront.core.profiles import Profile
from memfront.report import kernels
from memfront.report.catalogue import Notebook
from memfront.report.layout import Layout
from memfront.report.ledger import OWN
from memfront.report.results import paper_of
from memfront.report.running import IN_REPORT

CELL_SECONDS = {"smoke": 1800, "quick": 3 * 3600, "full": 7 * 86400, "paper": 7 * 86400}
START_SECONDS = 180
WAIT_SECONDS = 60  # between signs of life


@dataclass(frozen=True)
class Outcome:
    notebook: str
    seconds: float
    error: str | None
    tables: Sequence[str]  # the names of those that it wrote


@dataclass(frozen=True)
class Job:
    """What to run, and where to. `parameters` are by notebook."""

    notebooks: Sequence[Notebook]
    parameters: Mapping[str, Mapping[str, Any]]
    profile: Profile
    layout: Layout
    fresh: bool = False
    scheduler: str | None = None


def execute(
    notebook: Notebook, job: Job, kernel: kernels.Kernel, on_cell: Callable[[str], None]
) -> tuple[Outcome, nbformat.NotebookNode]:
    """Run one notebook, and give it back with its outputs, up to any failing cell."""
    started, error = time.monotonic(), None
    begun: list[str] = []
    defaults, chosen = notebook.parameters(), job.parameters[notebook.name]
    with tempfile.TemporaryDirectory(prefix="memfront-") as folder:
        scratch = Path(folder, "executed.ipynb")
        try:
            papermill.execute_notebook(
                notebook.read(),
                scratch,
                parameters={"profile": job.profile.name, "out": str(job.layout.root)}
                | {name: value for name, value in chosen.items() if value != defaults[name]},
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=START_SECONDS,
                execution_timeout=CELL_SECONDS[job.profile.name],
                store_widget_state=False,
                km=kernel,
                on_cell_execute=lambda cell, **_: begun.append(cell.id),
                on_cell_executed=lambda **_: on_cell(notebook.name),
            )
        except papermill.PapermillExecutionError as failure:
            error = f"{failure.ename}: {first_line(Exception(failure.evalue))}"
        except Exception as failure:  # a dead kernel, a time-out or a syntax error
            error = f"{type(failure).__name__}: {first_line(failure)}"
        content = nbformat.read(scratch, 4) if scratch.exists() else notebook.read()
    outputs = [output for cell in content.cells for output in cell.get("outputs", ())]
    facts = [output.get("metadata", {}).get("memfront", {}) for output in outputs]
    tables = [shown["name"] for shown in facts if shown.get("kind") == "table"]
    outcome = Outcome(notebook.name, time.monotonic() - started, error, tables)
    content.metadata["memfront"] = {
        "profile": job.profile.name,
        "models": list(job.profile.models),
        "parameters": dict(chosen),
        "seconds": round(outcome.seconds, 1),
        "error": error,
        "failing_cell": begun[-1] if error and begun else None,
    }
    return outcome, content


def _may_share(notebook: Notebook, job: Job) -> bool:
    """Imports are half of a short run, and ours leave nothing behind but their variables."""
    return not job.profile.real_data and paper_of(notebook.name) != OWN


def _taken(papers: deque[list[Notebook]]) -> Iterator[Notebook]:
    """The notebooks of one paper after another, until other lanes have left none."""
    with suppress(IndexError):
        while True:
            yield from papers.popleft()


def run(
    job: Job,
    on_cell: Callable[[str], None],
    on_finish: Callable[[Outcome], None],
    on_wait: Callable[[], None],
) -> list[Outcome]:
    """Run every notebook: a paper's in order, two papers side by side, and the summary last."""
    outcomes: list[Outcome] = []
    running: list[Future[None]] = []
    stopping = threading.Event()
    papers: dict[str, list[Notebook]] = {}
    for notebook in job.notebooks:
        papers.setdefault(paper_of(notebook.name), []).append(notebook)
    last = papers.pop("start", []) + papers.pop("summary", [])
    # The longest go first, so that the lanes end together.
    queue = deque([*sorted(papers.values(), key=len)[::-1], last])

    def run_lane(lane: int) -> None:
        kernel, clean = kernels.Kernel(), True
        try:
            for notebook in _taken(queue):
                if paper_of(notebook.name) == "summary":
                    wait(running[:lane] + running[lane + 1 :])
                if stopping.is_set():
                    return
                if not (clean and _may_share(notebook, job)):
                    kernel.close()
                    kernel = kernels.Kernel()
                outcome, content = execute(notebook, job, kernel, on_cell)
                if stopping.is_set():
                    return
                path = job.layout.executed / f"{notebook.name}.ipynb"
                files.write_text(path, nbformat.writes(content))
                outcomes.append(outcome)
                on_finish(outcome)
                clean = not outcome.error and _may_share(notebook, job)
        finally:
            kernel.close()

    # Large models get the machine to themselves; small ones gain little from a second thread.
    lanes = 1 if job.profile.real_data else max(1, min(2, parallel.cores(), len(papers)))
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with kernels.own_kernel(_variables(job, lanes)), ThreadPoolExecutor(lanes) as pool:
        try:
            running.extend(pool.submit(run_lane, lane) for lane in range(lanes))
            waiting = set(running)
            while waiting:
                done, waiting = wait(waiting, WAIT_SECONDS, FIRST_COMPLETED)
                for future in done:
                    future.result()
                if not done:
                    on_wait()
        finally:
            stopping.set()
            while not all(future.done() for future in running):
                kernels.kill_kernels()
                wait(running, 0.5)
    return outcomes


def _variables(job: Job, lanes: int) -> dict[str, str]:
    variables = job.profile.environment() | {"MEMFRONT_OUT": str(job.layout.root)}
    variables[IN_REPORT] = "1"
    variables["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # they would stay in the page, at 0%
    if lanes > 1 and "OMP_NUM_THREADS" not in os.environ:
        variables["OMP_NUM_THREADS"] = str(parallel.cores() // lanes)
    if job.scheduler:
        variables["MEMFRONT_SCHEDULER"] = job.scheduler
    if job.fresh:  # entries made from now on still serve the notebooks that follow
        variables["MEMFRONT_CACHE_SINCE"] = str(time.time())
    return variables
