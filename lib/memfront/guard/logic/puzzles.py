"""Read a logic-grid puzzle: its houses, its attributes, its clues and a question."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from memfront.core.errors import InputError
from memfront.guard.logic.phrases import (
    HAVING,
    ORDINALS,
    Attribute,
    UnreadableError,
    Value,
    Vocabulary,
    stem,
    words,
)

MAX_HOUSES = 12
MAX_ATTRIBUTES = 20
MAX_CLUES = 1000
MAX_CLUE_LENGTH = 400
NUMBERS = (
    "no", "one", "two", "three", "four", "five", "six",
    "seven", "eight", "nine", "ten", "eleven", "twelve",
)  # fmt: skip

Term = Value | int  # somebody with that value, or the house with that number


@dataclass(frozen=True)
class Clue:
    """Holds when the house of `b`, less the house of `a`, is one of `offsets`.

    With a `middle`, that one must also live somewhere between the two.
    """

    number: int
    text: str
    a: Term
    b: Term
    offsets: frozenset[int]
    phrases: tuple[str, str] = ("", "")
    middle: Term | None = None

    def __str__(self) -> str:
        return f"{self.number}. {self.text}"


@dataclass(frozen=True)
class Query:
    """Asks for an attribute of `subject`, or for its house number if `attribute` is None."""

    subject: Term
    attribute: int | None


@dataclass(frozen=True)
class Puzzle:
    houses: int
    attributes: tuple[Attribute, ...]
    clues: tuple[Clue, ...]
    question: str = ""

    def __repr__(self) -> str:
        size = f"{self.houses} houses, {len(self.attributes)} attributes"
        return f"Puzzle({size}, {len(self.clues)} clues)"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(NUMBERS)})"
SIDE = r"(?:to |on )?(?:the )?(?P<side>left|right) of"
BE = r"(?:(?P<no>is not|isn't|(?:does not|doesn't) (?:live|sit|stand))|is|lives|sits|stands)"
DO = "|".join(HAVING.split())
DONE = "drunk|smoked|kept|eaten|played|driven|worn|grown|spoken|owned|reared|bred|raised"
WHO = "(?:person|one|man|woman|owner|resident)"
THE_HOUSE = "(?:in the house )?"
TIGHT = "(?:directly|immediately|just)"
BESIDE = rf"(?:{TIGHT} )?(?:next(?: door)? to|adjacent to|beside)"

# Each relation is what comes before the first phrase, between the two, and after the second.
RELATIONS = [
    (kind, _pattern(f"{before}(?P<body>.*){after}"), _pattern(f" {between} "))
    for kind, before, between, after in [
        ("same", "", BE, ""),
        ("same", "", rf"{BE} in(?: the same house as)?", ""),
        ("same", "", "and", r" (?:are|live|(?P<no>are not|do not live)) in the same house"),
        ("same", "", "and", r" (?:are|live) in (?P<no>different) houses"),
        ("step", "", rf"{BE} {THE_HOUSE}(?:{TIGHT} |(?:on|to) the immediate ){SIDE}", ""),
        ("step", "", rf"{BE} {BESIDE}(?:,? and|,) (?:{TIGHT} )?{SIDE},?", ""),
        ("step", "", rf"{BE} {SIDE},? and {BESIDE},?", ""),
        ("step", "", rf"{BE} (?:exactly )?{COUNT} houses? {SIDE}", ""),
        ("side", "", rf"{BE} (?:somewhere |anywhere )?{SIDE}", ""),
        ("gap", "", rf"{BE} {THE_HOUSE}{BESIDE}", ""),
        ("gap", "", rf"has a neighbou?r who (?P<verb>has|(?:{DO})s)", ""),
        ("gap", "", rf"(?:{BE} (?:a|the) neighbou?r of|has a neighbou?r who is)", ""),
        ("gap", "", rf"(?:is|are) (?P<passive>{DONE}) {THE_HOUSE}next to(?: the house where)?", ""),
        ("same", "", rf"(?:is|are) (?P<no>not )?(?P<passive>{DONE}) (?:in|by)", ""),
        (
            "gap",
            "",
            "and",
            r" (?:are|live|(?P<no>are not|aren't|do not live)) "
            r"(?:(?:next|adjacent) to each other|adjacent|neighbou?rs)",
        ),
        ("gap", rf"there (?:is|are) (?:exactly )?{COUNT} houses? (?:in )?between ", "and", ""),
        ("same", "", rf"(?P<verb>has|(?:{DO})s)", ""),
        ("same", "", rf"(?P<no>does not|doesn't) (?P<verb>have|{DO})", ""),
    ]
]
HOUSE = _pattern(
    rf"(?:the )?(?:{WHO} (?:(?:who lives|who is|living) )?in (?:the )?)?"
    rf"(?:(?P<word>{'|'.join(ORDINALS)}|last|leftmost|rightmost|middle|center|centre|\d{{1,3}}(?:st|nd|rd|th))"
    rf" house|house (?:number |no\.? ?|nr\.? ?|# ?)?{COUNT})"
)
BETWEEN = _pattern(
    rf"(?P<middle>.+?) (?:is|lives|sits|stands) {THE_HOUSE}"
    rf"(?:(?P<tight>{TIGHT}|right) |(?P<loose>somewhere) )?(?:in )?between (?P<a>.+) and (?P<b>.+)"
)
HOUSES = _pattern(rf"\b{COUNT} houses\b")
BULLET = re.compile(r"[-*•]\s*(.+?):\s*(.+)")
NUMBERED = re.compile(r"(?:(\d{1,6})[.)]|[-*•])\s+(.+)")
TYPOGRAPHY = str.maketrans("\u2019\u2013\u2014", "'--")
CLUES_HEADING = _pattern(r"[#* ]*(?:the )?(?:clues|hints|facts|constraints|rules)[:* ]*")
COUNTING = _pattern(
    rf"(?:there are|the (?:street|row) has) (?:exactly )?{COUNT} houses"
    r"(?:,? (?:in (?:a row|a line|total|all)|(?:on|in) (?:the|a) street|side by side"
    r"|numbered(?: from)? 1 (?:to|through) \d+|(?:numbered )?from left to right"
    r"|each (?:of|with|painted) a different colou?r))*\.?"
)
QUESTION = _pattern(r"[#* ]*(?:question[:* ]+)?(?:now,? )?([^?]+\?)[?* ]*([^?]*)")
# A request about the form of the answer.
INSTRUCTION = _pattern(
    r"[#*( ]*(?:(?:please|briefly|now|just|only|do not|don't|let's),? )*(?:question[:* ]*$|"
    r"(?:answer|give|provide|reply|respond|think|reason|explain|show|solve|be|keep|return|output"
    r"|format|put|write|end|state|use)\b).*"
)


@lru_cache(maxsize=256)
def parse(text: str) -> Puzzle:
    """Read a puzzle, or raise an InputError that names the line that cannot be read."""
    text = unicodedata.normalize("NFC", text).translate(TYPOGRAPHY)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    start = first_clue_line(lines)
    if start is None:
        raise InputError("the puzzle has no numbered clues, and no '## Clues:' line")
    houses, attributes = _read_opening(lines[:start])
    if len(lines) - start > 2 * MAX_CLUES:
        raise InputError(f"a puzzle may have at most {MAX_CLUES} clues")
    vocabulary = Vocabulary(attributes)
    clues: list[Clue] = []
    question = ""
    for number, line in enumerate(lines[start:], start + 1):
        if item := NUMBERED.fullmatch(line):
            if (counted := COUNTING.fullmatch(item[2])) and _count(counted["count"]) == houses:
                continue
            label = int(item[1] or len(clues) + 1)
            try:
                clues.append(_read_clue(label, item[2], vocabulary, houses))
            except UnreadableError as error:
                cause = f"cannot read clue {label}, {item[2][:MAX_CLUE_LENGTH]!r}: {error}"
                raise InputError(cause, line=number) from None
            continue
        if not question and (asked := QUESTION.fullmatch(line[:MAX_CLUE_LENGTH])):
            question, line = asked[1], asked[2]
            if re.match(r"(?i)(?:give|provide|answer|reply) ", line):
                continue
        if line and not _is_instruction(line, vocabulary):
            raise InputError(f"{line[:80]!r} is not a numbered clue or a question", line=number)
    return Puzzle(houses, attributes, tuple(clues), question)


def _is_instruction(line: str, vocabulary: Vocabulary) -> bool:
    """One that names a value, a side or a clue might change the puzzle."""
    said = words(line[:MAX_CLUE_LENGTH])
    named = [said[start:end] for start, end, _ in vocabulary.mentions(said)]
    changes = {"left", "right", "clue", "circle"}.intersection(said) or named not in ([], [["a"]])
    return bool(INSTRUCTION.fullmatch(line)) and len(line) <= MAX_CLUE_LENGTH and not changes


def first_clue_line(lines: list[str]) -> int | None:
    """The index of the line after the clues' heading, or else of the first numbered line."""
    after = (i + 1 for i, line in enumerate(lines) if CLUES_HEADING.fullmatch(line))
    numbered = (i for i, line in enumerate(lines) if re.match(r"\d+[.)] ", line))
    return next(chain(after, numbered), None)


