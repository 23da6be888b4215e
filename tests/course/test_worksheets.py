"""The worksheets: solutions pass, stubs and mistakes fail, and a lecturer can mark them."""

import ast
import functools
import inspect
import itertools
import json
import os
import random
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from contextlib import chdir, contextmanager
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from memfront import guard, parity
from memfront.cli import lab
from memfront.core import files, models
from memfront.report import catalogue

ROOT = Path(__file__).parents[2]
COURSE = ROOT / "notebooks/course"
NAMES = sorted(path.stem for path in COURSE.glob("solutions/[0-9]_*.py"))
MISTAKES = tomllib.loads(Path(__file__).with_name("mistakes.toml").read_text("utf-8"))
EXERCISES = [(name, exercise) for name in NAMES for exercise in MISTAKES[name]]
WITH_ARGUMENTS = [each for each in EXERCISES if each[1] not in ("trap", "cheaper")]
MARKS = runpy.run_path(str(COURSE / "solutions/marks.py"))
each_worksheet = pytest.mark.parametrize("name", NAMES)
each_exercise = pytest.mark.parametrize(("name", "exercise"), EXERCISES)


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


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    """A check draws new cases each time that it runs, and in a test they repeat from run to run."""
    seeds, seed = itertools.count(), random.Random.seed

    def repeatable(rng, a=None, version=2):
        seed(rng, next(seeds) if a is None else a, version)

    monkeypatch.setattr(random.Random, "seed", repeatable)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A lecturer's folder, with what the masters give under `course`."""
    folder = tmp_path_factory.mktemp("a lecturer's folder")
    lab.copy_out(folder / "notebooks")
    script = runpy.run_path(str(folder / "notebooks/course/solutions/assign.py"))
    for master in script["MASTERS"]:
        script["assign"](master, folder / "course")
    return folder


@contextmanager
def quick():
    """Read the recording once, and give worksheet 3 a tiny model with the real vocabulary."""
    import transformers

    def tiny(*_, **__):
        sizes = {"hidden_size": 8, "intermediate_size": 8, "vocab_size": 49152}
        config = transformers.LlamaConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)
        return transformers.LlamaForCausalLM(config).eval()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", tiny)
        patch.setattr(guard.Recording, "of", recording)
        yield


recording = functools.cache(guard.Recording.of)


class Worksheet:
    """One worksheet, and the variables that its solutions leave after all cells have run."""

    def __init__(self, folder, name):
        self.paths = {
            view: folder / name / view / f"{name}.ipynb" for view in ("student", "autograder")
        }
        self.marked = MARKS["Worksheet"].read(self.paths["autograder"])

    @functools.cached_property
    def variables(self):
        with quick():
            return self.run(self.code("autograder"))

    def run(self, cells, results=None):
        """Run all cells in the student's folder. The checks with `results` are not run again."""
        variables, results = {}, results or {}
        with chdir(self.paths["student"].parent):
            for code in cells:
                if (check := re.fullmatch(r'grader.check\("(.*)"\)', code)) and check[1] in results:
                    variables["grader"].results[check[1]] = results[check[1]]
                else:
                    exec(code, variables)
        return variables

    def code(self, view):
        cells = nbformat.read(self.paths[view], 4).cells
        return [cell.source for cell in cells if cell.cell_type == "code"]

    def answer(self, exercise, view):
        code = self.code(view)
        return code[code.index(f'grader.check("{exercise}")') - 1]

    def check(self, exercise, answer="", **functions):
        variables = self.variables | functions
        exec(answer, variables)
        test = MARKS["ExceptionTestFile"].from_string(self.marked.checks[exercise])
        test.run(variables)
        return test


@pytest.fixture(scope="module")
def worked(folder):
    return functools.cache(lambda name: Worksheet(folder / "course", name))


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
    assert not re.search("SOLUTION|IGNORE|hidden=True|a good answer", nbformat.writes(notebook))


@each_exercise
def test_the_solution_passes_and_the_stub_is_told_what_is_wrong(worked, name, exercise):
    sheet = worked(name)
    solved = sheet.variables["grader"].results[exercise]
    assert solved.passed_all, solved.summary()
    blank = sheet.check(exercise, sheet.answer(exercise, "student"))
    assert blank.score == 0 and "AssertionError: " in blank.summary(), blank.summary()


