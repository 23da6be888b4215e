"""How much of a memory's gain is format? Fit it again on answers that say nothing of the rows."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

from memfront.core import models
from memfront.core.profiles import Profile
from memfront.memory.model import fitting
from memfront.memory.model.evaluation import Request, by_row, evaluate, picks
from memfront.memory.settings import Settings
from memfront.memory.tasks import benchmarks
from memfront.memory.tasks.examples import Example, Task, after_shots, fingerprint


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

    @property
    def fits(self) -> int:
        return len(self.tasks) * (1 + self.shuffles)

    @property
    def scored(self) -> int:
        return len(self.tasks) * (2 + self.shuffles) * self.settings.eval_per_task

    def data(self) -> list[Task]:
        return benchmarks.load(self.settings, only=self.tasks)

    def measure(self, part: str, earlier: pd.DataFrame) -> pd.DataFrame:
        """A line for each evaluation row under `base`, `memory` and each `shuffled` fit."""
        (task,) = benchmarks.load(self.settings, only=[part])
        training: dict[str, tuple[Example, ...]] = {"base": (), "memory": task.train}
        for seed in range(self.shuffles):
            training[f"shuffled {seed}"] = shuffle_labels(task.train, random.Random(seed))
        return pd.concat(_scored(self.settings, task, *pair) for pair in training.items())


@dataclass(frozen=True)
class Skill:
    """The same question on a model that can learn. A seed draws the training rows and a shuffle."""

    settings: Settings
    seeds: int = 3
    shots: int = 4

    @classmethod
    def of(cls, profile: Profile) -> "Skill":
        if not profile.real_data:
            return cls(Settings.for_profile(profile, tasks=("mc", "yesno")), 2)
        sizes = {"train_per_task": 64, "eval_per_task": 200, "steps": 32, "train_batch_size": 2}
        larger = {"model": models.SMOL_1_7B} if profile.name == "full" else {}
        chosen = sizes | {"lr": 0.05, "max_length": 2048} | ({} if profile.models else larger)
        return cls(Settings.for_profile(profile, tasks=("arc_easy", "boolq"), **chosen))

    @property
    def parts(self) -> list[str]:
        seeded = product(range(self.seeds), self.settings.tasks, ("memory", "shuffled", "few_shot"))
        base = [f"{task} base 0" for task in self.settings.tasks]
        return base + [f"{task} {condition} {seed}" for seed, task, condition in seeded]

    @property
    def fits(self) -> int:
        return 2 * self.seeds * len(self.settings.tasks)

    @property
    def scored(self) -> int:
        return len(self.parts) * self.settings.eval_per_task

    def data(self) -> list[Task]:
        return benchmarks.load(self.settings)

    def measure(self, part: str, earlier: pd.DataFrame) -> pd.DataFrame:
        name, condition, seed = part.split()
        (task,) = benchmarks.load(self.settings, only=[name])  # every seed has these held-out rows
        (drawn,) = benchmarks.load(replace(self.settings, seed=int(seed)), only=[name])
        shuffled = shuffle_labels(drawn.train, random.Random(int(seed)))
        train = {"memory": drawn.train, "shuffled": shuffled}.get(condition, ())
        shots = drawn.train[: self.shots] if condition == "few_shot" else ()
        return _scored(self.settings, task, condition, train, shots).assign(seed=int(seed))


def _scored(
    settings: Settings,
    task: Task,
    condition: str,
    train: tuple[Example, ...],
    shots: Sequence[Example] = (),
) -> pd.DataFrame:
    """A line for each evaluation row, under a memory of `train` if there is any."""
    model, recipe = models.resolve(settings.model), settings.recipe
    job = fitting.Job(task.name, model, recipe, train)
    controller = fitting.fit_all([job])[0].controller if train else None
    request = Request(condition, task.name, controller, after_shots(task.evaluation, shots))
    losses = evaluate([request], model, recipe.max_length)
    rows = by_row(losses).reset_index().assign(**picks(losses).reset_index(drop=True))
    rows["row"] = [fingerprint(example.prompt) for example in task.evaluation]
    rows["right"] = rows["choice_acc_len_norm"].astype(int)
    columns = ["task", "condition", "row", "loss", "tokens", "right", "choices", "gold", "picked"]
    return rows[columns].assign(gates=len(controller.raw) if controller else 0)
