import hashlib
import os
import socket
import subprocess
import sys

import pytest

from memfront import InputError
from memfront.core import datasets, models


def test_a_folder_is_pinned_by_its_content(tmp_path):
    spec, revisions = models.ModelSpec(str(tmp_path), device="cpu"), []
    for weights in ("one", "other", "one"):
        (tmp_path / "model.safetensors").write_text(weights)
        revisions.append(models.resolve(spec).revision)
    assert revisions[0] == revisions[2] != revisions[1]
    assert models.resolve(spec).dtype == "float32"


@pytest.mark.parametrize("litter", [".DS_Store", "._config.json", "Thumbs.db", "config.json~"])
def test_litter_makes_no_other_model_and_stored_revisions_stay_valid(tmp_path, litter):
    def stored():
        """As the first two releases named a folder."""
        hashes = [hashlib.sha256(p.read_bytes()).hexdigest() for p in sorted(tmp_path.iterdir())]
        return hashlib.sha1("".join(hashes).encode()).hexdigest()

    def revision(asked=None):
        return models.resolve(models.ModelSpec(str(tmp_path), asked, "cpu")).revision

    for name in ("config.json", ".gitattributes"):
        (tmp_path / name).write_text(name)
    clean = stored()
    (tmp_path / litter).write_text("a window's size")
    littered = stored()
    assert (revision(), revision(clean), revision(littered)) == (clean, clean, littered)
    (tmp_path / "config.json").write_text("another model")
    assert revision(littered) not in (clean, littered)


@pytest.mark.parametrize("wrong", [{"device": "gpu"}, {"dtype": "int3"}, {}])
def test_mistyped_settings(wrong):
    with pytest.raises(InputError, match="choose from" if wrong else "neither a folder"):
        models.resolve(models.ModelSpec("./no/such/folder", **wrong))


def test_no_network_for_a_model_is_one_line(tmp_path):
    with socket.socket() as closed:  # bound but not listening, so it refuses connections
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HOME": str(tmp_path),
        }
        command = [sys.executable, "-m", "memfront", "memory", "run", "--profile", "smoke"]
        done = subprocess.run(
            command, env=os.environ | hub, cwd=tmp_path, capture_output=True, text=True, timeout=200
        )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "the hub is out of reach" in done.stderr.splitlines()[-1]


def test_a_data_folder_never_falls_back_to_another_split(tmp_path):
    (tmp_path / "boolq").mkdir()
    (tmp_path / "boolq/validation.jsonl").write_text('{"answer": true}\n')
    assert datasets.load("boolq", "validation", tmp_path)[0].fields == {"answer": True}
    with pytest.raises(InputError, match="'train'; choose from validation"):
        datasets.load("boolq", "train", tmp_path)
    with pytest.raises(InputError, match="holds no mbpp"):
        datasets.load("mbpp", "train", tmp_path)
