"""Users' own strategies: a Jinja template in a file, or a Python function."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from memfront.core.errors import InputError, first_line
from memfront.core.files import PathLike
from memfront.core.readers import fold, read_text
from memfront.guard.problem import OPTION, Problem

MAX_BYTES = 2**20
JINJA = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
JINJA.globals = {name: JINJA.globals[name] for name in ("range", "dict", "namespace")}
KEYS = ("expected", "answer", "aliases", "tests")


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

    @property
    def version(self) -> str:
        return hashlib.sha256(ascii(self.source).encode()).hexdigest()[:12]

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
        if not used:
            raise InputError(
                "uses no variable, such as {{ question }}, so all prompts are one", self.path
            )
        return {
            node.name: node.lineno
            for node in [*tree.find_all(nodes.Name)][::-1]
            if node.name in used
        }

    @cached_property
    def _compiled(self) -> Any:
        return JINJA.from_string(self.source)

    def render(self, problem: Problem) -> str:
        seen = variables(problem)
        folded = {fold(name): value for name, value in seen.items()}
        for name, line in self.names.items():
            if fold(name) in KEYS:
                raise InputError(
                    f"{name!r} is the key, which a prompt may not see", self.path, line
                )
            if fold(name) not in folded:
                close = get_close_matches(name, seen, 1)
                hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(seen)}"
                raise InputError(f"unknown variable {name!r}; {hint}", self.path, line)
        try:
            return str(self._compiled.render({name: folded[fold(name)] for name in self.names}))
        except Exception as error:
            raise InputError(
                f"fails on problem {problem.id}: {first_line(error)}", self.path
            ) from None


@dataclass(frozen=True)
class Function:
    """A strategy named after its function, which gets a problem without its key."""

    function: Callable[[Problem], str]

    @property
    def strategy(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def render(self, problem: Problem) -> str:
        if not isinstance(prompt := self.function(problem.without_key()), str):
            raise InputError(f"the strategy {self.strategy} must return text, not {prompt!r:.40}")
        return prompt
