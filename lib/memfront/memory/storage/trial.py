"""Does a memory help? Its replies to held-out rows, beside the base model's and few-shot ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from memfront.core import models, stats
from memfront.core.errors import InputError
from memfront.core.models import ModelSpec
from memfront.memory.controller import Controller
from memfront.memory.model import chat
from memfront.memory.model.replies import Prompts, replies
from memfront.memory.storage.index import Memory
from memfront.memory.tasks import marking
from memfront.memory.tasks.examples import (
    VERBATIM,
    Example,
    fingerprint,
    lines_of,
    transcript,
    unpadded,
    varied,
)

METHODS = {"memory": "the memory", "base": "the base model", "few_shot": "examples in the prompt"}
SHOTS, STORED_SHOTS = 4, 8
MAX_NEW_TOKENS, SPARE_TOKENS = 512, 16
Shot = tuple[str, str]  # a query and its answer
Route = tuple[str, str]  # a query, and the memory that it finds first, or ""


@dataclass(frozen=True)
class Routes:
    """Where the store's search sends a memory's own rows, and queries that need no memory."""

    id: str
    own: Sequence[Route]
    others: Sequence[Route]

    def __str__(self) -> str:
        counts = self.summary()
        said = f"{counts['found']} of {len(self.own)} rows find {self.id}."
        abstains = f" The store abstains on {counts['abstained']} of {len(self.others)} others."
        return said + abstains * bool(self.others)

    def summary(self) -> dict[str, Any]:
        missed = [{"query": q, "memory": id} for q, id in self.own if id != self.id]
        answered = [{"query": q, "memory": id} for q, id in self.others if id]
        counts = {"rows": len(self.own), "found": len(self.own) - len(missed)}
        counts |= {"others": len(self.others), "abstained": len(self.others) - len(answered)}
        return counts | {"misrouted": missed + answered}


@dataclass(frozen=True, eq=False, repr=False)
class Trial:
    id: str
    # method, row, query, expected, reply, exact, contains, prompt_tokens
    replies: pd.DataFrame
    shots: int
    note: str = ""
    routes: Routes | None = None

    def __repr__(self) -> str:
        return self.verdict

    def changes(self, rival: str) -> pd.Series:
        """By row: 1 where only the memory is exact, -1 where only the rival is, and else 0."""
        exact = self.replies.pivot(index="row", columns="method", values="exact")
        return exact["memory"] - exact[rival]

    @property
    def table(self) -> pd.DataFrame:
        """A line a method. `memory_gain` is the memory's share of exact replies minus its own."""
        lines = []
        for method, own in self.replies.groupby("method", sort=False):
            line = {"method": method, "rows": len(own)}
            line |= stats.columns("exact", stats.proportion(own["exact"].sum(), len(own)))
            line |= own[["contains", "prompt_tokens"]].mean().to_dict()
            if method != "memory":
                changes = self.changes(str(method))
                line |= stats.columns("memory_gain", stats.difference(changes))
                line["p"] = stats.sign_test(changes)
            lines.append(line)
        return pd.DataFrame(lines)

    @property
    def wrong(self) -> pd.DataFrame:
        """The rows that the memory did not answer exactly."""
        missed = self.replies.query("method == 'memory' and exact == 0")
        return missed[["row", "query", "expected", "reply"]].reset_index(drop=True)

    @property
    def verdict(self) -> str:
        """Whether the memory helped, by the exact paired test at the 5% level."""
        right, said = self.replies.groupby("method")["exact"].sum(), []
        for rival in ("base", "few_shot"):
            changes, name = self.changes(rival), f"{METHODS[rival]} ({right[rival]})"
            if (more := stats.more_pairs(changes)) == 0:
                said.append(f"It {'beats' if changes.sum() > 0 else 'is worse than'} {name}.")
            else:
                needed = f"; about {more} more might" if more else ""
                said.append(f"These rows cannot tell it from {name}{needed}.")
        opening = f"{self.id} answers {right['memory']} of {len(changes)} rows exactly."
        return " ".join([opening, *said])

    def summary(self) -> dict[str, Any]:
        """The numbers alone, by method."""
        table = self.table.set_index("method")
        methods = {name: line.dropna().drop("rows").to_dict() for name, line in table.iterrows()}
        facts = {"id": self.id, "rows": int(table["rows"].iloc[0]), "shots": self.shots}
        facts |= {"routing": self.routes.summary()} if self.routes else {}
        return facts | {"verdict": self.verdict, "note": self.note} | methods


