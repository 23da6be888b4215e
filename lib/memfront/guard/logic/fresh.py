"""Fresh puzzles with one solution, and questions about a puzzle that no single clue answers."""

import random
from collections.abc import Iterable
from itertools import permutations, product

import pandas as pd

from memfront.core.errors import InputError, unknown
from memfront.guard.logic import grids
from memfront.guard.logic.phrases import ORDINALS, Value
from memfront.guard.logic.puzzles import NUMBERS, parse, read_question
from memfront.guard.logic.solver import Grid, leaking_clues
from memfront.guard.problem import Problem, as_problem

# A bullet's description, how a clue speaks of a value, and the values.
THEMES = [
    ("Names", "{}", "Ada Boris Chloe Dev Elena Farid"),
    ("Instruments", "the {} player", "flute cello banjo harp trumpet piano"),
    ("Crops", "the {} grower", "bean leek melon pumpkin radish onion"),
    ("Jobs", "the {}", "baker pilot tailor judge miner chef"),
    ("Hats", "the person in the {} hat", "pink orange silver gold violet beige"),
    ("Collections", "the {} collector", "stamp coin shell map clock vase"),
]
MAX_SIZE = 6
CELL_QUESTIONS = {  # about a house, and about a person
    "who": ("Who lives in the {} house?", "Who is the {}?"),
    "name": ("What is the name of the person in the {} house?", "What is the name of the {}?"),
}


