"""Users' files of problems and of puzzles."""

import logging
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

from memfront.core import readers
from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.readers import Renames, Row, fold
from memfront.guard.logic.puzzles import first_clue_line, parse
from memfront.guard.marking.kinds.words import normalise
from memfront.guard.problem import Problem, RowNumber
from memfront.guard.tasks.benchmarks import multiple_choice, unlabelled

KEYS = ("expected", "answer")
PASSAGES = ("context", "contexts")  # facts too
MATERIAL = ("constraints", "facts", "quantities", "options")  # each names its structure kind
COLUMNS = ["id", "question", *KEYS, *MATERIAL, *PASSAGES, "aliases", "structure_kind"]
COLUMNS += ["tests", "entry_point", "choices"]
# What other tools call a column, folded. These are suggested, and never assumed.
USUAL = {
    "question": "input|userinput|prompt|query|problem|instruction",
    "expected": r"target|ideal|reference(answer)?|groundtruths?|expected\w+|(best|correct)answer",
    "context": "retrievedcontexts|retrievalcontext",
}
ASSERTION = re.compile(r"[a-z][\w.()-]*:.*|(not-)?(is|contains)-[a-z-]+", re.DOTALL)  # promptfoo's
WITH_COMMA = re.compile(r"(\W{0,2}\d+),(\d+)(\D*)")
THOUSANDS = re.compile(r"\W{0,2}[1-9]\d{0,2},\d{3}\D*")
AMOUNT = r"(?:(?:\d{1,3}(?:[, ]\d{3})+|\d+)(?:\.\d+)?|\.\d+) ?[%$€£¥₹]?"
# Accounts write a negative number as (4.25) or as 4.25-.
ACCOUNTED = re.compile(rf"[$€£¥₹]? ?(?:\([$€£¥₹]? ?{AMOUNT}\) ?[%$€£¥₹]?|{AMOUNT}-)")

log = logging.getLogger(__name__)


def read_problems(
    path: PathLike,
    need_keys: bool = True,
    also_read: Collection[str] = (),
    columns: Renames | None = None,
) -> list[Problem]:
    """Problems from JSON Lines, JSON, CSV, TSV, Excel or Parquet, gzipped or not.

    A row without an `id` is shown by its number. Other columns go to `Problem.columns`, and a
    note names those that are not among `also_read`. `columns` says which column is which, as in
    {"question": "input"}.
    """
    rows = readers.read_rows(path, COLUMNS, renamed=columns or {}, also_read=also_read)
    problems: dict[object, Problem] = {}
    first: dict[object, tuple[Row, Problem]] = {}
    for row, problem in zip(rows, problems_from(rows, also_read, need_keys), strict=True):
        if type(problem.id) is RowNumber:
            earlier, twin = first.setdefault(
                (problem.question, repr(problem.columns)), (row, problem)
            )
            if twin.expected != problem.expected:
                raise row.error(f"line {earlier.line} gives this question another key")
            if earlier is not row:
                log.warning("%s", row.error(f"repeats line {earlier.line}, so it is counted once"))
                continue
            problem = replace(problem, id=RowNumber(len(problems) + 1))
        if problems.setdefault(problem.id, problem) is not problem:
            raise row.error(f"the id {problem.id!r} is used twice")
    return list(problems.values())


def problems_from(
    rows: Sequence[Row],
    also_read: Collection[str] = (),
    need_keys: bool = True,
    known: Collection[str] = COLUMNS,
) -> list[Problem]:
    """A problem for each row. Without ids, rows that ask the same get the same number."""
    others = dict.fromkeys(name for row in rows for name in row.fields if name not in known)
    _check_columns(rows, others, need_keys)
    readers.refuse_totals(rows)
    unread = [name for name in others if fold(name) not in map(fold, also_read)]
    lettered = readers.option_columns(unread)
    rows = _with_letters([_with_options(row, lettered) for row in rows])
    unread = [name for name in unread if name not in lettered]
    unread += ["answer"] * any(all(map(row.has, KEYS)) for row in rows)
    if unread:
        names = ", ".join(map(repr, unread))
        log.warning("%s: no prompt or built-in rule reads the column %s", rows[0].path, names)
    decimal_commas = _has_decimal_commas(rows)
    numbers: dict[str, RowNumber] = {}
    problems = []
    for row in rows:
        key = WITH_COMMA.fullmatch(_key(row)) if decimal_commas and not row.has("options") else None
        problem = _problem(row, key.expand(r"\1.\2\3") if key else _key(row), need_keys)
        number = numbers.setdefault(problem.question, RowNumber(len(numbers) + 1))
        columns = {name: row.fields[name] if row.has(name) else "" for name in others}
        problems.append(replace(problem, id=problem.id or number, columns=columns))
    return problems


