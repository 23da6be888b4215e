"""Does a memory help? Its replies to held-out rows, beside the base model's and few-shot ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from memfront.core import parallel, stats
from memfront.core.errors import InputError
from memfront.core.models import ModelSpec
from memfront.memory.controller import Controller
from memfront.memory.model import chat
from memfront.memory.storage.index import STORED_SHOTS, Memory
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

RIVALS = {
    "commonest": "the commonest answer",
    "base": "the base model",
    "few_shot": "examples in the prompt",
}
SHOTS = 4
SPARE_TOKENS = 16  # that a reply may have beyond the longest answer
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
    """A memory's replies beside its rivals'. See `verdict`, `table`, `wrong` and `routes`."""

    id: str
    # method, row, query, expected, reply, exact, contains, prompt_tokens
    replies: pd.DataFrame
    shots: int
    note: str = ""
    routes: Routes | None = None
    trained: bool = False  # whether the memory was fitted on every one of these rows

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
        right = self.replies.groupby("method")["exact"].sum()
        rows = self.replies["row"].nunique()
        whose = "of its own training rows" if self.trained else "rows"
        said = [f"{self.id} answers {right['memory']} of {rows} {whose} exactly."]
        guessing = right["memory"] <= right["commonest"] and right["memory"] < rows
        for rival, title in RIVALS.items():
            changes = self.changes(rival)
            name = f"{title} ({right[rival]})"
            more = stats.more_pairs(changes)
            if more == 0:
                said.append(f"It {'beats' if changes.sum() > 0 else 'is worse than'} {name}.")
            else:
                needed = f"; about {more} more might" if more and not guessing else ""
                said.append(f"These rows cannot tell it from {name}{needed}.")
        if guessing:
            said.append(
                "It is no better than the commonest answer. If its replies should be exact, fit it "
                "again with more training rows, a larger --model, or --profile full."
            )
        return " ".join(said)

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
    """The model always gets the memory's own frame, and no prompt shows its own answer.

    Rows that were in training would flatter the memory, so they are left out if others remain.
    """
    from memfront.memory.model import gated

    if not 1 <= shots <= STORED_SHOTS:
        raise InputError(f"a prompt takes from 1 to {STORED_SHOTS} examples, not {shots}")
    if not rows or (max_new_tokens is not None and max_new_tokens < 1):
        raise InputError("a trial needs a row, and room for a new token")
    known = set(memory.seen or map(fingerprint, memory.document.queries))
    unseen = [row for row in rows if fingerprint(query_of(memory, row)) not in known]
    notes = []
    if 0 < len(unseen) < len(rows):
        notes.append(f"{len(rows) - len(unseen)} rows were in training, and are left out")
    if not memory.shots:
        notes.append("it keeps no examples, so those in each prompt are other rows of this file")
    rows = unseen or rows

    loaded = gated.load(model)
    queries = [query_of(memory, row) for row in rows]
    answers = [row.completion.removesuffix(memory.end) for row in rows]
    pool = memory.shots or varied(list(zip(queries, answers, strict=True)), shots + 1)
    shown = [[shot for shot in pool if shot[0] != query][:shots] for query in queries]
    bare = [prompt(loaded.tokenizer, memory, row) for row in rows]
    helped = [prompt(loaded.tokenizer, memory, *pair) for pair in zip(rows, shown, strict=True)]
    wanted = max_new_tokens or max(len(loaded.ids(text)) for text in answers) + SPARE_TOKENS
    room = min(wanted, *map(loaded.room_after, helped))
    limit = 0 if memory.chat else lines_of(rows)  # outside a chat, nothing else stops a rival

    asked = {"memory": (controller, bare), "base": (None, bare), "few_shot": (None, helped)}
    written = {}
    for method, (gates, prompts) in parallel.progress(asked.items(), "generating"):
        replies = loaded.generate(prompts, gates, room, memory.end, not memory.chat)
        texts = [memory.trimmed(r.text) if gates else memory.cut(r.text, limit) for r in replies]
        written[method] = list(zip(texts, map(len, map(loaded.ids, prompts)), strict=True))
    ((commonest, _),) = Counter(map(unpadded, answers)).most_common(1)
    written["commonest"] = [(commonest, 0)] * len(rows)

    lines = [
        {
            "method": method,
            "row": row,
            "query": queries[row],
            "expected": unpadded(answers[row]),
            "reply": reply,
            "exact": int(marking.is_exact(reply, answers[row])),
            "contains": int(marking.contains(reply, answers[row])),
            "prompt_tokens": tokens,
        }
        for method, replies in written.items()
        for row, (reply, tokens) in enumerate(replies)
    ]
    most = max(map(len, shown))
    return Trial(memory.id, pd.DataFrame(lines), most, "; ".join(notes), trained=not unseen)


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
