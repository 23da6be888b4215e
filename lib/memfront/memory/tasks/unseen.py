"""Three small skills, whose test rows use names and values that training never saw."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from memfront.memory.tasks.examples import Example

New = Callable[[Sequence[Any]], Any]  # draws from the training or the test part of some values
Skill = Callable[[random.Random, New], tuple[str, str]]

_WORDS = {
    "given": "Ava Ben Cleo Dev Eli Fay Gus Hana Ivo Jun Kai Lena Mona Nils Omar Pia Raj Sara Tom "
    "Uma Vera Wen Yara Zoe Aldo Bea Carl Dina Emil Fern Gita Hugo",
    "family": "Stone Baker Okafor Hill Young Novak Scott Silva Price Tanaka Lewis Haddad Reyes "
    "Berg Costa Khan Moreau Singh Weber Rossi Kim Walsh Ito Petrov Diaz Nagy Cohen Park",
}
WORDS = {kind: words.split() for kind, words in _WORDS.items()}


def citations(rng: random.Random, new: New) -> tuple[str, str]:
    given, family = new(WORDS["given"]), new(WORDS["family"])
    return f"Cite the author {given} {family}.", f"{family}, {given[0]}."


def clocks(rng: random.Random, new: New) -> tuple[str, str]:
    hour, minute, half = rng.randint(1, 11), new(range(60)), rng.choice(["am", "pm"])
    question = f"Give {hour}:{minute:02} {half} in railway time."
    return question, f"{hour + 12 * (half == 'pm'):02}:{minute:02}"


def grams(rng: random.Random, new: New) -> tuple[str, str]:
    weight = 10 * new(range(1, 1000))
    return f"Put {weight / 1000:g} kg on the label.", f"{weight} g"


SKILLS: dict[str, Skill] = {"citations": citations, "clocks": clocks, "grams": grams}


def side(rng: random.Random, test: bool, values: Sequence[Any]) -> Any:
    """Every fourth value is kept for the test."""
    return rng.choice([value for i, value in enumerate(values) if (i % 4 == 3) == test])


def draw(skill: Skill, count: int, test: bool, seed: int = 0) -> list[Example]:
    """Rows with different questions."""
    rng = random.Random(f"{skill.__name__} {test} {seed}")
    found: dict[str, str] = {}
    while len(found) < count:
        question, answer = skill(rng, partial(side, rng, test))
        found.setdefault(question, answer)
    return [example(question, answer) for question, answer in found.items()]


def example(question: str, answer: str) -> Example:
    prompt = f"Question: {question}\nAnswer:"
    return Example(prompt, f" {answer}", question=question, turns=(("user", question),))
