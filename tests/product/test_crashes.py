"""Each long command, killed ten times at random points."""

import random
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

pytestmark = pytest.mark.slow


def finished_work(folder):
    """Every cached unit with its file's identity, and every whole line of stored samples."""
    entries = folder.glob("cache/results/*/*.entry")
    work = {(path.name, path.stat().st_ino, path.stat().st_mtime_ns) for path in entries}
    for path in folder.glob("out/samples.jsonl"):
        lines = path.read_bytes().split(b"\n")[:-1]
        assert len(set(lines)) == len(lines)
        work |= set(lines)
    return work


def test_a_rerun_finishes_with_the_same_results_and_repeats_nothing(long_command, tmp_path):
    started = time.monotonic()
    assert long_command.start(tmp_path / "calm").wait() == 0
    duration, folder, luck = time.monotonic() - started, tmp_path / "killed", random.Random(0)

    work, kills = set(), 0
    while kills < 10:
        run = long_command.start(folder)
        try:
            assert run.wait(luck.uniform(0.2, 0.9) * duration) == 0
            duration *= 0.7  # it finished first, so aim earlier
        except subprocess.TimeoutExpired:
            children = psutil.Process(run.pid).children(recursive=True)
            run.kill()
            run.wait()
            kills += 1
            for orphan in psutil.wait_procs(children, timeout=20)[1]:
                with suppress(psutil.NoSuchProcess):
                    assert orphan.status() == psutil.STATUS_ZOMBIE, orphan.cmdline()
        assert work <= (work := finished_work(folder))

    assert long_command.start(folder).wait() == 0
    assert work <= finished_work(folder)
    assert long_command.results(folder) == long_command.results(tmp_path / "calm")
    assert not list(folder.glob("out/**/.*.part"))
