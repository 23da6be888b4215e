"""A number, perhaps with a unit. The answer may leave the unit out, but not give another."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from memfront.guard.marking.kinds import mathematics, numbers, units
from memfront.guard.marking.kinds.numbers import NUMBER, Number
from memfront.guard.marking.shortening import fold

SPELLINGS = {
    r"\^\{?\\circ\}?|\\degree|º": "°",
    r"(?:° ?|degrees? )(?:([cf])(?:elsius|ahrenheit)?)\b": r"°\1",
    r"\\times": "x",
    r"\bus(?=\$)": "",
    r"(?<=\d) \([\d.]+(?: [-+x×*/] [\d.]+)+\)$": "",  # its working
    r"\\approx|~": "≈",
    r"\bper cent\b": "%",
    r"(?<![\w.-])([\d.]+ ?(?:°[cf]?|degrees?)?) ?below (?:zero|0\b)": r"-\1",
    r"([$€£][\d.,]+) ?m\b": r"\1 million",
    r"([$€£][\d.,]+) ?b\b": r"\1 billion",
    r"(?::00)? ?(?<![a-z])([ap])\.?m\b\.?": r" \1m",
    r"\b(?:square|sq\.?) ([a-z]+)": r"\1^2",
    r"\bcubic ([a-z]+)": r"\1^3",
    r"(?<=[a-z])²": "^2",
    r"(?<=[a-z])³": "^3",
    r"\bmiles per hour\b": "mph",
    r"\bkilomet(?:er|re)s per hour\b": "km/h",
}
# In another case these are variables, or other units.
CAPITALS = {"J": "joule", "N": "newton", "V": "volt", "MW": "megawatt", "mW": "milliwatt"}
CAPITALS |= {"Mb": "megabit", "Gb": "gigabit", "M": "million"}
UNIT = re.compile(r"[ -]?(°[cf]?|[%$€£¥₹¢]|[a-z]+(?:/[a-z]+)?)(\^[23])?")
PROSE = re.compile(r"(?:[^\W\d_]|[ ,.;:'\"]|(?<=[a-z])[-/](?=[a-z]))*")
# Words with which a number is no longer the value.
NOT_THE_VALUE = re.compile(
    r"\b(?:not|never|neither|nor|or|either|except|maybe|perhaps|possibly|probably|might|unsure"
    r"|cannot|wrong|incorrect|half|halves|thirds?|quarters?|squared|cubed|factorial|root|twice"
    r"|plus|minus|ln|log|sqrt|sin|cos|tan|exp|pi|and (?:up|more))\b|n't\b|π"
)
# Scales and fractions that we do not read, chiefly those of other languages.
SCALED = re.compile(
    r" ?(?:[a-z]+illi(?:on|ard)|mil(?:le|a|l|es)?\b|mill?(?:[oó]n|h|i?ard|ion|jo)|mio\b|mrd\b|tn\b"
    r"|tausend|hundert|dutzend|douzaine|docena|cientos|elfu|laki|ribu|juta|grand\b|score\b|gross\b"
    r"|(?:fif|six|seven|eigh|nin|ten|hundred|thousand|four|twelf)ths?\b(?: of|$)"
    r"|тыс|млн|млрд|милли|сот[ен]|ร้อย|พัน|หมื่น|แสน|ล้าน|[백천만억]|सौ|हज|लाख|करोड|হাজার|লাখ|লক্ষ|কোটি"
    r"|వేల|లక్ష|కోట|ألف|آلاف|مليون|مليار)"
)
BOUND = re.compile(
    r"\b(?:than|least|most|up to|over|under|above|below|between|before|after|nearly|almost"
    r"|exceeds|exceeding|(?:max|min)imum of|(?:up|down)wards of) ?$"
)
# After a number these make it a bound, unless the question asks for one.
LIMIT = re.compile(r"\bat (?:the )?(?:very )?(?:most|least|best|worst)\b|\b(?:max|tops|m..imum)\b")
EXTREME = re.compile(r"\b(?:max|min)(?:imum)?\b|\b(?:most|least|limit|up to|\w{3,}est)\b")
# After a number these give it a direction or a range, unless they are the question's own words.
DIRECTION = re.compile(r"\b(?:below|above|under|over|negative|fewer|less|short)\b(?! (?:the|an?) )")
HOW_MANY = re.compile(r"\b(?:how many|number of) (?:(?:more|fewer|total|whole|full|extra) )?(\S+)")
IN_UNIT = re.compile(r"\bin (?!second\b)([^\s\d]+)")
LARGEST_FACTORIAL = 20  # above it, "42!" is taken for excitement


class Quantity(NamedTuple):
    number: Number
    unit: str = ""  # or whatever word comes next
    power: str = ""
    rest: str = ""  # the words after the unit


@lru_cache(maxsize=1024)
def _plain(text: str) -> str:
    text = re.sub(
        r"(?<=\d) ?([JNV]|[mM]W|[MG]b|(?<! )M)\b", lambda unit: f" {CAPITALS[unit[1]]}", text
    )
    text = numbers.with_slashes(fold(text))
    for pattern, spelling in SPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    return text if re.search(r"\d", text) else numbers.in_digits(text)


def _at(found: re.Match[str]) -> Quantity:
    rest = found.string[found.end() :]
    if not found["currency"] and (unit := UNIT.match(rest)):
        return Quantity(numbers.read(found), unit[1], unit[2] or "", rest[unit.end() :])
    return Quantity(numbers.read(found), found["currency"] or "", "", rest)


@lru_cache(maxsize=4096)
def parse(key: str) -> Quantity | None:
    """A key that is one number and its unit. "12 Monkeys", "3x", "1990s" and "2,5" are not."""
    found = NUMBER.match(_plain(key))
    if not found or re.fullmatch(r"-?[1-9]\d*,\d+", found["plain"] or ""):
        return None
    quantity, after = _at(found), found.string[found.end() :]
    if SCALED.match(after) or NOT_THE_VALUE.search(after):
        return None
    counted = re.fullmatch(r"(?: [a-z]{3,}){1,2}", after) and key.endswith(after)
    counted = counted or bool(re.fullmatch(r" units?\^[23]", after))
    if re.fullmatch(r"(?: (?:per|an?) [a-z]+|/[a-z]+)", quantity.rest):
        return quantity
    measured = units.known(quantity.unit) and UNIT.fullmatch(after) and after != "s"
    return quantity if not after or measured or counted else None


def fits(key: str) -> bool:
    return parse(key) is not None


def stated(answer: str, ask: str = "") -> Quantity | None:
    """The one number that an answer gives: after its last "=", and not echoed from the question."""
    said = _plain(answer)
    if NOT_THE_VALUE.search(re.sub(r"\bminus (?=\d)", "", said)) or re.search("[<>!]=", said):
        return None
    said = re.sub(r"(\d+)!$", lambda n: n[0] if int(n[1]) <= LARGEST_FACTORIAL else n[1], said)
    said = re.split("[=≈]", said)[-1].strip()
    found = [number for number in NUMBER.finditer(said) if said[: number.start()][-1:] != "^"]
    if len(found) > 1 and re.search(r"[a-z]{3}", said) and not re.search(r"\d (?:and|to) ", said):
        given = {numbers.read(number).value for number in NUMBER.finditer(fold(ask))}
        found = [number for number in found if numbers.read(number).value not in given]
    if len(found) != 1:
        return None
    before, quantity = said[: found[0].start()], _at(found[0])
    variable = (
        len(quantity.unit) == 1 and quantity.unit.isalpha() and not units.known(quantity.unit)
    )
    if SCALED.match(said, found[0].end()):
        return None
    if variable or BOUND.search(before) or re.search(r"(?:^| )[b-z] ?$", before):
        return None
    after, asked = said[found[0].end() :], fold(ask)
    if LIMIT.search(after) and not EXTREME.search(asked):
        return None
    if set(DIRECTION.findall(after)) - set(DIRECTION.findall(asked)):
        return None
    around = re.sub(r"[$€£]?\d[\d,.]*%?|^/", "", f"{quantity.rest} {before}")  # echoed numbers
    return quantity if PROSE.fullmatch(around) else None


def matches(answer: str, key: str, ask: str) -> bool:
    wanted, found = parse(key), stated(answer, ask)
    assert wanted is not None
    if found is None:
        value = rf"\frac{{{wanted.number.value.numerator}}}{{{wanted.number.value.denominator}}}"
        return bool(re.search(r"[\\^√]", answer)) and mathematics.equal(answer, value)
    if _period(found) and _period(wanted) and _period(found) != _period(wanted):
        return False
    if not wanted.unit and _is_unit(found.unit) and (asked := _asked_unit(ask)):
        wanted = wanted._replace(unit=asked[1], power=asked[2] or "")
    second = wanted.rest.removesuffix("s")
    if second.count(" ") == 1 and found.unit and not found.rest.startswith(second):
        return False  # a unit of two words is given whole, or not at all
    scaled = (wanted.number.value / ratio for ratio in _ratios(found, wanted))
    return any(map(found.number.agrees, scaled))


def _is_unit(word: str) -> bool:
    return bool(units.known(word)) or units.singular(word) in units.LOOSE


@lru_cache(maxsize=1024)
def _asked_unit(ask: str) -> re.Match[str] | None:
    """The unit that a question asks for, as in "How many days?" or "How far, in km?"."""
    asked = _plain(ask)
    named = HOW_MANY.findall(asked) or IN_UNIT.findall(asked)
    found = UNIT.match(named[-1].lstrip("(")) if named else None
    return found if found and _is_unit(found[1]) else None


def _period(quantity: Quantity) -> object:
    """The unit after "per", if it is one that we know."""
    period = re.match(r"(?: per | an? |/)([a-z]+)", quantity.rest)
    return period and units.known(period[1])


def _ratios(found: Quantity, wanted: Quantity) -> list[Fraction]:
    """What the answer's number may be multiplied by, to be in the key's unit."""
    said, unit, one = found.unit, wanted.unit, Fraction(1)
    if not unit or not said:
        share = units.ratio(said or unit, "%") is not None
        era = units.ratio(said, "bc") is not None
        return [] if era else [one, Fraction(1, 100) if said else Fraction(100)][: 1 + share]
    if (ratio := units.ratio(said, unit)) and found.power == wanted.power:
        return [ratio ** int(found.power[1:] or 1)]
    later = [word for word in found.rest.split()[:2] if units.ratio(word.strip(".,"), unit) == 1]
    linking = said in ("in", "of", "is", "are", "total", "altogether", "left", "each", "for")
    return [one] if linking or (later and not units.known(said)) else []
