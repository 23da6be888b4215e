"""The small tasks that the notebooks teach with. They always run on our small model."""

import itertools
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import models
from memfront.core.models import ModelSpec
from memfront.core.profiles import Profile
from memfront.memory import retrieval
from memfront.memory.controller import Controller, Identity
from memfront.memory.model import evaluation
from memfront.memory.settings import Settings
from memfront.memory.tasks.examples import Example

MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September"]
GIVEN = ["Anna", "Ben", "Clara", "David", "Emma", "Frank", "Grace", "Henry", "Julia", "Mark"]
FAMILY = ["Stone", "Baker", "Wood", "Hill", "Young", "King", "Scott", "Green", "Price", "Ward"]


def settings(profile: Profile, **changes: Any) -> Settings:
    """A short fit, with `changes`. At the profile `smoke` it takes at most two steps."""
    usual = Settings.for_profile(replace(profile, name="quick", models=(), base_url=None))
    chosen = usual.change(train_batch_size=4, score_batches=1, **changes)
    steps = min(chosen.recipe.steps, 2) if profile.smoke else chosen.recipe.steps
    return chosen.change(model=models.resolve(chosen.model), steps=steps)


def dates(seed: int) -> list[Example]:
    """Forty dates, each to be written in ISO form."""
    days = list(itertools.product(range(1950, 2030), range(1, 10), range(1, 29)))
    return [
        Example(f"{day} {MONTHS[month - 1]} {year} ->", f" {year}-{month:02}-{day:02}\n")
        for year, month, day in random.Random(seed).sample(days, 40)
    ]


def names(seed: int) -> list[Example]:
    """Forty names, each to be written as the surname and an initial."""
    people = random.Random(seed).sample(list(itertools.product(GIVEN, FAMILY)), 40)
    return [Example(f"{first} {last} ->", f" {last}, {first[0]}.\n") for first, last in people]


def as_table(examples: Sequence[Example]) -> pd.DataFrame:
    rows = [(example.prompt, example.completion.strip()) for example in examples]
    return pd.DataFrame(rows, columns=["prompt", "right completion"])


def first_lines(
    spec: ModelSpec, controllers: Mapping[str, Controller | None], examples: Sequence[Example]
) -> pd.DataFrame:
    """The examples, and the first line of the model's greedy reply under each controller."""
    from memfront.memory.model import gated

    prompts, replies = [example.prompt for example in examples], as_table(examples)
    for label, controller in controllers.items():
        written = gated.load(spec).generate(prompts, controller, max_new_tokens=12, lines=1)
        replies[label] = [reply.text.strip().partition("\n")[0] for reply in written]
    return replies


def losses(
    chosen: Settings,
    controllers: Mapping[str, Controller | None],
    tasks: Mapping[str, Sequence[Example]],
) -> pd.DataFrame:
    """The loss a token on each of `tasks`, with a row for each of `controllers`."""
    asked = [
        evaluation.Request(name, task, controller, examples)
        for name, controller in controllers.items()
        for task, examples in tasks.items()
    ]
    rows = evaluation.evaluate(asked, chosen.model, chosen.recipe.max_length)
    totals = rows.groupby(["condition", "task"])[["loss", "tokens"]].sum()
    table = (totals["loss"] / totals["tokens"]).unstack().loc[list(controllers)]
    return table.add_prefix("loss on ").rename_axis(index="memory", columns=None)


def uniform(share: float, cap: float) -> Controller:
    """A controller for no model, whose four gates all stand at this `share` of the `cap`."""
    nothing = Identity("no model", "", "", "", n_layers=1, hidden_size=4)
    return Controller(nothing, np.arange(4), np.arctanh(np.full(4, share, np.float32)), cap)


def searched(
    filed: Mapping[str, tuple[str, ...]], queries: list[str], chosen: Settings
) -> pd.DataFrame:
    """What each of the paper's retrievers finds, among memories that are `filed` under prompts."""
    documents = [retrieval.Document(id, f"Help with {id}", texts) for id, texts in filed.items()]
    scores = retrieval.Index(tuple(documents), models.resolve(chosen.embedder)).scores(queries)
    table = {"query": queries}
    for method in ("lexical", "embedding", "hybrid"):
        found = scores.hits(replace(chosen.retrieval, retrieval_method=method))
        named = ([f"{hit.id} ({hit.score:.1f})" for hit in hits] for hits in found)
        table[method] = [", ".join(names) or "none" for names in named]
    return pd.DataFrame(table)
