"""The worksheets: solutions pass, stubs and mistakes fail, and a lecturer can mark them."""

import ast
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from contextlib import chdir
from pathlib import Path

import nbformat
import otter
import pandas as pd
import pytest

from memfront import guard, parity
from memfront.cli import lab
from memfront.core import models
from memfront.report import catalogue

ROOT = Path(__file__).parents[2]
COURSE = ROOT / "notebooks/course"
NAMES = sorted(path.stem for path in COURSE.glob("solutions/[0-9]_*.py"))
MISTAKES = tomllib.loads(Path(__file__).with_name("mistakes.toml").read_text("utf-8"))
EXERCISES = [(name, exercise) for name in NAMES for exercise in MISTAKES[name]]
each_worksheet = pytest.mark.parametrize("name", NAMES)


def manual(language):
    page = (ROOT / "docs/course.md").read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)


@pytest.fixture(scope="module", autouse=True)
def offline():
    """A worksheet names no commit, so the hub could move the one that other tests are using."""
    models.load(models.ModelSpec(models.SMOL_135M))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A lecturer's folder, with what the masters give under `course`."""
    folder = tmp_path_factory.mktemp("a lecturer's folder")
    lab.copy_out(folder / "notebooks")
    script = runpy.run_path(str(folder / "notebooks/course/solutions/assign.py"))
    for master in script["MASTERS"]:
        script["assign"](master, folder / "course")
    return folder


class Worksheet:
    """One worksheet, with the variables that its solutions leave after all cells have run."""

    def __init__(self, folder, name):
        self.paths = {
            view: folder / name / view / f"{name}.ipynb" for view in ("student", "autograder")
        }
        self.variables = {}
        with chdir(self.paths["autograder"].parent):
            for code in self.code("autograder"):
                if not code.startswith("grader.check("):
                    exec(code, self.variables)

    def code(self, view):
        cells = nbformat.read(self.paths[view], 4).cells
        return [cell.source for cell in cells if cell.cell_type == "code"]

    def answer(self, exercise, view):
        code = self.code(view)
        return code[code.index(f'grader.check("{exercise}")') - 1]

    def check(self, exercise, answer, view="student"):
        variables = dict(self.variables)
        exec(answer, variables)
        with chdir(self.paths[view].parent):
            return otter.Notebook(self.paths[view].name).check(exercise, variables)


@pytest.fixture(scope="module")
def worked(folder):
    done = {}
    return lambda name: done.get(name) or done.setdefault(name, Worksheet(folder / "course", name))


@each_worksheet
def test_the_committed_worksheet_is_what_its_master_gives(folder, name):
    def content(path):
        notebook = json.loads(path.read_text("utf-8"))
        checks = notebook["metadata"]["otter"]["tests"]  # Pythons differ in how they write quotes
        checks |= {exercise: ast.dump(ast.parse(code)) for exercise, code in checks.items()}
        return notebook

    given = content(folder / f"course/{name}/student/{name}.ipynb")
    assert content(COURSE / f"{name}.ipynb") == given, "run `make course`"


@each_worksheet
def test_each_exercise_has_a_time_a_hint_a_stub_to_edit_and_mistakes_to_catch(name):
    notebook = nbformat.read(COURSE / f"{name}.ipynb", 4)
    cells, checks = notebook.cells, notebook.metadata.otter.tests
    assert checks.keys() == MISTAKES[name].keys() and len(checks) >= 5
    for exercise, mistakes in MISTAKES[name].items():
        at = [cell.source for cell in cells].index(f'grader.check("{exercise}")')
        task, stub = cells[at - 2 : at]
        assert re.search(r"\*About \d+ minutes\.\*.*<summary>Hint", task.source, re.S)
        assert stub.source.endswith("...") and stub.metadata.get("editable", True)
        assert len(mistakes) >= 2
    assert "no single answer" in cells[-3].source and "Type your answer" in cells[-2].source
    assert not re.search("SOLUTION|hidden=True|a good answer", nbformat.writes(notebook))


@pytest.mark.parametrize(("name", "exercise"), EXERCISES)
def test_the_solution_passes_and_the_stub_is_told_what_is_wrong(worked, name, exercise):
    sheet = worked(name)
    solved = sheet.check(exercise, sheet.answer(exercise, "autograder"), "autograder")
    assert solved.passed_all, solved.summary()
    blank = sheet.check(exercise, sheet.answer(exercise, "student"))
    assert blank.score == 0 and "AssertionError: " in blank.summary(), blank.summary()


@pytest.mark.parametrize(("name", "exercise"), EXERCISES)
def test_plausible_mistakes_are_caught_and_explained(worked, name, exercise):
    sheet = worked(name)
    solution = sheet.answer(exercise, "autograder")
    for right, wrong, words in MISTAKES[name][exercise]:
        assert solution.count(right) == 1, right
        result = sheet.check(exercise, solution.replace(right, wrong))
        assert words in result.summary().partition("AssertionError: ")[2], (wrong, result.summary())
        assert not re.search("<[a-zA-Z/]", result.summary())  # otter shows it as HTML, unescaped


@pytest.mark.parametrize("exercise", ["circuit", "cheaper"])
def test_a_circuit_is_marked_on_a_new_suite_each_time(worked, exercise, monkeypatch):
    sheet, keys, score = worked("2_parity"), [], parity.score

    def watched(circuit, task, key=None):
        keys.append(key)
        return score(circuit, task, key)

    monkeypatch.setattr(parity, "score", watched)
    for _ in range(2):
        sheet.check(exercise, "", "autograder")
    assert len(set(keys) - {None}) == 2


def test_each_worksheet_ends_with_a_result_of_its_paper(worked):
    slots, circuits, gains, picks = (worked(name).variables["table"] for name in NAMES)
    assert (slots.yours - slots["the paper"]).abs().max() < 0.05
    assert len({(q, right) for _, q, right, _, _ in circuits}) == 2
    for own, other in [("authors", "orders"), ("orders", "authors")]:
        assert gains.loc[own, own] > max(0, gains.loc[own, other])
    marked = guard.Recording.of().right("puzzles").solver.mean()
    assert picks.solver["the model"] == pytest.approx(marked, abs=0.02)
    assert picks.solver["guessers"] == pytest.approx(65 / 81, abs=0.02)


def test_no_worksheet_is_taken_for_a_notebook_of_the_report():
    assert {notebook.path.parent for notebook in catalogue.notebooks()} == {COURSE.parent}


@pytest.mark.skipif(not shutil.which("timeout"), reason="the manual's commands are for Linux")
def test_a_folder_of_submissions_is_marked_as_the_manual_says(folder):
    (handed := folder / "handed-in").mkdir()
    work = nbformat.read(folder / "course/1_support/autograder/1_support.ipynb", 4)
    for cell in work.cells:
        cell.source = cell.source.replace('"A", 4, 0),', '"A", 4, 3),')  # a trap that fails
    nbformat.write(work, handed / "ada lane.ipynb")
    (handed / "boris.ipynb").write_text("not a notebook")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    (marking,) = (block for block in manual("console") if "otter run" in block)
    subprocess.run(["bash", "-c", marking], cwd=folder, env=os.environ | {"PATH": path}, check=True)
    marks = pd.read_csv(folder / "marks.csv", index_col=0)
    wanted = dict.fromkeys(MISTAKES["1_support"], 1) | {"trap": 0}
    assert marks.loc["ada lane"].to_dict() == wanted
    assert marks.loc["boris"].isna().all()
