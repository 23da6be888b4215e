"""A question, its key, and the material that a memory strategy may organise."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from memfront.core.errors import InputError

# What a prompt calls the items of each structure kind.
NOUNS = {
    "constraints": "constraints",
    "quantities": "given quantities",
    "options": "answer options",
    "facts": "facts",
    "none": "notes",
}


@dataclass(frozen=True)
class Problem:
    """One problem. `question` holds all of it: `constraints` only repeats parts, item by item.

    `aliases` are other spellings of `expected`. A programming problem has `tests` instead:
    Python source that raises unless the generated code is right.
    """

    id: str | int
    question: str
    expected: str = ""
    constraints: Sequence[str] = ()
    structure_kind: str = "none"
    aliases: Sequence[str] = ()
    tests: str = ""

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


def content_id(question: str) -> str:
    """A name that comes from what is asked, so that it is the same in any file and any row."""
    return hashlib.sha256(ascii(" ".join(question.split())).encode()).hexdigest()[:10]


def data_hash(problems: Iterable[Problem]) -> str:
    """Twelve hex digits that change with any field of any problem, or with their order."""
    fields = [asdict(problem) | {"id": str(problem.id)} for problem in problems]
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:12]
