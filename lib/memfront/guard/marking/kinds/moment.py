"""A date or a time of day, in any spelling. 03/04/2021 could be two days, and equals neither."""

import datetime
import re
from contextlib import suppress
from functools import lru_cache

from memfront.guard.marking.kinds import words
from memfront.guard.marking.shortening import fold

MONTHS = "january february march april may june july august september october november december"
NAMES = {form: n for n, name in enumerate(MONTHS.split(), 1) for form in (name, name[:3])}
NAMES["sept"] = 9
MONTH, DAY = rf"(?P<m>{'|'.join(NAMES)})\.?", r"(?:the )?(?P<d>\d\d?)(?:st|nd|rd|th)?"
YEAR, WEEKDAY = r"(?P<y>\d{4})", r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? )?"
DATES = [
    re.compile(rf"\b{WEEKDAY}(?<![\d/.-]){form}\b(?![-/.:]?\d)")
    for form in (
        rf"{YEAR}[-/.](?P<m>\d\d?)[-/.]{DAY}",
        rf"{DAY}[-/.](?P<either>\d\d?)[-/.]{YEAR}",
        rf"{DAY}(?: of |[- ]){MONTH}(?:,?[- ]{YEAR})?",
        rf"{MONTH} {DAY}(?:,? {YEAR})?",
        rf"{MONTH}(?:,| of)? {YEAR}",
    )
]
TIME = re.compile(
    r"(?<![\w:.-])(?P<h>[01]?\d|2[0-3])(?:(?::|\.(?=\d\d ?[ap]))(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d))?"
    r"| o'clock|(?= ?[ap]\.?m\b))(?: ?(?P<half>[ap])\.?m\b\.?)?(?![\w:]|\.\d)"
)
SPOKEN = {r"(?:12 )?(?:noon|midday)": "12 pm", "(?:12 )?midnight": "12 am", "in the morning": "am"}
SPOKEN["in the (?:afternoon|evening)"] = "pm"
LETTERS = str.maketrans("0123456789", "abcdefghij")


@lru_cache(maxsize=4096)
def spelt(text: str) -> str:
    """With each date and time as one word, which is the same however it was written."""
    text = re.sub(r"(?<=\d)t(?=\d\d:)", " ", fold(text))
    for phrase, plain in SPOKEN.items():
        text = re.sub(rf"\b{phrase}\b", plain, text)
    for form in DATES:
        text = form.sub(_date, text)
    return re.sub(r",? (?:at )?(?=xtime)", " ", TIME.sub(_time, text))


def _date(found: re.Match[str]) -> str:
    parts = found.groupdict()
    year, day, days = int(parts["y"] or 4), int(parts.get("d") or 0), []  # 4 is a leap year
    if other := int(parts.get("either") or 0):
        orders = [(other, day), (day, other)]
    else:
        orders = [(NAMES.get(parts.get("m", "")) or int(parts.get("m") or 0), day)]
    for month, day in dict.fromkeys(orders):
        with suppress(ValueError):
            datetime.date(year, month, day or 1)
            days.append(f"{year:04}{month:02}{day:02}")
    return f"xdate{''.join(days).translate(LETTERS)}x" if days else found[0]


def _time(found: re.Match[str]) -> str:
    hour = int(found["h"])
    hour = hour % 12 + 12 * (found["half"] == "p") if found["half"] and hour <= 12 else hour
    return f"xtime{hour:02}{found['m'] or '00'}{found['s'] or '00'}x".translate(LETTERS)


def fits(key: str) -> bool:
    return bool(re.fullmatch(r"xdate\w+(?: xtime\w+)?|xtime\w+", spelt(key))) and not key.isalpha()


def matches(answer: str, key: str, ask: str) -> bool:
    """The answer may leave out "pm", as it may a unit."""
    if fold(answer) == re.sub(r" ?[ap]\.?m\.?$", "", fold(key)):
        return True
    return words.matches(spelt(answer), spelt(key), spelt(ask))
