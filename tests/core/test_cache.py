import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from memfront.core import cache, files, fingerprints, paths
from memfront.core.models import ModelSpec
from memfront.support import runs

pytestmark = pytest.mark.usefixtures("empty_cache")
calls = []


def slow_square(x):
    calls.append(x)
    time.sleep(0.05)
    return x * x


@pytest.fixture
def in_notebook(tmp_path):
    """Runs a cell, and gives the function `f` that it defines."""

    def run(code):
        (cell := tmp_path / f"{cache.digest(code)}.py").write_text(code)
        exec(compile(code, cell, "exec"), variables := {"__name__": "__main__"})
        return variables["f"]

    return run


@pytest.fixture(autouse=True)
def no_calls_yet():
    calls.clear()


def test_different_content_has_different_digests():
    values = [1, 1.0, True, "1", b"1", None, [1], (1,), {1}, {1: 1}, [[1], 2], [[1, 2]], ["a", "b"]]
    values += [["ab"], np.zeros(2), np.zeros((2, 1)), np.zeros(2, int), ModelSpec("m")]
    values += [ModelSpec("m", "v2"), ModelSpec("m", dtype="bf16"), ModelSpec("m", device="mps")]
    values += [pd.DataFrame({name: [text]}) for name in "ab" for text in "xy"]
    assert len(set(map(cache.digest, values))) == len(values)


def test_a_path_is_refused_since_its_content_may_change(tmp_path):
    with pytest.raises(TypeError, match="pass its content"):
        cache.call(slow_square, tmp_path)


def test_runs_that_share_a_cache_compute_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: cache.call(slow_square, 3), range(4))) == [9] * 4
    assert calls == [3]


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-2] + b"\7."])
def test_a_damaged_entry_is_recomputed(damage):
    cache.call(slow_square, 3)
    entry = cache.entry(slow_square, 3)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [cache.call(slow_square, 3) for _ in range(2)] == [9, 9]
    assert calls == [3, 3]


def test_fresh_redoes_each_result_once(monkeypatch):
    cache.call(slow_square, 3)
    monkeypatch.setenv("MEMFRONT_CACHE_SINCE", str(time.time()))
    assert [cache.call(slow_square, 3) for _ in range(2)] == [9, 9]
    assert calls == [3, 3]


def test_a_library_upgrade_changes_the_key(monkeypatch):
    before = cache.entry(slow_square, 3)
    monkeypatch.setitem(cache.versions(), "numpy", "0.1")
    assert cache.entry(slow_square, 3) != before


def test_editing_a_callee_never_serves_a_stale_result(tmp_path):
    copy = tmp_path / "lib/memfront"
    shutil.copytree(paths.PACKAGE / "core", copy / "core")
    shutil.copy(paths.PACKAGE / "__init__.py", copy)
    (copy / "toy").mkdir()
    (copy / "toy/__init__.py").write_text("def f():\n from .callee import X\n return X\n")

    def answer(first=""):
        script = f"from memfront.core import cache\nfrom memfront.toy import f\n{first}\n"
        command = [sys.executable, "-B", "-c", script + "print(cache.call(f))"]
        return int(
            subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(copy.parent)})
        )

    callee = copy / "toy/callee.py"
    callee.write_text("X = 1")
    assert answer(first=f"open({str(callee)!r}, 'w').write('X = 2')") == 2  # edited mid-run
    for value in (1, 2, 1):
        callee.write_text(f"X = {value}")
        assert answer() == value


def test_the_command_shows_and_clears_only_its_own_files(cli, empty_cache):
    cache.call(slow_square, 3)
    (empty_cache / "results/other/notes.txt").write_text("mine")
    assert json.loads(cli("cache", "--json").out)["papers"]["other"]["entries"] == 1
    assert json.loads(cli("cache", "clear", "--paper", "guard", "--json").out)["removed"] == 0
    assert "Removed 1 " in cli("cache", "clear").out
    assert [path.name for path in empty_cache.glob("results/*/*")] == ["notes.txt"]


def test_a_servers_replies_are_counted_and_cleared(cli, empty_cache):
    (empty_cache / "results/guard").mkdir(parents=True)
    (empty_cache / f"results/guard/{'a' * 64}.jsonl").write_text("{}\n")
    (empty_cache / f"results/guard/.{'a' * 64}.jsonl.lock").touch()
    assert json.loads(cli("cache", "--json").out)["papers"] == {"guard": {"entries": 1, "bytes": 3}}
    assert "Removed 1 " in cli("cache", "clear").out
    assert not list(empty_cache.glob("results/*/*"))


def test_an_edit_to_the_library_changes_every_key(in_notebook, monkeypatch):
    functions = [runs.measure, in_notebook("from memfront import support\ndef f(x): pass")]
    before = [cache.entry(function, 1) for function in functions]
    monkeypatch.setattr(fingerprints, "LIBRARY", "edited")
    after = [cache.entry(function, 1) for function in functions]
    assert not set(before) & set(after)
    assert {path.parent.name for path in after} == {"support"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize("existed", [False, True])
def test_only_the_owner_can_reach_the_pickles(empty_cache, existed):
    usual = os.umask(0o002)
    try:
        if existed:
            (empty_cache / "results").mkdir(parents=True)
        cache.call(slow_square, 3)
    finally:
        os.umask(usual)
    assert (empty_cache / "results").stat().st_mode & 0o777 == 0o700
    assert existed or empty_cache.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("name", ["results/guard/judgements.jsonl", "recordings/m/guard/r/a.jsonl"])
def test_a_cache_that_is_called_empty_holds_no_reply(cli, empty_cache, name):
    files.write_text(empty_cache / name, "{}\n")
    assert "It is empty" not in cli("cache").out
    assert "It is empty" in cli("cache", "clear").out
    assert not [path for path in empty_cache.rglob("*") if path.is_file()]


def test_rounded_weights_are_counted_and_cleared_with_paper_4(cli, empty_cache):
    (weights := empty_cache / "int8/commit/v1.lm_head.safetensors").parent.mkdir(parents=True)
    weights.write_text("12345")
    assert cache.usage() == {"guard": {"entries": 1, "bytes": 5}}
    assert "Removed 0 " in cli("cache", "clear", "--paper", "memory").out
    assert "Removed 1 " in cli("cache", "clear").out and not weights.exists()


CELL = """
import numpy as np
SIZE, WAYS, x, unused = 3, {"one": 1}, iter([]), 0
def g(n): return g(n - 1) if n else 6
def f(x, times=7):
    return sum(SIZE * g(i) for i in np.arange(2)) + WAYS["one"] + x * times - 8
"""


def test_a_notebooks_function_is_keyed_on_all_that_it_names(in_notebook):
    assert cache.call(in_notebook(CELL), 1) == 36
    key = cache.entry(in_notebook(CELL), 1)
    assert key.exists()
    for digit in "13678":
        assert cache.entry(in_notebook(CELL.replace(digit, "9")), 1) != key, digit
    for idle in ["\n\n" + CELL, CELL.replace(", 0", ", 9")]:
        assert cache.entry(in_notebook(idle), 1) == key


@pytest.mark.parametrize(
    "source",
    ["source = iter([1])", "source = lambda: 1", "class source: pass", "source = [lambda: 1]"],
)
def test_a_notebooks_function_cannot_lean_on_what_has_no_content(in_notebook, source):
    with pytest.raises(TypeError, match="f uses source: "):
        cache.call(in_notebook(f"{source}\ndef f(): return source"))
