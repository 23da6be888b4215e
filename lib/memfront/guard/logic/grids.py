"""A puzzle's whole arrangement as an answer: how it is asked for, written and read."""

import re
from functools import lru_cache

from memfront.core.errors import InputError
from memfront.guard.logic.phrases import ORDINALS
from memfront.guard.logic.puzzles import Puzzle, parse

Rows = list[list[str]]  # for each house its number, then a value for each attribute

QUESTION = "What is the whole arrangement?"
ORDER = re.compile(r"(?i)\bfrom (?:the )?(?:first|left)\b[a-z ]{0,12} to (?:the )?(?:last|right)\b")
HOUSE = re.compile(rf"(?i)\b(?:(\d{{1,2}})(?:st|nd|rd|th)?|({'|'.join(ORDINALS)}))\b")
INITIAL = re.compile(r"(?<![\w'\u2019])[A-Z](?![\w'\u2019])")
# With one of these, the order of the words need not be the order of the houses.
UNSURE = re.compile(
    r"(?i)\b(?:or|not|no|never|either|maybe|perhaps|possibly|revers\w+|backwards?|left\w*|right\w*"
    r"|middle|last|next|between|before|after|behind|swap\w*)\b|n['\u2019]t\b|\?"
)


def question(puzzle: Puzzle) -> str:
    *others, last = (a.description.lower().removesuffix("s") for a in puzzle.attributes)
    wanted = f"{', '.join(others)} and {last}" if others else last
    order = "from the first house to the last"
    return f"{QUESTION} Give it on one line, {order}, with each person's {wanted}."


@lru_cache(maxsize=256)
def asked(text: str) -> Puzzle | None:
    """The puzzle, if `text` is one that asks for its whole arrangement."""
    try:
        return parse(text) if QUESTION in text and parse(text).question == QUESTION else None
    except InputError:
        return None


def as_line(rows: Rows) -> str:
    return "; ".join(", ".join(row[1:]) for row in rows)


def read(answer: str, puzzle: Puzzle) -> Rows | None:
    """The grid that an answer gives, whatever its punctuation, or None if it gives no one grid.

    It must name every value once, house by house or attribute by attribute. The houses are in
    order, unless it numbers each of them. A capital letter names the one value that begins with it,
    of those that are not written out.
    """
    houses = puzzle.houses
    width = len(puzzle.attributes)
    mentions, rest = _mentions(answer, puzzle)
    if len(mentions) != houses * width:
        return None
    rest = ORDER.sub("", rest)
    order = [attribute for _, attribute, _ in sorted(mentions)]
    by_house = all(len({*order[at : at + width]}) == width for at in range(0, len(order), width))
    by_kind = all(len({*order[at : at + houses]}) == 1 for at in range(0, len(order), houses))
    usual = list(range(1, houses + 1))
    numbers = [int(n or ORDINALS.index(word.lower()) + 1) for n, word in HOUSE.findall(rest)]
    if UNSURE.search(rest) or not (by_house or by_kind) or sorted(numbers or usual) != usual:
        return None
    columns = [[v for _, own, v in sorted(mentions) if own == i] for i in range(width)]
    rows = sorted(zip(numbers or usual, *columns, strict=True))
    return [[str(number), *row] for number, *row in rows]


def _mentions(answer: str, puzzle: Puzzle) -> tuple[list[tuple[int, int, str]], str]:
    """Where each value that is named once stands, with its attribute, and the words left over."""
    values = [(v, i) for i, attribute in enumerate(puzzle.attributes) for v in attribute.values]
    rest = answer.replace("_", " ")
    mentions = []
    unnamed = []
    for value, attribute in sorted(values, key=lambda pair: -len(pair[0])):
        found = list(re.finditer(rf"(?i)(?<!\w){re.escape(value)}s?(?!\w)", rest))
        if not found:
            unnamed.append((value, attribute))
        elif len(found) == 1:
            start, end = found[0].span()
            mentions.append((start, attribute, value))
            rest = rest[:start] + " " * (end - start) + rest[end:]
    letters = list(INITIAL.finditer(rest))
    initials = sorted(value[0].upper() for value, _ in unnamed)
    distinct = len(set(initials)) == len(initials)
    english = {letter[0] for letter in letters} <= {"A", "I"}  # as in "A pilot" and "I think"
    if distinct and not english and initials == sorted(letter[0] for letter in letters):
        places = {letter[0]: letter.start() for letter in letters}
        mentions += [(places[value[0].upper()], attribute, value) for value, attribute in unnamed]
    return mentions, rest
