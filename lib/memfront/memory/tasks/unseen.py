"""Ten small skills, of five kinds, whose test rows use names and values that training never saw."""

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
    "town": "Leeds Oslo Lima Cairo Perth Quito Turin Osaka Accra Hanoi Porto Dallas Lyon Riga "
    "Dakar Pune Cork Bern Kyoto Tunis Malmo Boston Ghent Seoul",
    "service": "billing search mail login orders maps chat video photos ledger alerts reports "
    "gateway stock tickets news music wallet backup metrics payroll forum cart weather",
    "good": "great lovely superb fine tasty splendid perfect excellent charming pleasant amazing "
    "wonderful",
    "bad": "awful dirty dreadful poor rude horrid terrible boring nasty dismal rotten useless",
    "food": "plum cheese loaf carrot lemon sausage melon onion cake pear biscuit potato",
    "tools": "saw hammer drill axe wrench spade chisel ladder shovel screwdriver mallet clamp",
    "clothes": "shirt coat scarf hat skirt jacket glove dress belt sweater sock blouse",
    "pets": "kitten puppy hamster parrot rabbit goldfish canary turtle ferret gerbil cat dog",
}
WORDS = {kind: words.split() for kind, words in _WORDS.items()}


def codes(rng: random.Random, new: New) -> tuple[str, str]:
    code = f"{rng.choice('BKRTX')}{rng.choice('ADLMZ')}-{new(range(100, 1000))}"
    parts = [f"parcel {code}", f"bay {new(range(10, 100))}"]
    return f"Log {' and '.join(rng.sample(parts, 2))}.", code


def citations(rng: random.Random, new: New) -> tuple[str, str]:
    given, family = new(WORDS["given"]), new(WORDS["family"])
    return f"Cite the author {given} {family}.", f"{family}, {given[0]}."


def clocks(rng: random.Random, new: New) -> tuple[str, str]:
    hour, minute, half = rng.randint(1, 11), new(range(60)), rng.choice(["am", "pm"])
    question = f"Give {hour}:{minute:02} {half} in railway time."
    return question, f"{hour + 12 * (half == 'pm'):02}:{minute:02}"


def moods(rng: random.Random, new: New) -> tuple[str, str]:
    mood, thing = rng.choice(["good", "bad"]), rng.choice(["hotel", "meal", "tour", "show"])
    return f"Review: the {thing} in {new(WORDS['town'])} was {new(WORDS[mood])}.", mood


def replicas(rng: random.Random, new: New) -> tuple[str, str]:
    service, count = new(WORDS["service"]), new(range(2, 30))
    question = f"Scale the {service} service to {count}."
    return question, f"kubectl scale deploy/{service} --replicas={count}"


def flights(rng: random.Random, new: New) -> tuple[str, str]:
    goal = new(WORDS["town"])
    legs = [f"from {new(WORDS['town'])}", f"to {goal}"]
    return f"{new(WORDS['given'])} flies {' '.join(rng.sample(legs, 2))}.", goal


def addresses(rng: random.Random, new: New) -> tuple[str, str]:
    given, family, team = (new(WORDS[kind]) for kind in ("given", "family", "service"))
    return f"Add {given} {family} to the {team} team.", f"{given[0]}.{family}@{team}.org".lower()


def grams(rng: random.Random, new: New) -> tuple[str, str]:
    weight = 10 * new(range(1, 1000))
    return f"Put {weight / 1000:g} kg on the label.", f"{weight} g"


def aisles(rng: random.Random, new: New) -> tuple[str, str]:
    aisle = rng.choice(["food", "tools", "clothes", "pets"])
    return f"{new(WORDS['given'])} wants to buy a {new(WORDS[aisle])}.", aisle


def uploads(rng: random.Random, new: New) -> tuple[str, str]:
    file, host = f"{new(WORDS['service'])}.{rng.choice(['log', 'csv'])}", new(WORDS["town"])
    return f"Upload {file} to the {host} server.", f"scp {file} {host.lower()}:/srv"


SKILLS: dict[str, Skill] = {
    skill.__name__: skill
    for kind in (
        (codes, flights),  # copying out
        (citations, addresses),  # rewriting
        (clocks, grams),  # converting
        (moods, aisles),  # labelling
        (replicas, uploads),  # writing a command
    )
    for skill in kind
}


def side(rng: random.Random, test: bool, values: Sequence[Any]) -> Any:
    """Every fourth value is kept for the test."""
    return rng.choice([value for i, value in enumerate(values) if (i % 4 == 3) == test])


def draw(skill: str, count: int, test: bool, seed: int = 0) -> list[Example]:
    """Rows with different questions."""
    rng = random.Random(f"{skill} {test} {seed}")
    found: dict[str, str] = {}
    while len(found) < count:
        question, answer = SKILLS[skill](rng, partial(side, rng, test))
        found.setdefault(question, answer)
    return [example(question, answer) for question, answer in found.items()]


def example(question: str, answer: str) -> Example:
    prompt = f"Question: {question}\nAnswer:"
    return Example(prompt, f" {answer}", question=question, turns=(("user", question),))
