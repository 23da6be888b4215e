"""The one map: units of work run here, in spawned processes or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from memfront.core import cache
from memfront.core.errors import InputError, RunError, first_line

U = TypeVar("U")
R = TypeVar("R")
Finished = Generator[tuple[int, Any], None, None]

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 600  # a batch queue can be slow to start the first worker

_scheduler: ContextVar[str | None] = ContextVar("scheduler", default=None)
_one_unit_at_a_time = threading.Lock()


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send every map in the block to this Dask scheduler. None changes nothing."""
    token = _scheduler.set(address or _scheduler.get())
    try:
        yield
    finally:
        _scheduler.reset(token)


def scheduler() -> str | None:
    return _scheduler.get() or os.environ.get("MEMFRONT_SCHEDULER") or None


def map(
    function: Callable[[U], R], units: Iterable[U], processes: bool = False, label: str = ""
) -> list[R]:
    """`[function(unit) for unit in units]`, with every result cached as it arrives.

    `processes` asks for one process a core when there is no cluster. Leave it off for units that
    use all cores themselves (models, parallel kernels), or that are quicker than a process start.
    """
    results = dict(imap(function, units, processes, label))
    return [results[index] for index in range(len(results))]


def imap(
    function: Callable[[U], R], units: Iterable[U], processes: bool = False, label: str = ""
) -> Iterator[tuple[int, R]]:
    """As `map`, but yields (position, result) as units finish, cached ones first."""
    from tqdm import tqdm

    todo = {}
    for index, unit in enumerate(units):
        if (result := cache.fetch(cache.entry(function, unit))) is cache.MISSING:
            todo[index] = unit
        else:
            yield index, result
    if not todo:
        return
    if address := scheduler():
        finished = _on_cluster(function, todo, address)
    elif processes and min(len(todo), cores()) > 1:
        finished = _in_processes(function, todo)
    else:
        finished = ((index, cache.call(function, unit)) for index, unit in todo.items())
    with closing(finished):
        yield from tqdm(finished, label, len(todo), leave=False, disable=None, delay=1)


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def exit_with(parent_pid: int) -> None:
    """End this process as soon as the one that it works for is gone, even by a kill."""
    import psutil

    def watch() -> None:
        try:
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                threading.Event().wait(0.5)
        except psutil.NoSuchProcess:
            pass
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    exit_with(parent_pid)


def _in_processes(function: Callable[[U], R], todo: dict[int, U]) -> Finished:
    # Forking after a parallel numba kernel has run kills the pool, so always spawn.
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(len(todo), cores()), context, _start_worker, (os.getpid(),))
    try:
        futures = {pool.submit(cache.call, function, unit): index for index, unit in todo.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        if isinstance(error, BrokenProcessPool):
            raise RunError("a worker process died (out of memory?); run again to resume") from None
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _run_on_worker(function: Callable[[U], R], unit: U, source: str, versions: dict) -> R:
    if cache.source_hash(cache.package_of(function)) != source:
        raise RunError("a worker runs other memfront source than this client; install the same")
    for library, version in cache.versions().items():
        # A suffix such as +cpu names the build, and the device is part of the unit already.
        if library != "python" and _release(versions.get(library, version)) != _release(version):
            raise RunError(f"a worker has {library} {version}, this client {versions[library]}")
    with _one_unit_at_a_time:  # units hook a shared model and use every core themselves
        return function(unit)


def _release(version: str) -> str:
    return version.partition("+")[0]


def _on_cluster(function: Callable[[U], R], todo: dict[int, U], address: str) -> Finished:
    try:
        import distributed
    except ImportError:
        raise RunError("a scheduler needs Dask: pip install '.[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"bad scheduler address {address!r}: {first_line(error)}") from None
    except OSError:
        raise RunError(f"no Dask scheduler answers at {address}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise RunError(f"no worker joined {address} in {WORKER_WAIT_SECONDS} s") from None
        source = cache.source_hash(cache.package_of(function))
        futures = {
            client.submit(_run_pickled, _pickled(function, unit, source), pure=False): index
            for index, unit in todo.items()
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                cause = f"the cluster lost a unit ({first_line(error)}); run again to resume"
                raise RunError(cause) from None
            index = futures.pop(future)
            cache.store(cache.entry(function, todo[index]), result)
            yield index, result


def _pickled(function: Callable[[U], R], unit: U, source: str) -> bytes:
    """Dask looks inside tuples and dataclasses for tasks; bytes arrive exactly as they left."""
    import cloudpickle

    return cloudpickle.dumps((function, unit, source, cache.versions()))


def _run_pickled(payload: bytes) -> Any:
    import pickle

    return _run_on_worker(*pickle.loads(payload))
