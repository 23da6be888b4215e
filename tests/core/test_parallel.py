import pytest

from memfront import InputError, RunError
from memfront.core import cache, parallel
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
    source, versions = cache.source_hash("other"), cache.versions()
    with pytest.raises(RunError, match="other memfront source"):
        parallel._run_on_worker(halve, 2, "0" * 64, versions)
    with pytest.raises(RunError, match="numpy"):
        parallel._run_on_worker(halve, 2, source, versions | {"numpy": "0.1"})
