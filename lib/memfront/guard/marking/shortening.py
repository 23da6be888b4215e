"""The shorter ways to read an answer: without its lead-in, its reason or its aside."""

import re
import unicodedata
from collections.abc import Iterator

from memfront.guard.marking.extraction import DOUBT, tidy

PLAIN = str.maketrans("\u2019\u2018\u2212\u2013\u201c\u201d₀₁₂₃₄₅₆₇₈₉", "''--\"\"0123456789")
ACCENTS = re.compile("(?<=[A-Za-z\u0391-\u03c9])[\u0300-\u0337\u0339-\u036f]+")  # Latin or Greek
LEAD_IN = re.compile(
    r"(?i)(?:(?:so|thus|therefore|hence),? )?"
    r"(?:(?:the |my )?(?:final |correct |right )?(?:answer|result) is:? |it is |it's )?"
)
ABBREVIATION = r"(?i:mrs?|ms|dr|st|mt|ft|jr|sr|vs|prof|gen|rev|capt|co|bros|[a-z])"
SENTENCE_END = re.compile(r"(?<![^\W_])(\w*)([^\w\s]{0,3}?)[.!] +(?=[A-Z])")
REASON = re.compile(
    r"(?i),? (?:because|since)\b|[,;] (?:as|given|based on|according to|which|who|where|so)\b"
    r"|, not \w+$| - (?=[a-z]{2,} [a-z])|, (?:an?|the) (?-i:[a-z])"
)
ASIDE = re.compile(r"(?<=[^-+*/^=,(\s]) \(([^()]*[^\W\d_]{2}[^()]*)\)")


def fold(text: str) -> str:
    """Without case, accents, typography or runs of spaces."""
    if not text.isascii():
        split = unicodedata.normalize("NFD", text.translate(PLAIN).replace("\u2014", " - "))
        text = unicodedata.normalize("NFC", ACCENTS.sub("", split))
    return " ".join(text.casefold().split())


def readings(answer: str) -> Iterator[str]:
    """The answer itself, then ever less of it. Nothing that raises a doubt is left out."""
    yield answer
    for shorten in (tidy, _first_sentence, _before_reason, _without_aside, _without_lead_in):
        if (shorter := tidy(shorten(answer))) and shorter != answer:
            yield (answer := shorter)
    if wrapped := re.fullmatch(r"(_{1,2})(.+?)\1|[(\[<]([\w .$-]+)[)\]>]", answer):
        yield wrapped[wrapped.lastindex or 0]


def _first_sentence(answer: str) -> str:
    for end in SENTENCE_END.finditer(answer):
        if end[2] or not re.fullmatch(ABBREVIATION, end[1]):
            return answer if DOUBT.search(answer[end.end() :]) else answer[: end.end(2)]
    return answer


def _before_reason(answer: str) -> str:
    reason = REASON.search(answer)
    return (
        answer[: reason.start()]
        if reason and not DOUBT.search(answer[reason.start() :])
        else answer
    )


def _without_aside(answer: str) -> str:
    return ASIDE.sub(lambda aside: aside[0] if DOUBT.search(aside[1]) else "", answer)


def _without_lead_in(answer: str) -> str:
    return LEAD_IN.sub("", answer, count=1)
