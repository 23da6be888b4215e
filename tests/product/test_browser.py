"""The report and JupyterLab, in a real browser."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import httpx
import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

from memfront.report import catalogue

PAGES = ["index", *(notebook.name for notebook in catalogue.notebooks())]


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (program := next(found, None)):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A tab that fails the test on a console error, or on a request to another machine."""
    tab, problems = browser.new_page(viewport={"width": 1440, "height": 900}), []

    def gate(route):
        address = urlparse(route.request.url)
        if address.scheme == "file" or address.hostname == "127.0.0.1":
            route.continue_()
        else:
            problems.append(route.request.url)
            route.abort()

    tab.route("**/*", gate)
    tab.on("console", lambda message: message.type == "error" and problems.append(message.text))
    tab.on("pageerror", lambda error: problems.append(str(error)))
    yield tab
    seen = list(problems)
    tab.close()
    assert not seen


@pytest.mark.parametrize("name", PAGES)
def test_a_page_opens_from_disk(page, smoke_run, name):
    page.goto((smoke_run / f"reports/{name}.html").as_uri())
    assert page.locator("h1").count() == 1
    assert page.locator("details.code[open], .failure").count() == 0
    images = page.eval_on_selector_all("img", "all => all.map(i => [i.alt, i.naturalWidth])")
    assert all(len(alt) > 20 and width for alt, width in images)
    for link in page.eval_on_selector_all("a", "all => all.map(a => a.href)"):
        address = urlparse(link)
        if address.scheme == "file":
            target = Path(url2pathname(address.path))
            assert target.is_file()
            assert not address.fragment or f'id="{address.fragment}"' in target.read_text("utf-8")
    prose = "".join(page.locator("main.article > p").all_inner_texts())
    assert "$$" not in prose and "\\frac" not in prose

    page.set_viewport_size({"width": 375, "height": 700})
    page.eval_on_selector_all("details", "all => all.forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_four_papers_fit_the_first_screen(page, smoke_run):
    page.goto((smoke_run / "reports/index.html").as_uri())
    boxes = [card.bounding_box() for card in page.locator(".card:has(img)").all()]
    assert len(boxes) == 4
    assert max(box["y"] + box["height"] for box in boxes) <= 900


@pytest.mark.parametrize("paper", ["support", "parity", "memory", "guard"])
def test_each_paper_has_a_control_with_a_still_in_its_place(smoke_run, paper):
    pages = smoke_run.glob(f"reports/*_{paper}_*.html")
    assert any("to move the controls" in path.read_text("utf-8") for path in pages)


def test_no_label_runs_off_its_figure(smoke_run):
    pictures = list(smoke_run.glob("figures/*.png"))
    assert pictures
    for path in pictures:
        pixels = imread(path)
        assert np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).min() == 1, path


@pytest.fixture
def lab(installed, tmp_path):
    """`memfront lab` from the wheel, with settings of its own. Gives a notebook's address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    variables = {name: str(tmp_path / name) for name in names} | {"JUPYTER_TOKEN": "test"}
    command = [installed, "lab", "--no-browser", "--ip=127.0.0.1", f"--port={port}"]
    command += ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | variables) as server:
        try:
            for _ in range(240):
                assert server.poll() is None
                try:
                    httpx.get(f"http://127.0.0.1:{port}/api", trust_env=False)
                    break
                except httpx.TransportError:
                    time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/lab/tree/10_support_task.ipynb?token=test"
        finally:
            server.terminate()


def test_a_reader_runs_a_notebook_in_jupyterlab_and_moves_a_control(lab, page, tmp_path):
    page.set_viewport_size({"width": 1300, "height": 6000})  # JupyterLab draws only what is in view
    page.set_default_timeout(60_000)
    page.goto(lab)
    page.get_by_text("Python 3 | Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    picture = page.locator(".widget-html img")
    before = picture.get_attribute("src")
    page.locator(".noUi-handle").last.press("ArrowLeft")
    expect(picture).not_to_have_attribute("src", before, timeout=60_000)
    page.locator(".widget-text input").fill("A=A*2")
    page.keyboard.press("Enter")
    page.locator(".widget-html").get_by_text("expected a step like").wait_for()
    assert list(tmp_path.glob("**/runs/explore/figures/support_example.png"))
