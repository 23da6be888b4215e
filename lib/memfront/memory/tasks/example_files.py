"""A user's file of examples, in the layouts of Alpaca, Dolly, ShareGPT, OpenAI and TRL."""

import json
import random
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memfront.core import readers
from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.readers import Renames, Row, fold, read_rows
from memfront.memory.tasks.examples import (
    VERBATIM,
    Example,
    Task,
    Turn,
    cut,
    preamble_of,
    sample,
    transcript,
    unpadded,
)

CONVERSATIONS = ("messages", "conversations")
# The fields that may ask, and how each is framed for a model without a chat template.
ASKING = {
    "prompt": VERBATIM,
    "question": "Question: {}\nAnswer:",
    "instruction": "Instruction: {}\nResponse:",
    "input": "Input: {}\nOutput:",
}
ANSWERING = ("completion", "answer", "response", "output")
USUAL_ANSWER = dict(zip(ASKING, ANSWERING, strict=True))
MATERIAL = ("input", "context")  # they follow the question, after a blank line
OPTIONAL = ("choices", "query", "id", "keep")
COLUMNS = (*ASKING, *ANSWERING, *CONVERSATIONS, *MATERIAL, *OPTIONAL, "system", "history", "text")
ROLES = {"system": "system", "developer": "system", "user": "user", "human": "user"}
ROLES |= dict.fromkeys(("assistant", "gpt", "model", "bot"), "assistant")
# Beside one of these, as in the files of Ragas, the answer may be some model's wrong reply.
KEYS = ("groundtruth", "groundtruths", "referenceanswer")
MASKS = ("weight", "train", "training", "loss")  # at 0 or false, the turn is not to be learnt
TURN_FIELDS = ("role", "from", "content", "value", "name", *MASKS)
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# In a column of one of these names, a 0 or a false may well mark a row that is not to be learnt.
JUDGEMENTS = ("label", "correct", "iscorrect", "use", "include", "accepted", "score", *MASKS)


@dataclass(frozen=True)
class ExampleFile:
    """A file's examples, the template that framed their prompts, and what we changed or left."""

    examples: tuple[Example, ...]
    template: str = VERBATIM
    note: str = ""


def read_examples(path: PathLike, columns: Renames | None = None) -> ExampleFile:
    """Read a table or a JSON file whose rows all have the layout of the first.

    `columns` says which column is which, as in {"answer": "target"}.
    """
    rows = read_rows(path, COLUMNS, renamed=columns or {})
    asking, answering = _layout(rows[0])
    readers.refuse_totals(rows)
    _refuse_marks(rows)
    options = readers.option_columns(rows[0].fields)
    if answering in ANSWERING and answering not in map(fold, columns or ()):
        for key in (name for name in rows[0].fields if fold(name) in KEYS):
            flags = f"--column {answering}={key} or --column {answering}={answering}"
            raise InputError(f"either {key!r} or {answering!r} may be right; give {flags}", path)
    template = ASKING.get(asking, VERBATIM)
    examples = []
    notes = Counter[str]()
    for number, row in enumerate(rows):
        if row.has("keep") and not row.truth("keep"):
            notes[f"{row.headers['keep']!r} is false, so they were passed over"] += 1
            continue
        try:
            example, used = _example(_with_options(row, asking, options), asking, answering, notes)
            examples.append(_finished(example, row, number, notes))
        except InputError as error:
            raise row.error(error.cause) from None
        used = (*used, *options, *OPTIONAL)
        unused = (name for name in row.fields if row.has(name) and name not in used)
        notes.update(f"the column {name!r} was not used" for name in unused)
    if not examples:
        raise InputError("every row is marked as one not to keep", path)
    if examples[0].turns:
        preamble = preamble_of(examples)
        spoken = template == VERBATIM or preamble
        template = transcript((*preamble, ("user", VERBATIM))) if spoken else template
    note = "; ".join(f"in {count} of {len(rows)} rows {what}" for what, count in notes.items())
    return ExampleFile(tuple(examples), template, note)


def read_queries(path: PathLike) -> list[str]:
    """What each row of a file asks. Its rows need no answers."""
    rows = read_rows(path, COLUMNS)
    if {*ANSWERING, *CONVERSATIONS} & set(rows[0].fields):
        return [example.asked for example in read_examples(path).examples]
    for name in ("query", *ASKING, "text"):
        if name in rows[0].fields:
            return [row.text(name) for row in rows]
    raise rows[0].error(f"expected a column query; the columns are {', '.join(rows[0].fields)}")


