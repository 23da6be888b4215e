"""What a notebook calls, in a shell."""

import inspect
import sys

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from memfront import InputError, report
from memfront.core import paths, waiting
from memfront.report import catalogue, pages, results
from memfront.report.layout import Layout


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a cell, and gives its outputs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))

    def cell(code):
        with capture_output() as captured:
            shell.run_cell(code, store_history=True).raise_error()
        return [output for output in captured.outputs if "memfront" in output.metadata]

    yield cell
    InteractiveShell.clear_instance()


def kinds(outputs):
    return [output.metadata["memfront"]["kind"] for output in outputs]


def test_source_shows_the_live_code_and_no_path(run):
    code = "from memfront import report\nfrom memfront.report.catalogue import Notebook, assign\n"
    (shown,) = run(code + "report.source(assign, Notebook.title)")
    assert shown.data["text/plain"].startswith(inspect.getsource(catalogue.assign))
    assert "\n@property\ndef title" in shown.data["text/plain"]
    assert '<span class="k">def</span>' in pages.markdown(shown.data["text/markdown"])
    assert str(paths.PACKAGE) not in f"{shown.data}{shown.metadata}"


@pytest.mark.parametrize("objects", [(), (len,), (3,)])
def test_source_refuses_what_has_none(objects):
    with pytest.raises(InputError, match="function or"):
        report.source(*objects)


NOTEBOOK = """
from memfront import report, support
report.start("12_support_scale", "smoke", ".")
results = support.sweep(support.PHASES["scale"], capacities=capacities, examples=4, seed=seed)
rows = support.at_full_budget(results)
report.table("support_scale_query_mass", rows)
report.table("support_scale_belief_mass", rows)
report.table("support_scale_statements", support.tables.statements(results))
report.finish()
""".replace("import report, support", "import report, support\nimport memfront.support.tables")


def verdicts(folder):
    claims = results.claims(results.load(Layout(folder)))
    return set(claims.verdict[claims.notebook == "12_support_scale"])


def test_a_whole_run_stores_its_verdicts_and_links_to_the_next(run, tmp_path):
    *_, claims, link = run("capacities, seed = [16, 32, 64, 97], 71" + NOTEBOOK)
    assert "contradicted" in verdicts(tmp_path)  # four programs are not the paper's sample
    assert "| contradicted |" in claims.data["text/plain"]
    assert link.data["text/markdown"].endswith("](13_support_limits.ipynb)")


@pytest.mark.parametrize(("capacities", "attended"), [([16, 97], False), ([16, 32, 64, 97], True)])
def test_other_parameters_or_a_person_get_numbers_and_no_verdict(
    run, tmp_path, monkeypatch, capacities, attended
):
    monkeypatch.setattr(waiting, "attended", lambda: attended)
    *_, note, numbers, _ = outputs = run(f"capacities, seed = {capacities}, 71" + NOTEBOOK)
    assert kinds(outputs)[-3:] == ["note", "numbers", "next"]
    assert ("by hand" if attended else "capacities = [16, 97]") in note.data["text/plain"]
    assert numbers.data["text/plain"].startswith("claim | the paper | this run\n")
    assert verdicts(tmp_path) == {"not_run"}


def test_a_table_is_also_written_as_latex_as_it_is_shown(run, tmp_path):
    code = "import pandas as pd\nfrom memfront import report\nreport.start('15_a', 'smoke', '.')\n"
    run(code + "report.table('t', pd.DataFrame({'a_b': ['≥ 5 & up'], 'x': [0.25]}), '.0%')")
    latex = (tmp_path / "reports/latex/t.tex").read_text("utf-8")
    assert "{lr}" in latex and "a b & x" in latex and r"$\geq$ 5 \& up & 25\%" in latex


def test_a_page_folds_code_that_reports_unless_it_is_worked_by_hand():
    code, text = nbformat.v4.new_code_cell, nbformat.v4.new_markdown_cell
    table = "report.table('t', rows)"
    cells = [code(table), code("rows = 1"), text("## By hand"), code(table)]
    cells += [text("## At scale"), code(table)]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"memfront": {}})
    folded = [cell.folded for cell in pages.cells(notebook) if cell.cell_type == "code"]
    assert folded == [True, False, False, True]
