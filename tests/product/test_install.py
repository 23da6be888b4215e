import json
import re
import subprocess

import pandas as pd
import pytest

from memfront import report
from memfront.core import files
from memfront.report import catalogue


def test_a_wheel_reproduces_everything_in_any_folder(smoke_run):
    manifest = json.loads((smoke_run / "reports/manifest.json").read_text("utf-8"))
    assert list(manifest["notebooks"]) == [notebook.name for notebook in catalogue.notebooks()]
    claims = pd.read_csv(smoke_run / "data/results/claims.csv")
    assert not claims.note.str.contains("has not been run into", na=False).any()
    assert set(claims.basis.dropna()) == {"computed", "recorded"}
    assert "has not run" not in (smoke_run / "figures/summary_tradeoffs.svg").read_text("utf-8")


@pytest.mark.slow
def test_the_manuals_sweep_runs_from_a_wheel_in_an_empty_folder(installed, root, tmp_path):
    page = (root / "docs/notebooks.md").read_text("utf-8")
    sweep, plot = re.search(r'```console\n(for p.*?)```.*?"sweep"\n(.*?)```', page, re.S).groups()
    python = installed.with_name("python")
    copy = "import pathlib, memfront.cli.lab as lab; lab.copy_out(pathlib.Path('notebooks'))"
    shell = f'papermill() {{ "{python}" -m papermill "$@"; }}\n{sweep}'
    for command in ([python, "-c", copy], ["bash", "-ec", shell], [python, "-c", plot]):
        subprocess.run(command, cwd=tmp_path, check=True)
    rows = report.gather("support_main_query_mass", tmp_path / "sweep_*.ipynb")
    assert rows.groupby(["modulus", "observe_prob"]).query_mass.mean().nunique() == 6
    assert len(list(tmp_path.glob("runs/**/support_main_query_mass.csv"))) == 6
    assert (tmp_path / "sweep.pdf").exists()


def test_the_wheel_does_not_lean_on_the_checkout(installed, root):
    script = "from memfront.core import paths; print(paths.NOTEBOOKS)"
    found = subprocess.check_output([installed.with_name("python"), "-c", script], text=True)
    assert "site-packages" in found and not found.startswith(f"{root}/")


@pytest.mark.slow
def test_an_install_from_a_git_url(installer, root, tmp_path):
    command = installer(f"git+{root.as_uri()}", tmp_path / "venv")
    subprocess.run([command, "reproduce", "--profile", "smoke"], cwd=tmp_path, check=True)
    assert (tmp_path / "runs/smoke/reports/90_summary.html").exists()


MINE = """# %% [markdown]
# # My own

# %% tags=["parameters"]
profile = None
out = None

# %%
from memfront import report

report.start("15_support_mine", profile, out)
report.table("support_mine", report.published("mine"))
report.claim("mine.two", 1 + 1)
report.finish()
"""


def test_from_a_wheel_a_users_own_notebook_and_claims_run(installed, tmp_path):
    header = "id,paper,notebook,statement,relation,published,source\n"
    ledger = tmp_path / "data/published/claims.csv"
    files.write_text(tmp_path / "notebooks/15_support_mine.py", MINE)
    files.write_text(tmp_path / "notebooks/15_unrelated.py", "raise SystemExit")
    files.write_text(tmp_path / "data/published/mine.csv", "x\n2\n")
    command = [installed, "reproduce", "--only", "15_"]

    files.write_text(ledger, header + "mine.two,support,15_support_mine,It is two,eq,two,Intro\n")
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode == 2 and refused.stderr.count("\n") == 1
    assert "claims.csv, line 2: published must be a number" in refused.stderr

    files.write_text(ledger, ledger.read_text().replace(",two,", ",2,"))
    subprocess.run(command, cwd=tmp_path, check=True)
    claims = pd.read_csv(tmp_path / "data/results/claims.csv", index_col="id")
    assert claims.verdict["mine.two"] == "reproduced" and "support.main.half" in claims.index
    assert 'href="15_support_mine.html#' in (tmp_path / "reports/claims.html").read_text("utf-8")
