"""How much of a memory's gain is format? Fit it again on answers that say nothing of the rows."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from memfront.core import models
from memfront.core.profiles import Profile
from memfront.memory.model import fitting
from memfront.memory.model.evaluation import Request, by_row, evaluate
from memfront.memory.settings import Settings
from memfront.memory.tasks import benchmarks
from memfront.memory.tasks.examples import Example, fingerprint


def shuffle_labels(rows: Sequence[Example], rng: random.Random) -> tuple[Example, ...]:
    """Deal the right choices' positions out again. Each answer stays one of its row's choices."""
    places = [row.choices.index(row.completion) for row in rows]
    rng.shuffle(places)
    return tuple(
        replace(row, completion=row.choices[place % len(row.choices)], label="")
        for row, place in zip(rows, places, strict=True)
    )


@dataclass(frozen=True)
class Shuffled:
    """The rows and the recipe are those of the benchmark at the same profile."""

    settings: Settings
    tasks: tuple[str, ...] = ("arc_easy", "boolq")
    shuffles: int = 2

    @classmethod
    def of(cls, profile: Profile) -> "Shuffled":
        if profile.real_data:
            return cls(Settings.for_profile(profile))
        return cls(Settings.for_profile(profile, tasks=("mc", "yesno")), ("mc", "yesno"))

    @property
    def parts(self) -> list[str]:
        return list(self.tasks)

    def measure(self, part: str) -> pd.DataFrame:
        """A line for each evaluation row under `base`, `memory` and each `shuffled` fit."""
        (task,) = benchmarks.load(self.settings, only=[part])
        model, recipe = models.resolve(self.settings.model), self.settings.recipe
        training = {"memory": task.train}
        for seed in range(self.shuffles):
            training[f"shuffled {seed}"] = shuffle_labels(task.train, random.Random(seed))
        fits = fitting.fit_all([fitting.Job(part, model, recipe, t) for t in training.values()])
        controllers = dict(zip(training, (fit.controller for fit in fits), strict=True))
        requests = [Request("base", part, None, task.evaluation)]
        requests += [Request(name, part, c, task.evaluation) for name, c in controllers.items()]
        rows = by_row(evaluate(requests, model, recipe.max_length)).reset_index()
        rows["row"] = [fingerprint(task.evaluation[i].prompt) for i in rows["row"]]
        rows["right"] = rows["choice_acc_len_norm"].astype(int)
        return rows[["task", "condition", "row", "loss", "tokens", "right"]]
