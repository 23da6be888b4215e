"""Three small skills whose answers the model writes out: a conversion, a layout and a lookup."""

import random
from collections.abc import Callable
from functools import partial

from memfront.memory.tasks.examples import Example
from memfront.memory.tasks.generated import KINDS, NAMES, THINGS

_MONTHS = "January February March April May June July August September October November December"
MONTHS = _MONTHS.split()
TOWNS = ("Leeds", "Oslo", "Lima", "Cairo", "Perth", "Quito", "Turin", "Osaka")
DESKS = dict(zip(KINDS, ("north", "south", "east", "west", "centre"), strict=True))


def dates(rng: random.Random) -> tuple[str, str]:
    year, month, day = rng.randint(1950, 2030), rng.randint(1, 12), rng.randint(1, 28)
    return f"Write {day} {MONTHS[month - 1]} {year} in ISO form.", f"{year}-{month:02}-{day:02}"


def records(rng: random.Random) -> tuple[str, str]:
    name, thing, town = rng.choice(NAMES), rng.choice(THINGS), rng.choice(TOWNS)
    count = rng.randint(2, 9)
    question = f"{name} bought {count} {thing} in {town}. Write town|thing|count|name."
    return question, f"{town}|{thing}|{count}|{name}"


def desks(rng: random.Random) -> tuple[str, str]:
    """Each kind of thing has its desk, which nothing but the examples can tell."""
    name, kind, town = rng.choice(NAMES), rng.choice(sorted(KINDS)), rng.choice(TOWNS)
    return f"{name} of {town} asks about the {rng.choice(KINDS[kind])}. Which desk?", DESKS[kind]


SKILLS: dict[str, Callable[[random.Random], tuple[str, str]]] = {
    "dates": dates,
    "records": records,
    "desks": desks,
}


def draw(skill: str, count: int) -> list[Example]:
    """The skill's first `count` different questions. Each has well over a thousand."""
    return different(partial(SKILLS[skill], random.Random(0)), count)


def different(asking: Callable[[], tuple[str, str]], count: int) -> list[Example]:
    found = dict[str, str]()
    while len(found) < count:
        found.setdefault(*asking())
    return [
        Example(f"Question: {q}\nAnswer:", f" {a}", question=q, turns=(("user", q),))
        for q, a in found.items()
    ]
