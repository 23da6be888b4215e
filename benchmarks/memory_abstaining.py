"""Choose the caution of a store's thresholds on five skills, and report it on five others.

    python benchmarks/memory_abstaining.py

Each five make one store. A query that asks for a skill, in the words of its training rows or in
others, should find it. A near miss shares a skill's words but asks for something else, and should
find nothing. A wrong command is worse than the base model's reply, so the default is the least
caution that turns away every near miss of the first five. The example tickets join the second
store, as a memory of varied queries. Pilots of a simpler threshold saw both halves.
"""

import random
from dataclasses import replace

import memory_skills
import pandas as pd

from memfront import memory
from memfront.core import models, paths
from memfront.memory import retrieval
from memfront.memory.tasks import example_files, unseen

CAUTIONS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)  # the first was that of 0.1.0
# The same request in other words, then three near misses.
QUERIES = {
    "codes": (
        "Please log parcel KD-{n}, in bay 12.",
        "How heavy may a parcel be?|Is bay {n} closed today?|Parcel KD-{n} was stolen. What now?",
    ),
    "citations": (
        "How do I cite {given} {family}?",
        "Who is the author of Hamlet?|What did {given} {family} write?|Why do authors cite others?",
    ),
    "clocks": (
        "What is 4:15 pm in railway time, {given}?",
        "What time is it in {town}?|When was the railway to {town} built?|Wake me at 6:30 am.",
    ),
    "moods": (
        "The hotel in {town} was dirty, says a review.",
        "Book a hotel in {town}.|Write a review of {town}.|When does the tour of {town} start?",
    ),
    "replicas": (
        "Run {n} replicas of the {service} service.",
        "Delete the {service} service.|Is the {service} service down?|What is the Richter scale?",
    ),
    "flights": (
        "{given} is taking a flight to {town} from Oslo.",
        "{given} lives in {town}.|Which airline serves {town}?|Did {given} miss the plane?",
    ),
    "addresses": (
        "{given} {family} joins the {service} team.",
        "Rename the {service} team.|Is {given} {family} on leave?|Add milk to my list.",
    ),
    "grams": (
        "The label should say 2.{n} kg.",
        "Can I lift {n} kg?|Print the label in red.|Who defined the kilogram?",
    ),
    "aisles": (
        "{given} is shopping for a hammer.",
        "{given} sold a car.|When does the shop close?|{given} wants to learn French.",
    ),
    "uploads": (
        "Send {service}.log to the server in {town}.",
        "Shut down the {town} server.|Open {service}.csv.|Is there an upload limit?",
    ),
}
Query = tuple[str, str, str]  # its kind, its text, and the memory that it should find or ""


def queries(skill: str) -> list[Query]:
    rng, (reworded, near) = random.Random(0), QUERIES[skill]

    def filled(text: str) -> str:
        names = {kind: unseen.side(rng, True, words) for kind, words in memory_skills.WORDS.items()}
        return text.format(n=rng.randint(2, 99), **names)

    found = [("own rows", row.asked, skill) for row in memory_skills.draw(skill, 32, test=True)]
    found += [("reworded", filled(reworded), skill) for _ in range(6)]
    return found + [("near misses", filled(text), "") for text in near.split("|") * 2]


def shares(training: dict[str, list[memory.Example]], asked: list[Query]) -> pd.DataFrame:
    """How often each kind of query finds what it should, at each caution."""
    settings = memory.Settings().change(retrieval_method="snippets", abstain=True)
    options, lines = settings.retrieval, []
    bare = {id: [replace(row, prompt=row.asked) for row in rows] for id, rows in training.items()}
    documents = [retrieval.Document.of(id, id, rows, options) for id, rows in bare.items()]
    for caution in CAUTIONS:
        cautious = tuple(replace(document, caution=caution) for document in documents)
        index = retrieval.Index(cautious, models.resolve(settings.embedder))
        for kind, text, wanted in asked:
            hits = index.search(text, options)
            lines.append((caution, kind, wanted == (hits[0].id if hits else "")))
    found = pd.DataFrame(lines, columns=["caution", "kind", "right"])
    return found.pivot_table("right", "caution", "kind", sort=False)


if __name__ == "__main__":
    halves = list(QUERIES)[:5], list(QUERIES)[5:]
    stores = [
        {skill: memory_skills.draw(skill, 200, test=False) for skill in half} for half in halves
    ]
    first, second = ([query for skill in half for query in queries(skill)] for half in halves)
    tickets = list(example_files.read_examples(paths.ROOT / "examples/memory/tickets.csv").examples)
    random.Random(0).shuffle(tickets)
    stores[1]["tickets"] = tickets[:32]
    second += [("tickets", row.asked, "tickets") for row in tickets[32:]]

    chosen_on, reported_on = shares(stores[0], first), shares(stores[1], second)
    print(f"Chosen on:\n{chosen_on.round(2)}\n\nReported on:\n{reported_on.round(2)}\n")
    print(f"The first five skills choose a caution of {chosen_on['near misses'].idxmax()}.")
