"""Numbers as people write them: 1,250, 3,5, 2½, 3\\frac{1}{2}, 2.5 million or twenty-one."""

import math
import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3}
SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12, "mn": 10**6, "bn": 10**9}
SCALES |= {"lakh": 10**5, "lac": 10**5, "crore": 10**7}
SCALE = rf"(?:{'|'.join(SCALES)})(?=s?\b)|[十百千万萬亿億兆]"  # Unicode knows what these are worth
NUMBER = re.compile(
    r"(?<![\w.])(?P<sign>(?:negative |minus |[-+] ?)?(?P<currency>[$€£¥₹])? ?-?)"
    r"(?:(?:(?P<whole>\d+) )?(?P<over>\d+) ?/ ?(?P<under>[1-9]\d*)(?!\.?\d)"
    r"|(?P<grouped>[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+)(?:\.\d+)?)(?!\d)"
    r"|(?P<plain>\d+(?:[.,]\d+)?|\.\d+))"
    r"(?:(?:e| ?[x*×] ?10\^\{?)(?P<power>[-+]?\d{1,3})\}?)?"
    rf"(?P<scales>(?: ?(?:{SCALE})(?:(?<=[a-z]{{3}})s)?){{0,3}})"
)
SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SPELT = {word: value for value, word in enumerate(SMALL.split())}
SPELT |= {word: 10 * value for value, word in enumerate(TENS.split(), 2)}
SPELT_NUMBER = re.compile(
    rf"\b(?:({TENS.replace(' ', '|')})[- ](?=(?:{'|'.join(SMALL.split()[1:10])})\b))?"
    rf"({'|'.join(SPELT)})\b"
)
HUNDREDS = re.compile(r"\b(\d) hundred (?:and )?(\d\d?)\b")


class Number(NamedTuple):
    value: Fraction
    step: Fraction  # what its last written digit is worth

    def agrees(self, key: Fraction) -> bool:
        """Equal but for a float's noise, or the key rounded to two or more decimals."""
        gap, small = abs(self.value - key), Fraction(1, 100)
        rounded = self.step <= small and gap <= self.step / 2 and gap <= abs(key) / 50
        return rounded or (gap <= abs(key) / 10**14 and gap < small)


def in_digits(text: str) -> str:
    text = SPELT_NUMBER.sub(lambda found: str(SPELT.get(found[1], 0) + SPELT[found[2]]), text)
    return HUNDREDS.sub(lambda found: str(100 * int(found[1]) + int(found[2])), text)


def with_slashes(text: str) -> str:
    """Fractions of whole numbers, from TeX or Unicode, as 3 1/2."""
    text = re.sub(r"\\[dt]?frac ?(?:\{(\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d))", r" \1\2/\3\4", text)
    text = re.sub("[¼-¾⅐-⅞]", lambda found: " " + unicodedata.normalize("NFKC", found[0]), text)
    return " ".join(text.replace("⁄", "/").split())


def read(found: re.Match[str]) -> Number:
    scales = re.findall(SCALE, found["scales"])
    sizes = (SCALES.get(word) or int(unicodedata.numeric(word)) for word in scales)
    scale = math.prod(sizes) * Fraction(10) ** int(found["power"] or 0)
    sign = (-1) ** len(re.findall("-|negative|minus", found["sign"]))
    if found["under"]:
        size = int(found["whole"] or 0) + Fraction(int(found["over"]), int(found["under"]))
        return Number(sign * scale * size, Fraction(0))
    digits = re.sub("[, ]", "", found["grouped"] or "") or found["plain"].replace(",", ".")
    return Number(sign * scale * Fraction(digits), scale / 10 ** len(digits.partition(".")[2]))