def _read_opening(lines: list[str]) -> tuple[int, tuple[Attribute, ...]]:
    attributes = []
    for number, line in enumerate(lines, 1):
        if bullet := BULLET.fullmatch(line):
            values = re.findall(r"`([^`]+)`", line) or bullet[2].rstrip(".").split(",")
            names = tuple(value.strip() for value in values)
            if len({"".join(words(name)) for name in names} - {""}) != len(names):
                raise InputError("a value is empty or listed twice", line=number)
            attributes.append(Attribute(bullet[1], names))
        elif NUMBERED.fullmatch(line):
            raise InputError("expected a description, a colon and the values", line=number)
        elif "right to left" in line or re.search(r"\b(?:circle|circular|ring)\b", line):
            raise InputError("the houses must stand in a row, from left to right", line=number)
    if not attributes:
        raise InputError("the puzzle lists no attribute, such as '- Names: `Ann`, `Bo`'")
    stated = HOUSES.search(" ".join(lines))
    houses = _count(stated["count"]) if stated else len(attributes[0].values)
    if houses > MAX_HOUSES or len(attributes) > MAX_ATTRIBUTES:
        raise InputError(f"a puzzle has at most {MAX_HOUSES} houses, {MAX_ATTRIBUTES} attributes")
    for attribute in attributes:
        if len(attribute.values) != houses:
            count = len(attribute.values)
            raise InputError(f"{attribute.description!r} has {count} values for {houses} houses")
    return houses, tuple(attributes)


