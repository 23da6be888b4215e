"""A real Dask scheduler and two workers, on loopback."""

import json
import logging
import os
import socket
import subprocess
import sys
import time
from typing import NamedTuple

import distributed
import pytest

from memfront import RunError
from memfront.core import cache, parallel
from memfront.support import Settings, runs


class Cluster(NamedTuple):
    address: str
    client: distributed.Client
    workers: list
    folder: object

    def finished_units(self):
        return sum(self.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    variables = os.environ | {"MEMFRONT_CACHE": str(folder / "cache"), "OMP_NUM_THREADS": "1"}
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            *loopback,
            "--scheduler-file",
            "at.json",
        ]
        processes.append(subprocess.Popen(command, cwd=folder, env=variables))

    try:
        start("scheduler", "--port", "0")
        while not (folder / "at.json").exists():
            assert processes[0].poll() is None
            time.sleep(0.2)
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        address = json.loads((folder / "at.json").read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield Cluster(address, client, processes[1:], folder)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_equal_the_local_ones(cluster, long_command, tmp_path):
    before = cluster.finished_units()
    local = long_command.start(tmp_path / "local")
    remote = long_command.start(tmp_path / "remote", "--scheduler", cluster.address)
    assert (local.wait(), remote.wait()) == (0, 0)
    assert long_command.results(tmp_path / "remote") == long_command.results(tmp_path / "local")
    assert cluster.finished_units() > before
    assert list(tmp_path.glob("remote/cache/results/*/*.entry"))


def test_a_worker_loads_a_model_once(cluster, tmp_path, cli):
    for seed in (1, 2, 3):  # three units on two workers
        flags = f"puzzles --profile smoke --strategies M0 --limit 1 --max-tokens 2 --seed {seed}"
        where = ["--scheduler", cluster.address, "--out", tmp_path / str(seed)]
        assert cli("guard", "run", *flags.split(), *where).code == 0
    probe = "__import__('memfront.core.models').core.models._load_model.cache_info().misses"
    assert max(cluster.client.run(eval, probe).values()) == 1


def test_a_worker_killed_midway_changes_nothing(cluster, empty_cache):
    tasks, results = [Settings(examples=8, seed=seed) for seed in range(12)], {}
    with parallel.cluster(cluster.address):
        for index, result in parallel.imap(runs.measure, tasks):
            results[index] = cache.digest(result)
            cluster.workers[0].kill()
    assert len(cluster.client.scheduler_info()["workers"]) == 1
    assert results == {i: cache.digest(runs.measure(task)) for i, task in enumerate(tasks)}


def test_an_absent_scheduler_is_one_line(cli, tmp_path, empty_cache, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        outcome = cli("support", "run", "--scheduler", address, "--output_dir", tmp_path / "run")
    assert (outcome.code, outcome.err) == (1, f"memfront: no Dask scheduler answers at {address}\n")


def test_a_unit_that_ends_its_workers_is_blamed_on_memory(empty_cache, tmp_path):
    variables = {"__name__": "__main__"}
    (cell := tmp_path / "cell.py").write_text("import os\ndef die(status): os._exit(status)")
    exec(compile(cell.read_text(), cell, "exec"), variables)
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(
            scheduler_kwargs={"allowed_failures": 0}, n_workers=1, **loopback
        ) as one,
        parallel.cluster(one.scheduler_address),
        pytest.raises(RunError, match="lack of memory.*--memory-limit"),
    ):
        parallel.map(variables["die"], [1])
