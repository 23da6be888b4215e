"""The authors' extraction and comparison (meme-core 0.2.0), restated with their faults intact."""

import re


def extract(text: str) -> str | None:
    captures = re.findall(r"(?i)answer\s*(?::|is)\s*([^\n]+)", text)
    if not captures:
        return None
    value = re.sub(r"\([^)]*\)", " ", re.sub(r"^\s*<[^>]*>", "", captures[-1]))
    value = value.strip().strip(" *\"'`")
    if re.fullmatch(r"(?i)(?:final\s*)?(?:value|answer)", value):
        return None
    return value.rstrip(".,;:").strip() or None


def matches(answer: str, key: str) -> bool:
    answer, key = (text.strip().lower().rstrip(".") for text in (answer, key))
    if not answer or not key:
        return False
    if answer == key:
        return True
    try:
        return abs(float(answer) - float(key)) < 0.01
    except ValueError:
        pass
    if re.search(rf"(?<![a-z0-9]){re.escape(key)}(?![a-z0-9])", answer):
        return True
    said, wanted = (re.findall(r"[a-z0-9]+", text)[-1:] for text in (answer, key))
    return bool(said) and said == wanted