@each_exercise
def test_plausible_mistakes_are_caught_and_explained(worked, name, exercise):
    sheet = worked(name)
    solution = sheet.answer(exercise, "autograder")
    for right, wrong, words in MISTAKES[name][exercise]:
        assert solution.count(right) == 1, right
        result = sheet.check(exercise, solution.replace(right, wrong))
        assert words in result.summary().partition("AssertionError: ")[2], (wrong, result.summary())
        assert not re.search("<[a-zA-Z/]", result.summary())  # otter shows it as HTML, unescaped


def altered(sheet, name, change):
    """The solution `name`, which first passes its dictionary of arguments through `change`."""
    solution = sheet.variables[name]

    @functools.wraps(solution)
    def answer(*arguments):
        return solution(**change(inspect.signature(solution).bind(*arguments).arguments))

    return {name: answer}


@pytest.mark.parametrize(("name", "exercise"), WITH_ARGUMENTS)
def test_an_answer_that_ignores_any_one_argument_fails(worked, name, exercise):
    sheet = worked(name)
    for function in sheet.marked.answers(exercise):
        for ignored in inspect.signature(sheet.variables[function]).parameters:
            first = {}

            def keep_the_first(given, ignored=ignored, first=first):
                return given | {ignored: first.setdefault(ignored, given[ignored])}

            result = sheet.check(exercise, **altered(sheet, function, keep_the_first))
            assert first and result.score == 0, (function, ignored)


@pytest.mark.parametrize(("name", "exercise"), WITH_ARGUMENTS)
def test_a_lookup_of_every_case_that_one_check_tried_fails_the_next(worked, name, exercise):
    sheet = worked(name)
    for function in sheet.marked.answers(exercise):
        seen = set()

        def key(given):
            return repr([value for value in given.values() if not isinstance(value, random.Random)])

        def remember(given, seen=seen):
            seen.add(key(given))
            return given

        def look_up(given, seen=seen):
            if key(given) not in seen:
                raise LookupError
            return given

        assert sheet.check(exercise, **altered(sheet, function, remember)).passed_all
        assert "LookupError" in sheet.check(exercise, **altered(sheet, function, look_up)).summary()


@pytest.mark.parametrize("exercise", ["circuit", "cheaper"])
def test_a_circuit_is_run_on_a_new_suite_each_time(worked, exercise, monkeypatch):
    sheet, keys = worked("2_parity"), set()
    assert sheet.variables["grader"].passed(exercise)
    suite, score = parity.suite, parity.score
    monkeypatch.setattr(parity, "suite", lambda task, *key: keys.update(key) or suite(task, *key))
    monkeypatch.setattr(parity, "score", lambda c, t, *key: keys.update(key) or score(c, t, *key))
    assert all(sheet.check(exercise).passed_all for _ in range(2)) and len(keys) == 2


@each_worksheet
def test_run_all_reaches_the_end_with_any_exercise_unfinished(worked, name, capsys):
    sheet = worked(name)
    results = sheet.variables["grader"].results
    for exercise in MISTAKES[name]:
        solution, stub = (sheet.answer(exercise, view) for view in ("autograder", "student"))
        cells = [stub if code == solution else code for code in sheet.code("autograder")]
        with quick():
            after = sheet.run(cells, {key: results[key] for key in results if key != exercise})
        assert not after["grader"].results[exercise].passed_all
    assert f"these checks have passed: {exercise}" in capsys.readouterr().out


def test_a_student_may_rename_the_file_and_change_directory(worked, tmp_path, monkeypatch):
    sheet = worked("1_support")
    shutil.copy(sheet.paths["student"], tmp_path / "Zoë Müller.ipynb")
    shutil.copy(worked("4_guard").paths["student"], tmp_path / "another.ipynb")
    (tmp_path / "tests").mkdir()  # where otter would look for checks by default
    monkeypatch.chdir(tmp_path)
    variables = {}
    exec(sheet.code("student")[0], variables)
    exec(sheet.answer("arithmetic", "autograder"), variables)
    monkeypatch.chdir("tests")
    assert variables["grader"].check("arithmetic").passed_all


