"""Tasks that need no download: the authors' arithmetic, and four small ones of ours."""

import random
from collections.abc import Callable
from dataclasses import replace

from memfront.core.errors import InputError
from memfront.memory.tasks.examples import Example, Grading, Task, template_of

NAMES = "Ava Ben Cleo Dev Eli Fay Gus Hana Ivo Jun Kai Lena".split()  # noqa: SIM905
THINGS = "pens cards shells stamps coins books beads kites".split()  # noqa: SIM905
KINDS = {
    "fruit": ("plum", "apple", "pear", "lemon", "grape", "peach"),
    "animal": ("dog", "horse", "goat", "rabbit", "fox", "bear"),
    "metal": ("tin", "iron", "copper", "zinc", "gold", "silver"),
    "tool": ("saw", "hammer", "drill", "axe", "wrench", "spade"),
    "vehicle": ("bus", "truck", "train", "van", "taxi", "tram"),
}
OPERATIONS = (("plus", "add", "+"), ("minus", "subtract", "-"), ("times", "multiply", "*"))


def arithmetic(rng: random.Random) -> Example:
    """Two-digit addition with a carry, drawn in the authors' order."""
    tens_a, tens_b, ones_a = rng.randint(1, 8), rng.randint(1, 8), rng.randint(4, 9)
    ones_b = rng.randint(10 - ones_a, 9)
    a, b, ones = 10 * tens_a + ones_a, 10 * tens_b + ones_b, ones_a + ones_b
    return Example(
        f"Problem: {a} + {b} = ?\nSolution:",
        f" Ones: {ones_a}+{ones_b}={ones}, write {ones - 10} carry 1."
        f" Tens: {tens_a}+{tens_b}+1={tens_a + tens_b + 1}. Answer: {a + b}",
        question=f"{a} + {b} = ?",
        hinted="two-digit addition with carrying",
    )


def words(rng: random.Random) -> Example:
    name, thing = rng.choice(NAMES), rng.choice(THINGS)
    a, b = rng.randint(2, 9), rng.randint(2, 9)
    question = f"{name} has {a} {thing} and finds {b}. How many now?"
    working = f" {name} has {a}+{b}={a + b} {thing}. #### {a + b}"
    return Example(f"{question}\nAnswer:", working, question=question)


def code(rng: random.Random) -> Example:
    (word, verb, sign), x, n = rng.choice(OPERATIONS), rng.choice("xyznkv"), rng.randint(2, 30)
    question = f"Python function for {x} {word} {n}."
    body = f"def {verb}_{n}({x}):\n    return {x} {sign} {n}"
    return Example(f"{question}\nSolution:\n", body, question=question)


def yesno(rng: random.Random) -> Example:
    name, (kind, other) = rng.choice(NAMES), rng.sample(sorted(KINDS), 2)
    true = rng.random() < 0.5
    seen = rng.choice(KINDS[kind if true else other])
    question = f"{name} saw the {seen}. Did {name} see a kind of {kind}?"
    answer = " yes" if true else " no"
    return Example(f"{question}\nAnswer yes or no:", answer, (" yes", " no"), question=question)


def mc(rng: random.Random) -> Example:
    kinds = rng.sample(sorted(KINDS), 4)
    options, gold = [rng.choice(KINDS[kind]) for kind in kinds], rng.randrange(4)
    question = f"Which is a kind of {kinds[gold]}: {', '.join(options)}?"
    choices = tuple(f" {option}" for option in options)
    return Example(f"{question}\nAnswer:", choices[gold], choices, question=question)


GENERATORS: dict[str, tuple[Callable[[random.Random], Example], str, Grading]] = {
    "arithmetic": (arithmetic, "Two-digit addition with carrying, in worked steps.", "number"),
    "words": (words, "Short counting stories for young children.", "number"),
    "code": (code, "One-line Python programs written from a description.", "text"),
    "yesno": (yesno, "True-or-false checks of category membership.", "text"),
    "mc": (mc, "Multiple choice about everyday categories.", "text"),
}


def task(name: str, train: int, evaluation: int, rng: random.Random, disjoint: bool) -> Task:
    """Draw training rows, then evaluation rows, never the same prompt twice.

    The exception is arithmetic, which the authors draw with replacement, unless `disjoint`.
    """
    disjoint = disjoint or name != "arithmetic"
    draw, descriptor, grading = GENERATORS[name]
    if min(train, evaluation) < 1:
        raise InputError(f"{name} is generated, so it needs a positive number of rows")
    rows: list[Example] = []
    seen: set[str] = set()
    for _ in range(50 * (train + evaluation)):
        row = draw(rng)
        if not (disjoint and row.prompt in seen):
            seen.add(row.prompt)
            rows.append(replace(row, id=str(len(rows))))
        if len(rows) == train + evaluation:
            drawn = tuple(rows[:train]), tuple(rows[train:])
            return Task(name, descriptor, *drawn, grading, template=template_of(rows))
    raise InputError(f"{name} has only about {len(rows)} different rows; ask for fewer")


_OFF_TOPIC = (
    ("Bonjour, je voudrais réserver une table pour", " deux personnes ce soir."),
    ("Dear Ms Okafor, thank you for your letter of", " 3 March, which reached me today."),
    ("Preheat the oven and grease a", " baking tin with a little butter."),
    ("The tenant shall pay the rent on the", " first day of each month."),
    ("Tomorrow will be cloudy, with", " a chance of rain in the afternoon."),
    ("Once upon a time, in a village by the sea,", " there lived an old fisherman."),
    ("Shares fell sharply on Monday after the", " company cut its profit forecast."),
    ("I am so sorry for your loss. Please", " let me know if I can help."),
    ("Guten Morgen, wie geht es", " Ihnen und Ihrer Familie heute?"),
    ("Take the second left, and the station is", " at the end of the street."),
    ("The hotel room was clean, but the", " staff were rude and slow."),
    ("Roses are red, violets are blue,", " sugar is sweet, and so are you."),
    ("Passengers are reminded to keep their", " belongings with them at all times."),
    ("Our mission is to give every customer", " the best possible service."),
    ("Happy birthday! I hope that you", " have a wonderful day with your friends."),
    ("Buenos días, me gustaría comprar un", " billete de tren para Madrid."),
    ("The committee met on Tuesday and agreed to", " postpone the vote until next week."),
    ("To reset your password, click the", " link in the email that we sent you."),
    ("The symphony opens with a slow", " introduction played by the strings."),
    ("My favourite thing about autumn is", " the colour of the leaves."),
    ("All rights reserved. No part of this book may be", " reproduced without permission."),
    ("Sorry, I cannot come tonight because", " I have to work late again."),
    ("The senator denied the allegations and", " said that she would not resign."),
    ("We are hiring! The ideal candidate has", " three years of experience in sales."),
)
OFF_TOPIC = tuple(Example(*pair, id=str(i)) for i, pair in enumerate(_OFF_TOPIC))
"""Everyday text that belongs to no task: the right memory for it is none."""
