import os
import re
import shutil
import site
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from memfront.report import catalogue


def install(source, folder):
    """Install `source` into a new environment that borrows this one's third-party packages."""
    venv.create(folder, symlinks=os.name != "nt")
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", source], check=True)
    # A plain path entry does not follow the .pth files there, so the editable checkout stays out.
    next(folder.rglob("site-packages")).joinpath("borrowed.pth").write_text(
        "\n".join(site.getsitepackages())
    )
    # JupyterLab looks for its pages and extensions beside the interpreter.
    for shared in ("share/jupyter", "etc/jupyter"):
        shutil.copytree(Path(sys.prefix, shared), folder / shared)
    # Nor may a developer's PYTHONPATH bring it back, in this interpreter or in its kernels.
    next(folder.rglob("site-packages")).joinpath("alone.pth").write_text(
        "import os, sys; sys.path[:] = (lambda away: [p for p in sys.path if p not in away])"
        "(os.environ.pop('PYTHONPATH', '').split(os.pathsep))"
    )
    return scripts / "memfront"


@pytest.fixture(scope="session")
def installer():
    return install


@pytest.fixture(scope="session")
def installed(root, tmp_path_factory):
    """The `memfront` command of a built wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, root]
    subprocess.run(build, check=True)
    return install(next(folder.glob("*.whl")), folder / "venv")


def suggestions_of(notebook):
    """The Python blocks under a notebook's heading "Try this"."""
    prose = (cell.source for cell in notebook.read().cells if cell.cell_type == "markdown")
    closing = "\n".join(text.partition("## Try this")[2] for text in prose)
    return re.findall(r"^```python\n(.*?)^```", closing, re.M | re.S)


@pytest.fixture(scope="session")
def suggestions():
    return suggestions_of


# As a cell would, but a failure is printed, so that it spoils no test but the suggestion's own.
TRYING = """
# %% tags=["suggestion"]
def _try(code):
    import ast, traceback
    tree = ast.parse(code)
    shows = isinstance(tree.body[-1], ast.Expr) and not code.rstrip().endswith(";")
    last = tree.body.pop().value if shows else None
    try:
        exec(compile(tree, "suggestion", "exec"), globals())
        return last and eval(compile(ast.Expression(last), "suggestion", "eval"), globals())
    except Exception:
        print(traceback.format_exc())
_try({!r})
"""


@pytest.fixture(scope="session")
def smoke_run(installed, tmp_path_factory):
    """Every notebook at smoke size, from the wheel, in a folder outside the checkout.

    Each is followed by its suggestions, in its own kernel, so that none has to run twice.
    """
    folder = tmp_path_factory.mktemp("a reader's folder")
    sources = installed.parents[1].glob("**/memfront/bundled/notebooks/*.py")
    originals = {path: path.read_text("utf-8") for path in sources}
    try:
        for path, text in originals.items():
            trials = map(TRYING.format, suggestions_of(catalogue.Notebook(path)))
            path.write_text("\n".join([text, *trials]), "utf-8")
        command = [installed, "reproduce", "--profile", "smoke"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    finally:
        for path, text in originals.items():
            path.write_text(text, "utf-8")
    assert done.returncode == 0, done.stderr
    return folder / "runs/smoke"


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (program := next(found, None)):
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=60_000)  # a busy machine is not a failure
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def harmless():
    """Console errors that are not the product's."""
    return ()


@pytest.fixture
def page(browser, harmless):
    """A tab that fails the test on a console error, or on a request to another machine."""
    tab, problems = browser.new_page(viewport={"width": 1280, "height": 900}), []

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
    seen = [text for text in problems if text not in harmless]
    tab.close()
    assert not seen


# Each writes its tables under ./out.
LONG_COMMANDS = {
    "reproduce": "reproduce --profile smoke --only 13_ --out out",
    "support": "support run --modulus 997 --eval_examples 256 --output_dir out",
    "parity": "parity search --accuracy 0.2 --secrets 256 -o out/circuit.ir",
    "memory": "memory run --profile smoke --tasks words,code --steps 2 --train-per-task 4"
    " --eval-per-task 2 --controls composition --retrieval-method lexical"
    " --retrieval-compare-methods lexical --out out",
    "guard": "guard run puzzles --profile smoke --strategies M0,M3 --limit 3 --samples 2"
    " --max-tokens 12 --out out",
}


@dataclass
class LongCommand:
    arguments: list[str]

    def start(self, folder, *more):
        """Start it in `folder`, with a cache of that folder's own."""
        folder.mkdir(exist_ok=True)
        command = [sys.executable, "-m", "memfront", *self.arguments, *more]
        variables = os.environ | {"MEMFRONT_CACHE": str(folder / "cache"), "OMP_NUM_THREADS": "1"}
        return subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL)

    @staticmethod
    def results(folder):
        """What it wrote, clock readings aside."""
        found = {}
        for path in sorted([*folder.glob("out/**/*.csv"), *folder.glob("out/*.ir")]):
            name = path.relative_to(folder).as_posix()
            if path.suffix == ".ir":
                found[name] = path.read_text()
            elif "timings" not in name:
                table = pd.read_csv(path)
                found[name] = table.drop(columns=table.filter(like="seconds").columns).to_csv()
        assert found
        return found


@pytest.fixture(params=LONG_COMMANDS)
def long_command(request):
    return LongCommand(LONG_COMMANDS[request.param].split())
