import pytest

from memfront import InputError, RunError
from memfront.core import cache, fingerprints, parallel, waiting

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


def test_a_worker_with_other_code_or_libraries_is_refused():
    versions = cache.versions()
    with pytest.raises(RunError, match="other memfront source"):
        parallel._run_on_worker(halve, 2, "0" * 64, versions)
    with pytest.raises(RunError, match="numpy"):
        parallel._run_on_worker(halve, 2, fingerprints.LIBRARY, versions | {"numpy": "0.1"})


def test_a_person_sees_a_bar_and_a_batch_sees_none(kernel):
    kernel("from memfront.core import parallel\ndef square(x): return x * x")
    assert kernel("parallel.map(square, [4, 5], label='squares');") == []
    bar, spent = kernel("parallel.map(square, [6, 7], label='squares');", person=True)
    assert "squares:   0%" in bar["text/plain"] and spent == {"text/plain": ""}
    assert kernel("assert parallel.map(square, [7, 4]) == [49, 16]", person=True) == []


def test_a_file_gets_plain_lines_and_only_from_long_work(capsys, monkeypatch):
    assert list(waiting.progress("ab", "letters")) == ["a", "b"]
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(waiting, "LINE_SECONDS", 0)
    list(waiting.progress("ab", "letters", initial=2))
    lines = capsys.readouterr().err.split("\n")
    assert [line.split(" [")[0] for line in lines] == ["letters:  75% 3/4", "letters: 100% 4/4", ""]