def test_each_worksheet_ends_with_a_result_of_its_paper(worked):
    slots, circuits, _, picks = (worked(name).variables["table"] for name in NAMES)
    assert (slots.yours - slots["the paper"]).abs().max() < 0.05
    assert len(circuits) > 4 and len({(q, right) for _, q, right, _, _ in circuits}) == 2
    assert picks.solver["the model"] == pytest.approx(
        recording().right("puzzles").solver.mean(), abs=0.02
    )
    assert picks.solver["guessers"] == pytest.approx(65 / 81, abs=0.02)


def test_on_the_real_model_each_memory_gains_most_on_its_own_task(worked):
    sheet = worked("3_memory")
    gains = sheet.run(sheet.code("autograder"), sheet.variables["grader"].results)["table"]
    for own, other in [("authors", "orders"), ("orders", "authors")]:
        assert gains.loc[own, own] > max(0, gains.loc[own, other])


def test_no_worksheet_is_taken_for_a_notebook_of_the_report():
    assert {notebook.path.parent for notebook in catalogue.notebooks()} == {COURSE.parent}


@each_exercise
def test_a_call_to_memfront_is_seen_in_any_answer(worked, name, exercise, tmp_path):
    sheet, out = worked(name), tmp_path / "found.json"
    names = sheet.marked.answers(exercise)

    def call_the_library(_):
        raise LookupError(files.inert("an answer"))

    variables = sheet.variables | altered(sheet, names[0], call_the_library)
    MARKS["run_check"](sheet.marked.checks[exercise], names, variables, out)
    assert json.loads(out.read_text("utf-8"))["calls"] == ["memfront.core.files.inert"]


def test_a_call_to_memfront_is_seen_inside_a_context_manager():
    calls = []

    @contextmanager
    def gated():
        yield files.inert("gates")

    with MARKS["watched"](gated, calls)() as value:
        assert (value, calls) == ("gates", ["memfront.core.files.inert"])


@pytest.mark.parametrize(
    ("code", "flagged"),
    [
        ("from memfront import parity as p\nBEST = p.build()\ndef answer(): return BEST", True),
        ("def answer(): return helper()\ndef helper(): import memfront.parity", True),
        ("import memfront\nkept = {}\nkept[1] = memfront.x\nanswer = lambda: kept[1]", True),
        ("import memfront\nkept = []\nkept.append(memfront.x)\nanswer = lambda: kept", True),
        ("answer = __import__('memfront.guard').guard.best_of_n", True),
        (
            "from memfront import parity\nrows = parity.suite()\ndef answer(rows): return rows",
            False,
        ),
        ("from memfront import parity\ndef answer(): return 1\nparity.run(answer())", False),
        ("import memfront\nrows = memfront.x\nrows = [1]\ndef answer(): return rows", False),
        ("import math, memfront\ndef answer(): return math.pi", False),
    ],
)
def test_an_answer_is_traced_to_what_memfront_computed_earlier(code, flagged):
    origins = MARKS["Origins"]()
    for statement in code.splitlines():
        origins.add(statement)
    assert origins.from_library({"answer"}) == flagged


@pytest.fixture
def desk(folder, tmp_path):
    """A lecturer's folder with an empty `handed-in`."""
    for name in ["notebooks", "course"]:
        shutil.copytree(folder / name, tmp_path / name)
    (tmp_path / "handed-in").mkdir()
    return tmp_path


def mark(desk, name, options=""):
    """Mark by the manual's own command, and read the table with its text as text."""
    (command,) = (block for block in manual("console") if "marks.py" in block)
    command = f"{command.strip().replace('1_support', name)} {options}"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(command, shell=True, cwd=desk, env=os.environ | {"PATH": path}, check=True)
    return pd.read_csv(desk / "marks.csv", dtype=str, keep_default_na=False).set_index("student")


def hand_in(desk, student, *cells):
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbformat.write(notebook, desk / f"handed-in/{student}.ipynb")


