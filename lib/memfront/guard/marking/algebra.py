"""math-verify as a process of its own: a pair of formulas a line, and 1 if they are equal.

Some formulas take for ever, and a timer can interrupt only the main thread of a POSIX system. So
this process ends itself after the seconds that come with a pair. It imports nothing of memfront.
"""

import faulthandler
import json
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

from latex2sympy2_extended import NormalizationConfig
from math_verify import LatexExtractionConfig, parse, verify
from sympy import Eq, Expr, Rational

# Its rule for units would drop a closing variable, such as the m of 2m.
CLEANING = NormalizationConfig(units=False, malformed_operators=True, nits=True, boxed="all")
WANTED = [LatexExtractionConfig(normalization_config=CLEANING)]


@lru_cache(maxsize=4096)
def parsed(tex: str) -> Any:
    return next(iter(parse(f"${tex}$", WANTED, "no_fallback", "first_match", None)), None)


def equal(answer: str, key: str) -> bool:
    given, wanted = parsed(answer), parsed(key)
    if given is None or wanted is None or ("," in key and getattr(wanted, "is_empty", False)):
        return False  # [3, 2) is an empty interval, which would equal every other
    return verify(wanted, given, 12, timeout_seconds=None) and not apart(given, wanted)


def apart(*formulas: Any) -> bool:
    """Whether the values differ in their leading digits. math-verify takes all tiny ones for 0."""
    one, other = (each.rhs if isinstance(each, Eq) else each for each in formulas)
    if not all(isinstance(each, Expr) and not each.is_Matrix for each in (one, other)):
        return False
    if any(isinstance(each, Eq) and not each.lhs.is_Symbol for each in formulas):
        return False
    symbols = sorted(one.free_symbols | other.free_symbols, key=str)
    names = [*dict.fromkeys(map(str, symbols))]
    point = {symbol: Rational(11 + names.index(str(symbol)), 7) for symbol in symbols}
    with suppress(Exception):  # it has no value at that point
        a, b = (each.doit().evalf(30, point) for each in (one, other))
        return bool(a.is_finite and b.is_finite and a != 0 != b and abs(a / b - 1) > 1e-9)
    return False


if __name__ == "__main__":
    print(int(equal("1+x", "x+1")), flush=True)  # the parser's first use is slow
    for line in sys.stdin:
        answer, key, seconds = json.loads(line)
        faulthandler.dump_traceback_later(seconds, exit=True)
        print(int(equal(answer, key)), flush=True)
        faulthandler.cancel_dump_traceback_later()