def _check_columns(rows: Sequence[Row], others: Collection[str], need_keys: bool) -> None:
    """Refuse another tool's layout, with the flags that would read it."""
    present = {name for row in rows for name in row.fields}
    likely = {role: n for role in USUAL for n in others if re.fullmatch(USUAL[role], fold(n))}
    lacking = [] if "question" in present else ["question"]
    lacking += ["expected"] * (need_keys and not present & {*KEYS, "aliases", "tests"})
    if lacking:
        flags = dict.fromkeys(lacking, "HEADER") | {
            r: n for r, n in likely.items() if r not in present
        }
        given = shlex.join(word for pair in flags.items() for word in ("--column", "=".join(pair)))
        rubric = ", or mark without keys, by --rule judge:FILE" * ("expected" in lacking)
        cause = f"no column is named {lacking[0]!r}, only {', '.join(rows[0].headers.values())}"
        raise InputError(f"{cause}; give {given}{rubric}", rows[0].path)
    rival = likely.get("expected", "")
    cited = fold(rival) == "reference" and "contexts" not in present  # a source, outside Ragas
    if "answer" in present and "expected" not in present and rival and not cited:
        either = " or ".join(f"--column {shlex.quote(f'expected={n}')}" for n in (rival, "answer"))
        raise InputError(
            f"either {rival!r} or 'answer' may be the key; give {either}", rows[0].path
        )


def _with_options(row: Row, lettered: list[str]) -> Row:
    """`choices` are options too, and so are columns such as A to D."""
    if row.has("options"):
        return row
    options = row.fields["choices"] if row.has("choices") else readers.options_of(row, lettered)
    return replace(row, fields={**row.fields, "options": options})


def _with_letters(rows: list[Row]) -> list[Row]:
    """Where every key is a position among the options, and can be nothing else, it is a letter."""
    listed = [(row, _key(row), row.items("options")[:26]) for row in rows if row.has("options")]
    meanings: dict[str, list[int]] = {}  # the option that each key picks, however it is read
    for start in (0, 1):
        if all(key in map(str, range(start, start + len(items))) for _, key, items in listed):
            meanings[f"from {start}"] = [int(key) - start for _, key, _ in listed]
    if not listed or not meanings:
        return rows
    if all(key in items for _, key, items in listed):
        meanings["text"] = [items.index(key) for _, key, items in listed]
    for (row, key, _), *picks in zip(listed, *meanings.values(), strict=True):
        if len(set(picks)) > 1:
            counted = "a position, counted from 0 or from 1"
            either = "an option's text or its position" if "text" in meanings else counted
            raise row.error(f"the key {key} may be {either}; give its letter")
    letters = (ascii_uppercase[pick] for pick in next(iter(meanings.values())))
    return [
        replace(row, fields={**row.fields, _key_column(row): next(letters)})
        if row.has("options")
        else row
        for row in rows
    ]


def _key_column(row: Row) -> str:
    return next((column for column in KEYS if row.has(column)), "")


def _key(row: Row) -> str:
    if not (column := _key_column(row)):
        return "".join(row.items("aliases")[:1])
    header = row.headers.get(column, column)
    as_aliases = f"if any item will do, give --column {shlex.quote(f'aliases={header}')}"
    if isinstance(row.fields[column], list):
        if len(keys := row.items(column)) > 1:
            raise row.error(f"the key is a list; {as_aliases}")
        return keys[0].strip()
    key = row.text(column).strip()
    if column not in row.renamed and _lists_texts(key):
        as_key = f"if the list is itself the key, --column {shlex.quote(f'expected={header}')}"
        raise row.error(f"the key is a list; {as_aliases}, and {as_key}")
    if header.startswith("__") and ASSERTION.fullmatch(key):
        if not key.startswith("equals:"):
            cause = "write the key alone, and choose --rule contains, judge or one of your own"
            raise row.error(f"{key[:40]!r} is an assertion; {cause}")
        return key.removeprefix("equals:").strip()
    return key


def _lists_texts(key: str) -> bool:
    """Whether a key is a list, a tuple or a set of texts, as Python prints one into a cell."""
    items = readers.listed(f"[{key[1:-1]}]") if key[:1] + key[-1:] in ("[]", "()", "{}") else None
    return bool(items) and all(isinstance(item, str) for item in items or ())


def _question(row: Row) -> str:
    """Text, or a chat that the model has not yet spoken in."""
    if not (isinstance(turns := row.fields.get("question"), list) and turns):
        return row.text("question").strip()
    for turn in turns:
        if not (isinstance(turn, dict) and turn.get("role") in ("system", "user")):
            raise row.error("a question may be a chat, but only of system and user turns")
    return "\n\n".join(replace(row, fields=turn).text("content").strip() for turn in turns)


