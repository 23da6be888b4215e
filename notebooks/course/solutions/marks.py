"""Mark a folder of submissions for one worksheet, and write one table of marks.

This runs the students' code, with your rights and your files.
"""

import argparse
import ast
import functools
import json
import queue
import re
import subprocess
import symtable
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import pandas as pd
from IPython.core.inputtransformer2 import TransformerManager
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from otter.test_files import ExceptionTestFile

from memfront.core import files

STARTUP = 300  # seconds that a kernel may take to start, on a busy machine
GRACE = 10  # seconds that interrupted code has to stop, before its kernel is replaced
CHECK = re.compile(r"(?:print\(|\w+ = )?grader\.check\((?:exercise=)?'([^']+)'\)\)?")
LIBRARY = re.compile(r"^memfront(\.|$)|\b(import|from) memfront\b")
GROWING = {"add", "append", "extend", "insert", "setdefault", "update"}  # methods of containers


class Step(NamedTuple):
    """One statement of a submission, or else the check of one exercise."""

    place: str  # in words, for the notes
    code: str = ""
    exercise: str = ""


def steps(notebook: nbformat.NotebookNode) -> Iterator[Step]:
    """A notebook's statements one by one, so that an error does not skip the rest of its cell."""
    for number, cell in enumerate(notebook.cells, 1):
        if cell.cell_type != "code":
            continue
        try:
            statements = ast.parse(TransformerManager().transform_cell(cell.source)).body
            codes = [ast.unparse(statement) for statement in statements]
        except (SyntaxError, ValueError, RecursionError):
            codes = [cell.source]  # the kernel will say what is wrong with it
        for code in codes:
            if check := CHECK.fullmatch(code):
                yield Step(f"The check of {check[1]}", exercise=check[1])
            else:
                start = code.partition("\n")[0][:40]
                yield Step(f"Cell {number} (`{start}`)", code)


@dataclass
class Worksheet:
    """The lecturer's copy of a worksheet: its name, and each check's code in the order set."""

    name: str
    checks: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> "Worksheet":
        notebook = nbformat.read(path, 4)
        checks = notebook.metadata.otter.tests
        order = [step.exercise for step in steps(notebook) if step.exercise]
        return cls(path.stem, {exercise: checks[exercise] for exercise in [*order, *checks]})

    def answers(self, exercise: str) -> list[str]:
        """The names that the student defines for an exercise, which its check takes."""
        functions = [s for s in ast.parse(self.checks[exercise]).body if hasattr(s, "args")]
        return [name.arg for each in functions for name in each.args.args if name.arg != "env"]


