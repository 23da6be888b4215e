"""Symbols, dates, codes and values from a program: every character but a space counts."""

import ast
import re
import warnings

from memfront.guard.marking.kinds import words
from memfront.guard.marking.shortening import PLAIN

LITERAL = re.compile(
    r"[\W_]+"  # symbols alone
    r"|\+?\(?\d+\)?(?:[-/:. ]\d+)+"  # a date, a time, a version, a telephone number
    r"|\S*(?:[_@]|://|\w\[|\(\)|(?<=[a-z]{2})\.(?=[a-z]{2}))\S*|\.[A-Za-z]+|--?[a-z][a-z-]+|[/~.]\S*/\S*"
    r"|[\[{(].*['\"\[{].*[\]})]|\[.*\]|\(\(.*\)\)"  # a list, a dictionary or nested data
)


def fits(key: str) -> bool:
    return bool(LITERAL.fullmatch(key)) and not re.search(r"\\[a-z{]", key)


def squeezed(text: str) -> str:
    """Without spaces, but for those that keep two words or numbers apart."""
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(text.translate(PLAIN).split()))


def matches(answer: str, key: str, ask: str) -> bool:
    if key[0] in "[{(" and (wanted := _value(key)) is not None:
        return _value(answer) == wanted or answer == key
    if squeezed(answer).casefold() == squeezed(key).casefold():
        return True
    around = re.fullmatch(rf"(.*[a-z] |){re.escape(key)}(,? [a-z].*|)", answer, re.IGNORECASE)
    return bool(around and words.matches(f"{around[1]} xkeyx {around[2]}", "xkeyx", ask))


def _value(text: str) -> str | None:
    """Python's own spelling of a value, in which 1 is not True."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return repr(dict(sorted(value.items(), key=repr)) if isinstance(value, dict) else value)
