"""`memfront lab` from a wheel, in a real browser."""

import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
import nbformat
import papermill
import pytest
from playwright.sync_api import expect

from memfront.core import files
from memfront.report import catalogue, kernels
from memfront.report.outputs import WIDGET

PATIENCE = 120_000  # milliseconds
MOVE = """tuple(
    (x + step[2] * (1 if step[0] == "shift" else y)) % p if name == step[1] else x
    for name, x, y in zip("AB", pair, pair[::-1]))"""
MINE = """# %%
seed = 5

# %%
import pathlib, time
import pandas as pd
from memfront import report
from memfront.core import parallel, style
report.start("15_support_mine");

# %%
def wait(drawn):
    while not pathlib.Path("go").exists():
        time.sleep(0.1)
    return drawn

drawn = parallel.map(wait, [seed], label="waiting")
report.table("mine", pd.DataFrame({"drawn": drawn}))

# %%
style.axes()

# %%
report.explore(lambda size: f"The size is {size}.", "A size.", size=(1, 5))

# %%
report.finding("mine", "The seed that was drawn", drawn[0])
report.finish()
"""


@contextmanager
def serving(command, folder, *arguments):
    """`memfront lab` with settings of its own. Gives a client whose base is its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    variables = {name: str(folder / f".{name}") for name in names} | {"JUPYTER_TOKEN": "test"}
    command = [command, "lab", "--no-browser", "--ip=127.0.0.1", f"--port={port}", *arguments]
    command += ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = {"params": {"token": "test"}, "trust_env": False, "timeout": 60}
    with (
        subprocess.Popen(command, cwd=folder, env=os.environ | variables) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/", **options) as client,
    ):
        try:
            for _ in range(240):
                assert server.poll() is None
                try:
                    client.get("api")
                    break
                except httpx.TransportError:
                    time.sleep(0.5)
            yield client
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(installed, home):
    with serving(installed, home) as client:
        yield client


@pytest.fixture
def harmless():
    return ["No active debugger session"]  # some builds of JupyterLab say this on every page


@pytest.fixture
def tab(page):
    page.set_viewport_size({"width": 1300, "height": 6000})  # JupyterLab draws only what is in view
    page.set_default_timeout(PATIENCE)
    return page


def choose(tab, menu, entry):
    tab.get_by_role("menuitem", name=menu, exact=True).click()
    tab.locator(".lm-Menu").get_by_text(entry, exact=True).click()


def save(tab):
    with tab.expect_response(
        lambda reply: reply.request.method == "PUT" and "contents" in reply.url
    ):
        tab.keyboard.press("Control+s")


def test_it_opens_on_the_first_notebook_which_links_to_the_next(lab, tab):
    tab.goto(f"{lab.base_url}?token=test")
    tab.get_by_role("heading", name="Start here").wait_for()
    tab.locator(".jp-OutputArea p", has_text="Next:").get_by_role("link").click()
    tab.get_by_role("tab", name="10_support_task.ipynb").wait_for()


def test_a_student_fails_a_check_then_passes_it_and_saves_one_file(lab, tab, home):
    tab.goto(
        f"{lab.base_url}lab/workspaces/course/tree/notebooks/course/1_support.ipynb?token=test"
    )
    tab.get_by_text("Python 3 | Idle").wait_for()
    for answer, said in [("pair", "with only A changed"), (MOVE, "passed!")]:
        for words in ["import otter", "def move(", 'check("arithmetic")']:
            (cell := tab.locator(".cm-content", has_text=words)).click()
            if words == "def move(":
                cell.fill(f"def move(pair, step, p): return {answer}")
            tab.keyboard.press("Control+Enter")
        tab.locator(".jp-OutputArea").get_by_text(said).wait_for()
    save(tab)
    course = home / "notebooks/course"
    assert "arithmetic" in nbformat.read(course / "1_support.ipynb", 4).metadata.otter.tests
    assert not list(course.glob("*.py")) and len(list(course.glob("solutions/*"))) == 7


def test_a_reader_runs_a_notebook_and_moves_a_control(lab, tab, home):
    tab.goto(f"{lab.base_url}lab/workspaces/ten/tree/notebooks/10_support_task.ipynb?token=test")
    tab.get_by_text("Python 3 | Idle").wait_for()
    choose(tab, "Run", "Run All Cells")
    picture = tab.locator(".widget-html img").first
    before = picture.get_attribute("src")
    tab.locator(".widget-text input").first.fill("A=A+1; B%2=1")
    tab.keyboard.press("Enter")
    expect(picture).not_to_have_attribute("src", before, timeout=PATIENCE)
    tab.locator(".widget-text input").first.fill("A=A*2")
    tab.keyboard.press("Enter")
    tab.locator(".widget-html").get_by_text("expected a step like").wait_for()
    assert list(home.glob("runs/explore/figures/support_*.png"))


def test_a_session_shows_progress_and_pictures_and_saves_only_what_lasts(lab, tab, home):
    source, stored = (home / f"notebooks/15_support_mine.{kind}" for kind in ("py", "ipynb"))
    source.write_text(MINE)
    nbformat.write(catalogue.Notebook(source).read(), stored)
    tab.goto(f"{lab.base_url}lab/workspaces/mine/tree/notebooks/{stored.name}?token=test")
    tab.get_by_text("Python 3 | Idle").wait_for()
    outputs = tab.locator(".jp-OutputArea")

    choose(tab, "Run", "Run All Cells")
    outputs.get_by_text("waiting:   0%").wait_for()
    (home / "notebooks/go").touch()
    outputs.get_by_text("Next:").wait_for()
    expect(outputs.get_by_text("waiting:")).to_have_count(0)
    expect(outputs.locator("img")).to_have_count(1)
    tab.locator(".noUi-handle").press("ArrowLeft")
    outputs.get_by_text("The size is 2.").wait_for()

    cells = tab.locator(".jp-Cell .cm-content")
    cells.first.fill("seed = 71")
    tab.keyboard.press("Control+Enter")
    choose(tab, "Run", "Run All Cells")
    outputs.get_by_role("row", name="The seed that was drawn 71").wait_for()

    assert not list(home.glob("runs/explore/**/15_support_mine.json"))  # no verdict is stored
    save(tab)
    saved = [output for cell in nbformat.read(stored, 4).cells for output in cell.outputs]
    assert "seed = 71" in source.read_text()
    assert "The size is 3." in [output.data["text/plain"] for output in saved]
    assert all(output.data["text/plain"] and WIDGET not in output.data for output in saved)

    outputs.get_by_role("link", name="mine.csv").click()
    tab.locator(".jp-CSVViewer").wait_for()


def test_a_cell_added_in_another_editor_is_not_lost(lab, home):
    stored = home / "notebooks/12_support_scale.ipynb"
    os.utime(stored.with_suffix(".py"), (0, 0))  # a clone scrambles the times, and that is no edit
    assert lab.get(f"api/contents/notebooks/{stored.name}").status_code == 200
    edited = nbformat.read(stored, 4)
    edited.cells.append(nbformat.v4.new_code_cell("added_elsewhere = 1"))
    nbformat.write(edited, stored)
    refused = lab.get(f"api/contents/notebooks/{stored.name}")
    assert refused.status_code == 400 and "added_elsewhere" in refused.text


def test_saving_an_unchanged_notebook_changes_no_file(lab, tab, home):
    pair = [home / f"notebooks/21_parity_tier1.{kind}" for kind in ("ipynb", "py")]
    before = [path.read_bytes() for path in pair]
    tab.goto(f"{lab.base_url}lab/workspaces/same/tree/notebooks/{pair[0].name}?token=test")
    tab.get_by_text(re.compile(r"^Python 3.* \| Idle")).wait_for()
    save(tab)
    assert [path.read_bytes() for path in pair] == before


def test_a_notebook_still_opens_after_papermill_has_run_it_in_place(lab, home):
    stored = home / "notebooks/00_start.ipynb"
    with kernels.own_kernel({"MEMFRONT_OUT": str(home / "runs/in place")}):
        papermill.execute_notebook(stored, stored, progress_bar=False)
    os.utime(stored.with_suffix(".py"), (0, 0))
    assert lab.get(f"api/contents/notebooks/{stored.name}").status_code == 200


def test_a_reader_changes_a_parameter_and_gets_numbers_beside_the_papers(lab, tab):
    tab.set_viewport_size({"width": 1300, "height": 9000})
    tab.goto(f"{lab.base_url}lab/workspaces/vary/tree/notebooks/11_support_main.ipynb?token=test")
    tab.get_by_text("Python 3 | Idle").wait_for()
    cell = tab.locator(".cm-content", has_text="observe_prob = 0.3")
    cell.fill(cell.inner_text().replace("observe_prob = 0.3", "observe_prob = 0.1"))
    choose(tab, "Run", "Run All Cells")
    tab.locator(".jp-OutputArea").get_by_text("This run has observe_prob = 0.1").wait_for()


def test_it_serves_the_folder_that_is_asked_for(installed, tmp_path):
    files.write_text(tmp_path / "elsewhere/mine.txt", "")
    with serving(installed, tmp_path, "--notebook-dir=elsewhere") as client:
        assert [item["name"] for item in client.get("api/contents").json()["content"]] == [
            "mine.txt"
        ]
    assert not (tmp_path / "notebooks").exists()