def _count(word: str) -> int:
    return int(word) if word.isdigit() else NUMBERS.index(word.lower())


def _term(phrase: str, vocabulary: Vocabulary, houses: int, verb: str = "") -> Term:
    place = None if verb else HOUSE.fullmatch(phrase)
    if not place:
        return vocabulary.resolve(phrase, verb)
    named = {word: i for i, word in enumerate(ORDINALS, 1)}
    named |= {"leftmost": 1, "last": houses, "rightmost": houses}
    named |= dict.fromkeys(("middle", "center", "centre"), (houses + 1) // 2 if houses % 2 else 0)
    word = (place["word"] or "").lower()
    house = named[word] if word in named else _count(word[:-2] or place["count"])
    if not 1 <= house <= houses:
        raise UnreadableError(f"{phrase!r} is not one of the {houses} houses")
    return house


def _splits(sentence: str) -> Iterator[tuple[str, str, str, dict[str, str]]]:
    """Every way to cut a sentence into a relation, its two phrases and its details."""
    for kind, whole, between in RELATIONS:
        if between.search(sentence) and (found := whole.fullmatch(sentence)):
            body = found["body"]
            for cut in between.finditer(body):
                details = found.groupdict("") | cut.groupdict("")
                yield kind, body[: cut.start()], body[cut.end() :], details


def _offsets(kind: str, details: dict[str, str], houses: int) -> frozenset[int]:
    sign = -1 if details.get("side", "").lower() == "right" else 1
    count = _count(details["count"]) if details.get("count") else None
    gap = 1 + (count or 0)
    offsets = {
        "same": {0},
        "step": {sign * (1 if count is None else count)},
        "side": {sign * step for step in range(1, houses)},
        "gap": {gap, -gap},
    }[kind]
    return frozenset(set(range(1 - houses, houses)) - offsets if details.get("no") else offsets)


def _read_clue(number: int, text: str, vocabulary: Vocabulary, houses: int) -> Clue:
    if len(text) > MAX_CLUE_LENGTH:
        raise UnreadableError(f"it is longer than {MAX_CLUE_LENGTH} characters")
    if between := BETWEEN.fullmatch(text.rstrip(". ")):
        return _read_between(number, text, between, vocabulary, houses)
    readings: dict[tuple[Term, Term, frozenset[int]], tuple[str, str]] = {}
    failure = UnreadableError("it follows no known sentence pattern")
    for kind, first, second, details in _splits(text.rstrip(". ")):
        try:
            a = _term(first, vocabulary, houses, details.get("passive", ""))
            b = _term(second, vocabulary, houses, details.get("verb", ""))
        except UnreadableError as error:
            failure = error
        else:
            readings.setdefault((a, b, _offsets(kind, details, houses)), (first, second))
    if len(readings) != 1:
        raise UnreadableError("it can be read in several ways") if readings else failure
    (a, b, offsets), phrases = readings.popitem()
    return Clue(number, text, a, b, offsets, phrases)


def _read_between(
    number: int, text: str, found: re.Match[str], vocabulary: Vocabulary, houses: int
) -> Clue:
    if houses > 3 and not (found["tight"] or found["loose"]):
        raise UnreadableError("say whether it is 'directly between' or 'somewhere between'")
    a, b, middle = (_term(found[part], vocabulary, houses) for part in ("a", "b", "middle"))
    offsets = frozenset((-2, 2) if found["tight"] else range(1 - houses, houses))
    return Clue(number, text, a, b, offsets, (found["a"], found["b"]), middle)


def read_question(puzzle: Puzzle) -> Query:
    """Read "Who is X?", "Who owns X?", "In which house is X?" or "What is the pet of X?"."""
    vocabulary = Vocabulary(puzzle.attributes)
    question = puzzle.question.rstrip("? ")
    forms = [
        r"(?:in )?(?:which|what) house (?:is|does) (?P<x>.+?)(?: live)?(?: in)?",
        r"where (?:is|does) (?P<x>.+?)(?: live)?",
        r"(?P<who>who) (?:is in|lives in|is) (?P<x>.+)",
        rf"(?P<who>who) (?P<verb>has|(?:{DO})s) (?P<x>.+)",
        r"(?:what|which) is (?:the )?(?P<topic>.+?) (?:of|in) (?P<x>.+)",
        rf"(?:what|which) (?P<topic>.+?) does (?P<x>.+) (?:have|{DO})",
    ]
    try:
        found = next(filter(None, (_pattern(form).fullmatch(question) for form in forms)), None)
        if not found:
            raise UnreadableError("it follows no known pattern")
        parts = found.groupdict()
        subject = _term(parts["x"], vocabulary, puzzle.houses, parts.get("verb", ""))
        if "who" not in parts and "topic" not in parts:
            return Query(subject, None)
        topic = set(map(stem, words(parts.get("topic", "name"))))
        fits = [
            index
            for index, attribute in enumerate(puzzle.attributes)
            if (
                attribute.names_people
                if topic == {stem("name")}
                else topic <= set(map(stem, words(attribute.description)))
            )
        ]
        if "who" in parts and not fits:  # the classic riddles know people by their nationality
            nation = {stem("nationality"), stem("nationalities")}
            fits = [i for i in range(len(puzzle.attributes)) if nation & vocabulary.topic(i)]
        if len(fits) != 1:
            raise UnreadableError("it does not name exactly one attribute")
    except UnreadableError as error:
        raise InputError(f"cannot read the question {puzzle.question!r}: {error}") from None
    return Query(subject, fits[0])
