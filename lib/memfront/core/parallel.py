"""The one map: units of work run here or on a Dask cluster."""

from __future__ import annotations

import os
import pickle
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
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


def map(function: Callable[[U], R], units: Iterable[U], label: str = "") -> list[R]:
    """`[function(unit) for unit in units]`, with every result cached as it arrives."""
    results = dict(imap(function, units, label))
    return [results[index] for index in range(len(results))]


def imap(
    function: Callable[[U], R], units: Iterable[U], label: str = ""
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
    else:
        finished = ((index, cache.call(function, unit)) for index, unit in todo.items())
    with closing(finished):
        yield from progress(finished, label, len(todo))


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _run_on_worker(function: Callable[[U], R], unit: U, library_hash: str, versions: dict) -> R:
    if library_hash != fingerprints.LIBRARY:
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
            cache.store(cache.entry(function, todo[index]), result)
            yield index, result


def _pack(function: Callable[[U], R], unit: U) -> bytes:
    """Dask looks inside tuples and dataclasses for tasks; bytes arrive exactly as they left.

    cloudpickle sends a notebook's functions by value, as no worker can import them.
    """
    import cloudpickle

    return cloudpickle.dumps((function, unit, fingerprints.LIBRARY, cache.versions()))


def _run_packed(payload: bytes) -> Any:
    return _run_on_worker(*pickle.loads(payload))
