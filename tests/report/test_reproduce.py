"""`memfront reproduce`, on small notebooks made for the test."""

import io
import json
import logging
import re
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from nbformat import v4
from traitlets.config import Config

from memfront import report
from memfront.cli import lab
from memfront.core import files, paths
from memfront.report import (
    agreement,
    article,
    kernels,
    pages,
    parameters,
    results,
    runner,
    summary,
)
from memfront.report.layout import Layout

HEAD = """# %% [markdown]
# # The notebook {name}

# %% tags=["parameters"]
profile = None
out = None
size = 1
lengths = [1, 2]

# %%
import pandas as pd
from memfront import report
report.start("{name}", profile, out)

# %%
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.setattr(paths, "NOTEBOOKS", tmp_path / "notebooks")
    monkeypatch.setattr(parameters, "declared", lambda notebook: None)
    monkeypatch.chdir(tmp_path)

    def notebook(name, code):
        (paths.NOTEBOOKS / f"{name}.py").write_text(HEAD.format(name=name) + code)

    return notebook


def test_a_failing_notebook_stops_nothing_and_spoils_nothing(cli, write, tmp_path, monkeypatch):
    impostor = tmp_path / "jupyter/kernels/python3"
    impostor.mkdir(parents=True)
    (impostor / "kernel.json").write_text('{"argv": ["false"], "display_name": "other"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    table = "report.table('{}', pd.DataFrame({{'n': [size, *lengths]}}))\n"
    found = "report.finding('f', 'A <b>finding', size)\nreport.finish()\n"
    write("50_support_a", "assert size < 2, '<big>'\n" + table.format("a") + found)
    write("51_support_b", table.format("b") + "report.finish()")
    write("60_parity_c", "import os\nif size > 1: os._exit(1)")
    assert cli("reproduce", "--only", "50_").code == 0
    assert "A &lt;b&gt;finding" in (tmp_path / "reports/claims.html").read_text()

    outcome = cli("reproduce", "-p", "size", "5", "--out", ".", "-p", "lengths", "7", "--json")
    assert outcome.code == 1
    assert sorted(json.loads(outcome.out)["failed"]) == ["50_support_a", "60_parity_c"]
    assert list(pd.read_csv("data/results/a.csv").n) == [1, 1, 2]
    assert list(pd.read_csv("data/results/b.csv").n) == [5, 7]
    assert pd.read_csv("data/results/findings.csv").empty
    page = (tmp_path / "reports/50_support_a.html").read_text()
    assert 'id="failing-cell" open' in page and "&lt;big&gt;" in page and "<big>" not in page
    assert 'id="failing-cell" open' in (tmp_path / "reports/60_parity_c.html").read_text()
    assert 'href="../data/results/b.csv"' in (tmp_path / "reports/51_support_b.html").read_text()
    manifest = json.loads((tmp_path / "reports/manifest.json").read_text())
    assert manifest["notebooks"]["51_support_b"]["parameters"] == {"size": 5, "lengths": [7]}
    assert {"versions", "hardware", "profile"} <= set(manifest)


def test_only_our_own_notebooks_share_a_kernel_and_never_a_variable(cli, write, monkeypatch):
    names = [
        f"5{n}_support_{kind}" for n, kind in enumerate(["a", "b", "mine", "c", "failing", "d"])
    ]
    for name in names:
        noted = f"report.finding('{name}', str('left' in globals()), os.getpid())\nreport.finish()"
        write(name, f"import os\n{noted}\nleft = 1\nassert 'failing' not in '{name}'")
    (paths.NOTEBOOKS / "52_support_mine.py").rename("52_support_mine.py")
    assert json.loads(cli("reproduce", "--json").out)["failed"] == ["54_support_failing"]
    stored = results.findings(results.load(Layout(Path.cwd())))
    assert list(pd.factorize(stored.measured)[0]) == [0, 0, 1, 0, 0, 2]
    assert set(stored.statement) == {"False"}
    assert not any(map(psutil.pid_exists, stored.measured.astype(int)))


def test_a_lane_keeps_its_kernel_from_one_paper_to_the_next(cli, write, monkeypatch):
    monkeypatch.setattr(runner.parallel, "cores", lambda: 1)
    for name in ("50_support_a", "51_parity_a"):
        write(name, f"import os\nreport.finding('{name}', 'kernel', os.getpid())\nreport.finish()")
    cli("reproduce")
    used = results.findings(results.load(Layout(Path.cwd()))).measured
    assert len(used) == 2 and used.nunique() == 1


def test_a_committed_notebook_does_not_show_when_its_prints_were_flushed(cli, write, root):
    write("50_support_a", "print('a', flush=True)\nprint('b')\nreport.finish()")
    cli("reproduce")
    runpy.run_path(str(root / "refresh_notebooks.py"))["refresh"](Layout(Path.cwd()))
    cells = json.loads((paths.NOTEBOOKS / "50_support_a.ipynb").read_text("utf-8"))["cells"]
    assert cells[-1]["outputs"][0]["text"] == ["a\n", "b\n"]


def test_a_readers_notebook_runs_from_their_folder_and_is_counted_apart(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "./notebooks" in cli("reproduce", "--only", "15_").err
    code = "report.claim('mine', 1)\nreport.finish()"
    files.write_text("notebooks/15_support_mine.py", HEAD.format(name="15_support_mine") + code)
    row = {"id": "mine", "paper": "support", "notebook": "15_support_mine", "statement": "So it is"}
    row |= {"relation": "eq", "published": 1, "source": "Me", "headline": "true", "gist": "it is"}
    files.write_csv("data/published/claims.csv", pd.DataFrame([row]))
    printed = cli("reproduce", "--only", "15_", "--out", "out").out
    assert printed.splitlines()[0] == "Your own claims: 1 holds" and "not run" not in printed
    index = Path("out/reports/index.html").read_text("utf-8")
    assert 'id="own"' in index and 'id="support"' not in index


def test_a_long_notebook_shows_that_it_is_alive_in_a_file(cli, write, monkeypatch):
    monkeypatch.setattr(runner, "WAIT_SECONDS", 0.05)
    write("50_support_a", "import time\ntime.sleep(1)")
    assert "Still running: 50_support_a" in cli("reproduce").err


def test_nbconvert_makes_a_page_of_a_committed_notebook(root, tmp_path):
    source = root / "notebooks/12_support_scale.ipynb"
    command = [sys.executable, "-m", "nbconvert", "--to", "memfront.report.pages.Page", source]
    subprocess.run([*command, "--output-dir", tmp_path], check=True, capture_output=True)
    html = (tmp_path / "12_support_scale.html").read_text("utf-8")
    assert "<h1" in html and "data:image/png" in html and "reproduced" in html
    assert "<script src" not in html and "<nav" not in html


def page_of(cells, **options):
    exporter = pages.Page(config=Config(options))
    return exporter.from_notebook_node(v4.new_notebook(cells=cells))[0]


def test_a_page_keeps_every_kind_of_picture():
    kinds = {"image/svg+xml": "<svg/>", "image/jpeg": "AAAA"}
    outputs = [v4.new_output("display_data", {kind: data}) for kind, data in kinds.items()]
    pasted = v4.new_markdown_cell("![mine](attachment:a.png) ![lost](attachment:b.png)")
    pasted.attachments = {"a.png": {"image/png": "BBBB"}}
    html = page_of([v4.new_code_cell("x", outputs=outputs), pasted])
    for address in ("svg+xml;base64,PHN2Zy8+", "jpeg;base64,AAAA", "png;base64,BBBB"):
        assert f'src="data:image/{address}"' in html


def test_a_page_obeys_the_flags_of_nbconvert():
    cells = [v4.new_code_cell(f"print({n} * 11)", metadata={"tags": [f"t{n}"]}) for n in (7, 8, 9)]
    removing = {"enabled": True, "remove_cell_tags": ["t8"], "remove_input_tags": ["t9"]}
    with kernels.own_kernel({}):
        html = page_of(cells, ExecutePreprocessor={"enabled": True}, TagRemovePreprocessor=removing)
    assert re.findall(r'class="printed">(\d+)', html) == ["77", "99"]
    assert html.count('<details class="code"') == 1
    assert "<details" not in page_of(cells, TemplateExporter={"exclude_input": True})


def test_the_summary_borrows_what_has_not_run_and_says_so(tmp_path, capsys):
    report.start("00_start", "smoke", str(tmp_path))
    files.write_json(
        Layout(tmp_path).measurements / "12_support_scale.json",
        {"format_version": 1} | results.nothing("It failed."),
    )
    claims = results.claims(article.gathered()).set_index("notebook")
    assert set(claims.verdict["12_support_scale"]) == {"not_run"}
    assert "not_run" not in set(claims.verdict["10_support_task"])
    assert "not as run here: 10_support_task" in capsys.readouterr().out


def test_only_keeps_the_other_notebooks_and_other_runs_go_elsewhere(cli, write, tmp_path):
    for name in ("50_support_a", "51_support_b"):
        write(name, f"report.finding('{name}', 'x', 1)\nreport.finish()")
        outcome = cli("reproduce", "--only", name, "--profile", "smoke")
    assert outcome.out.splitlines()[-1] == f"Report: {tmp_path / 'runs/smoke/reports/index.html'}"
    assert len(pd.read_csv("runs/smoke/data/results/findings.csv")) == 2
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p sise 2", "'sise'; choose from lengths, size"),
        ("-p size big", "takes a value like 1"),
        ("-p size", "a name and a value"),
        ("-p out x", "use --out"),
        ("--only 77", "there are 50_support_a"),
        ("--profile fast", "smoke, quick"),
        ("--frseh", "unexpected argument '--frseh'"),
        ("--data-dir absent", "not a folder"),
        ("--recording notebooks", "no model's folder"),
    ],
)
def test_mistakes_are_refused_before_any_work(cli, write, tmp_path, arguments, message):
    write("50_support_a", "")
    outcome = cli("reproduce", *arguments.split())
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["notebooks"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_stopping_leaves_no_kernel(write, tmp_path, stop):
    write("50_support_a", "import time\nopen('running', 'w').close()\ntime.sleep(600)")
    script = (
        "import pathlib, signal, sys\nfrom memfront import cli\nfrom memfront.core import paths\n"
    )
    script += "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += "paths.NOTEBOOKS = pathlib.Path('notebooks')\nsys.exit(cli.main(['reproduce']))"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as run:
        while not (tmp_path / "running").exists() and run.poll() is None:
            time.sleep(0.1)
        children = psutil.Process(run.pid).children()
        found = [child for child in children if "ipykernel_launcher" in child.cmdline()]
        run.send_signal(getattr(signal, stop))
        error = run.communicate(timeout=60)[1]
    (kernel,) = found
    psutil.wait_procs([kernel], timeout=10)
    assert not kernel.is_running() or kernel.status() == psutil.STATUS_ZOMBIE
    if stop == "SIGINT":
        assert run.returncode == 130
        assert error.splitlines()[1:] == [
            "memfront: interrupted; finished work is kept, so run it again to resume"
        ]


def test_the_terminal_gets_a_librarys_warnings_and_not_its_events(cli, monkeypatch):
    def launch(_):
        events = logging.Logger("events", logging.INFO)  # as Jupyter's, which has no handler
        events.info("a file was read")
        events.warning("a port is taken")

    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", launch)
    assert cli("lab").err.splitlines()[1:] == ["a port is taken"]


def test_copying_notebooks_out_never_overwrites(tmp_path):
    (tmp_path / "10_support_task.py").write_text("mine")
    lab.copy_out(tmp_path)
    assert (tmp_path / "10_support_task.py").read_text() == "mine"
    assert not (tmp_path / "10_support_task.ipynb").exists()
    assert (tmp_path / "11_support_main.py").exists()


def test_a_run_ends_by_comparing_its_tables_with_the_committed_ones(cli, write, monkeypatch):
    before = {"near.csv": b"x,word\n0.33334,a\n", "far.csv": b"x,word\n0.334,a\n", "gone.csv": b"x"}
    monkeypatch.setattr(agreement, "committed", lambda: before | {"other.csv": b"x,word\n0.3333,b"})
    code = "for name in ('near', 'far', 'other', 'new'):\n"
    write(
        "50_support_a", code + "    report.table(name, pd.DataFrame({'x': [1 / 3], 'word': 'a'}))"
    )
    assert cli("reproduce").out.splitlines()[-4:-1] == [
        "1 of 3 tables agree with the committed ones, to within 0.1%",
        "  far.csv, line 2: x is 0.3333, and was 0.334",
        "  other.csv, line 2: word is a, and was b",
    ]


def test_a_changed_verdict_disagrees_and_a_notebook_that_did_not_run_does_not(tmp_path):
    before, layout = agreement.committed(), Layout(tmp_path)
    claims = pd.read_csv(io.BytesIO(before["claims.csv"]))
    claims.loc[claims.id == "support.main.half", "verdict"] = "not_run"
    files.write_csv(layout.results / "claims.csv", claims)
    for name in {"findings.csv", "replications.csv"} & before.keys():
        files.write_bytes(layout.results / name, before[name])
    assert not any(agreement.compare(layout, before, ["12_support_scale"], []).values())
    found = agreement.compare(layout, before, ["11_support_main"], [])
    assert found["claims.csv"] == "support.main.half: verdict is not_run, and was reproduced"


def test_a_page_holds_no_download_bar_and_no_link_to_a_page_that_is_absent(cli, write, tmp_path):
    bar = "import ipywidgets\ndisplay(ipywidgets.HTML('Downloading'))\n"
    page = "report.attach('run.html', '<h1>A run</h1>')\n"
    write("50_support_a", bar + page + "# %% [markdown]\n# See [the other](51_support_b.ipynb).")
    write("51_support_b", "")
    assert cli("reproduce", "--only", "50_").code == 0
    html = (tmp_path / "reports/50_support_a.html").read_text()
    assert "HTML(value" not in html and "See the other." in html
    assert '<a href="../data/results/run.html">file run.html</a>' in html


def test_a_summary_of_a_few_notebooks_says_what_was_not_run():
    claims = pd.DataFrame({"verdict": ["reproduced", "differs", *["inconclusive"] * 3, "not_run"]})
    assert summary.tally(claims) == "1 holds, 1 fails, 3 are undecided and 1 was not run"


@pytest.mark.parametrize("theirs", ["reports/index.html", "data/results/a.csv", "figures/a.png"])
def test_a_project_with_folders_of_the_same_names_is_left_alone(cli, write, tmp_path, theirs):
    write("50_support_a", "")
    files.write_text(tmp_path / theirs, "mine")
    before = sorted(tmp_path.rglob("*"))
    outcome = cli("reproduce")
    assert outcome.code == 2 and "did not make it" in outcome.err
    assert sorted(tmp_path.rglob("*")) == before and (tmp_path / theirs).read_text() == "mine"


def test_lab_refuses_a_folder_that_is_not_there(cli, tmp_path):
    outcome = cli("lab", f"--notebook-dir={tmp_path / 'absent'}")
    assert outcome.code == 2 and "absent: --notebook-dir is not a folder" in outcome.err


def test_variables_stand_in_for_flags_that_are_not_given(cli, write, tmp_path, monkeypatch):
    for name, value in {"MODELS": "a,b", "DEVICE": "mps", "DTYPE": "bf16"}.items():
        monkeypatch.setenv(f"MEMFRONT_{name}", value)
    write("50_support_a", "")
    assert cli("reproduce", "--device", "auto").code == 0
    used = json.loads((tmp_path / "runs/quick/reports/manifest.json").read_text())["profile"]
    assert (used["models"], used["device"], used["dtype"]) == (["a", "b"], "auto", "bf16")
