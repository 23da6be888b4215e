"""The committed notebooks, tables and verdicts are what the code gives today."""

import os
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

from memfront.report import catalogue, kernels, ledger, results
from memfront.report.layout import Layout

# Training in floating point differs between processors, so its notebook runs at smoke size only.
EXACT = [n for n in catalogue.notebooks() if n.name[0] in "12" and "learning" not in n.name]

# Every other claim of papers 1 and 2 must be `reproduced`.
NOT_REPRODUCED = {
    "support.task.bounded": "by_construction",
    "support.task.never_empty": "by_construction",
    "parity_constant_guess": "by_construction",
    "parity_identifiable": "by_construction",
    "parity_t1_instances": "by_construction",
    "parity_t1_labels": "by_construction",
    "parity_t2_instances": "by_construction",
    "parity_t2_labels": "by_construction",
    "parity_final_instances": "by_construction",
    "parity_t1_scan_solutions": "by_construction",
    "parity_odd_k": "by_construction",
    "parity_prototype_scan": "consistent",
    "support.main.proportional": "by_construction",
    "parity_t3_packed_margin": "contradicted",
    "parity_isd_prange": "contradicted",
    "parity_isd_pooled": "inconclusive",
    "parity_isd_lowest": "inconclusive",
    "parity_isd_highest": "inconclusive",
    "parity_overhead_enum": "inconclusive",
    "parity_overhead_step": "inconclusive",
    "parity_overhead_isd": "inconclusive",
    "parity_overhead_reads": "inconclusive",
    "parity_t2_packing_history": "not_run",
}


def nbval(paths, folder):
    """Start nbval strictly on copies of these notebooks, with an empty cache."""
    folder.mkdir(exist_ok=True)
    copies = [shutil.copy(path, folder) for path in paths]
    variables = {
        "MEMFRONT_CACHE": str(folder / "cache"),
        "MEMFRONT_OUT": str(folder.parent / "out"),
    }
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", *copies]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )


@pytest.fixture(scope="module")
def rerun(tmp_path_factory):
    """Papers 1 and 2 side by side. Gives the output folder, and nbval's complaints."""
    folder = tmp_path_factory.mktemp("nbval")
    runs = [
        nbval([n.path.with_suffix(".ipynb") for n in EXACT if n.name[0] == paper], folder / paper)
        for paper in "12"
    ]
    outputs = [run.communicate()[0] for run in runs]
    complaints = [output for run, output in zip(runs, outputs, strict=True) if run.returncode]
    return Layout(folder / "out"), "\n".join(complaints)


def test_committed_outputs_are_reproduced_strictly(rerun):
    assert not rerun[1], rerun[1]


def test_the_claims_of_papers_1_and_2_keep_their_verdicts(rerun):
    claims = results.claims(results.load(rerun[0])).query("paper in ('support', 'parity')")
    claims = claims[claims.notebook.isin([notebook.name for notebook in EXACT])]
    others = claims[claims.verdict != "reproduced"]
    assert dict(zip(others.id, others.verdict, strict=True)) == NOT_REPRODUCED


def test_committed_tables_are_reproduced_byte_for_byte(rerun, root):
    written = [path for path in rerun[0].results.rglob("*") if path.is_file()]
    assert len(written) > len(EXACT)
    for path in written:
        committed = root / path.relative_to(rerun[0].root)
        assert path.read_bytes() == committed.read_bytes(), f"{path.name}: run `make notebooks`"


@pytest.mark.parametrize("notebook", catalogue.notebooks(), ids=lambda n: n.name)
def test_each_pair_has_the_same_cells(notebook):
    def cells(content):
        return [(c.cell_type, c.source, c.metadata.get("tags")) for c in content.cells]

    paired = nbformat.read(notebook.path.with_suffix(".ipynb"), 4)
    assert cells(paired) == cells(notebook.read()), "run `make notebooks`"
    assert {"profile", "out"} <= set(notebook.parameters())
    assert "papermill" not in nbformat.writes(paired) and "NBVAL" not in nbformat.writes(paired)


def test_the_committed_ledger_is_whole_and_explains_itself(root):
    committed = pd.read_csv(root / "data/results/claims.csv")
    assert list(committed.columns) == results.CLAIM_COLUMNS
    assert list(committed.id) == list(ledger.claims())
    assert committed[~committed.verdict.isin(ledger.HOLDING)].note.notna().all()


@pytest.mark.parametrize("table", ["claims", "findings"])
def test_evidence_is_shown_in_its_notebook(root, table):
    rows = pd.read_csv(root / f"data/results/{table}.csv")
    measured = rows[rows.basis.notna() & rows.paper.isin(["support", "parity"])]
    assert measured.evidence.notna().all()
    for name, own in rows.dropna(subset="evidence").groupby("notebook"):
        cells = nbformat.read(root / f"notebooks/{name}.ipynb", 4).cells
        outputs = [output for cell in cells for output in cell.get("outputs", ())]
        shown = {o.get("metadata", {}).get("memfront", {}).get("name") for o in outputs}
        assert set(own.evidence) <= {f"{name}.html#{anchor}" for anchor in shown}


def test_plain_papermill_runs_a_notebook_from_any_folder(root, tmp_path):
    source = root / "notebooks/12_support_scale.ipynb"
    with kernels.own_kernel({}):
        command = [sys.executable, "-m", "papermill", source, "done.ipynb", "-p", "out", "here"]
        subprocess.run([*command, "-p", "seed", "1"], cwd=tmp_path, check=True)
    claims = results.claims(results.load(Layout(tmp_path / "here")))
    cells = claims[claims.id.str.contains("scale.query_mass")]
    assert set(cells.verdict) == {"consistent"}  # another sample agrees, if not to the digit
