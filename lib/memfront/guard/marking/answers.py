"""Is an extracted answer the key? Numbers, options and text are each compared in their own way."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from memfront.core.errors import InputError
from memfront.guard.logic.phrases import stem, word_set, words
from memfront.guard.marking import paper_rule
from memfront.guard.marking.extraction import LONGEST_ANSWER, check_rule, tidy
from memfront.guard.problem import Problem

NUMBER = re.compile(
    r"(?<![\w.])(?P<sign>(?:negative |minus |-)?[$€£¥]? ?-?)"
    r"(?P<digits>(?:\d{1,3}(?:(?:,\d{3})+|(?: \d{3})+)(?!\d)|\d+)(?:\.\d+)?|\.\d+)"
    r"(?:(?:e| ?[x*×] ?10\^\{?)(?P<power>[-+]?\d{1,3})\}?| ?/ ?(?P<under>[1-9]\d*))?"
    r"(?: ?(?P<scale>hundred|thousand|million|billion|trillion|dozen|k)\b)?"
)
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3}
SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12}
UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SPELT = {word: value for value, word in enumerate(UNITS.split())}
SPELT |= {word: 10 * value for value, word in enumerate(TENS.split(), 2)}
SPELT_NUMBER = re.compile(
    rf"\b(?:({TENS.replace(' ', '|')})[- ](?=(?:{'|'.join(UNITS.split()[1:10])})\b))?"
    rf"({'|'.join(SPELT)})\b"
)
HEDGE = re.compile(
    r"\b(?:not|never|neither|nor|or|either|except|maybe|perhaps|possibly|probably|might|unsure"
    r"|cannot|wrong|incorrect)\b|n't\b|\?"
)
BOUND = re.compile(
    r"\b(?:than|at least|at most|up to|over|under|above|below|between|before|after|twice)"
    r" \W?\d[\d,.]*(?![^\d]+\d|[\d,.])|\b(?:half|thirds?|quarters?|squared|cubed|and (?:up|more))\b"
    r"|[<>≤≥≠±√π]|!=|\d[+!²³]|\\(?:sqrt|pi)"
)
REASON = re.compile(r",? (?:because|since)\b|, (?:as|given|based on|according to)\b|,? not \w+$")
COPULA = re.compile(r"\b(?:is|are|was|were|be|by)\b")
PREPOSITION = re.compile(r"(?<!left)(?<!right)(?<!next) (?:of|into|in|to|as|at|on|from|for) ")
FILLER = word_set(
    "it its that this he she they there is are was were be must would has have had by of in to s "
    "who which one person answer correct right final therefore so thus called named name lives "
    "house number"
)
ARTICLES = word_set("the a an")
OPTION = re.compile(r"\(?([A-Za-z]|\d{1,2})[.):]\s+(.+)", re.DOTALL)
CHOICE = re.compile(
    r"(?:(?:option|choice|letter) |.*\b(?:so|is|therefore|thus|hence),? (?:option |choice )?)?"
    r"\(?(?P<label>[a-z]|\d{1,2})(?:(?:[.):,]+ ?| [-(] ?| is (?:the )?(?:correct|right).*)"
    r"(?P<text>.*))?"
)


class Number(NamedTuple):
    value: Fraction
    step: Fraction  # what its last written digit is worth


def is_correct(answer: str | None, problem: Problem, rule: str = "strict") -> bool:
    """Whether an extracted answer is the key or one of its aliases.

    Units, separators, articles, a reason and a restated question are let through. A negation, a
    hedge and a longer value that holds the key are not. `rule="paper"` is the authors' rule.
    """
    check_rule(rule)
    keys = [key for key in (problem.expected, *problem.aliases) if key.strip()]
    if not keys:
        raise InputError(f"problem {problem.id} has no expected answer")
    if answer is None:
        return False
    answer = str(answer)
    if rule == "paper":
        return any(paper_rule.matches(answer, key) for key in keys)
    if listed := options(problem):
        wanted = {chosen_option(key, listed) for key in keys} - {None}
        if wanted:
            named = any(normalise(answer) == normalise(alias) for alias in problem.aliases)
            return named or chosen_option(answer, listed) in wanted
    keys += [tidy(key) for key in keys]  # a key may carry an aside too: "Mercury (planet)"
    return any(states(answer, key, problem.ask) for key in dict.fromkeys(keys))


def states(answer: str, value: str, ask: str = "") -> bool:
    """Whether `answer` gives `value`, and nothing else, in reply to the question `ask`."""
    said, value = _fold(tidy(answer[:LONGEST_ANSWER])), _fold(value)
    if _fold(answer) == value or said == value:
        return bool(value)
    said = REASON.split(said)[0]
    if wanted := NUMBER.fullmatch(_in_digits(value).removesuffix("%")):
        found = _only_number(said, ask)
        return found is not None and _agrees(found, _number(wanted).value)
    key = normalise(value)
    if not key or ("?" in said and "?" not in value):
        return False
    if normalise(said) == key:
        return True
    # "Bob is the engineer", "The engineer is Bob": the rest must only echo the question.
    echo = {stem(word) for word in (*words(_fold(ask)), *FILLER, *ARTICLES)}
    cuts = [(said[cut.end() :], said[: cut.start()]) for cut in COPULA.finditer(said)]
    verbs = re.finditer(r" (?:is|are|was|were|has|had|lives|owns|wrote|who|won)\b|, the\b", said)
    cuts += [(said[: cut.start()], said[cut.start() :]) for cut in verbs]
    if f" {key} " not in f" {normalise(ask)} ":  # else the key may itself be part of the echo
        cuts += [
            (said[cut.end() :], said[: cut.start()])
            for cut in PREPOSITION.finditer(said)
            if len(said[: cut.start()].split()) >= 3
        ]
    return any(
        normalise(part) == key and not HEDGE.search(rest) and echo >= set(map(stem, words(rest)))
        for part, rest in cuts
    )


def vote(answer: str, problem: Problem) -> str:
    """A form that equivalent answers share, for a majority vote. It does not read the key."""
    if label := chosen_option(answer, options(problem)):
        return f"option {label}"
    said = REASON.split(_fold(tidy(answer[:LONGEST_ANSWER])))[0]
    opens_with_number = NUMBER.match(_in_digits(said))
    if opens_with_number and (number := _only_number(said, "")):
        return str(number.value)
    return normalise(said) or said


def normalise(text: str) -> str:
    """Words alone: no case, accents, punctuation or leading article."""
    said = words(re.sub(r"'|(?<=\b[a-z])\.", "", _fold(text)).replace("&", " and "))
    return " ".join(said[1:] if len(said) > 1 and said[0] in ARTICLES else said)


def options(problem: Problem) -> dict[str, str]:
    """The text of each option by its label, or nothing if this is no labelled multiple choice."""
    found = [OPTION.fullmatch(item) for item in problem.constraints]
    if problem.structure_kind != "options" or not all(found):
        return {}
    return {option[1].casefold(): option[2] for option in filter(None, found)}


def chosen_option(answer: str, listed: dict[str, str]) -> str | None:
    """The one option that an answer picks, by label, by text, or by both if they agree."""

    def by_text(text: str) -> list[str]:
        exact = [label for label, own in listed.items() if _fold(own).strip(".") == text]
        return exact or [label for label, own in listed.items() if states(text, own)]

    said = _fold(tidy(answer[:LONGEST_ANSWER]))
    if said in listed:
        return said
    choice = CHOICE.fullmatch(REASON.split(said)[0]) or CHOICE.fullmatch(said)
    if not choice or choice["label"] not in listed or by_text(said)[:1] not in ([], [said[0]]):
        fits = by_text(said)
        return fits[0] if len(fits) == 1 else None
    label, text = choice["label"], (choice["text"] or "").strip(" )")
    if not text or normalise(listed[label]).startswith(normalise(text) + " "):
        return label
    if fits := by_text(text):
        return label if label in fits else None
    beyond = text.replace(_fold(listed[label]).strip("."), "")
    others = re.findall(r"(?:^|[ (])([a-z])(?:[.),]|$| (?:and|or)\b)", beyond)
    return None if HEDGE.search(beyond) or set(others) & set(listed) - {label} else label


def _fold(text: str) -> str:
    text = text.translate(str.maketrans("\u2019\u2212\u2013\u2014", "'---")).casefold()
    letters = (c for c in unicodedata.normalize("NFD", text) if not "\u0300" <= c <= "\u036f")
    return " ".join(unicodedata.normalize("NFC", "".join(letters)).split())


def _in_digits(text: str) -> str:
    return SPELT_NUMBER.sub(lambda found: str(SPELT.get(found[1], 0) + SPELT[found[2]]), text)


def _number(found: re.Match[str]) -> Number:
    digits = re.sub("[, ]", "", found["digits"])[:300]
    scale = SCALES.get(found["scale"], 1) * Fraction(10) ** int(found["power"] or 0)
    sign = -1 if re.search("-|negative|minus", found["sign"]) else 1
    step = scale / 10 ** len(digits.partition(".")[2])
    return Number(sign * scale * Fraction(digits) / int((found["under"] or "1")[:300]), step)


def _only_number(said: str, ask: str) -> Number | None:
    """The number that an answer gives: after its last "=", and not one echoed from the question."""
    if HEDGE.search(said) or re.search("[<>!]=", said):
        return None
    said = re.split("[=≈]", said)[-1].replace("\\times", "x")
    said = re.sub(r"(?<=[a-z])\^\d", "", said if re.search(r"\d", said) else _in_digits(said))
    numbers = [_number(found) for found in NUMBER.finditer(said)]
    if len(numbers) > 1 and re.search(r"[a-z]{3}", said) and not re.search(r"\d (?:and|to) ", said):
        given = {_number(found).value for found in NUMBER.finditer(ask)}
        numbers = [number for number in numbers if number.value not in given]
    return numbers[0] if len(numbers) == 1 and not BOUND.search(said) else None


def _agrees(found: Number, key: Fraction) -> bool:
    """Equal but for a float's noise, or the key rounded to two or more decimals."""
    gap = abs(found.value - key)
    rounded = found.step <= Fraction(1, 100) and gap <= found.step / 2 and gap <= abs(key) / 50
    return rounded or (gap <= abs(key) / 10**12 and gap < Fraction(1, 100))
