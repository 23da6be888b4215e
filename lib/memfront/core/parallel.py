"""The one map: units of work run here, in spawned processes or on a Dask cluster."""

from __future__ import annotations

import io
import multiprocessing
import os
import pickle
import pkgutil
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from memfront.core import cache, fingerprints
from memfront.core.errors import InputError, RunError, first_line
from memfront.core.waiting import progress as progress

U = TypeVar("U")
R = TypeVar("R")
Finished = Generator[tuple[int, Any], None, None]

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 600  # a batch queue can be slow to start the first worker
KILLS_ITS_WORKERS = (
    "a unit ended every worker that tried it, most likely for lack of memory; start the workers "
    "with a larger --memory-limit, or with 0 for none, and run again to resume"
)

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
        yield from progress(finished, label, len(todo))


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
        futures = {pool.submit(_run_packed, _pack(function, unit)): i for i, unit in todo.items()}
        for future in as_completed(futures):
            yield futures[future], _keep(function, todo[futures[future]], future.result())
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        if isinstance(error, BrokenProcessPool):
            raise RunError("a worker process died (out of memory?); run again to resume") from None
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _run_on_worker(
    function: Callable[[U], R], unit: U, reach: fingerprints.Reach, source: str, versions: dict
) -> R:
    if reach.hash() != source:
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
        futures = {
            client.submit(_run_packed, _pack(function, unit), pure=False): index
            for index, unit in todo.items()
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except distributed.KilledWorker:
                raise RunError(KILLS_ITS_WORKERS) from None
            except distributed.CancelledError as error:
                cause = f"the cluster lost a unit ({first_line(error)}); run again to resume"
                raise RunError(cause) from None
            index = futures.pop(future)
            yield index, _keep(function, todo[index], result)


def _pack(function: Callable[[U], R], unit: U) -> bytes:
    """Dask looks inside tuples and dataclasses for tasks; bytes arrive exactly as they left.

    cloudpickle sends a notebook's functions and classes by value, as no worker can import them.
    """
    import cloudpickle

    reach = fingerprints.reach(function)
    return cloudpickle.dumps((function, unit, reach, reach.hash(), cache.versions()))


class _ByName(pickle.Pickler):
    """A result of a notebook's class goes back as that class, and not as a copy of it."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, type) and fingerprints.in_notebook(item):
            return pkgutil.resolve_name, (f"__main__:{item.__qualname__}",)
        return NotImplemented


def _run_packed(payload: bytes) -> bytes:
    _ByName(packed := io.BytesIO(), 5).dump(_run_on_worker(*pickle.loads(payload)))
    return packed.getvalue()


def _keep(function: Callable[[U], R], unit: U, packed: bytes) -> R:
    result = pickle.loads(packed)
    cache.store(function, cache.entry(function, unit), result)
    return result
