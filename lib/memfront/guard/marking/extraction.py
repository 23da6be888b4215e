"""Find the answer, or the code, in a model's reply."""

import re

from memfront.core.errors import unknown
from memfront.guard.marking import paper_rule

RULES = ("strict", "paper")
LONGEST_ANSWER = 1000  # characters; a runaway line is read this far

OPEN, CLOSE = (re.compile(rf"<{slash}think(?:ing)?>", re.IGNORECASE) for slash in ("", "/"))
MARKER = re.compile(
    r"(?P<firm>(?<![^\W_])answer[*_`\"]{0,3} ?[:\uff1a=]|\bfinal answer[*_]{0,3} is\b|<answer>"
    r"|^[#*]+ *(?:final )?answer[* ]*$)"
    r"|(?P<boxed>\\(?:boxed|fbox) ?\{)"
    r"|(?<!this )(?<!that )\banswer(?: to (?:the|this) \w+)?[*_]{0,3} is\b",
    re.IGNORECASE | re.MULTILINE,
)
VALUE = re.compile(r"(?:[*_]*[\s:]|\\\[(?=\n)|\$\$(?=\n)|```\w*(?=\n)){0,40}([^\n]*)")
REMARK = re.compile(
    r"(?i)(?:\w+ly )?(?:consistent|correct|right|based|supported|unique|verified|confirmed|derived"
    r"|obtained|found|given|valid|reasonable|in line|as follows|the (?:only|same))\b"
)
SECOND_THOUGHT = re.compile(r"(?i)\b(?:actually|wait|correction|instead|mistake|sorry)\b")
PLACEHOLDER = re.compile(r"(?i)[<\[{]? ?(?:and )?(?:(?:your|the|final) )*(?:value|answer) ?[>\]}]?")
DOUBT = re.compile(r"(?i)(?:or|and|maybe|perhaps|possibly|alternatively|actually|wait)\b")
SENTENCE_END = re.compile(r"(?<![^\W_])(\w*)[*_\"')]*[.!] +(?=[A-Z])")
ABBREVIATION = re.compile(r"(?i)[a-z]|mrs?|ms|dr|st|mt|ft|jr|sr|no|vs|prof|gen|rev|capt|co|bros")
ANSWER_LINE = re.compile(r"(?im)^[ \t>#*_-]*(?:final )?answer[*_]* ?:([^\n]*)\n")
FENCE = re.compile(r"^[ \t]*```[^\n]*\n(.*?)(^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)


def check_rule(rule: str) -> None:
    if rule not in RULES:
        raise unknown("rule", rule, RULES)


def visible(text: str) -> str | None:
    """What follows the last think block, or None if that block never closes."""
    after = CLOSE.split(text)[-1]
    return None if OPEN.search(after) else after


def extract_answer(text: str | None, rule: str = "strict") -> str | None:
    """The last answer that a reply states outside its think blocks, or None.

    `rule="paper"` is the authors' rule, with its faults.
    """
    check_rule(rule)
    if rule == "paper":
        return paper_rule.extract(text or "")
    reply = visible(text or "") or ""
    answer, settled_at = None, None
    for marker in MARKER.finditer(reply):
        rest = reply[marker.end() : marker.end() + LONGEST_ANSWER]
        value = tidy(_braced(rest) if marker["boxed"] else VALUE.findall(rest)[0])
        if not value or PLACEHOLDER.fullmatch(value):
            continue
        if marker["firm"] or marker["boxed"]:
            answer, settled_at = value, marker.end()
        elif not REMARK.match(value) and (
            # After an answer line, "the answer is..." is commentary unless it corrects that line.
            settled_at is None or SECOND_THOUGHT.search(reply, settled_at, marker.start())
        ):
            answer = value
    return answer


def _braced(text: str) -> str:
    """The text up to the brace that closes one already open."""
    depth = 1
    for index, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if not depth:
            return text[:index]
    return ""


def tidy(value: str) -> str:
    """A value without its markup, its punctuation and the remarks that follow it."""
    value = re.sub(r"(-?)\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1\2/\3", value)
    value = re.sub(r"\\(?:text\w*|math\w+|mbox) ?\{([^{}]*)\}", r"\1", value.replace("{,}", ","))
    value = re.sub(r"\\[()\[\],!;]|\\(?=[$% ])|</?(?:answer|b|strong|em|value)>", "", value)
    value = re.sub(r"\*\*|__|`", "", value)
    value = re.sub(r'^"([^"]*)"(?: ?\}.*|, ?"\w+":.*)', r"\1", value)  # a field of a JSON object
    for end in SENTENCE_END.finditer(value):
        if not ABBREVIATION.fullmatch(end[1]):
            value = value if DOUBT.match(value, end.end()) else value[: end.end(1)]
            break
    previous = None
    while value != previous:
        previous = value
        value = value.strip(" \t\r*_\"'\u201c\u201d\u2018\u2019").rstrip(".,;:!\u3002")
        if wrapped := re.fullmatch(r"\$(.*)\$|\(([^()]*)\)|\[([^][]*)\]|<([^<>]*)>", value):
            value = wrapped[wrapped.lastindex or 0]
        elif (aside := re.fullmatch(r"(.*\S) \(([^()]*)\)", value)) and not DOUBT.match(aside[2]):
            value = aside[1]
    return value


def extract_code(text: str) -> str | None:
    """The first code block that defines a function, or the first block, or unfenced code."""
    reply = visible(text) or ""
    blocks = [block for block, _ in FENCE.findall(reply) if block.strip()]
    if not blocks and re.match(r"\s*(?:def |import |from \S+ import )", reply):
        return reply
    return next((block for block in blocks if "def " in block), blocks[0] if blocks else None)


def is_complete(text: str, code: bool = False) -> bool:
    """Whether generation may stop: an answer line, or a function's code block, has ended."""
    reply = visible(text) or ""
    if code:
        return any(end and "def " in block for block, end in FENCE.findall(reply))
    values = (tidy(line) for line in ANSWER_LINE.findall(reply))
    return any(value and not PLACEHOLDER.fullmatch(value) for value in values)