def run(
    memory: Memory,
    controller: Controller,
    model: ModelSpec,
    rows: Sequence[Example],
    shots: int = SHOTS,
    max_new_tokens: int | None = None,
) -> Trial:
    """All three methods get the memory's own frame. No prompt ever shows its own answer."""
    if not 1 <= shots <= STORED_SHOTS:
        raise InputError(f"a prompt takes from 1 to {STORED_SHOTS} examples, not {shots}")
    if not rows or (max_new_tokens is not None and max_new_tokens < 1):
        raise InputError("a trial needs a row, and room for a new token")
    tokenizer = models.load_tokenizer(model) if memory.chat else None
    queries = [query_of(memory, row) for row in rows]
    answers = [row.completion.removesuffix(memory.end) for row in rows]
    pool = memory.shots or varied(list(zip(queries, answers, strict=True)), shots + 1)
    shown = [[shot for shot in pool if shot[0] != query][:shots] for query in queries]
    bare = tuple(prompt(tokenizer, memory, row) for row in rows)
    helped = tuple(prompt(tokenizer, memory, *pair) for pair in zip(rows, shown, strict=True))

    room = max_new_tokens or MAX_NEW_TOKENS, max_new_tokens or SPARE_TOKENS
    longest = max(answers, key=len)
    asked = ((controller, bare), (None, bare), (None, helped))
    batches = [Prompts(model, c, p, longest, *room, memory.end, not memory.chat) for c, p in asked]
    written = iter(replies(batches))
    lines, limit = [], 0 if memory.chat else lines_of(rows)  # outside a chat, nothing else stops
    for method in METHODS:
        for row, (query, answer) in enumerate(zip(queries, answers, strict=True)):
            text, tokens = next(written)
            reply = memory.trimmed(text) if method == "memory" else memory.cut(text, limit)
            marks = int(marking.is_exact(reply, answer)), int(marking.contains(reply, answer))
            lines.append((method, row, query, unpadded(answer), reply, *marks, tokens))
    columns = ["method", "row", "query", "expected", "reply", "exact", "contains", "prompt_tokens"]
    frame = pd.DataFrame(lines, columns=columns)
    return Trial(memory.id, frame, max(map(len, shown)), _caveats(memory, queries))


def query_of(memory: Memory, row: Example) -> str:
    """What one would `ask`. A prompt that already has the memory's frame is not framed twice."""
    before, _, after = memory.template.rpartition(VERBATIM)
    if not row.turns and row.prompt.startswith(before) and row.prompt.endswith(after):
        return row.prompt.removeprefix(before).removesuffix(after)
    return row.asked


def prompt(tokenizer: Any, memory: Memory, row: Example, shots: Sequence[Shot] = ()) -> str:
    """The row as `ask` would frame it, after the `shots`. Its own earlier turns are kept."""
    query = query_of(memory, row)
    history = row.turns[:-1] or memory.preamble
    if not shots and history == memory.preamble:
        return memory.prompt(query)
    if not memory.chat and not history:
        return "".join(f"{memory.prompt(q)}{a}\n\n" for q, a in shots) + memory.prompt(query)
    turns = chat.with_shots((*history, ("user", query)), shots)
    return chat.prompt(tokenizer, turns) if memory.chat else transcript(turns)


def _caveats(memory: Memory, queries: Sequence[str]) -> str:
    known = set(memory.seen or map(fingerprint, memory.document.queries))
    notes = []
    if repeated := sum(fingerprint(query) in known for query in queries):
        notes.append(f"{repeated} of these {len(queries)} rows were in training, which flatters it")
    if not memory.shots:
        notes.append("it keeps no examples, so those in each prompt are other rows of this file")
    return "; ".join(notes)
