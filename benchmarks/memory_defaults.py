"""How a store's default fit fares on twelve skills, beside one pass and examples in the prompt.

    python benchmarks/memory_defaults.py [FOLDER]

Each memory is fitted on 200 rows and tried on 32, whose names and values training never saw. Its
first round is a single pass over the rows. The whole takes about 15 minutes of one core, and goes
on after a stop. Without FOLDER, it prints our own recording.
"""

import random
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import memory_skills
import pandas as pd

from memfront import memory
from memfront.core import models, paths, recordings, stats
from memfront.memory.model import chat, fitting, gated
from memfront.memory.settings import ANSWERING
from memfront.memory.storage import learning
from memfront.memory.tasks import examples

TRAIN, TEST, SHOTS = 200, 32, 4
RECIPE = ANSWERING | {"steps": TRAIN // ANSWERING["train_batch_size"]}
SKILLS = (*memory_skills.LABELLING, *memory_skills.SKILLS)


def measure(skill: str, earlier: pd.DataFrame) -> pd.DataFrame:
    """The rows, their order and the recipe are those of `Store.add`, which keeps the last round."""
    settings = memory.Settings.for_profile("quick", **RECIPE)
    spec = models.resolve(settings.model)
    model = gated.load(spec)
    end = chat.end_token(model.tokenizer, chat=True)
    train = memory_skills.draw(skill, TRAIN, test=False)
    test = memory_skills.draw(skill, TEST, test=True)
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
