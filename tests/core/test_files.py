import csv
import errno
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from memfront.core import files

RUN = ["support", "run", "--eval_examples", 2, "--output_dir"]


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    files.write_text(tmp_path / "a.txt", "old")
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "a.txt") as temporary:
        temporary.write_text("ne")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}


def test_a_killed_writers_leftover_is_swept_and_a_live_ones_is_not(tmp_path):
    script = "import os, sys\nfrom memfront.core import files\nwith files.atomic(sys.argv[1]) as t:"
    script += "\n t.write_text('half'); os._exit(9)"
    subprocess.run([sys.executable, "-c", script, tmp_path / "a-b.txt"], check=False)
    assert len(list(tmp_path.iterdir())) == 1
    with files.atomic(tmp_path / "c.txt") as temporary:
        temporary.write_text("whole")
        files.sweep_abandoned(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["c.txt"]


def test_a_full_disk_is_one_line_and_loses_nothing(cli, tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    assert cli(*RUN, tmp_path).code == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    outcome = cli(*RUN, tmp_path)
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert "metrics_final.csv: cannot write: No space left" in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("command", [RUN, ["reproduce", "--only", "10_", "--out"]])
def test_an_unwritable_folder_is_one_line(cli, tmp_path, command):
    (tmp_path / "file").touch()
    outcome = cli(*command, tmp_path / "file/out")
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert str(tmp_path / "file") in outcome.err


def test_text_cannot_become_a_formula(tmp_path):
    texts = ["=1+1", " @SUM(A1)", "-2+3", "+cmd", "\tx", "-3.5", "a=b", "a\r=1+1"]
    files.write_csv(tmp_path / "t.csv", pd.DataFrame({"=head": texts, "n": -1}))
    with (tmp_path / "t.csv").open(newline="") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert first == ("'=head", *(f"'{text}" for text in texts[:5]), *texts[5:])
    assert set(second[1:]) == {"-1"}


def test_json_has_no_nan():
    assert files.plain({"a": np.array([1.0, np.nan]), 2: (np.int64(3),)}) == {
        "a": [1, None],
        "2": [3],
    }
