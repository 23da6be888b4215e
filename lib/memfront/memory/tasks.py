"""Examples and tasks, and how to read them from a user's file."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from memfront.core import readers
from memfront.core.errors import InputError
from memfront.core.files import PathLike

T = TypeVar("T")
Grading = Literal["number", "text", "none"]

NAME = r"\w[\w -]{0,79}"  # of a task or a memory, which also names its files
VERBATIM = "{}"
# The field of the prompt: the field of the completion, and the template that frames the prompt.
LAYOUTS = {
    "prompt": ("completion", VERBATIM),
    "question": ("answer", "Question: {}\nAnswer:"),
    "instruction": ("response", "Instruction: {}\nResponse:"),
    "messages": ("messages", "user: {}\nassistant:"),
    "text": ("text", VERBATIM),
}
COLUMNS = (*LAYOUTS, "completion", "answer", "response", "choices", "query", "id")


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

    def __repr__(self) -> str:
        return f"Task({self.name}: {len(self.train)} training, {len(self.evaluation)} held out)"


@dataclass(frozen=True)
class ExampleFile:
    """A file's examples, the template that framed their prompts, and what we changed."""

    examples: tuple[Example, ...]
    template: str
    note: str


def check_text(*texts: str) -> None:
    """JSON and command lines can carry lone surrogates, which no tokenizer takes."""
    for text in texts:
        if broken := re.search("[\ud800-\udfff]", text):
            raise InputError(f"{broken[0]!a} is not a character, in {text[:40]!a}")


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


def read_examples(path: PathLike) -> ExampleFile:
    """Read a JSON Lines, JSON, CSV or TSV file whose rows all have one of the LAYOUTS."""
    rows = readers.read_rows(path, COLUMNS)
    layout = next((name for name in LAYOUTS if name in rows[0].fields), None)
    if layout is None:
        raise rows[0].error(
            "expected prompt and completion, question and answer, instruction and response, "
            "messages, or text"
        )
    examples, moved, joined = [], 0, 0
    for number, row in enumerate(rows):
        prompt, completion, question = _parts(row, layout)
        # " blue" is a token that the model expects; " " and then "blue" are two that it does not.
        if prompt.endswith(" ") and prompt.rstrip(" ")[-1:].strip():
            prompt, completion, moved = prompt.rstrip(" "), " " + completion.lstrip(" "), moved + 1
        joined += prompt[-1:].strip() != "" and completion[:1].isalnum()
        lead = completion[: len(completion) - len(completion.lstrip())]
        choices = tuple(lead + choice.strip() for choice in row.items("choices"))
        completion = completion.rstrip() if choices else completion
        name, query = row.text("id", str(number)), row.text("query", question)
        try:
            examples.append(Example(prompt, completion, choices, name, query))
        except InputError as error:
            raise row.error(error.cause) from None
    notes = (
        (moved, "the space that ended the prompt was moved to the completion"),
        (joined, "the completion follows the prompt with no space between"),
    )
    note = "; ".join(f"in {count} of {len(rows)} rows {what}" for count, what in notes if count)
    return ExampleFile(tuple(examples), LAYOUTS[layout][1], note)


def _parts(row: readers.Row, layout: str) -> tuple[str, str, str]:
    """The prompt, the completion, and the prompt without its template."""
    second, template = LAYOUTS[layout]
    if layout == "prompt":
        return row.text(layout), row.text(second), ""
    if layout == "text":  # nothing predicts a text's first word, so it serves as the prompt
        text = row.text(layout).strip()
        first = "".join(text.split()[:1])
        return first, text[len(first) :], text
    if layout == "messages":
        try:
            turns = [(turn["role"], turn["content"].strip()) for turn in row.fields[layout]]
        except (TypeError, KeyError, AttributeError):
            raise row.error("'messages' must be a list, each with a role and a content") from None
        if len(turns) < 2 or turns[-1][0] != "assistant":
            raise row.error("'messages' must end with the assistant's reply to an earlier turn")
        history = "".join(f"{role}: {content}\n" for role, content in turns[:-1])
        return f"{history}assistant:", f" {turns[-1][1]}", turns[-2][1]
    question = row.text(layout).strip()
    if not question:
        raise row.error(f"{layout!r} is missing or empty")
    return template.format(question), " " + row.text(second).strip(), question


def from_file(path: PathLike, train: int, evaluation: int, rng: random.Random) -> Task:
    """A task named after its file, with a quarter of the prompts held out."""
    found, name = read_examples(path), Path(path).stem
    pool, held = cut(found.examples, lambda example: example.prompt, 0.75)
    if not pool:
        raise InputError("a task needs at least two different prompts", path)
    note = f"one file, cut by prompt into {len(pool)} training and {len(held)} evaluation rows"
    rows = tuple(sample(pool, train, rng)), tuple(sample(held, evaluation, rng))
    return Task(
        name, name.replace("_", " "), *rows, note="; ".join(filter(None, (note, found.note)))
    )