@each_worksheet
def test_a_right_worksheet_gets_every_mark_whatever_else_its_student_does(desk, worked, name):
    sheet = worked(name)
    work = nbformat.read(sheet.paths["autograder"], 4)
    work.metadata.kernelspec.name = "conda-env-zoe-py"
    work.metadata.otter.tests = {}  # the lecturer's checks count, and not these
    _, imports, *others = (cell for cell in work.cells if cell.cell_type == "code")
    imports.source = f"import os\nos.chdir('..')\nos.chdir('only/at/home')\n{imports.source}"
    reused = " = ".join(each for done in MISTAKES[name] for each in sheet.marked.answers(done))
    last = [cell for cell in others if cell.source.startswith("grader.check(")][-1]
    last.source += f"\n{reused} = grader = 'a note to myself'\nexit()"
    nbformat.write(work, desk / "handed-in/Zoë Müller.ipynb")
    row = mark(desk, name).loc["Zoë Müller"]
    wanted = dict.fromkeys(MISTAKES[name], "1") | {"total": str(len(MISTAKES[name]))}
    said = (desk / "marks/Zoë Müller.txt").read_text("utf-8")
    assert [*row.items()] == [*wanted.items(), ("flagged", ""), ("notes", "")], said
    assert "FileNotFoundError" in said


def test_wrong_answers_lose_their_marks_and_those_from_memfront_are_flagged(desk, worked):
    answer = functools.partial(worked("1_support").answer, view="autograder")
    call = answer("slots").replace("used = ", "paths.cache(); used = ")
    earlier = f"ONE = len([paths.ROOT])\n{answer('score').replace('% p for', '% p * ONE for')}"
    wrong = answer("trap").replace('"A", 4, 0),', '"A", 4, 3),')
    cells = ['grader.check("arithmetic")', answer("arithmetic"), "def broken(:", wrong]
    hand_in(desk, "007", "from memfront.core import paths", *cells, call, earlier)
    (desk / "handed-in/=boris.ipynb").write_text("not a notebook")
    (desk / "handed-in/.DS_Store").write_text("")
    shutil.copy(COURSE / "2_parity.ipynb", desk / "handed-in/chloe.ipynb")
    marks = mark(desk, "1_support")
    assert [*marks.index] == ["007", "'=boris", "chloe"]
    row, *others = (row for _, row in marks.iterrows())
    assert [*row.index[row == "1"]] == ["arithmetic", "score"] and row.total == "2"
    assert row.flagged == "slots score"
    assert "calls memfront.core.paths.cache" in row.notes and "score uses something" in row.notes
    assert "still hold" in (desk / "marks/007.txt").read_text("utf-8")
    for row, words in zip(others, ["could not be read", "the worksheet 2_parity"], strict=True):
        assert row.total == "" and words in row.notes


def test_a_submission_that_hangs_keeps_its_other_marks_and_its_row_says_so(desk, worked):
    answer = functools.partial(worked("1_support").answer, view="autograder")
    hand_in(
        desk,
        "ada",
        f"import os, signal, time\n{answer('arithmetic')}",
        'grader.check("arithmetic")',
        "os._exit(1)",
        "def trap():\n    while True:\n        time.sleep(1)",
        'grader.check("trap")',
        "signal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(3600)",  # deaf to an interrupt
        answer("slots"),
    )
    row = mark(desk, "1_support", "--timeout 5").loc["ada"]
    assert (row.arithmetic, row.slots, row.trap, row.total) == ("1", "1", "0", "2")
    assert row.notes == (
        "Cell 3 (`os._exit(1)`) killed the kernel. "
        "The check of trap hung: it was stopped after 5 seconds. "
        "Cell 6 (`time.sleep(3600)`) hung: it was stopped after 5 seconds."
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("course handed-in marks.csv", "not a worksheet's folder"),
        ("course/1_support nowhere marks.csv", "not a folder with submissions"),
        ("course/1_support handed-in marks", "must end in .csv"),
        ("course/1_support handed-in handed-in.csv", "another name"),
        ("course/1_support handed-in marks.csv --timeout 0", "more than 0"),
    ],
)
def test_a_mistaken_command_is_refused(desk, arguments, words, monkeypatch, capsys):
    hand_in(desk, "ada")
    monkeypatch.chdir(desk)
    monkeypatch.setattr(sys, "argv", ["marks.py", *arguments.split()])
    with pytest.raises(SystemExit):
        MARKS["main"]()
    assert words in capsys.readouterr().err
