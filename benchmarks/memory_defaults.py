"""How a store's default fit fares on twelve skills, beside one pass and examples in the prompt.

    python benchmarks/memory_defaults.py [FOLDER]

Each memory is fitted on 200 rows and tried on 32, whose names and values training never saw. Its
first round is a single pass over the rows. The whole takes about 20 minutes of one core, and goes
on after a stop. Without FOLDER, it prints our own recording.
"""

import random
import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

from memfront import memory
from memfront.core import models, paths, recordings, stats
from memfront.memory.model import chat, fitting, gated
from memfront.memory.settings import ANSWERING
from memfront.memory.storage import learning
from memfront.memory.tasks import examples, unseen

TRAIN, TEST, SHOTS = 200, 32, 4
RECIPE = ANSWERING | {"steps": TRAIN // ANSWERING["train_batch_size"]}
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
SKILLS = (*LABELLING, *unseen.SKILLS)


def draw(skill: str, count: int, test: bool) -> list[memory.Example]:
    if skill not in LABELLING:
        return unseen.draw(skill, count, test)
    question, wordings, labels = LABELLING[skill]
    rows = []
    for label, listed in labels.items():
        things = listed.split(", ")
        chosen = product(wordings[:2], things[10:]) if test else product(wordings, things[:10])
        rows += [unseen.example(f"{question} {w.format(thing)}", label) for w, thing in chosen]
    return random.Random(0).sample(rows, count)


def measure(skill: str, earlier: pd.DataFrame) -> pd.DataFrame:
    """The rows, their order and the recipe are those of `Store.add`, which keeps the last round."""
    settings = memory.Settings.for_profile("quick", **RECIPE)
    spec = models.resolve(settings.model)
    model = gated.load(spec)
    end = chat.end_token(model.tokenizer, chat=True)
    train, test = draw(skill, TRAIN, test=False), draw(skill, TEST, test=True)
    random.Random(0).shuffle(train)

    def taught(rows: list[memory.Example]) -> tuple[memory.Example, ...]:
        return tuple(chat.taught(model.tokenizer, row, True, end) for row in rows)

    def exact(rows: list[memory.Example], controller: memory.Controller | None) -> list[bool]:
        tokens = job.tokens(model, taught(rows))
        _, hits = model.losses(tokens, controller)
        return list(hits == [row.scored for row in tokens])

    job = fitting.Job(skill, spec, settings.recipe, taught(train), start_token=False)
    started = time.process_time()
    rounds = list(learning.rounds(job))
    seconds = round(time.process_time() - started, 1)

    shots = examples.varied([(row.asked, row.completion) for row in train], SHOTS)
    prompted = [replace(row, turns=chat.with_shots(row.turns, shots)) for row in test]
    ((commonest, _),) = Counter(row.completion for row in train).most_common(1)
    marks = {
        "memory": exact(test, rounds[-1].fit.controller),
        "one_pass": exact(test, rounds[0].fit.controller),
        "few_shot": exact(prompted, None),
        "commonest": [row.completion == commonest for row in test],
    }
    found = pd.DataFrame(marks).astype(int).rename_axis("row").reset_index()
    kept = rounds[-1]
    return found.assign(steps=len(kept.fit.losses), trained=kept.exact.mean(), cpu_seconds=seconds)


def show(rows: pd.DataFrame) -> None:
    by_skill = rows.groupby("part", sort=False)
    table = by_skill[["memory", "one_pass", "few_shot", "commonest"]].sum()
    print(f"Exact replies, of {TEST} a skill:")
    print(table.join(by_skill[["steps", "trained", "cpu_seconds"]].first()).round(2), end="\n\n")
    for rival in ("one_pass", "few_shot"):
        lead = stats.mean((table["memory"] - table[rival]) / TEST)
        print(f"The lead over {rival} is {stats.text(lead, '+.0%')}, with the skill as the unit.")


if __name__ == "__main__":
    out = Path(sys.argv[1]) if sys.argv[1:] else paths.recorded("memory/defaults")
    plan = {"model": models.SMOL_135M, "rows": [TRAIN, TEST], "recipe": RECIPE}
    plan["later_rounds"] = [learning.LATER_ROUNDS, learning.LATER_STEPS, learning.HASTE]
    command = "python benchmarks/memory_defaults.py FOLDER"
    show(recordings.record(out, command, plan, SKILLS, measure).rows)
