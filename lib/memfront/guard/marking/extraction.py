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
    r"|(?<!this )(?<!that )\banswer(?: to (?:the|this) \w+)?[*_]{0,3} is\b:?",
    re.IGNORECASE | re.MULTILINE,
)
VALUE = re.compile(r"(?:\s|:(?=\s)|(?:\\\[|\$\$|```\w*)(?=\n)){0,40}([^\n]*)")
NEXT_BOX = re.compile(r"\}[$ ]{0,3}(,|,? ?and|,? ?or)[$ ]{1,3}\\boxed\{")
REMARK = re.compile(
    r"(?i)(?:\w+ly )?(?:consistent|correct|right|based|supported|unique|verified|confirmed|derived"
    r"|obtained|found|given|valid|reasonable|in line|as follows|the (?:only|same))"
    r"(?:(?P<alone>$|[,.;]| because| since)| (?:with|on|by|from|in|as|and|for|to|one|given)\b)"
)
SECOND_THOUGHT = re.compile(r"(?i)\b(?:actually|wait|correction|instead|mistake|sorry)\b")
PLACEHOLDER = re.compile(r"(?i)[<\[{]? ?(?:and )?(?:(?:your|the|final) )*(?:value|answer) ?[>\]}]?")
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


def extract(text: str) -> str | None:
    """The last answer that a reply states outside its think blocks.

    After an answer line, "the answer is..." is commentary, unless a second thought comes between.
    """
    reply = visible(text) or ""
    markers = list(MARKER.finditer(reply))
    end, answer = next(_stated(reply, [m for m in markers if m.lastgroup]), (0, None))
    if answer is not None:
        if not (thought := SECOND_THOUGHT.search(reply, end)):
            return answer
        end = thought.end()
    last_resort = None  # "The answer is valid" may be an answer, or praise for one
    for _, value in _stated(reply, [m for m in markers if not m.lastgroup and m.start() >= end]):
        if not (remark := REMARK.match(value)):
            return value
        last_resort = last_resort or (value if remark["alone"] is not None else None)
    return answer or last_resort


def last_paragraph(text: str) -> str:
    """What follows the last marker of an answer, up to a blank line."""
    after = MARKER.split(visible(text) or "")[-1].lstrip("*_: \n")
    return after.partition("\n\n")[0][:LONGEST_ANSWER].strip()


def _stated(reply: str, markers: list[re.Match[str]]) -> Iterator[tuple[int, str]]:
    """Where each marker ends and what it gives, from the last to the first."""
    for marker in reversed(markers[-MOST_MARKERS:]):
        rest = reply[marker.end() : marker.end() + LONGEST_ANSWER]
        line = reply[max(marker.start() - LONGEST_ANSWER, 0) : marker.end()].rpartition("\n")[2]
        if marker["boxed"]:
            joined = NEXT_BOX.sub(r" \1 ", line)  # \boxed{2} or \boxed{3} is one answer
            value = _braced(joined.rpartition(marker["boxed"])[2] + rest)
        elif '"' in marker[0]:
            value = _json_field(rest)
        else:
            for mark in ("**", "__", "`"):  # opened before the marker, and closed after it
                rest = rest.replace(mark, "", line.count(mark) % 2)
            value = VALUE.findall(rest)[0]
        if (value := tidy(value)) and not PLACEHOLDER.fullmatch(value):
            yield marker.end(), value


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
    value = re.sub(r"(?<![\d}])\\[dt]?frac\{(\d+)\}\{(\d+)\}$", r"\1/\2", value.replace("{,}", ","))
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
