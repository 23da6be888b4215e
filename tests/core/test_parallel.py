import pytest
from jupyter_client.manager import start_new_kernel

from memfront import InputError, RunError
from memfront.core import cache, fingerprints, parallel
from memfront.report.kernels import own_kernel
from memfront.support import branching

pytestmark = pytest.mark.usefixtures("empty_cache")
calls = []


def halve(x):
    calls.append(x)
    if x % 2:
        raise InputError("odd", "numbers.txt", x)
    return x // 2


def test_a_failed_map_keeps_its_finished_units_and_results_keep_their_order():
    with pytest.raises(InputError):
        parallel.map(halve, [4, 2, 3])
    assert parallel.map(halve, [6, 2, 4, 6]) == [3, 1, 2, 3]
    assert calls == [4, 2, 3, 6]


def test_processes_give_the_same_results():
    tasks = [branching.Task(b, modulus=7, programs=2) for b in (1, 2, 3)]
    results = parallel.map(branching.measure, tasks, processes=True)
    assert cache.digest(results) == cache.digest([branching.measure(task) for task in tasks])


def test_a_worker_with_other_code_or_libraries_is_refused():
    reach, versions = fingerprints.reach(halve), cache.versions()
    with pytest.raises(RunError, match="other memfront source"):
        parallel._run_on_worker(halve, 2, reach, "0" * 64, versions)
    with pytest.raises(RunError, match="numpy"):
        parallel._run_on_worker(halve, 2, reach, reach.hash(), versions | {"numpy": "0.1"})


CELL = """
import os
from dataclasses import dataclass
from memfront.core import parallel

@dataclass
class Found:
    square: int
    process: int

def square(x):
    return Found(x * x, os.getpid())
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """Runs code in a real kernel, as a person or as a batch. Gives the displays that it sent."""
    with own_kernel({"MEMFRONT_CACHE": str(tmp_path_factory.mktemp("cache"))}):
        manager, client = start_new_kernel(startup_timeout=180)

    def run(code, person=False):
        sent = []
        reply = client.execute_interactive(
            code, allow_stdin=person, output_hook=sent.append, timeout=180
        )
        assert reply["content"]["status"] == "ok", reply["content"]
        assert not [message for message in sent if message["msg_type"] == "stream"]
        return [(m["msg_type"], m["content"]["data"]) for m in sent if "display" in m["msg_type"]]

    run(CELL)
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_notebooks_function_runs_in_other_processes_and_is_cached(kernel):
    kernel("found = parallel.map(square, [2, 3], processes=True)")
    kernel("assert [f.square for f in found] == [4, 9] and type(found[0]) is Found")
    kernel("assert parallel.cores() == 1 or found[0].process != os.getpid()")
    kernel(CELL + "assert parallel.map(square, [2, 3])[0].process == found[0].process")


def test_a_person_sees_progress_which_leaves_nothing_and_a_batch_sees_none(kernel):
    assert kernel("parallel.map(square, [4, 5], label='squares');") == []
    (kind, first), *updates = kernel("parallel.map(square, [6, 7], label='squares');", person=True)
    assert kind == "display_data" and "squares:   0%" in first["text/plain"]
    assert {kind for kind, _ in updates} == {"update_display_data"}
    assert not any(updates[-1][1].values())