def _has_decimal_commas(rows: Sequence[Row]) -> bool:
    """A spreadsheet that writes 3,5 for 3.5 puts semicolons or tabs between its cells."""
    commas = [row for row in rows if WITH_COMMA.fullmatch(_key(row)) and not row.has("options")]
    decimal = [row for row in commas if not THOUSANDS.fullmatch(_key(row))]
    if not commas or (decimal and rows[0].separator in (";", "\t")):
        return bool(commas)
    if rows[0].separator == ";" and not any(re.search(r"\d\.\d", _key(row)) for row in rows):
        key = _key(commas[0])
        plain, pointed = key.replace(",", ""), key.replace(",", ".")
        raise commas[0].error(f"the key {key!r} may mean {plain} or {pointed}; write one of those")
    for row in decimal:
        if row.separator and not re.match(r"\W*0,", _key(row)):
            remedy = "write a decimal with a point, or a list with a space after each comma"
            raise row.error(f"the key {_key(row)!r} may be a decimal or a list; {remedy}")
    return False


def _problem(row: Row, key: str, need_key: bool) -> Problem:
    """Items that the question does not hold are added to it, so that every strategy sees them."""
    name, question, tests = row.text("id", "").strip(), _question(row), _tests(row)
    if not question:
        raise row.error("'question' is missing or empty")
    if need_key and not key and not tests:
        raise row.error("'expected' is missing or empty")
    material = {column: row.items(column) for column in MATERIAL}
    material["facts"] += [item for column in PASSAGES for item in row.items(column, bars=False)]
    filled = [column for column in MATERIAL if material[column]]
    if len(filled) > 1 and filled[1:] != ["options"]:
        raise row.error(f"give only one of {filled[0]!r} and {filled[1]!r}")
    items, aliases = material[filled[0]] if filled else [], row.items("aliases")
    absent = [item for item in items if item not in question]
    absent = [item for item in absent if f" {normalise(item)} " not in f" {normalise(question)} "]
    if absent and filled[0] != "options":
        question = "\n".join([*absent, "", question])
    if "options" in filled:
        choice = _multiple_choice(row, name, question, key)
        question, key = choice.question, choice.expected
        if filled == ["options"]:
            items = list(choice.constraints)
        else:  # the other column is the material, so the key is given both ways
            right = [item for item in choice.constraints if item[0] == key]
            aliases += [*right, *(item[3:] for item in right)]
    kind = filled[0] if filled else "none"
    if not filled and (clues := _clues(question)):
        items, kind = clues, "constraints"
    kind = row.text("structure_kind", "").strip().lower() or kind
    try:
        problem = Problem(name, question, key, items, kind, aliases, tests)
    except InputError as error:
        raise row.error(error.cause) from None
    if ACCOUNTED.fullmatch(key) and not problem.options:
        cause = f"the key {key!r} may be a negative number, as accounts write them"
        raise row.error(f"{cause}; write it with a minus sign in front, or as a plain number")
    return problem


def _tests(row: Row) -> str:
    """Source, or MBPP's list of lines. HumanEval's `check` is called on the `entry_point`."""
    listed = isinstance(row.fields.get("tests"), list)
    tests = "\n".join(row.items("tests")) if listed else row.text("tests", "")
    if row.has("entry_point") and re.search(r"(?m)^def check\(", tests):
        return f"{tests}\ncheck({row.text('entry_point')})\n"
    return tests


def _clues(question: str) -> list[str]:
    try:
        return [clue.text for clue in parse(question).clues]
    except InputError:
        return []


def _multiple_choice(row: Row, name: str, question: str, key: str) -> Problem:
    options = unlabelled(row.items("options"))
    if not 2 <= len(options) <= len(ascii_uppercase):
        raise row.error(f"'options' must list 2 to 26 items, split by |, not {len(options)}")
    labels = list(ascii_uppercase[: len(options)])
    by_label = {i for i, label in enumerate(labels) if key.strip("().").upper() == label}
    by_text = {i for i, option in enumerate(options) if option == key}
    if not by_text and not by_label:
        spellings = [(normalise(o), normalise(f"{labels[i]} {o}")) for i, o in enumerate(options)]
        by_text = {i for i, own in enumerate(spellings) if normalise(key) in own}
    if key and len(by_label | by_text) != 1:
        raise row.error(f"'expected' is {key!r}, which is not the letter or text of one option")
    choice = multiple_choice(name, question, options, min(by_label | by_text, default=0))
    return choice if key else replace(choice, expected="")


def read_puzzles(path: PathLike) -> list[tuple[str | int, str]]:
    """(id, text) from rows with a `puzzle` column, or from a file that is one puzzle's text."""
    if readers.suffix(path) not in readers.TABLES:
        if not (text := readers.read_text(path)).strip():
            raise InputError("the file is empty", path)
        if not re.match(r"\s*(\[\s*)?\{", text):
            if first_clue_line([line.strip() for line in text.splitlines()]) is None:
                raise InputError("expected JSON Lines, or a puzzle with numbered clues", path)
            return [(Path(path).stem, text)]
        rows = readers.parse_rows(text, ("id", "puzzle", "question"), path)
    else:
        rows = readers.read_rows(path, ("id", "puzzle", "question"))
    return [
        (
            row.fields["id"] if type(row.fields.get("id")) is int else row.text("id", str(number)),
            row.text("question" if row.has("question") and not row.has("puzzle") else "puzzle"),
        )
        for number, row in enumerate(rows, 1)
    ]