def _truth(value: Any) -> bool | None:
    return TRUTHS.get(str(value).strip().lower().removesuffix(".0"))


def _refuse_marks(rows: list[Row]) -> None:
    """A column of true and false may say which rows are bad examples, as in TRL's KTO files."""
    for name in dict.fromkeys(name for row in rows for name in row.fields if name not in COLUMNS):
        marked = [row for row in rows if row.has(name)]
        truths = [_truth(row.fields[name]) for row in marked]
        in_words = not any(str(row.fields[name])[:1].isdigit() for row in marked)
        judges = fold(name) in JUDGEMENTS or (in_words and True in truths)
        if judges and False in truths and None not in truths:
            raise marked[truths.index(False)].error(
                f"{name!r} is false here, which may mean that the row is not to be learnt; give "
                f"--column keep={name} to pass over such rows, or delete the column"
            )


def _with_options(row: Row, asking: str, columns: list[str]) -> Row:
    """Options that have a column each follow the question, under their letters or numbers."""
    options = readers.options_of(row, columns)
    if not options:
        return row
    labels = [fold(name)[-1].upper() for name in columns]
    lines = [f"{label}. {text}" for label, text in zip(labels, options, strict=False)]
    return replace(
        row, fields={**row.fields, asking: "\n".join([row.text(asking).rstrip(), *lines])}
    )


def _layout(row: Row) -> tuple[str, str]:
    """The field that asks, and the field that answers. One field may do both."""
    answers = [name for name in ANSWERING if name in row.fields]
    for asking, usual in USUAL_ANSWER.items():
        if asking in row.fields and usual in answers and asking != "input":
            return asking, usual
    for name in CONVERSATIONS:
        if name in row.fields:
            return name, name
    asked = [name for name in ("instruction", *ASKING) if name in row.fields]
    if asked and answers:
        return asked[0], answers[-1]
    if "text" in row.fields and not asked and not answers:
        return "text", "text"
    raise row.error(
        "expected prompt and completion, question and answer, instruction and response or output, "
        f"messages, conversations, or text; the columns are {', '.join(row.fields)}. "
        "Say which is which, with --column question=HEADER --column answer=HEADER"
    )


def _example(
    row: Row, asking: str, answering: str, notes: Counter[str]
) -> tuple[Example, tuple[str, ...]]:
    """The row's example, and the fields that went into it."""
    if asking == "text":  # nothing predicts a text's first word, so it serves as the prompt
        text = row.text("text").strip()
        first = "".join(text.split()[:1])
        first = text[:1] if first == text or any(map(_is_wide, first)) else first
        return Example(first, text[len(first) :], question=text), ("text",)
    used: tuple[str, ...] = (asking, answering)
    if asking in CONVERSATIONS:
        turns = _learnt(row, asking, notes)
    elif isinstance(row.fields.get(asking), list):
        listed = isinstance(row.fields.get(answering), list)
        reply = _learnt(row, answering, notes) if listed else [("assistant", row.text(answering))]
        turns = [*_turns(row, asking), *reply]
    elif asking == "prompt":
        return Example(row.text(asking), row.text(answering)), used
    else:
        parts = [unpadded(row.text(name, "")) for name in dict.fromkeys((asking, *MATERIAL))]
        if not parts[0]:
            raise row.error(f"{asking!r} is missing or empty")
        asked, used = "\n\n".join(filter(None, parts)).lstrip(), (*used, *MATERIAL, "history")
        turns = [*_history(row), ("user", asked), ("assistant", row.text(answering))]
    if (system := row.text("system", "").strip()) and all(role != "system" for role, _ in turns):
        turns, used = [("system", system), *turns], (*used, "system")
    if [role for role, _ in turns[-2:]] != ["user", "assistant"]:
        raise row.error(f"{answering!r} must end with the assistant's reply to a user's turn")
    *before, (_, answer) = turns
    question, template = before[-1][1], ASKING.get(asking, VERBATIM)
    if not question:
        raise row.error("the user's last turn is empty")
    prompt = transcript(before) if template == VERBATIM or before[1:] else template.format(question)
    answer = unpadded(answer)
    join = "\n" if answer[:1].isspace() else " "  # an indented reply starts a line
    return Example(prompt, join + answer, question=question, turns=tuple(before)), used


def _is_wide(character: str) -> bool:
    """Chinese and Japanese, whose characters are wide, put no spaces between words."""
    return unicodedata.east_asian_width(character) in ("W", "F")


