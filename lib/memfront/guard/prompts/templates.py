"""Users' own strategies: a Jinja template in a file, or a Python function."""

import io
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta, nodes, pass_context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from memfront.core import functions
from memfront.core.errors import InputError, first_line
from memfront.core.files import PathLike
from memfront.core.readers import fold, read_text
from memfront.guard.problem import OPTION, Problem

MAX_BYTES = 2**20
LONGEST = 2**24  # characters of one prompt
MOST_STEPS = 10**6  # of all its loops together
KEYS = ("expected", "answer", "aliases", "tests")


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**"])

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(x) if isinstance(x, str | list | tuple) else abs(x) for x in (left, right)]
        repeats = not all(isinstance(x, int | float) for x in (left, right))
        if sizes[1] > 100 if operator == "**" else repeats and math.prod(sizes) > LONGEST:
            raise OverflowError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)


@pass_context
def _counted(context: Any, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if next(context["loop steps"]) > MOST_STEPS:
            raise OverflowError(f"its loops take more than {MOST_STEPS:,} steps")
        yield item


def _printed(value: Any) -> Any:
    if callable(value) and not isinstance(value, StrictUndefined):
        raise TypeError("it would print a function; call that with (), or use another name")
    return value


JINJA = _Sandbox(undefined=StrictUndefined, finalize=_printed, trim_blocks=True, lstrip_blocks=True)
JINJA.globals = {name: JINJA.globals[name] for name in ("range", "dict", "namespace")}
JINJA.filters["counted"] = _counted


class Lines(list[str]):
    """A list that prints one item a line."""

    def __str__(self) -> str:
        return "\n".join(self)


def variables(problem: Problem) -> dict[str, Any]:
    """What a template sees. The key is not among them."""
    options = [f"{label}. {text}" for label, text in problem.options.items()]
    facts = [] if problem.structure_kind == "options" else list(problem.constraints)
    own = {line.strip() for item in facts for line in item.splitlines()}
    lines = [line for line in problem.question.splitlines() if line.strip() not in own]
    while options and lines and OPTION.fullmatch(lines[-1].strip()):
        lines.pop()
    seen: dict[str, Any] = {"id": problem.id, "question": problem.question}
    seen |= {"ask": "\n".join(lines).strip() or problem.ask}
    seen |= {"facts": Lines(facts), "options": Lines(options)}
    seen |= dict.fromkeys(("context", "contexts", "constraints", "quantities"), seen["facts"])
    return {n: v for n, v in problem.columns.items() if fold(n) not in KEYS} | seen


@dataclass(frozen=True)
class Template:
    """A strategy named after its file. `Customer Plan` is the variable `customer_plan`."""

    path: Path
    source: str

    @classmethod
    def read(cls, path: PathLike) -> "Template":
        return cls(Path(path), read_text(path, MAX_BYTES))

    @property
    def strategy(self) -> str:
        return self.path.stem

    @cached_property
    def names(self) -> dict[str, int]:
        """The variables that it reads, each with its first line."""
        try:
            tree = JINJA.parse(self.source)
            used = meta.find_undeclared_variables(tree)
        except TemplateSyntaxError as error:
            raise InputError(
                f"not a valid template: {error.message}", self.path, error.lineno
            ) from None
        except RecursionError:
            raise InputError("not a valid template: it is nested too deeply", self.path) from None
        called = {id(call.node) for call in tree.find_all(nodes.Call)}  # `range` may be a column
        read = [node for node in tree.find_all(nodes.Name) if id(node) not in called]
        names = {n.name: n.lineno for n in read[::-1] if n.name in used or n.name in JINJA.globals}
        if not names:
            raise InputError(
                "uses no variable, such as {{ question }}, so all prompts are one", self.path
            )
        return names

    @cached_property
    def _compiled(self) -> Any:
        tree = JINJA.parse(self.source)
        for loop in [*tree.find_all(nodes.For)]:
            loop.iter = nodes.Filter(loop.iter, "counted", [], [], None, None, lineno=loop.lineno)
        tree.set_environment(JINJA)
        return JINJA.from_string(tree)

    def render(self, problem: Problem, **more: Any) -> str:
        """`more` are variables beside the row's: what a judge sees."""
        seen = variables(problem) | more
        folded = {fold(name): value for name, value in seen.items()}
        for name, line in self.names.items():
            if fold(name) in KEYS and fold(name) not in more:
                why = f"problem {problem.id} lacks" if more else "a prompt may not see"
                raise InputError(f"{name!r} is the key, which {why}", self.path, line)
            if fold(name) not in folded:
                close = get_close_matches(name, seen, 1)
                hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(seen)}"
                raise InputError(f"unknown variable {name!r}; {hint}", self.path, line)
        values, text = {name: folded[fold(name)] for name in self.names}, io.StringIO()
        try:
            for piece in self._compiled.generate(values | {"loop steps": itertools.count()}):
                if text.tell() + text.write(piece) > LONGEST:
                    raise OverflowError(f"the prompt has more than {LONGEST:,} characters")
        except Exception as error:
            raise InputError(
                f"fails on problem {problem.id}: {first_line(error)}", self.path
            ) from None
        return text.getvalue()


@dataclass(frozen=True)
class Function:
    """A strategy named after its function, which gets a problem without its key."""

    function: Callable[[Problem], str]

    @property
    def strategy(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def render(self, problem: Problem) -> str:
        prompt = functions.call("strategy", self.function, problem.without_key())
        if not isinstance(prompt, str):
            raise InputError(f"the strategy {self.strategy} must return text, not {prompt!r:.40}")
        return prompt
