"""The generated skills on which a store's defaults are measured. The library has three of them."""

import random
from itertools import product

from memfront import memory
from memfront.memory.tasks import unseen
from memfront.memory.tasks.unseen import New, Skill, citations, clocks, grams

_WORDS = {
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
WORDS = unseen.WORDS | {kind: words.split() for kind, words in _WORDS.items()}
# Labels that the model would never say, for inputs with no keyword in common. Each has a question,
# five wordings, and fourteen things a label, of which the last four are kept for the test.
LABELLING = {
    "desks": (
        "Which desk takes this story?",
        ("A report on {}", "Latest: {}", "Questions over {}", "A week of {}", "Inside {}"),
        {
            "arena": "the cup final, a marathon record, the tennis semifinal, a boxing rematch, "
            "the rugby tour, a golf playoff, the swimming relay, a cricket century, the hockey "
            "league, a cycling sprint, the basketball draft, an Olympic medal, the goalkeeper's "
            "transfer, a baseball home run",
            "ledger": "rising interest rates, a bank merger, quarterly profits, the bond market, "
            "a currency slump, mortgage costs, a pension fund, company shares, the trade deficit, "
            "a startup's funding, soaring inflation, an investor's dividend, the retailer's "
            "bankruptcy, a stock exchange crash",
            "stage": "a new opera, the film festival, a jazz album, the ballet premiere, a poetry "
            "prize, the sculpture exhibition, a rock concert, the comedy show, a debut novel, the "
            "portrait gallery, an orchestra's symphony, the actor's Hamlet, a Broadway musical, "
            "the painter's murals",
            "clinic": "a flu outbreak, the measles vaccine, a cancer drug, heart surgery, the "
            "shortage of nurses, a diabetes trial, hospital waiting lists, an asthma inhaler, "
            "kidney transplants, a dementia test, resistant infections, high blood pressure, the "
            "malaria epidemic, a stroke patient",
        },
    ),
    "crews": (
        "Who should be sent?",
        ("Help with {}", "Tenant reports {}", "Urgent: {}", "Please see to {}", "Again, {}"),
        {
            "Team Heron": "a dripping tap, a blocked drain, the overflowing toilet, a burst pipe, "
            "low water pressure, a leaking shower, the clogged sink, a flooded basement, the "
            "cracked bathtub, a sewage smell, a leaky faucet, the backed-up sewer, a seeping "
            "cistern, the gushing hose",
            "Team Lynx": "a blown fuse, flickering lights, a dead socket, exposed wiring, the "
            "tripped breaker, a sparking switch, a power cut, the buzzing meter, a frayed cable, "
            "a burnt plug, a short circuit, the voltage surge, a failed bulb, an electric shock",
            "Team Otter": "mice in the pantry, a wasp nest, cockroaches, an ant trail, bedbugs, "
            "rats in the attic, termites, a swarm of flies, moths in the closet, fleas, spiders "
            "everywhere, a hornet colony, crawling beetles, mosquitoes",
            "Team Stoat": "an overgrown hedge, the uncut lawn, a fallen branch, weeds on the "
            "path, wilting roses, piles of leaves, a dying oak, spreading ivy, the bare "
            "flowerbed, tangled brambles, tall grass, an unpruned apple tree, withered shrubs, "
            "nettles in the garden",
        },
    ),
}


def codes(rng: random.Random, new: New) -> tuple[str, str]:
    code = f"{rng.choice('BKRTX')}{rng.choice('ADLMZ')}-{new(range(100, 1000))}"
    parts = [f"parcel {code}", f"bay {new(range(10, 100))}"]
    return f"Log {' and '.join(rng.sample(parts, 2))}.", code


def flights(rng: random.Random, new: New) -> tuple[str, str]:
    goal = new(WORDS["town"])
    legs = [f"from {new(WORDS['town'])}", f"to {goal}"]
    return f"{new(WORDS['given'])} flies {' '.join(rng.sample(legs, 2))}.", goal


def addresses(rng: random.Random, new: New) -> tuple[str, str]:
    given, family, team = (new(WORDS[kind]) for kind in ("given", "family", "service"))
    return f"Add {given} {family} to the {team} team.", f"{given[0]}.{family}@{team}.org".lower()


def moods(rng: random.Random, new: New) -> tuple[str, str]:
    mood, thing = rng.choice(["good", "bad"]), rng.choice(["hotel", "meal", "tour", "show"])
    return f"Review: the {thing} in {new(WORDS['town'])} was {new(WORDS[mood])}.", mood


def aisles(rng: random.Random, new: New) -> tuple[str, str]:
    aisle = rng.choice(["food", "tools", "clothes", "pets"])
    return f"{new(WORDS['given'])} wants to buy a {new(WORDS[aisle])}.", aisle


def replicas(rng: random.Random, new: New) -> tuple[str, str]:
    service, count = new(WORDS["service"]), new(range(2, 30))
    question = f"Scale the {service} service to {count}."
    return question, f"kubectl scale deploy/{service} --replicas={count}"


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


def draw(skill: str, count: int, test: bool) -> list[memory.Example]:
    if skill not in LABELLING:
        return unseen.draw(SKILLS[skill], count, test)
    question, wordings, labels = LABELLING[skill]
    rows = []
    for label, listed in labels.items():
        things = listed.split(", ")
        chosen = product(wordings[:2], things[10:]) if test else product(wordings, things[:10])
        rows += [unseen.example(f"{question} {w.format(thing)}", label) for w, thing in chosen]
    return random.Random(0).sample(rows, count)
