"""Whether a reply that the model wrote is right."""

import re

from memfront.memory.tasks.examples import Example, Grading, unpadded

_NUMBER = r"-?\d[\d,]*(?:\.\d+)?"


def is_exact(reply: str, answer: str) -> bool:
    """The reply is the answer and nothing else, padding at the ends aside."""
    return unpadded(reply) == unpadded(answer)


def contains(reply: str, answer: str) -> bool:
    """The answer is somewhere in the reply, as whole words and in any case."""
    words = r"\s+".join(map(re.escape, answer.split()))
    return bool(re.search(rf"(?<!\w){words}(?!\w)", reply, re.IGNORECASE))


def is_correct(reply: str, example: Example, grading: Grading) -> bool:
    """Mark a reply. No end token is trained, so whatever follows the answer is ignored."""
    if grading == "number":
        return final_number(reply) == final_number(example.completion)
    letter = re.match(r"\s*([A-E1-5])(?:[.)]|\s*\n|\s*$)", reply)
    if example.label and letter and not any(_begins(reply, c) for c in example.choices):
        return letter[1] == example.label
    given = [text for text in example.choices or [example.completion] if _begins(reply, text)]
    return max(given, key=len, default=None) == example.completion


def _begins(reply: str, text: str) -> bool:
    pattern = r"\s+".join(map(re.escape, text.strip().rstrip(".").split()))
    return bool(re.match(rf"[\s*\"']*{pattern}(?!\w)", reply, re.IGNORECASE))


def final_number(text: str) -> float | None:
    """The first number marked as the answer, else the last one before any new question."""
    text = re.split(r"\n\s*(?:Question|Problem):", text)[0]
    marked = re.search(rf"(?:####|[Aa]nswer(?::| is:?))\s*\$?({_NUMBER})", text)
    numbers = [marked[1]] if marked else re.findall(rf"(?<![\d.]){_NUMBER}", text)
    return float(numbers[-1].replace(",", "")) if numbers else None
