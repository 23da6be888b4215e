"""Find the answer in a model's reply. The key is not known here, so only markup is removed."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

LONGEST_ANSWER = 1000  # characters; a runaway line is read this far
MOST_MARKERS = 100  # of each sort, counted from the end; a reply with more is in a loop

THOUGHT = r"(?:\w+:)?(?:think(?:ing)?|thought|reasoning)"
OPEN = re.compile(rf"(?i)[<\[◁]{THOUGHT}[>\]▷]|<\|channel\|>analysis|<\|begin_of_thought\|>")
CLOSE = re.compile(rf"(?i)[<\[◁]/{THOUGHT}[>\]▷]|<\|channel\|>final|<\|end_of_thought\|>")
SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁ ]{1,40}[|｜]>|<(?:end_of_turn|eos|/s)>|\[/?INST\]")
MARKER = re.compile(
    r"(?P<firm>(?<![^\W_])answer[*_`\"]{0,3} ?[:\uff1a=]|\bfinal answer[*_]{0,3} is\b|<answer>"
    r"|^[#*]{1,6} *(?:final )?answer[* ]*$|(?<!\S)####(?= *[-$]*[\d,./]+ *$))"
    r"|(?P<boxed>\\(?:boxed|fbox) ?\{)"
    r"|(?<!this )(?<!that )(?<!if the )\banswer(?: to (?:the|this) \w+)?[*_]{0,3} is\b:?",
    re.IGNORECASE | re.MULTILINE,
)
VALUE = re.compile(r"(?:\s|:(?=\s)|(?:\\\[|\$\$|```\w*)(?=\n)){0,40}([^\n]*)")
BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
MARKUP = re.compile(
    r"\\(?:q?quad|text\w*|item|[^a-zA-Z])|\b\w(?:_\{?\w\}?)? ?=|[-$*{}&•]|\b\d[.)] "
)
HEDGE = re.compile(r"(?i)\b(?:or|maybe|perhaps|possibly|alternatively|also)\b")
NEXT_TURN = re.compile(
    r"(?im)^[#*\[ ]*(?:(?:new |next )?(?:question|problem)|q|user)(?: ?\d+)?[* ]*(?:[:\]]|$)|Human:"
)
CONCLUDING = re.compile(r"(?i)\b(?:so|thus|therefore|hence)\b[\w, ]{0,20}$")
REMARK = re.compile(
    r"(?i)(?:\w+ly )?(?:consistent|correct|right|based|supported|unique|verified|confirmed|derived"
    r"|obtained|found|given|valid|reasonable|in line|as follows|the (?:only|same))"
    r"(?:(?P<alone>$|[,.;]| because| since)| (?:with|on|by|from|in|as|and|for|to|one|given)\b)"
)
SECOND_THOUGHT = re.compile(r"(?i)\b(?:actually|wait|correction|instead|mistake|sorry)\b")
PLACEHOLDER = re.compile(
    r"(?i)[<\[{$]? ?(?:and )?(?:(?:your|the|final) )*(?:value|answer)(?: here)? ?[>\]}]?"
    r"|[<\[{$](?:letter|number|option|choice)[>\]}]?"
)
QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "`": "`"}
ANSWER_LINE = re.compile(r"(?im)^[ \t>#*_-]*(?:final )?answer[*_]* ?:([^\n]*)\n")
EMPHASIS = re.compile(r"(?<![\w*)])(\*{1,3}|`+)(?=\S)((?:(?!\1).)+?)(?<=\S)\1(?![\w*(])")
MATH_MODE = re.compile(r"\$\$(.+?)\$\$|\$([^$]+)\$(?!\d)|\\\((.+?)\\\)|\\\[(.+?)\\\]")
WRAPPED = re.compile(r"\"([^\"]+)\"|'([^']+)'|“([^”]+)”|‘([^’]+)’|\(([A-Z])\)|\[([A-Z][a-z ]+)\]")
# Words that open a remark, and hardly ever the rest of a name.
AFTERTHOUGHT = re.compile(
    r"(?<=\w\w)[.!] +(?:I|It|This|That|Hope|Let) [a-z].*"
    r"| \((?:the|since|because|as|see|from) [a-z][^()]*\)$"
)
DOUBT = re.compile(
    r"(?i)^\W*(?:or|and)\b|\b(?:maybe|perhaps|possibly|alternatively|actually|wait|could be"
    r"|might be|not sure|unsure|also (?:right|correct|possible|valid))\b"
)


def visible(text: str) -> str | None:
    """What follows the last think block, or None if that block never closes."""
    after = CLOSE.split(text)[-1]
    return None if OPEN.search(after) else SPECIAL_TOKEN.sub("\n", after)


def own_turn(reply: str) -> str:
    """Without the questions that a model went on to put to itself, after it had answered."""
    turns = (turn.start() for turn in NEXT_TURN.finditer(reply))
    answered = next((m.end() for m in MARKER.finditer(reply) if not _quote(m)), len(reply))
    end = next((start for start in turns if start > answered), len(reply))
    in_steps = "final answer" in reply[end:].lower() and "final answer" not in reply[:end].lower()
    return reply if in_steps else reply[:end]


def extract(text: str) -> str | None:
    """The last answer that a reply states outside its think blocks.

    After an answer line, a quoted one is commentary, and so is "the answer is easy to check",
    unless a second thought comes between.
    """
    reply = visible(text) or ""
    reply = own_turn(reply) if NEXT_TURN.search(reply) else reply
    markers = list(MARKER.finditer(reply))
    firm = [marker for marker in markers if marker.lastgroup and not _quote(marker)]
    line, answer = next(_stated(reply, firm), (None, None))
    end = line.end() if line else 0
    doubted = thought.end() if (thought := SECOND_THOUGHT.search(reply, end)) else len(reply)
    later = [m for m in markers if m.start() >= end and (not m.lastgroup or _quote(m))]
    last_resort = None  # "The answer is valid" may be an answer, or praise for one
    for marker, value in _stated(reply, later):
        if remark := REMARK.match(value):
            last_resort = last_resort or (value if remark["alone"] is not None else None)
        elif answer is None or marker.start() >= doubted or _concludes(marker, value, answer):
            return value
    return answer or last_resort


def _quote(marker: re.Match[str]) -> str:
    """What closes the quotation that a marker opens in mid-line, as when it describes a format."""
    before = marker.string[max(marker.start() - 3, 0) : marker.start()]
    quoted = re.fullmatch(r"[^\n][ (].", before) and '"' not in marker[0] and not marker["boxed"]
    return QUOTES.get(before[-1], "") if quoted else ""


def _concludes(marker: re.Match[str], value: str, earlier: str) -> bool:
    """Whether "the answer is" gives a value, so that the earlier line only began the working."""
    before = marker.string[max(marker.start() - 30, 0) : marker.start()]
    wordy = re.match(r"[a-z]{2}", value) and not re.match(r"(?:yes|no|true|false)$", value)
    brief = len(value.split()) <= 2 < len(earlier.split())
    return not marker.lastgroup and bool(not wordy or brief or CONCLUDING.search(before))


def last_paragraph(text: str) -> str:
    """What follows the last marker of an answer, up to a blank line."""
    after = MARKER.split(own_turn(visible(text) or ""))[-1].lstrip("*_: \n")
    return after.partition("\n\n")[0][:LONGEST_ANSWER].strip()


def _stated(reply: str, markers: list[re.Match[str]]) -> Iterator[tuple[re.Match[str], str]]:
    """Each marker and what it gives, from the last to the first."""
    for marker in reversed(markers[-MOST_MARKERS:]):
        rest = reply[marker.end() : marker.end() + LONGEST_ANSWER]
        before = reply[max(marker.start() - LONGEST_ANSWER, 0) : marker.start()]
        if marker["boxed"]:
            value = _boxes(before, _braced(rest))
        elif '"' in marker[0]:
            value = _json_field(rest)
        elif quote := _quote(marker):
            value = rest.partition(quote)[0].partition("\n")[0]
        else:
            line = (before + marker[0]).rpartition("\n")[2]
            for mark in ("**", "__", "`"):  # opened before the marker, and closed after it
                rest = rest.replace(mark, "", line.count(mark) % 2)
            value = VALUE.findall(rest)[0]
        if (value := tidy(value)) and not PLACEHOLDER.fullmatch(value):
            yield marker, value


def _boxes(before: str, last: str) -> str:
    """Boxes in a row, in one sentence or with a hedge between them are one answer."""
    values, joiner = [last], ", "
    for piece in reversed(BOX.split(before)[1:] if last else []):
        value = _braced(piece)
        gap = " ".join(MARKUP.sub(" ", piece[len(value) + 1 :]).split())
        listed = re.fullmatch(r"[\W_]*|[^.]*\band\b[^.]*", gap) and not CONCLUDING.search(gap)
        if not value or len(gap) > 60 or SECOND_THOUGHT.search(gap):
            break
        if not (listed or HEDGE.search(gap)):
            break
        values, joiner = [value, *values], " or " if HEDGE.search(gap) else joiner
    return last if len(set(values)) == 1 else joiner.join(values)


def _braced(text: str) -> str:
    """The text up to the brace that closes one already open."""
    depth = 1
    for index, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if not depth:
            return text[:index]
    return ""


def _json_field(text: str) -> str:
    try:
        value, end = json.JSONDecoder().raw_decode(text := text.lstrip())
    except (ValueError, RecursionError):
        return str(VALUE.findall(text)[0])
    return value if isinstance(value, str) else text[:end]


@lru_cache(maxsize=1024)
def tidy(value: str) -> str:
    """A value without Markdown, TeX's delimiters and closing punctuation. No operator is lost."""
    value = re.sub(r"</?(?:answer|b|strong|em|value)>", "", value[:LONGEST_ANSWER])
    value = re.sub(r"\{,\}|,\\! ?", ",", value)
    value = re.sub(r"(?<![\d}])\\[dt]?frac\{(\d+)\}\{(\d+)\}$", r"\1/\2", value)
    for _ in range(8):  # layers of wrapping
        before, value = value, EMPHASIS.sub(r"\2", value)
        value = MATH_MODE.sub(lambda found: found[found.lastindex or 0], value)
        value = re.sub(r"\\(?:text\w*|mathrm|mathbf|mbox) ?\{([^{}]*)\}", r"\1", value)
        value = re.sub(r"\\[,!;]|(?<!\\)\\(?=[$% ])", "", value).strip()
        if (remark := AFTERTHOUGHT.search(value)) and not DOUBT.search(remark[0]):
            value = value[: remark.start()]
        value = re.sub(r"(?<=[^\W\d])!$", "", value.rstrip(".,;:\u3002") or value)
        if wrapped := WRAPPED.fullmatch(value):
            value = wrapped[wrapped.lastindex or 0]
        if value == before:
            break
    return value


def is_complete(text: str) -> bool:
    """Whether generation may stop, since an answer line has ended."""
    values = (tidy(line.strip("*_ ")) for line in ANSWER_LINE.findall(visible(text) or ""))
    return any(value and not PLACEHOLDER.fullmatch(value) for value in values)
