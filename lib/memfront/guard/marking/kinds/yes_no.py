"""Yes or no: the first word decides, and a reason may follow it."""

import re

from memfront.guard.marking.kinds import words
from memfront.guard.marking.shortening import fold

MEANINGS = {"yes": True, "true": True, "yeah": True, "no": False, "false": False, "nope": False}
# "No one" and "no idea" do not say no.
OPENING = re.compile(
    rf"({'|'.join(MEANINGS)})"
    r"($|[,.;:!].*| ?[-(] .*|-?[ (]+(?:it|they|he|she|we|you|i|there|both|the|that|this)\b.*)"
)
RETRACTED = re.compile(r"\W*(?:or|maybe|perhaps|possibly|wait)\b")
BOTH = re.compile(rf"(?:^\W*|\b(?:and|or|but|mean|actually) )(?:{'|'.join(MEANINGS)})(?:$|[,.;)])")


def fits(key: str) -> bool:
    return fold(key) in MEANINGS


def meaning(answer: str) -> bool | None:
    found = OPENING.fullmatch(fold(answer))
    if not found or BOTH.search(found[2]) or RETRACTED.match(found[2]):
        return None
    return MEANINGS[found[1]]


def matches(answer: str, key: str, ask: str) -> bool:
    if (said := meaning(answer)) is not None:
        return said == MEANINGS[fold(key)]
    return fold(answer).endswith(f" is {fold(key)}") and words.matches(answer, key, ask)
