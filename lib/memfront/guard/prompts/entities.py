"""Whom or what is each item of a problem about? Groups and graphs are filed by the answer."""

import re
from typing import NamedTuple

from memfront.core.errors import InputError
from memfront.guard.logic.phrases import Value, word_set
from memfront.guard.logic.puzzles import Clue, parse
from memfront.guard.problem import Problem

LABEL = re.compile(r"\(?([A-Z]|\d{1,2})[.)]\s+(.+)|([^:]{1,80}):\s+(.+)", re.DOTALL)
NAME = re.compile(r"\b(?:(?:(?:Mrs?|Ms|Dr)\.|[A-Z][\w-]*) )*[A-Z][\w-]*")
SUBJECT = re.compile(r"(?:The|An?|Each|Every) (.+?) (?:is|are|was|were|has|have|had|\w+e?[sd])\b")
PRONOUNS = word_set("He She They It His Her Their Its")
NOT_NAMES = PRONOUNS | word_set(
    "The There A An Each Every If In On At For After Before When While How What Which Who This "
    "That These Those Then However But And So To Of With By From As All Some One Two Three Four "
    "Five Half Last Next Now Today Yesterday Unfortunately Since During Because I We You"
)


class Fact(NamedTuple):
    entity: str
    text: str
    predicate: str  # the text without its subject, where the text opens with it


def facts(problem: Problem) -> list[Fact]:
    """File each item under its subject.

    The subject of a puzzle's clue is the first value that the solver reads in it. Elsewhere it is
    a leading label, the first name, or the opening noun; a pronoun continues the item before.
    """
    try:
        clues = {clue.text: clue for clue in parse(problem.question).clues}
    except InputError:
        clues = {}
    filed: list[Fact] = []
    for item in problem.constraints:
        previous = filed[-1].entity if filed else "Other"
        filed.append(_of_clue(clues[item]) if item in clues else _of_sentence(item, previous))
    return filed


def _of_clue(clue: Clue) -> Fact:
    entity = clue.a.name if isinstance(clue.a, Value) else f"House {clue.a}"
    return Fact(entity, clue.text, clue.text.removeprefix(clue.phrases[0]).strip())


def _of_sentence(item: str, previous: str) -> Fact:
    if label := LABEL.fullmatch(item):
        if label[1]:
            return Fact(f"Option {label[1]}", label[2], label[2])
        return Fact(label[3], label[4], label[4])
    if item.split(" ", 1)[0] in PRONOUNS:
        return Fact(previous, item, item)
    for found in NAME.finditer(item):
        if name := " ".join(word for word in found[0].split() if word not in NOT_NAMES):
            return Fact(name, item, item.removeprefix(f"{name} "))
    subject = SUBJECT.match(item)
    return Fact(subject[1] if subject else previous, item, item)
