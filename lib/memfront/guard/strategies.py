"""The sixteen ways to put a problem into a prompt.

M2, M3 and M4 each head a 2x2. The suffix W changes one sentence (the question has authority, not
the block), G adds the fallback to prose, and Q does both. Nothing else differs within a 2x2.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memfront.core.errors import InputError
from memfront.guard.problem import Problem, as_problem
from memfront.guard.prompts.entities import facts
from memfront.guard.prompts.retrieval import Retriever

STRATEGIES = (
    "M0", "M1",
    "M2", "M2W", "M2G", "M2Q",
    "M3", "M3W", "M3G", "M3Q",
    "M4", "M4W", "M4G", "M4Q",
    "B0", "B1",
)  # fmt: skip

MEANINGS = {
    "M0": "The question alone.",
    "M1": "The question, and a request to list its facts first.",
    "M2": "The facts as a list, before the question.",
    "M3": "The facts grouped by whom they are about, before the question.",
    "M4": "The facts as a graph, before the question.",
    "B0": "The whole problem, twice.",
    "B1": "The three facts that match the question best, before it.",
    "W": "The question outranks them.",
    "G": "With fewer than two facts, the question alone.",
}

BLOCK_WORDING = "Use ONLY the {noun} listed above."
QUESTION_WORDING = "The {noun} above are just an aid. Where they fall short, go by the question."
ENUMERATE = "First list every constraint or fact, one on each line, and then use your list."
READ_TWICE = "The problem is given twice. Read all of it, and summarise nothing."
ANSWER_FORMAT = 'Give your reason briefly, then end with a line that starts with "Answer:".'
CODE_FORMAT = "Reply with the function in a Python code block, without its docstring."
EMPTY = "(none)"
NEGATION = re.compile(r"\b(?:not|never|no|cannot)\b|n['\u2019]t\b", re.IGNORECASE)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items) or EMPTY


def listing(problem: Problem) -> str:
    return f"List of {problem.noun}:\n{bullets(problem.constraints)}"


def groups(problem: Problem) -> str:
    grouped = defaultdict(list)
    for fact in facts(problem):
        grouped[fact.entity].append(fact.text)
    body = "\n".join(f"### {entity}\n{bullets(items)}" for entity, items in grouped.items())
    return f"{problem.noun.capitalize()}, grouped by entity:\n{body or EMPTY}"


def graph(problem: Problem) -> str:
    body = "\n".join(
        f"{fact.entity} --{'NEG' if NEGATION.search(fact.text) else 'POS'}--> {fact.predicate}"
        for fact in facts(problem)
    )
    return f"Graph of {problem.noun} (POS affirms, NEG marks a denial):\n{body or EMPTY}"


BLOCKS = {"M2": listing, "M3": groups, "M4": graph}


@dataclass(frozen=True)
class GuardedMemory:
    """Renders problems under one `strategy`, which is one of the names in STRATEGIES.

    B1 takes its items from `retriever`, a function of a query, the items and how many to pick.
    """

    strategy: str = "M3G"
    retriever: Retriever | None = None

    def __post_init__(self) -> None:
        name = str(self.strategy).strip().upper()
        if name not in STRATEGIES:
            choices = ", ".join(STRATEGIES)
            raise InputError(f"unknown strategy {self.strategy!r}; choose from {choices}")
        object.__setattr__(self, "strategy", name)

    @property
    def fallback(self) -> bool:
        """Whether a problem with nothing to organise gets M0's prompt."""
        return self.strategy[2:] in ("G", "Q")

    @property
    def question_wording(self) -> bool:
        """Whether the prompt gives authority to the question, not to the block."""
        return self.strategy[2:] in ("W", "Q")

    def render(
        self,
        problem: Problem,
        retrieved: Sequence[str] | None = None,
        k: int | None = None,
        n: int | None = None,
    ) -> str:
        """The prompt. Only B1 reads the other arguments: `retrieved` are the top `k` of `n`."""
        problem = as_problem(problem)
        question = f"Question: {problem.question}"
        if self.strategy == "M0" or (self.fallback and not problem.has_structure):
            parts = [question]
        elif self.strategy == "M1":
            parts = [question, ENUMERATE]
        elif self.strategy == "B0":
            parts = [READ_TWICE, problem.question, problem.question]
        elif self.strategy == "B1":
            block = self._retrieved(problem, retrieved, k, n)
            parts = [block, question, BLOCK_WORDING.format(noun="retrieved items")]
        else:
            wording = QUESTION_WORDING if self.question_wording else BLOCK_WORDING
            block = BLOCKS[self.strategy[:2]](problem)
            parts = [block, question, wording.format(noun=problem.noun)]
        return "\n\n".join([*parts, CODE_FORMAT if problem.tests else ANSWER_FORMAT])

    def _retrieved(
        self, problem: Problem, items: Sequence[str] | None, k: int | None, n: int | None
    ) -> str:
        if items is None:
            if self.retriever is None:
                raise InputError("B1 needs `retrieved=` items, or a `retriever` such as bm25")
            items = self.retriever(problem.ask, problem.constraints, k or 3)
            k, n = len(items), len(problem.constraints)
        return f"Retrieved items (top {k or len(items)} of {n or len(items)}):\n{bullets(items)}"


def render_prompt(
    strategy: str,
    problem: Problem,
    *,
    retrieved: Sequence[str] | None = None,
    k: int | None = None,
    n: int | None = None,
) -> str:
    """`GuardedMemory(strategy).render(problem)`, under meme-core's name for it."""
    return GuardedMemory(strategy).render(problem, retrieved, k, n)


def canonical(name: str) -> str:
    """A built-in name in capitals. Any other keeps its case."""
    return name.strip().upper() if name.strip().upper() in STRATEGIES else name.strip()


def describe(name: str) -> str:
    """What a built-in strategy does, in a sentence, or "" for any other."""
    if name not in STRATEGIES:
        return ""
    return " ".join([MEANINGS[name[:2]], *(MEANINGS[part] for part in name[2:].replace("Q", "WG"))])
