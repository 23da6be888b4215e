import json
import subprocess

import pandas as pd
import pytest

from memfront.report import catalogue


def test_a_wheel_reproduces_everything_in_any_folder(smoke_run):
    manifest = json.loads((smoke_run / "reports/manifest.json").read_text("utf-8"))
    assert list(manifest["notebooks"]) == [notebook.name for notebook in catalogue.notebooks()]
    claims = pd.read_csv(smoke_run / "data/results/claims.csv")
    assert not claims.note.str.contains("Needs a run of its notebook", na=False).any()
    assert set(claims.basis.dropna()) == {"computed", "recorded"}
    assert pd.read_csv(smoke_run / "data/results/summary_tradeoffs.csv").paper.nunique() == 4


def test_the_wheel_does_not_lean_on_the_checkout(installed, root):
    script = "from memfront.core import paths; print(paths.NOTEBOOKS)"
    found = subprocess.check_output([installed.with_name("python"), "-c", script], text=True)
    assert "site-packages" in found and str(root) not in found


@pytest.mark.slow
def test_an_install_from_a_git_url(installer, root, tmp_path):
    command = installer(f"git+{root.as_uri()}", tmp_path / "venv")
    subprocess.run([command, "reproduce", "--profile", "smoke"], cwd=tmp_path, check=True)
    assert (tmp_path / "runs/smoke/reports/90_summary.html").exists()
