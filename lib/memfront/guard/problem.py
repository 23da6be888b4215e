"""A question, its key, and the material that a memory strategy may organise."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any

from memfront.core.errors import InputError

# What a prompt calls the items of each structure kind.
NOUNS = {
    "constraints": "constraints",
    "quantities": "given quantities",
    "options": "answer options",
    "facts": "facts",
    "none": "notes",
}
FIELDS = ("id", "question", "expected", "constraints", "structure_kind", "aliases", "tests")
OPTION = re.compile(r"\(?([A-Za-z]|\d{1,2})(?:[.):]\s+|\))(.+)", re.DOTALL)


class RowNumber(str):
    """The id of a problem that was given none. It is shown, but says nothing of which it is."""


@dataclass(frozen=True)
class Problem:
    """One problem. `question` holds all of it: `constraints` only repeats parts, item by item.

    `aliases` are other spellings of `expected`. A programming problem has `tests` instead:
    Python source that raises unless the generated code is right. `columns` holds the rest of its
    row, for your own templates and markers.
    """

    id: str | int
    question: str
    expected: str = ""
    constraints: Sequence[str] = ()
    structure_kind: str = "none"
    aliases: Sequence[str] = ()
    tests: str = ""
    columns: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)

    def __post_init__(self) -> None:
        if self.structure_kind not in NOUNS:
            raise InputError(
                f"unknown structure kind {self.structure_kind!r}; choose from {', '.join(NOUNS)}"
            )
        object.__setattr__(self, "expected", str(self.expected))
        for name in ("constraints", "aliases"):
            items = getattr(self, name) or ()
            items = [items] if isinstance(items, str) else items
            object.__setattr__(self, name, tuple(map(str, items)))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Problem":
        rest = {name: value for name, value in data.items() if name not in FIELDS}
        return cls(**{name: data[name] for name in FIELDS if name in data}, columns=rest)

    @property
    def noun(self) -> str:
        return NOUNS[self.structure_kind]

    @property
    def has_structure(self) -> bool:
        """Whether there is anything to organise. If not, the guard falls back to prose."""
        return self.structure_kind != "none" and len(self.constraints) >= 2

    @property
    def ask(self) -> str:
        """What is asked, without its context: the last line with a question mark, or the last."""
        lines = self.question.strip().splitlines() or [""]
        return next((line for line in reversed(lines) if "?" in line), lines[-1])

    @property
    def options(self) -> dict[str, str]:
        """The text of each option by its label: the items, or the lines that end the question."""
        if self.structure_kind == "options":
            found = [OPTION.fullmatch(item) for item in self.constraints]
            return {item[1]: item[2] for item in filter(None, found)} if all(found) else {}
        listed: dict[str, str] = {}
        for line in reversed(self.question.strip().splitlines()):
            if not (item := OPTION.fullmatch(line.strip())):
                break
            listed = {item[1]: item[2]} | listed
        lettered = len(listed) > 1 and "".join(listed) == ascii_uppercase[: len(listed)]
        return listed if lettered else {}

    @property
    def has_key(self) -> bool:
        return bool(self.expected.strip() or self.tests)

    def without_key(self) -> "Problem":
        return replace(self, expected="", aliases=(), tests="")


def as_problem(problem: Any) -> Problem:
    """Ours, or meme-core's, which allows any word as a structure kind."""
    if isinstance(problem, Problem):
        return problem
    given = {name: getattr(problem, name) for name in FIELDS if hasattr(problem, name)}
    if given.get("structure_kind", "none") not in NOUNS:
        given["structure_kind"] = "facts"
    return Problem(**given)


def content_id(question: str, repeat: int = 0) -> str:
    """A name that comes from what is asked, so that it is the same in any file and any row.

    Where different problems ask the same, all but the first count their `repeat`.
    """
    name = hashlib.sha256(ascii(" ".join(question.split())).encode()).hexdigest()[:10]
    return f"{name}-{repeat}" if repeat else name


def contents(problems: Iterable[Problem]) -> list[str]:
    """The `content_id` of each problem of one task."""
    names, repeats = [], Counter[str]()
    for problem in problems:
        names.append(content_id(problem.question, repeats[content_id(problem.question)]))
        repeats[content_id(problem.question)] += 1
    return names


def data_hash(problems: Iterable[Problem]) -> str:
    """Twelve hex digits that change with any field of any problem, or with their order."""
    fields = [
        {name: getattr(problem, name) for name in FIELDS} | {"id": str(problem.id)}
        for problem in map(as_problem, problems)
    ]
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:12]
