"""The benchmark again with stand-ins: gates dealt out at random, and an embedder that guesses."""

import random
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from memfront.core import models
from memfront.memory.controller import Controller
from memfront.memory.model.evaluation import evaluate
from memfront.memory.protocol import benchmark, controls
from memfront.memory.protocol.results import Results
from memfront.memory.settings import Settings
from memfront.memory.tasks import benchmarks

UNGATED = ("base", "two_shot")  # no stand-in changes these, so the run's own rows serve


def dealt(values: np.ndarray, seed: str) -> np.ndarray:
    """The same values in a random order, which no version of numpy changes."""
    return values[random.Random(seed).sample(range(len(values)), len(values))]


@dataclass(frozen=True)
class Placebo:
    """It is scored on the rows that the controls use."""

    settings: Settings
    real: Results

    @property
    def parts(self) -> list[str]:
        return [*self.real.tasks, benchmarks.OFF_TOPIC]

    @cached_property
    def controllers(self) -> dict[str, Controller]:
        """Each keeps its size and its saturation, and loses what it learnt."""
        return {n: replace(c, raw=dealt(c.raw, n)) for n, c in self.real.controllers.items()}

    @cached_property
    def scores(self) -> pd.DataFrame:
        real, by_meaning = self.real.scores, ("embedding", "snippets")
        return real.assign(**{name: dealt(real[name].to_numpy(), name) for name in by_meaning})

    def measure(self, part: str, earlier: pd.DataFrame) -> pd.DataFrame:
        settings, limit = self.settings, self.settings.control_rows or None
        tasks = [replace(t, evaluation=t.evaluation[:limit]) for t in benchmarks.load(settings)]
        memories = {task.name: self.controllers[task.name] for task in tasks}
        asked = benchmark.requests(tasks, memories, self.scores, settings)
        asked += controls.requests(tasks, self.controllers, settings)
        asked = [r for r in asked if r.task == part and r.condition not in UNGATED]
        return evaluate(asked, models.resolve(settings.model), settings.recipe.max_length)

    def results(self, rows: pd.DataFrame) -> Results:
        """The recorded rows as a run of their own, for the code that reads the real one."""
        real, limit = self.real.losses, self.settings.control_rows or np.inf
        same = real[real["condition"].isin(UNGATED) & (real["row"] < limit)]
        losses = pd.concat([same, rows[real.columns].astype({"row": int})], ignore_index=True)
        return replace(self.real, controllers=self.controllers, scores=self.scores, losses=losses)
