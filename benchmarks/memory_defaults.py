"""Choose a store's learning rate on five skills, and report it on five others.

    python benchmarks/memory_defaults.py [FOLDER]

Each memory is fitted on 200 rows and tried on 32. The rate with the most exact replies on the first
five skills is the default; the lower one wins a tie. On the other five it stands beside four
examples in the prompt. The whole takes about half an hour of one core, and goes on after a stop.
Start it with an empty cache (MEMFRONT_CACHE), or the fits take no time. Without FOLDER, it prints
our own recording.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pandas as pd

from memfront import memory
from memfront.core import models, paths, recordings, stats
from memfront.memory.model import chat, evaluation
from memfront.memory.tasks import unseen

CHOOSING, REPORTING = list(unseen.SKILLS)[::2], list(unseen.SKILLS)[1::2]
RATES = (0.01, 0.02, 0.005)  # in pilots on citations and replicas, 0.05 and 0.15 did worse
ONE_PASS = {"max_log_gate": 0.2, "lr_decay": True, "train_batch_size": 4, "steps": 50}
EARLIER = ONE_PASS | {"lr": 0.15, "train_batch_size": 2, "steps": 32}  # the defaults of 0.1.0
TRAIN, TEST = 200, 32


def best_rate(rows: pd.DataFrame) -> float:
    return float(rows[rows["skill"].isin(CHOOSING)].groupby("lr")["exact"].sum().idxmax())


def foreseen(store: memory.Store, id: str, test: list[memory.Example]) -> pd.DataFrame:
    """A greedy reply is exact if each token of the answer is the likeliest: one pass tells."""
    model, end = store.settings.model, store.memories()[id].end
    taught = [chat.taught(models.load_tokenizer(model), row, True, end) for row in test]
    request = evaluation.Request("memory", id, store.controller(id), taught)
    found = evaluation.evaluate([request], model, store.settings.recipe.max_length)
    return found[["row"]].assign(method="memory", exact=1 * (found["hits"] == found["tokens"]))


def measure(part: str, earlier: pd.DataFrame) -> pd.DataFrame:
    skill, recipe = part.split()
    rate = best_rate(earlier) if recipe == "chosen" else recipe
    changes = EARLIER if recipe == "earlier" else ONE_PASS | {"lr": float(rate)}
    train, test = unseen.draw(skill, TRAIN, test=False), unseen.draw(skill, TEST, test=True)
    with tempfile.TemporaryDirectory() as scratch:
        store = memory.Store(scratch, "quick", model=models.SMOL_135M, **changes)
        models.load(store.settings.model)  # loading is no part of a fit
        started = time.process_time()
        store.add(train, skill)
        seconds = round(time.process_time() - started, 1)
        if skill in CHOOSING:
            found = foreseen(store, skill, test)
        else:
            found = store.evaluate(skill, test).replies[["row", "method", "exact", "reply"]]
    if recipe == "earlier":  # the rivals' replies are the same whatever the recipe
        found = found[found["method"] == "memory"]
    return found.assign(skill=skill, recipe=recipe, lr=changes["lr"], cpu_seconds=seconds)


def commonest(skill: str) -> int:
    """The test rows that the commonest training answer gets right."""
    answers = Counter(row.completion for row in unseen.draw(skill, TRAIN, test=False))
    return sum(
        row.completion == max(answers, key=answers.get) for row in unseen.draw(skill, TEST, True)
    )


def show(rows: pd.DataFrame) -> None:
    recipes = rows["part"].str.split().str[1]
    rows = rows.assign(recipe=recipes.where(rows["method"] == "memory", rows["method"]))
    for name, skills in (("Chosen on", CHOOSING), ("Reported on", REPORTING)):
        own = rows[rows["skill"].isin(skills)]
        table = own.pivot_table("exact", "skill", "recipe", "sum", sort=False)
        table["commonest"] = table.index.map(commonest)
        print(f"{name} (exact replies, of {TEST} a skill):")
        print(pd.concat([table, table.sum().to_frame("all").T]), end="\n\n")
    lead = stats.mean((table["chosen"] - table["few_shot"]) / TEST)
    print(f"At a rate of {best_rate(rows)}, a memory's lead over four examples is")
    print(f"{stats.text(lead, '+.0%')}, with the skill as the unit.")
    seconds = rows[rows["lr"] == best_rate(rows)].groupby("skill")["cpu_seconds"].first()
    spread = f"{seconds.min():.0f} to {seconds.max():.0f} s"
    print(f"A fit takes {spread} of CPU time, and {seconds.mean():.0f} s over the ten skills.")


if __name__ == "__main__":
    out = Path(sys.argv[1]) if sys.argv[1:] else paths.recorded("memory/defaults")
    plan = {"model": models.SMOL_135M, "rows": [TRAIN, TEST], "recipe": ONE_PASS}
    parts = [f"{skill} {rate}" for rate in RATES for skill in CHOOSING]
    parts += [f"{skill} {recipe}" for recipe in ("chosen", "earlier") for skill in REPORTING]
    command = "python benchmarks/memory_defaults.py FOLDER"
    show(recordings.record(out, command, plan, parts, measure).rows)
