"""The authors' marker (meme-core 0.2.0), with its faults intact. Their solver is this too.

The comparison is their own function. Their extraction takes quadratic time on a run of brackets, so
it is restated here, and a test holds the two equal.
"""

import re

from meme_core.solver_bon import ConstraintSolver, normalize_for_comparison, score_with_solver

__all__ = ["ConstraintSolver", "extract", "normalize_for_comparison", "score_with_solver"]

PLACEHOLDER = re.compile(r"(?:final )?(?:value|answer)|<final value>")


def extract(text: str) -> str | None:
    captures = re.findall(r"(?i)answer\s*(?::|is)\s*([^\n]+)", text)
    if not captures:
        return None
    closed, bracket, rest = re.sub(r"^<[^>]*>\s*", "", captures[-1].strip()).rpartition(")")
    value = (re.sub(r"\([^)]*\)", " ", closed + bracket) + rest).strip(" *\"'`")
    return None if PLACEHOLDER.fullmatch(value.lower()) else value.rstrip(".,;:").strip() or None
