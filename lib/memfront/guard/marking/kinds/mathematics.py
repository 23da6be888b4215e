"""Expressions, equations, intervals and sets, compared by math-verify."""

import logging
import os
import re
import threading
from functools import lru_cache
from typing import Any

from memfront.guard.marking.kinds import literal

FUNCTIONS = "sqrt|pi|sin|cos|tan|ln|log|exp"
SYMBOLS = {"√": r"\sqrt ", "π": r"\pi ", "∞": r"\infty ", "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne "}
SYMBOLS |= {"<=": r"\le ", ">=": r"\ge ", "±": r"\pm ", "×": r"\times ", "·": r"\cdot ", "−": "-"}
SYMBOLS |= {"²": "^2", "³": "^3", "**": "^", "∪": r"\cup ", " and ": ", ", " or ": ", "}
MATHEMATICAL = re.compile(r"[\\^√π∞≤≥≠±²³]|\w ?(?:[-+*/=<>]+|, ?) ?[-(]?\w|\d[a-z(!]|^-\w|\w\(")
# Towers of powers take for ever, and only the main thread of a POSIX system can be interrupted.
TOO_LARGE = re.compile(r"\^[{(]?\d{5}|\^[{(]?\d+[})]?\^|\d{4}!|![)}]?[!^]|\^[{(]?\d+!")
LONGEST, SECONDS = 300, 5
ORDERED = re.compile(r"(?i)\b(?:sort|order|sequence|arrange|rank|respectively|reverse)")


def fits(key: str) -> bool:
    """It has an operator, and no word but the names of functions."""
    bare = re.sub(rf"\\(?:begin|end)\{{\w+\}}|\\[a-zA-Z]+|{FUNCTIONS}|\b(?:or|and)\b", " ", key)
    wordy = re.search(r"[A-Za-z]{3}|[A-Z][A-Za-z\d]|[a-z]{2} [a-z]|\d(?:st|nd|rd|th|0s)\b", bare)
    return bool(MATHEMATICAL.search(key)) and not wordy


def matches(answer: str, key: str, ask: str) -> bool:
    if literal.matches(answer, key, ask):
        return True
    if "," in key and ORDERED.search(ask):  # math-verify takes a bare list for a set
        answer, key = (text if text[0] in "([" else f"({text})" for text in (answer, key))
    if not re.search(r"[=<>≤≥]|\\[lg]e", key):
        answer = re.sub(r"^(?:[A-Za-z]{2,} )+(?:is|are) ", "", answer)
    return _brackets(answer) in (_brackets(key), "") and equal(answer, key)


def _brackets(text: str) -> str:
    """Those around a pair or an interval."""
    found = re.fullmatch(r"(?:\\left)? ?([(\[]).*,.*([)\]])", text)
    return "".join(found.groups()) if found else ""


def equal(answer: str, key: str) -> bool:
    wordy = re.search(r"[A-Za-z]{3}", re.sub(rf"\\[a-zA-Z]+|{FUNCTIONS}|and|.matrix", "", answer))
    if wordy or max(len(answer), len(key)) > LONGEST or TOO_LARGE.search(f"{answer} {key}"):
        return False
    from math_verify import verify

    if "," in key and any(getattr(found, "is_empty", False) for found in _parsed(key)):
        return False  # [3, 2) is an empty interval, which would equal every other
    return bool(verify(_parsed(key), _parsed(answer), 12, timeout_seconds=_patience()))


def _patience() -> int | None:
    on_main = os.name == "posix" and threading.current_thread() is threading.main_thread()
    return SECONDS if on_main else None


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Any:
    from latex2sympy2_extended import NormalizationConfig
    from math_verify import LatexExtractionConfig, parse

    logging.getLogger("math_verify").setLevel(logging.CRITICAL)
    for symbol, tex in SYMBOLS.items():
        text = text.replace(symbol, tex)
    text = re.sub(rf"(?<![\\a-z])({FUNCTIONS})", r"\\\1 ", text)
    text = re.sub(r"\\sqrt +(?:\(([^()]*)\)|(\d+|[a-z]))", r"\\sqrt{\1\2}", text)
    text = re.sub(r"\^(?:\(([^()]*)\)|(-?\d+))", r"^{\1\2}", text)
    # Its rule for units would drop a closing variable, such as the m of 2m.
    cleaning = NormalizationConfig(units=False, malformed_operators=True, nits=True, boxed="all")
    wanted = [LatexExtractionConfig(normalization_config=cleaning)]
    return parse(f"${text}$", wanted, "no_fallback", "first_match", _patience())
