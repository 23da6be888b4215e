"""Expressions, equations, intervals and lists of them, compared by math-verify."""

import atexit
import json
import os
import re
import subprocess
import sys
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from memfront.core.errors import RunError
from memfront.guard.marking.kinds import literal

FUNCTIONS = "sqrt|pi|sin|cos|tan|ln|log|exp"
SYMBOLS = {"√": r"\sqrt ", "π": r"\pi ", "∞": r"\infty ", "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne "}
SYMBOLS |= {"<=": r"\le ", ">=": r"\ge ", "±": r"\pm ", "×": r"\times ", "·": r"\cdot ", "−": "-"}
SYMBOLS |= {"²": "^2", "³": "^3", "**": "^", "∪": r"\cup ", " and ": ", ", " or ": ", "}
MATHEMATICAL = re.compile(
    r"[\\^√π∞≤≥≠±²³]|\w ?(?:[-+*/=<>]+|, ?) ?[-(]?\w|\d[a-z(!]|^-\w|\w\(|\d (?:and|or) -?\d"
)
TOO_LARGE = re.compile(r"\^[{(]*\d{5}|\^[{(]*\d+[})]*(?:\^[{(]*(?:\d\d|[6-9])|!)|\d{4}!|![)}]?[!^]")
LONGEST, SECONDS = 300, 10.0
ORDERED = re.compile(r"(?i)\b(?:sort|order|sequence|arrange|rank|respectively|reverse)")
ONE_AT_A_TIME = threading.Lock()


class TooSlow(RunError):
    """A comparison did not finish, so the answer is neither right nor wrong."""


def fits(key: str) -> bool:
    """It has an operator, and no word but the names of functions."""
    bare = re.sub(rf"\\(?:begin|end)\{{\w+\}}|\\[a-zA-Z]+|{FUNCTIONS}|\b(?:or|and)\b", " ", key)
    wordy = re.search(r"[A-Za-z]{3}|[A-Z][A-Za-z\d]|[a-z]{2} [a-z]|\d(?:st|nd|rd|th|0s)\b", bare)
    return bool(MATHEMATICAL.search(key)) and not wordy


def matches(answer: str, key: str, ask: str) -> bool:
    """A list is in any order, unless one is asked for or only the order says which is which."""
    if re.fullmatch(r"[a-z](?:[-,/] ?[a-z])+|[A-Z](?:[-,/] ?[A-Z])+", key):  # labels, or N/A
        answer, key = answer.lower(), key.lower()
    if re.sub(r"\s", "", key) in re.sub(r"\s", "", answer) and literal.matches(answer, key, ask):
        return True
    if not re.search(r"[=<>≤≥]|\\[lg]e", key):
        answer = re.sub(r"^(?:[A-Za-z]{2,} )+(?:is|are) ", "", answer)
    given, wanted = _items(answer), _items(key)
    if len(wanted) == 1 or re.search(r"±|\\pm", answer + key):
        return _brackets(answer) in (_brackets(key), "") and equal(answer, key)
    if ORDERED.search(ask) or ("=" not in answer and len({*re.findall(r"(\w) ?=", key)}) > 1):
        given = _items(answer[1:-1]) if len(given) == 1 and _brackets(answer) else given
        return len(given) == len(wanted) and all(map(equal, given, wanted))
    for item in given:
        if not (same := next((own for own in wanted if _same(item, own)), None)):
            return False
        wanted.remove(same)
    return not wanted


def _same(item: str, own: str) -> bool:
    return _brackets(item) == _brackets(own) and equal(item, own)


def _items(text: str) -> list[str]:
    """The parts of a list or a set, between the commas that are outside all brackets."""
    text = re.sub(r"^(?:\\left)?\\?\{((?:[^{}]|\{[^{}]*\})*?)(?:\\right)?\\?\}$", r"\1", text)
    text = re.sub(r",? (?:and|or) |;", ", ", text)
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text) if ", " in text else text
    items, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        items[-1:] = [items[-1], ""] if character == "," and not depth else [items[-1] + character]
    return [item.strip() for item in items]


def _brackets(text: str) -> str:
    """Those around a pair or an interval."""
    found = re.fullmatch(r"(?:\\left)? ?([(\[]).*,.*([)\]])", text)
    return "".join(found.groups()) if found else ""


@lru_cache(maxsize=4096)
def equal(answer: str, key: str) -> bool:
    if answer == key:
        return True
    wordy = re.search(r"[A-Za-z]{3}", re.sub(rf"\\[a-zA-Z]+|{FUNCTIONS}|and|.matrix", "", answer))
    if wordy or max(len(answer), len(key)) > LONGEST or TOO_LARGE.search(f"{answer} {key}"):
        return False
    if re.fullmatch(r"-?[1-9]\d* -?[1-9]\d*", f"{answer} {key}"):
        return False
    with ONE_AT_A_TIME:
        if _algebra(os.getpid()).poll() is not None:
            _algebra.cache_clear()
        algebra, said = _algebra(os.getpid()), ""
        try:
            print(json.dumps([_tex(answer), _tex(key), SECONDS]), file=algebra.stdin, flush=True)
            said = algebra.stdout.readline().strip()
        finally:  # after Ctrl-C, its late reply would be taken for the next pair's
            if not said:
                algebra.kill(), algebra.wait()
    if not said:
        raise TooSlow(f"{answer!r} takes too long to compare with its key")
    return said == "1"


@cache
def _algebra(owner: int) -> Any:
    """The process that compares formulas for the process `owner`, and ends with it."""
    script, pipe = Path(__file__).parents[1] / "algebra.py", subprocess.PIPE
    pipes: Any = {"stdin": pipe, "stdout": pipe, "stderr": subprocess.DEVNULL}
    process: Any = subprocess.Popen([sys.executable, "-P", script], text=True, **pipes)
    atexit.register(process.__exit__, None, None, None)
    atexit.register(process.kill)
    if process.stdout.readline().strip() != "1":
        raise RunError(f"math-verify does not start; run {script} to see why")
    return process


def _tex(text: str) -> str:
    for symbol, tex in SYMBOLS.items():
        text = text.replace(symbol, tex)
    text = re.sub(rf"(?<![\\a-z])({FUNCTIONS})", r"\\\1 ", text)
    text = re.sub(r"\\sqrt +(?:\(([^()]*)\)|(\d+|[a-z]))", r"\\sqrt{\1\2}", text)
    text = re.sub(r"\^(?:\(([^()]*)\)|(-?\d+))", r"^{\1\2}", text)
    text = re.sub(r"(?<=\d) (?=[a-z]\b)", "", text)
    # math-verify would read R as r, so a capital becomes a symbol of its own.
    capital = r"(\\mathbb ?\{?[A-Z]|\\[A-Za-z]+|(?<=\d)E[-+]?\d|[)\]] ?U)|([A-Z])(?:_\{?(\w+)\}?)?"
    return re.sub(capital, lambda m: m[1] or f"{{{m[2].lower()}_{{{m[3] or ''}999}}}}", text)