def _finished(example: Example, row: Row, number: int, notes: Counter[str]) -> Example:
    """With its optional fields, and a join that the model can read."""
    prompt, completion = example.prompt, example.completion
    # " blue" is a token that the model expects; " " and then "blue" are two that it does not.
    if prompt.endswith(" ") and prompt.rstrip(" ")[-1:].strip():
        prompt, completion = prompt.rstrip(" "), " " + completion.lstrip(" ")
        notes["the space that ended the prompt was moved to the completion"] += 1
    if prompt[-1:].strip() and completion[:1].isalnum() and not _is_wide(completion[0]):
        notes["the completion follows the prompt with no space between"] += 1
    lead = completion[: len(completion) - len(completion.lstrip())]
    choices = tuple(lead + choice.strip() for choice in row.items("choices"))
    return replace(
        example,
        prompt=prompt,
        completion=completion.rstrip() if choices else completion,
        choices=choices,
        id=row.text("id", str(number)),
        question=row.text("query", example.question),
    )


def _list(row: Row, name: str) -> list[Any] | None:
    """A list, which a spreadsheet's cell holds as JSON."""
    value = row.fields.get(name)
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, list) else None


def _turns(row: Row, name: str) -> list[Turn]:
    listed, turns = _list(row, name), []
    if not listed or not all(isinstance(turn, dict) for turn in listed):
        raise row.error(f"{name!r} must be a list, each with a role and a content")
    for turn in listed:
        role = str(turn.get("role") or turn.get("from")).strip().lower()
        if turn.get("tool_calls") or turn.get("function_call"):
            raise row.error(f"{name!r} calls a tool, and a memory learns plain replies only")
        if role not in ROLES:
            raise row.error(f"{name!r} has the role {role!r}; use system, user or assistant")
        for field, value in turn.items():
            if value in (None, "", [], {}):  # Parquet gives every turn the fields of all
                continue
            if field not in TURN_FIELDS:
                cause = f"a turn has the field {field!r}, which may mask a part of {name!r}"
                raise row.error(f"{cause}; the known ones are {', '.join(TURN_FIELDS)}")
            if field in MASKS and _truth(value) is None:
                raise row.error(f"a turn's {field!r} must be true or false, or 1 or 0")
        text = _content(row, name, turn.get("content", turn.get("value")))
        turns.append((ROLES[role], text if ROLES[role] == "assistant" else text.lstrip()))
    return turns


def _learnt(row: Row, name: str, notes: Counter[str]) -> list[Turn]:
    """The turns, up to the last reply that the file does not mask."""
    turns, listed = _turns(row, name), _list(row, name) or []
    replies = [i for i, (role, _) in enumerate(turns) if role == "assistant"]
    wanted = [i for i in replies if not _is_masked(listed[i])]
    if replies and not wanted:
        raise row.error(f"{name!r} masks every reply, so there is nothing to learn; drop the row")
    if wanted[-1:] == replies[-1:]:
        return turns
    notes["the last reply is masked, so an earlier one was learnt"] += 1
    return turns[: wanted[-1] + 1]


def _is_masked(turn: dict[str, Any]) -> bool:
    return any(_truth(turn.get(key)) is False for key in MASKS)


def _content(row: Row, name: str, content: Any) -> str:
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not all(isinstance(text, str | int | float) for text in texts):
        raise row.error(f"{name!r} has a turn whose content is missing, or is not all text")
    return unpadded("\n".join(map(str, texts)))


def _history(row: Row) -> list[Turn]:
    """Alpaca's earlier rounds, each an instruction and its response."""
    rounds = _list(row, "history") if row.has("history") else []
    if rounds is None or not all(isinstance(pair, list) and len(pair) == 2 for pair in rounds):
        raise row.error("'history' must be a list of pairs, each an instruction and its response")
    return [
        (role, _content(row, "history", text))
        for pair in rounds
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]


def from_file(path: PathLike, train: int, evaluation: int, rng: random.Random) -> Task:
    """A task named after its file, with a quarter of the prompts held out."""
    found, name = read_examples(path), stem(path)
    pool, held = cut(found.examples, lambda example: example.prompt, 0.75)
    if not pool:
        raise InputError("a task needs at least two different prompts", path)
    note = f"one file, cut by prompt into {len(pool)} training and {len(held)} evaluation rows"
    note = "; ".join(filter(None, (note, found.note)))
    rows = tuple(sample(pool, train, rng)), tuple(sample(held, evaluation, rng))
    return Task(name, name.replace("_", " "), *rows, note=note, template=found.template)


def stem(path: PathLike) -> str:
    """A file's name without its endings: `dates` for dates.jsonl.gz."""
    return Path(Path(path).name.removesuffix(".gz")).stem
