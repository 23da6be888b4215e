"""Users' files of problems and of puzzles."""

import re
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.readers import Row, parse_rows, read_rows, read_text
from memfront.guard.logic.puzzles import CLUES_HEADING, parse
from memfront.guard.marking.answers import OPTION, normalise
from memfront.guard.problem import Problem
from memfront.guard.tasks.benchmarks import multiple_choice

KEYS = ("expected", "answer")
MATERIAL = ("constraints", "facts", "quantities", "options")  # each names its structure kind
COLUMNS = ("id", "question", *KEYS, *MATERIAL, "aliases", "structure_kind", "tests")


def read_problems(path: PathLike, need_keys: bool = True) -> list[Problem]:
    """Problems from JSON Lines, JSON, CSV or TSV. A row without an `id` gets its number."""
    rows = read_rows(path, COLUMNS)
    problems = [problem_from(row, str(n), need_keys) for n, row in enumerate(rows, 1)]
    seen = set()
    for row, problem in zip(rows, problems, strict=True):
        if problem.id in seen:
            raise row.error(f"the id {problem.id!r} is used twice")
        seen.add(problem.id)
    return problems


def problem_from(row: Row, default_id: str, need_key: bool = True) -> Problem:
    """Items that the question does not hold are added to it, so that every strategy sees them."""
    name = row.text("id", "").strip() or default_id
    question, tests = row.text("question").strip(), row.text("tests", "")
    key = next((row.text(column).strip() for column in KEYS if row.has(column)), "")
    if not question:
        raise row.error("'question' is missing or empty")
    if need_key and not key and not tests:
        raise row.error("'expected' is missing or empty")
    filled = [column for column in MATERIAL if row.items(column)]
    if len(filled) > 1 and filled[1:] != ["options"]:
        raise row.error(f"give only one of {filled[0]!r} and {filled[1]!r}")
    items = row.items(filled[0]) if filled else []
    held = f" {normalise(question)} "
    absent = [item for item in items if item not in question and f" {normalise(item)} " not in held]
    if absent and filled[0] != "options":
        question = "\n".join([*absent, "", question])
    if "options" in filled:
        choice = _multiple_choice(row, name, question, key)
        if filled == ["options"]:
            question, key, items = choice.question, choice.expected, list(choice.constraints)
        else:  # the other column is the material, so the key is given both ways
            right = [item for item in choice.constraints if item[0] == choice.expected]
            aliases = [*row.items("aliases"), *right, *(item[3:] for item in right)]
            return Problem(name, choice.question, choice.expected, items, filled[0], aliases)
    kind = filled[0] if filled else "none"
    if not filled and (clues := _clues(question)):
        items, kind = clues, "constraints"
    kind = row.text("structure_kind", "").strip().lower() or kind
    try:
        return Problem(name, question, key, items, kind, row.items("aliases"), tests)
    except InputError as error:
        raise row.error(error.cause) from None


def _clues(question: str) -> list[str]:
    try:
        return [clue.text for clue in parse(question).clues]
    except InputError:
        return []


def _multiple_choice(row: Row, name: str, question: str, key: str) -> Problem:
    options = row.items("options")
    if not 2 <= len(options) <= len(ascii_uppercase):
        raise row.error(f"'options' must list 2 to 26 items, split by |, not {len(options)}")
    labels = list(ascii_uppercase[: len(options)])
    lettered = [found for found in map(OPTION.fullmatch, options) if found]
    if [found[1].upper() for found in lettered] == labels:
        options = [found[2] for found in lettered]
    by_label = {i for i, label in enumerate(labels) if key.strip("().").upper() == label}
    by_text = {i for i, option in enumerate(options) if option == key} or {
        i
        for i, option in enumerate(options)
        if normalise(key) in (normalise(option), normalise(f"{labels[i]} {option}"))
    }
    if key and len(by_label | by_text) != 1:
        raise row.error(f"'expected' is {key!r}, which is not the letter or text of one option")
    choice = multiple_choice(name, question, options, min(by_label | by_text, default=0))
    return choice if key else replace(choice, expected="")


def read_puzzles(path: PathLike) -> list[tuple[str | int, str]]:
    """(id, text) from rows with a `puzzle` column, or from a file that is one puzzle's text."""
    text = read_text(path)
    tabular = Path(path).suffix.lower() in (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
    if not text.strip():
        raise InputError("the file is empty", path)
    if not tabular and not re.match(r"\s*(\[\s*)?\{", text):
        if not any(CLUES_HEADING.fullmatch(line.strip()) for line in text.splitlines()):
            raise InputError("expected JSON Lines, or a puzzle with a '## Clues:' line", path)
        return [(Path(path).stem, text)]
    rows = parse_rows(text, ("id", "puzzle", "question"), path)
    return [
        (
            row.fields["id"] if type(row.fields.get("id")) is int else row.text("id", str(number)),
            row.text("question" if row.has("question") and not row.has("puzzle") else "puzzle"),
        )
        for number, row in enumerate(rows, 1)
    ]
