"""What a notebook calls, in a shell that names its cells as JupyterLab does."""

import inspect
import sys

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from memfront import InputError, report
from memfront.core import paths
from memfront.report import catalogue, pages, results
from memfront.report.layout import Layout

CELLS = {
    "parameters": "seed = 5",
    "start": "from memfront import report\nreport.start('15_support_mine', 'smoke', '.')",
    "sweep": "drawn = seed",
    "claims": "report.finding('same', 'The seed is the one drawn', drawn == seed)\nreport.finish()",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a cell, and gives its outputs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))

    def cell(name, code=None):
        with capture_output() as captured:
            shell.run_cell(code or CELLS[name], store_history=True, cell_id=name)
        return [output for output in captured.outputs if "memfront" in output.metadata]

    yield cell
    InteractiveShell.clear_instance()


def kinds(outputs):
    return [output.metadata["memfront"]["kind"] for output in outputs]


def test_source_shows_the_live_code_and_no_path(run):
    code = "from memfront import report\nfrom memfront.report.catalogue import Notebook, assign\n"
    (shown,) = run("any", code + "report.source(assign, Notebook.title)")
    assert shown.data["text/plain"].startswith(inspect.getsource(catalogue.assign))
    assert "\n@property\ndef title" in shown.data["text/plain"]
    assert '<span class="k">def</span>' in pages.markdown(shown.data["text/markdown"])
    assert str(paths.PACKAGE) not in f"{shown.data}{shown.metadata}"


@pytest.mark.parametrize("objects", [(), (len,), (3,)])
def test_source_refuses_what_has_none(objects):
    with pytest.raises(InputError, match="function or"):
        report.source(*objects)


def test_finish_gathers_every_claim_then_links_to_the_next(run):
    code = """from memfront import report
from memfront.report import running
report.start('11_support_main', 'smoke', '.')
for id in running.current().listed: report.not_run(id, 'Needs time.')
report.finish()"""
    claims, link = run("all", code)
    listed = results.claims({}).query("notebook == '11_support_main'")
    assert claims.data["text/plain"].count("| not run |") == len(listed) > 20
    assert link.data["text/markdown"].endswith("](12_support_scale.ipynb)")


@pytest.mark.parametrize(
    ("changed", "again", "drawn"),
    [
        ("parameters", "claims", False),
        ("a new cell", "claims", False),
        ("parameters", "start claims", False),
        ("parameters", "sweep start claims", False),
        ("parameters", "claims claims", False),
        ("parameters", "start start claims", False),
        ("parameters", "start sweep claims", True),
        ("parameters", "claims start sweep sweep claims claims", True),
    ],
)
def test_cells_run_out_of_order_store_no_verdict(run, tmp_path, changed, again, drawn):
    for name in CELLS:
        run(name)
    run("a look at the variables", "print(drawn)")
    run(changed, "seed = 71")
    last = [run(name) for name in again.split()][-1]
    assert kinds(last) == (["findings", "next"] if drawn else ["note"])
    assert list(results.findings(results.load(Layout(tmp_path))).measured) == [1]


@pytest.mark.parametrize("code", ["for seed in (1, 71): print(seed)", "seed += 1", "del seed"])
def test_a_parameter_that_changes_in_any_way_is_noticed_and_the_cell_is_named(run, code):
    for name in CELLS:
        run(name)
    run("a new cell", code)
    (note,) = run("claims", "report.finish()")
    assert "'drawn = seed' has not run" in note.data["text/plain"]


@pytest.mark.parametrize("passes", [1, 2])
@pytest.mark.parametrize("place", ["start", "own"])
def test_a_parameter_that_is_set_under_the_imports_is_a_clean_run(run, passes, place):
    cells = CELLS | {"start": CELLS["start"] + "\nseed = 71" * (place == "start")}
    cells["own"] = "seed = 71" if place == "own" else "pass"
    for name in ["parameters", "start", "own", "sweep", "claims"] * passes:
        last = run(name, cells[name])
    assert kinds(last) == ["findings", "next"]


@pytest.mark.parametrize("seed", [5, 71])
def test_running_all_after_a_cell_was_deleted_is_a_clean_run(run, seed):
    for name in ["parameters", "start", "sweep", "spare", "claims"]:
        run(name, "spare = 1" if name == "spare" else None)
    if seed != 5:  # otherwise the editor need not say so
        InteractiveShell.instance().parent_header = {"metadata": {"deletedCells": ["spare"]}}
    run("parameters", f"seed = {seed}")
    assert kinds([run(name) for name in ["start", "sweep", "claims"]][-1]) == ["findings", "next"]


def test_a_cell_that_fails_the_second_time_leaves_its_old_variables_stale(run):
    for name in [*CELLS, "parameters", "start"]:
        run(name)
    run("sweep", "drawn = 1 / 0")
    assert kinds(run("claims")) == ["note"]


def test_a_page_folds_code_that_reports_unless_it_is_worked_by_hand():
    code, text = nbformat.v4.new_code_cell, nbformat.v4.new_markdown_cell
    table = "report.table('t', rows)"
    cells = [code(table), code("rows = 1"), text("## By hand"), code(table)]
    cells += [text("## At scale"), code(table)]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"memfront": {}})
    folded = [cell.folded for cell in pages.cells(notebook) if cell.cell_type == "code"]
    assert folded == [True, False, False, True]
