"""Examples and tasks, and ways to draw, cut and frame them."""

import hashlib
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from memfront.core.errors import InputError

T = TypeVar("T")
Turn = tuple[str, str]  # a role and what it says
Grading = Literal["number", "text", "none"]

NAME = r"\w[\w -]{0,79}"  # of a task or a memory, which also names its files
VERBATIM = "{}"


@dataclass(frozen=True)
class Example:
    """A prompt and the completion that is scored after it."""

    prompt: str
    completion: str
    choices: tuple[str, ...] = ()  # the completion is one of them
    id: str = ""
    question: str = ""  # the prompt without its template; the prompt itself if empty
    hinted: str = ""  # the authors' retrieval query; the question if empty
    label: str = ""  # the letter under which the prompt lists the right choice
    turns: tuple[Turn, ...] = ()  # the prompt as a conversation, if a chat template may frame it

    def __post_init__(self) -> None:
        check_text(self.prompt, self.completion, self.question, *self.choices)
        if not self.prompt:
            raise InputError(f"the prompt is empty, before the completion {self.completion[:40]!r}")
        if not self.completion.strip():
            raise InputError(f"the completion is empty, after the prompt {self.prompt[:40]!r}")
        if not all(choice.strip() for choice in self.choices):
            raise InputError(f"a choice is empty, after the prompt {self.prompt[:40]!r}")
        if self.choices and self.completion not in self.choices:
            raise InputError(f"the completion {self.completion[:40]!r} is not among the choices")

    @property
    def asked(self) -> str:
        """The user's last turn, or the prompt as written."""
        return self.turns[-1][1] if self.turns else self.prompt

    @property
    def plain_query(self) -> str:
        return self.question or self.prompt

    @property
    def authors_query(self) -> str:
        return self.hinted or self.plain_query

    def record(self) -> dict[str, object]:
        """As a row of a file that `read_examples` reads."""
        texts = {"prompt": self.prompt, "completion": self.completion, "query": self.plain_query}
        return {"id": self.id, **texts, "choices": list(self.choices)}


@dataclass(frozen=True)
class Task:
    """What one memory is fitted on, and what it is judged on."""

    name: str
    descriptor: str
    train: tuple[Example, ...]
    evaluation: tuple[Example, ...]
    grading: Grading = "text"  # how a generated answer is marked
    note: str = ""  # anything about the rows that belongs beside the results
    template: str = VERBATIM  # its prompts, with {} for the query

    def __repr__(self) -> str:
        return f"Task({self.name}: {len(self.train)} training, {len(self.evaluation)} held out)"


def check_text(*texts: str) -> None:
    """JSON and command lines can carry lone surrogates, which no tokenizer takes."""
    for text in texts:
        if broken := re.search("[\ud800-\udfff]", text):
            raise InputError(f"{broken[0]!a} is not a character, in {text[:40]!a}")


def unpadded(text: str) -> str:
    """Without white space at its ends, but for the indentation of its first line."""
    first = re.sub(r"\A\s*\n", "", text.rstrip())
    return first if first.startswith(("  ", "\t")) else first.lstrip()


def lines_of(examples: Sequence[Example]) -> int:
    """How many lines the longest completion has."""
    return max(example.completion.strip().count("\n") + 1 for example in examples)


def sample(rows: Sequence[T], n: int, rng: random.Random) -> list[T]:
    """The authors' draw: the first n of a shuffle, or every row in order if n is 0 or too many."""
    order = list(range(len(rows)))
    if 0 < n < len(rows):
        rng.shuffle(order)
        del order[n:]
    return [rows[i] for i in order]


def cut(rows: Sequence[T], group: Callable[[T], str], share: float) -> tuple[list[T], list[T]]:
    """Cut one split in two, about `share` of it for training, with no group on both sides."""
    groups: dict[str, list[T]] = {}
    for row in rows:
        groups.setdefault(group(row), []).append(row)
    members = list(groups.values())
    random.Random(0).shuffle(members)  # the same cut under every seed
    train: list[T] = []
    held: list[T] = []
    for i, rows_of_group in enumerate(members):
        wanted = len(train) < share * len(rows) and i < len(members) - 1
        (train if wanted else held).extend(rows_of_group)
    return train, held


def hold_out(rows: Sequence[Example], amount: float) -> tuple[list[Example], list[Example]]:
    """Training rows, and about `amount` others (a share, if under 1) with other prompts."""
    wanted = max(1, round(amount * len(rows))) if 0 < amount < 1 else amount
    if not 0 <= wanted < len(rows):
        raise InputError(f"cannot hold out {amount:g} of {len(rows)} rows and fit on the rest")
    if not wanted:
        return list(rows), []
    train, held = cut(rows, lambda row: row.asked, (len(rows) - wanted - 0.5) / len(rows))
    if not train:
        raise InputError("holding rows out needs at least two different prompts")
    return train, held


def after_shots(rows: Sequence[Example], shots: Sequence[Example]) -> list[Example]:
    """The rows, each with these examples and their answers before its prompt."""
    shown = "".join(f"{shot.prompt}{shot.completion}\n\n" for shot in shots)
    return [replace(row, prompt=shown + row.prompt) for row in rows]


def varied(pairs: Sequence[tuple[str, str]], n: int) -> list[tuple[str, str]]:
    """n queries with their answers, showing every answer once before any is shown twice."""
    counts, rounds = Counter[str](), {}
    for pair in dict.fromkeys(pairs):
        counts[pair[1]] += 1
        rounds[pair] = counts[pair[1]]
    return sorted(rounds, key=rounds.__getitem__)[:n]


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.strip().encode()).hexdigest()[:12]


def transcript(turns: Sequence[Turn]) -> str:
    """A conversation as plain text, up to where the assistant replies."""
    return "".join(f"{role}: {content}\n" for role, content in turns) + "assistant:"


def preamble_of(examples: Sequence[Example]) -> tuple[Turn, ...]:
    """The turns before a new query: those that all rows share, or the commonest system turn."""
    earlier = [example.turns[:-1] for example in examples]
    if len(earlier) > 1 and len(set(earlier)) == 1:
        return earlier[0]
    systems = Counter(tuple(t for t in turns[:1] if t[0] == "system") for turns in earlier)
    return systems.most_common(1)[0][0]


def template_of(examples: Sequence[Example]) -> str:
    """What all of these prompts put around their questions, if it is the same in each."""
    found = {VERBATIM.join(e.prompt.rsplit(e.plain_query, 1)) for e in examples}
    return found.pop() if len(found) == 1 and VERBATIM in min(found) else VERBATIM