def global_names(scope: symtable.SymbolTable) -> set[str]:
    """The notebook's variables that this code reads, also inside its functions."""
    own = {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    return own.union(*map(global_names, scope.get_children()))


class Origins:
    """Which variables come from memfront, as far as the text of the statements shows.

    This finds an answer that hands back what memfront computed before the check began.
    """

    def __init__(self) -> None:
        self.reads: dict[str, set[str]] = {}  # what each name depends on

    def from_library(self, names: set[str]) -> bool:
        seen, waiting = set(names), list(names)
        while waiting:
            new = self.reads.get(waiting.pop(), set()) - seen
            seen |= new
            waiting += new
        return "memfront" in seen

    def add(self, code: str) -> None:
        try:
            scope, nodes = symtable.symtable(code, "cell", "exec"), [*ast.walk(ast.parse(code))]
        except (SyntaxError, ValueError, RecursionError):
            return
        reads, changed = global_names(scope), set()
        for node in nodes:
            match node:
                case ast.alias(name=text) | ast.ImportFrom(module=text) | ast.Constant(value=text):
                    if isinstance(text, str) and LIBRARY.search(text):
                        reads.add("memfront")
                case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                    changed.add(name)
                case ast.Attribute(value=ast.Name(id=name), attr=method) if method in GROWING:
                    changed.add(name)
        if self.from_library(reads):
            reads = {"memfront"}
        elif not any(isinstance(node, ast.FunctionDef | ast.Lambda) for node in nodes):
            reads = set()  # only a function can see what its names are given later
        for name in changed & global_names(scope):
            self.reads[name] = self.reads.get(name, set()) | reads
        for symbol in scope.get_symbols():
            if symbol.is_assigned() or symbol.is_imported():
                self.reads[symbol.get_name()] = reads
        for node in nodes:  # in `import math, memfront`, math is not from memfront
            if isinstance(node, ast.Import):
                for alias in (alias for alias in node.names if not LIBRARY.search(alias.name)):
                    self.reads.pop(alias.asname or alias.name, None)


def watched(answer: Callable, calls: list[str]) -> Callable:
    """`answer`, which now adds to `calls` the first function of memfront that it runs."""

    def note(frame: Any, *_: Any) -> None:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith("memfront") and not calls and LIBRARY.search(module):
            calls.append(f"{module}.{frame.f_code.co_qualname}".removesuffix(".<module>"))

    @contextmanager
    def tracing() -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(note)
        try:
            yield
        finally:
            sys.settrace(before)

    @contextmanager
    def entered(context: AbstractContextManager) -> Iterator[Any]:
        with tracing(), context as value:
            yield value

    @functools.wraps(answer)
    def call(*arguments: Any, **options: Any) -> Any:
        with tracing():
            result = answer(*arguments, **options)
        return entered(result) if isinstance(result, AbstractContextManager) else result

    return call


def run_check(check: str, answers: list[str], variables: dict[str, Any], out: str) -> None:
    """Run one check on a student's variables, and write what it found. This runs in the kernel."""
    calls: list[str] = []
    if missing := [name for name in answers if name not in variables]:
        score, said = 0, f"The notebook has not defined {missing[0]}."
    else:
        functions = {n: watched(variables[n], calls) for n in answers if callable(variables[n])}
        test = ExceptionTestFile.from_string(check)
        test.run(variables | functions)
        score, said = test.score, test.summary()
    files.write_json(out, {"score": score, "said": said, "calls": calls})


class Kernel:
    """A kernel of this Python, whichever kernel a submission names."""

    def __init__(self, folder: str) -> None:
        self.manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        history = "--HistoryManager.hist_file=:memory:"
        self.manager.start_kernel(cwd=folder, extra_arguments=[history], **quiet)
        self.client = self.manager.client()

    def prepare(self) -> None:
        self.client.start_channels(hb=False)
        self.client.wait_for_ready(STARTUP)
        self.client.iopub_channel.close()  # nobody reads the output, which may be endless
        script = f"__import__('runpy').run_path({str(Path(__file__).resolve())!r})"
        setup = f"get_ipython().run_check = {script}['run_check']\n"
        setup += "get_ipython().ask_exit = lambda: None"  # so that exit() does not end the marking
        if (reply := self.run(setup, STARTUP)) is None or reply["status"] != "ok":
            raise RuntimeError(f"the kernel could not load {__file__}: {reply}")

    def run(self, code: str, seconds: float) -> dict[str, Any] | None:
        """The kernel's reply, or None if it died or the time ran out."""
        self.request = self.client.execute(code, allow_stdin=False, stop_on_error=False)
        return self.wait(seconds)

    def wait(self, seconds: float) -> dict[str, Any] | None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.manager.is_alive():
            with suppress(queue.Empty):
                reply = self.client.get_shell_msg(timeout=0.2)
                if reply["parent_header"].get("msg_id") == self.request:
                    return reply["content"]
        return None

    def interrupt(self, seconds: float) -> bool:
        """Whether the running code could be stopped, and the kernel can go on."""
        self.manager.interrupt_kernel()
        return self.wait(seconds) is not None

    def close(self) -> None:
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


@dataclass
class Marking:
    """The marking of one submission, and what it has found so far."""

    worksheet: Worksheet
    timeout: float
    scores: dict[str, float] = field(default_factory=dict)
    said: dict[str, str] = field(default_factory=dict)  # by each exercise's check
    flags: dict[str, str] = field(default_factory=dict)  # by exercise
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # of the student's own cells
    stuck: set[Step] = field(default_factory=set)  # steps that hung, or killed the kernel

    def mark(self, path: Path) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                notebook = nbformat.reads(path.read_text("utf-8-sig"), 4)
                name = notebook.metadata.get("otter", {}).get("assignment_name")
                plan = [*steps(notebook)]
        except Exception as error:  # nbformat has no one error for a file that is no notebook
            self.notes.append(f"It could not be read as a notebook ({type(error).__name__}).")
            return
        if name not in (None, self.worksheet.name):
            self.notes.append(f"It is the worksheet {name}, not {self.worksheet.name}.")
            return
        # An answer may stand below its check, or the cell with the check may have been deleted.
        plan += [Step(f"The check of {each}", exercise=each) for each in self.worksheet.checks]
        self.scores = dict.fromkeys(self.worksheet.checks, 0)
        while not self.attempt(path, plan):
            pass

    def attempt(self, path: Path, plan: list[Step]) -> bool:
        """Run the plan in a new kernel. If a step loses the kernel, the next attempt skips it."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            files.write_bytes(Path(folder, f"{self.worksheet.name}.ipynb"), path.read_bytes())
            kernel, origins, out = Kernel(folder), Origins(), Path(folder, ".check.json")
            try:
                kernel.prepare()
                return all(self.take(step, kernel, origins, out) for step in plan)
            finally:
                kernel.close()

    def take(self, step: Step, kernel: Kernel, origins: Origins, out: Path) -> bool:
        """Take one step, and say whether the kernel can go on."""
        exercise, code = step.exercise, step.code
        if step in self.stuck or (exercise and self.scores.get(exercise) != 0):
            return True
        if exercise:
            check, answers = self.worksheet.checks[exercise], self.worksheet.answers(exercise)
            code = f"get_ipython().run_check({check!r}, {answers}, get_ipython().user_ns, "
            code += f"{str(out)!r})"
        else:
            origins.add(code)
        if (reply := kernel.run(code, self.timeout)) is None:
            alive = kernel.manager.is_alive()
            hung = f"hung: it was stopped after {self.timeout:g} seconds"
            self.notes.append(f"{step.place} {hung if alive else 'killed the kernel'}.")
            self.stuck.add(step)
            return alive and kernel.interrupt(min(GRACE, self.timeout))
        if reply["status"] != "ok":
            self.errors.append(f"{step.place} raised {reply.get('ename')}: {reply.get('evalue')}")
        elif exercise:
            found = json.loads(out.read_text("utf-8"))
            self.record(exercise, found, origins.from_library(set(answers)))
        return True

    def record(self, exercise: str, found: dict[str, Any], from_library: bool) -> None:
        if found["calls"]:
            self.flags[exercise] = f"The answer to {exercise} calls {found['calls'][0]}."
            self.said[exercise] = f"{exercise}: an answer that calls memfront earns no point."
            return
        if found["score"] or exercise not in self.said:
            self.scores[exercise], self.said[exercise] = found["score"], found["said"]
            self.flags.pop(exercise, None)
            if from_library:
                self.flags[exercise] = f"The answer to {exercise} uses something from memfront."

    def row(self) -> dict[str, Any]:
        exercises = self.worksheet.checks
        flagged = [exercise for exercise in exercises if exercise in self.flags]
        return {exercise: self.scores.get(exercise) for exercise in exercises} | {
            "total": sum(self.scores.values()) if self.scores else None,
            "flagged": " ".join(flagged),
            "notes": " ".join([*self.notes, *map(self.flags.get, flagged)]),
        }

    def feedback(self) -> str:
        said = [self.said[exercise] for exercise in self.worksheet.checks if exercise in self.said]
        parts = [*self.notes, *self.flags.values(), *said, *dict.fromkeys(self.errors)]
        return "\n\n".join(parts) + "\n"


def submissions(folder: Path) -> list[Path]:
    """Everything in the folder, except the hidden files that Jupyter and macOS leave there."""
    hidden = re.compile(r"\._.*|\..*(?<!\.ipynb)")
    return sorted(path for path in folder.glob("*") if not hidden.fullmatch(path.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worksheet", type=Path, help="its folder from assign.py: course/1_support")
    parser.add_argument("handed_in", type=Path, help="a folder with one notebook for each student")
    parser.add_argument("table", type=Path, help="the CSV file to write")
    limit = "the seconds that one statement or one check may take (default: %(default)s)"
    parser.add_argument("--timeout", type=float, default=120, help=limit)
    arguments = parser.parse_args()
    if len(solutions := [*arguments.worksheet.glob("autograder/*.ipynb")]) != 1:
        parser.error(f"{arguments.worksheet} is not a worksheet's folder, as assign.py writes it")
    if not (paths := submissions(arguments.handed_in)):
        parser.error(f"{arguments.handed_in} is not a folder with submissions in it")
    if arguments.table.suffix.lower() != ".csv":
        parser.error(f"the table's name must end in .csv, and {arguments.table} does not")
    if (feedback := arguments.table.with_suffix("")).resolve() == arguments.handed_in.resolve():
        parser.error(f"the feedback would go into {feedback}: give the table another name")
    if not arguments.timeout > 0:
        parser.error("--timeout must be more than 0")
    worksheet, rows = Worksheet.read(solutions[0]), []
    for number, path in enumerate(paths, 1):
        student = re.sub(r"(?i)\.ipynb$", "", path.name)
        print(f"Marking {number} of {len(paths)}: {student}", file=sys.stderr)
        marking = Marking(worksheet, arguments.timeout)
        marking.mark(path)
        files.write_text(feedback / f"{student}.txt", marking.feedback())
        rows.append({"student": student} | marking.row())
    files.write_csv(arguments.table, pd.DataFrame(rows), "%g")


if __name__ == "__main__":
    main()
