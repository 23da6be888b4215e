"""Do memories of look-alike tasks collide? Sum each with its like, and with an unlike one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from memfront.core import models
from memfront.core.profiles import Profile
from memfront.memory.controller import compose
from memfront.memory.model import fitting
from memfront.memory.model.evaluation import Request, by_row, evaluate
from memfront.memory.settings import Settings
from memfront.memory.tasks import benchmarks
from memfront.memory.tasks.examples import Task, fingerprint

# Of the four tasks, 0 and 1 are halves of one benchmark, and 2 and 3 are kin.
PARTNERS = {"alike": (1, 0, 3, 2), "unlike": (2, 3, 0, 1)}


@dataclass(frozen=True)
class Lookalikes:
    """`settings.tasks` are the benchmark to halve, then two that are kin. A seed draws the rows."""

    settings: Settings
    seeds: int = 3

    @classmethod
    def of(cls, profile: Profile) -> "Lookalikes":
        if profile.real_data:
            tasks = ("mbpp", "arc_easy", "arc_challenge")
            return cls(Settings.for_profile(profile, tasks=tasks, eval_per_task=32))
        return cls(Settings.for_profile(profile, tasks=("code", "mc", "yesno")), 2)

    @property
    def parts(self) -> list[str]:
        return [f"seed {seed}" for seed in range(self.seeds)]

    @property
    def fits(self) -> int:
        return 4 * self.seeds

    @property
    def scored(self) -> int:
        return self.fits * (1 + len(PARTNERS)) * self.settings.eval_per_task

    def data(self) -> list[Task]:
        return [task for seed in range(self.seeds) for task in self.tasks(seed)]

    def tasks(self, seed: int) -> list[Task]:
        settings = replace(self.settings, seed=seed)
        sizes = settings.train_per_task, settings.eval_per_task
        doubled = replace(settings, train_per_task=2 * sizes[0], eval_per_task=2 * sizes[1])
        (whole,) = benchmarks.load(doubled, only=settings.tasks[:1])
        halves = [
            replace(whole, name=f"{whole.name}_{letter}", train=whole.train[i::2])
            for i, letter in enumerate("ab")
        ]
        halves = [replace(t, evaluation=whole.evaluation[i::2]) for i, t in enumerate(halves)]
        return halves + benchmarks.load(settings, only=settings.tasks[1:])

    def measure(self, part: str, earlier: pd.DataFrame) -> pd.DataFrame:
        """A line for each evaluation row and partner: its loss `alone`, and under the `sum`."""
        seed = self.parts.index(part)
        tasks, model = self.tasks(seed), models.resolve(self.settings.model)
        recipe, frames = self.settings.recipe, []
        fits = fitting.fit_all([fitting.Job(t.name, model, recipe, t.train) for t in tasks])
        for i, task in enumerate(tasks):
            own, partners = fits[i].controller, {k: fits[p[i]] for k, p in PARTNERS.items()}
            applied = {kind: compose([own, fit.controller]) for kind, fit in partners.items()}
            requests = [
                Request(name, task.name, controller, task.evaluation, choices=False)
                for name, controller in {"alone": own, **applied}.items()
            ]
            rows = by_row(evaluate(requests, model, recipe.max_length)).droplevel("task")
            for kind, fit in partners.items():
                a, b = own.dense.ravel(), fit.controller.dense.ravel()
                line = {"seed": seed, "task": task.name, "partner": tasks[PARTNERS[kind][i]].name}
                line |= {"kind": kind, "cosine": a @ b / np.linalg.norm(a) / np.linalg.norm(b)}
                line["row"] = [fingerprint(example.prompt) for example in task.evaluation]
                line |= {"tokens": rows.loc["alone", "tokens"], "alone": rows.loc["alone", "loss"]}
                frames.append(pd.DataFrame(line | {"sum": rows.loc[kind, "loss"]}))
        return pd.concat(frames, ignore_index=True)