def make_puzzle(
    houses: int = 3, attributes: int = 3, seed: int | str = 0, direct: bool = False
) -> str:
    """A puzzle with exactly one solution, which needs every one of its clues.

    The arguments are those of `fresh_problems`.
    """
    if not (2 <= houses <= MAX_SIZE and 2 <= attributes <= MAX_SIZE):
        raise InputError(f"houses and attributes must each be from 2 to {MAX_SIZE}")
    source = random.Random(f"{houses} {attributes} {seed}")
    opening = [f"There are {houses} houses in a row, numbered from the left, one person in each."]
    house: dict[str, int] = {}
    for description, phrase, pool in [THEMES[0], *source.sample(THEMES[1:], attributes - 1)]:
        values = source.sample(pool.split(), houses)
        house |= {phrase.format(value): index for index, value in enumerate(values)}
        opening.append(f" - {description}: " + ", ".join(f"`{v}`" for v in sorted(values)))

    def text(said: Iterable[str]) -> str:
        clues = [f"{n}. {s[0].upper()}{s[1:].rstrip('.')}." for n, s in enumerate(said, 1)]
        return "\n".join([*opening, "", "## Clues:", *clues])

    # Weak clues far outnumber strong ones, so draw alike from each kind. Those that place or
    # pair values all stay, which ensures that the pool has a single solution.
    placing, pairing, *weak = _true_sentences(house, houses)
    sentences = []
    for kind in () if direct else weak:
        sentences += source.sample(kind, min(len(kind), len(house) // 2))
    sentences += placing + pairing
    source.shuffle(sentences)
    with Grid(parse(text(sentences))) as grid:
        kept = list(grid.puzzle.clues)
        for clue in grid.puzzle.clues:
            rest = [other for other in kept if other is not clue]
            kept = rest if len(grid.solutions(rest)) == 1 else kept
    source.shuffle(kept)
    return text(clue.text for clue in kept)


def _true_sentences(house: dict[str, int], houses: int) -> list[list[str]]:
    """Everything that the patterns can say about a solution, kind by kind."""
    pairs = [(a, b, house[b] - house[a]) for a, b in permutations(house, 2)]
    places = product(house, range(houses))
    return [
        [f"{a} is in the {ORDINALS[house[a]]} house" for a in house],
        [f"{a} is {b}" for a, b, gap in pairs if gap == 0 and a < b],
        [f"{a} is not in the {ORDINALS[h]} house" for a, h in places if h != house[a]],
        [f"{a} is directly left of {b}" for a, b, gap in pairs if gap == 1],
        [f"{a} is somewhere to the left of {b}" for a, b, gap in pairs if gap > 0],
        [f"{a} is somewhere to the right of {b}" for a, b, gap in pairs if gap < 0],
        [f"{a} and {b} are next to each other" for a, b, gap in pairs if abs(gap) == 1],
        [
            f"there {'is one house' if gap == 2 else f'are {NUMBERS[gap - 1]} houses'} "
            f"between {a} and {b}"
            for a, b, gap in pairs
            if gap > 1
        ],
    ]


def pose(name: str, text: str, ask: str = "who") -> Problem | None:
    """Ask about a puzzle that has one solution. The key comes from the solver.

    With `ask="who"` or `"name"` the question is about one cell, and None comes back if single clues
    answer all such questions. "Who lives there?" is truly answered by "the judge" too, which
    asking for the name rules out. With `"grid"` the question is about the whole arrangement.
    """
    if ask not in (*CELL_QUESTIONS, "grid"):
        raise unknown("kind of question", ask, [*CELL_QUESTIONS, "grid"])
    puzzle = parse(text)
    with Grid(puzzle) as grid:
        if len(solutions := grid.solutions(puzzle.clues)) != 1:
            raise InputError(f"puzzle {name} does not have exactly one solution")
    clues = [clue.text for clue in puzzle.clues]
    if ask == "grid":
        asked = f"{text.rstrip()}\n\n{grids.question(puzzle)}"
        return Problem(name, asked, grids.as_line(solutions[0]), clues, "constraints")
    of_house, of_person = CELL_QUESTIONS[ask]
    questions = [of_house.format(ORDINALS[house]) for house in range(puzzle.houses)]
    questions += dict.fromkeys(
        of_person.format(phrase[4:])
        for clue in puzzle.clues
        for term, phrase in zip((clue.a, clue.b), clue.phrases, strict=True)
        if isinstance(term, Value) and phrase[:4] in ("The ", "the ") and "'s child" not in phrase
    )
    random.Random(f"{name} 0").shuffle(questions)
    with Grid(puzzle) as grid:
        for question in questions:
            asked = f"{text.rstrip()}\n\n{question}"
            query = read_question(parse(asked))
            if not leaking_clues(grid, query):
                (key,) = grid.possible(query, puzzle.clues)
                return Problem(name, asked, key, clues, "constraints")
    return None


def fresh_problems(
    count: int,
    houses: int = 3,
    attributes: int = 3,
    seed: int = 0,
    ask: str = "who",
    direct: bool = False,
) -> list[Problem]:
    """`count` different puzzles, each with a question that no single clue answers.

    Each of the `houses` has one value of each of the `attributes`, of which the name is one.
    `ask` is "who" or "name" for a question about one cell, or "grid" for the whole arrangement.
    With `direct`, every clue is like "Ada is in the third house" or "Ada is the baker", which
    makes the puzzles much easier. A smaller `count` gives the first puzzles of a larger one.
    """
    problems: dict[str, Problem] = {}
    for attempt in range(20 * count + 100):
        if len(problems) == count:
            return list(problems.values())
        name = f"puzzle-{houses}x{attributes}-{seed}-{attempt}"
        if problem := pose(name, make_puzzle(houses, attributes, name, direct), ask=ask):
            problems.setdefault(problem.question, problem)
    raise InputError(f"cannot make {count} different puzzles of this size")


def leak_audit(problems: Iterable[Problem]) -> pd.DataFrame:
    """For each puzzle: is its answer settled, is that the key, and does one clue give it away?"""
    audited = []
    for problem in map(as_problem, problems):
        puzzle = parse(problem.question)
        query = read_question(puzzle)
        with Grid(puzzle) as grid:
            leaks = [clue.number for clue in leaking_clues(grid, query)]
            answers = [answer.casefold() for answer in grid.possible(query, puzzle.clues)]
            unique = len(grid.solutions(puzzle.clues)) == 1
        audited.append(
            (problem.id, unique, answers == [problem.expected.casefold()], bool(leaks), leaks)
        )
    return pd.DataFrame(audited, columns=["id", "unique", "key_holds", "leaks", "leaking_clues"])
