"""Generated stand-ins for the six benchmarks: the same shapes, short, and easy for tiny models."""

import random
from collections.abc import Callable

from memfront.core.errors import InputError
from memfront.guard.logic.fresh import THEMES, fresh_problems
from memfront.guard.problem import Problem
from memfront.guard.tasks.benchmarks import multiple_choice, programming, with_facts, word_problem

NAMES = THEMES[0][2].split()
CAPITALS = {
    "France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Egypt": "Cairo", "Spain": "Madrid",
    "Kenya": "Nairobi", "Peru": "Lima", "Greece": "Athens", "Norway": "Oslo", "Cuba": "Havana",
    "Ireland": "Dublin", "Austria": "Vienna", "Poland": "Warsaw", "Thailand": "Bangkok",
    "Portugal": "Lisbon", "Canada": "Ottawa", "Germany": "Berlin", "Hungary": "Budapest",
    "Sweden": "Stockholm", "Finland": "Helsinki", "Ghana": "Accra", "Nepal": "Kathmandu",
    "Chile": "Santiago", "Iran": "Tehran", "Senegal": "Dakar", "Vietnam": "Hanoi",
}  # fmt: skip


def _arithmetic(name: str, source: random.Random) -> Problem:
    a, b = source.sample(NAMES, 2)
    x, y, z = source.randint(10, 40), source.randint(2, 9), source.randint(2, 9)
    story = f"{a} has {x} figs. {b} has {z} figs. {a} eats {y} figs."
    return word_problem(name, f"{story} How many figs does {a} have now?", str(x - y))


def _choices(name: str, source: random.Random) -> Problem:
    countries, right = source.sample(sorted(CAPITALS), 4), source.randrange(4)
    options = [CAPITALS[country] for country in countries]
    return multiple_choice(name, f"Which city is in {countries[right]}?", options, right)


def _two_hops(name: str, source: random.Random) -> Problem:
    (a, b, c), (here, there) = source.sample(NAMES, 3), source.sample([*CAPITALS.values()], 2)
    facts = [f"{a} works for {b}.", f"{b} lives in {here}.", f"{c} lives in {there}."]
    source.shuffle(facts)
    return with_facts(name, facts, f"In which city does {a}'s employer live?", here)


def _recall(name: str, source: random.Random) -> Problem:
    country, capital = source.choice(sorted(CAPITALS.items()))
    if source.random() < 0.5:
        return Problem(name, f"What is the capital of {country}?", capital)
    return Problem(name, f"Which country has {capital} as its capital?", country)


def _code(name: str, source: random.Random) -> Problem:
    k = source.randint(2, 30)
    words, results = source.choice(
        [("plus", (7 + k, k)), ("minus", (7 - k, -k)), ("times", (7 * k, 0))]
    )
    stub = f'def f(x):\n    """Return x {words} {k}."""'
    return programming(name, stub, f"assert (f(7), f(0)) == {results}")


MAKERS: dict[str, Callable[[str, random.Random], Problem]] = {
    "arithmetic": _arithmetic,
    "choices": _choices,
    "two_hops": _two_hops,
    "recall": _recall,
    "code": _code,
}
PUZZLES = {"puzzles": "who", "names": "name", "grids": "grid"}  # what each asks
STANDINS = (*PUZZLES, *MAKERS)


def load(task: str, count: int, seed: int = 0) -> list[Problem]:
    """Distinct problems of one generated task. A smaller count gives the first of a larger one."""
    if task in PUZZLES:
        return fresh_problems(count, houses=3, attributes=2, seed=seed, ask=PUZZLES[task])
    source = random.Random(f"{task} {seed}")
    problems: dict[str, Problem] = {}
    for _ in range(50 * count + 1):
        if len(problems) == count:
            return list(problems.values())
        problem = MAKERS[task](f"{task}-{len(problems) + 1}", source)
        problems.setdefault(problem.question, problem)
    raise InputError(f"{task} has only {len(problems)} different problems, not {count}")
