"""Lines of samples that earlier releases wrote, as they would be written today."""

import re
from collections.abc import Callable
from typing import Any

from memfront.guard.backends.sampling import Chat, Request, chat
from memfront.guard.problem import FIELDS, Problem
from memfront.guard.prompts.retrieval import bm25
from memfront.guard.strategies import STRATEGIES, GuardedMemory

TYPES: dict[str, Callable[[str], Any]] = {"temperature": float, "max_tokens": int, "seed": int}
TYPES["thinking"] = "True".__eq__


def upgraded(line: dict[str, Any]) -> dict[str, Any]:
    """All lines once had their settings as text alone, and the first had no prompts."""
    if "made_with" not in line:
        pairs = re.findall(r"(\w+)=(.*?)(?= \w+=|$)", line.get("settings") or "")
        line = line | {"made_with": {name: TYPES.get(name, str)(text) for name, text in pairs}}
    if "content" not in line:
        line = line | {"id_is_row": str(line["id"]).isdigit(), "chat": _chat(line)}
    return line


def _chat(line: dict[str, Any]) -> Chat:
    """The hash says whether we still render the same prompt."""
    if (strategy := line["strategy"][0]) not in STRATEGIES:
        return ()
    problem = Problem(**{name: line[name] for name in FIELDS})
    turns = chat(GuardedMemory(strategy, bm25).render(problem), examples=not problem.tests)
    return turns if Request(turns).prompt_hash == line["prompt_hash"] else ()
