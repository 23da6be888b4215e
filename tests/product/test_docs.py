"""Every `sh` and `python` block of the manual runs, at smoke size. `console` blocks cannot.

So does every such block of the latest released manual, on the example files that it had.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memfront.memory import Store

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = ROOT / "tests/released/93838e2/manual"


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def is_in_todays_manual(page):
    """Then it would only run twice."""
    today = [blocks(other) for other in PAGES if other.name == page.name]
    return any(all(block in own for block in blocks(page)) for own in today)


RUN = [page for page in PAGES if blocks(page)]
RUN += [page for page in sorted(RELEASED.glob("*.md")) if not is_in_todays_manual(page)]


def case(page):
    """The released page on memories fits as many as today's, which takes minutes."""
    marks = [pytest.mark.slow] if page == RELEASED / "memory.md" else []
    return pytest.param(page, id=page.relative_to(ROOT).as_posix(), marks=marks)


@pytest.mark.skipif(not shutil.which("bash"), reason="the manual's commands are for a POSIX shell")
@pytest.mark.parametrize("page", [*map(case, RUN)])
def test_the_commands_run(page, tmp_path):
    examples = (RELEASED if page.parent == RELEASED else ROOT) / "examples"
    shutil.copytree(examples, tmp_path / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "MEMFRONT_PROFILE": "smoke"}
    program = ""  # a page's Python blocks are one program
    for language, code in blocks(page):
        if language == "python":
            program += code
        else:
            subprocess.run(["bash", "-euc", code], cwd=tmp_path, env=variables, check=True)
    (tmp_path / "page.py").write_text(program, "utf-8")
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=variables, check=True)
    if page == ROOT / "docs/memory.md":  # asked here, as its memory takes minutes to fit
        answer = Store(tmp_path / "memories").ask("Write 9 June 2014 in ISO form.")
        assert answer.text == "2014-06-09"


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
