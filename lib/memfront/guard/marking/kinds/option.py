"""One of several options: chosen by its label, by its text, or by both if they agree."""

import re
from collections.abc import Callable, Mapping

from memfront.guard.marking.extraction import DOUBT
from memfront.guard.marking.shortening import fold, readings

LABEL = re.compile(
    r"(?:.*?\b(?:is|so|therefore|thus|hence|choose|pick|think|be|with)[,:]? )??"
    r"(?:(?:option|choice|letter):? )?"
    r"(?:[(\[](?P<bracketed>[a-z]|\d{1,2})[)\]]"
    r"|(?P<bare>[a-z]|\d{1,2})"
    r"(?=$|[.):,](?!\d)| [-(]| (?:because|since|is (?:the|correct|right))\b))"
    r"(?P<rest>.*)"
)
# A second label, straight after the first or joined to anything by "and" or "or".
RIVAL = re.compile(
    r"(?:^\W*|\b(?:and|or) )(?:option )?\(?([a-z]|\d{1,2})(?:$|[.,)]| (?:and|or|are)\b| \w+ too\b)"
)


def chosen(
    answer: str, listed: Mapping[str, str], states: Callable[[str, str], bool]
) -> str | None:
    """The label that an answer picks. `states(answer, text)` compares it with an option's text."""

    def by_text(said: str) -> list[str]:
        exact = [label for label, own in listed.items() if fold(own).strip(".") == fold(said)]
        return exact or [label for label, own in listed.items() if own and states(said, own)]

    for reading in readings(answer):
        if (said := fold(reading)) in listed:
            return said
        found = LABEL.fullmatch(said)
        label = found["bracketed"] or found["bare"] if found else ""
        exact = any(fold(own).strip(".") == said for own in listed.values())
        if found and label in listed and not exact:
            rest = found["rest"].strip(" .,:;-)").removeprefix("(")
            if not rest or f"{fold(listed[label])} ".startswith(f"{rest} ") and rest not in listed:
                return label
            if named := by_text(rest):
                return label if label in named else None
            beyond = found["rest"].replace(fold(listed[label]).strip("."), "")
            rivals = set(RIVAL.findall(beyond)) & set(listed) - {label}
            denied = re.match(r" is (?:not|wrong|incorrect)\b|\?", beyond)
            return None if rivals or denied or DOUBT.search(beyond) else label
        if len(named := by_text(reading)) == 1:
            return named[0]
    return None
