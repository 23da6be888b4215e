"""The small tasks that the notebooks teach with. They always run on our small model."""

import itertools
import random
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import models
from memfront.core.models import ModelSpec
from memfront.core.profiles import Profile
from memfront.memory import retrieval
from memfront.memory.controller import Controller, Identity
from memfront.memory.gates import attach
from memfront.memory.model import evaluation
from memfront.memory.protocol import benchmark
from memfront.memory.protocol.results import Results
from memfront.memory.settings import Settings
from memfront.memory.store import Store
from memfront.memory.tasks import generated
from memfront.memory.tasks.examples import Example, Task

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
    model, tokenizer = models.load(spec)
    prompts, replies = [example.prompt for example in examples], as_table(examples)
    batch = tokenizer(prompts, padding=True, padding_side="left", return_tensors="pt")
    for label, controller in controllers.items():
        with attach(model, controller):
            written = model.generate(**batch.to(model.device), max_new_tokens=12, do_sample=False)
        texts = tokenizer.batch_decode(written[:, batch.input_ids.shape[1] :], True)
        replies[label] = [text.strip().partition("\n")[0] for text in texts]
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


def trial(chosen: Settings, shots: int, seed: int) -> pd.DataFrame:
    """Replies to six unseen dates: from the model alone, after examples, and with a memory."""
    rows = as_table(dates(seed)).set_axis(["question", "answer"], axis="columns")
    rows["question"] = "Write " + rows["question"].str.removesuffix(" ->") + " in ISO form."
    with tempfile.TemporaryDirectory() as folder:
        train, test = Path(folder, "train.csv"), Path(folder, "test.csv")
        rows[:32].to_csv(train, index=False)
        rows[-6:].to_csv(test, index=False)
        store = Store(Path(folder, "store"), model=chosen.model, steps=chosen.recipe.steps)
        store.add(train, "dates")
        replies = store.evaluate("dates", test, shots, max_new_tokens=14).replies
    labels = {"base": "the model alone", "few_shot": "with examples", "memory": "with the memory"}
    table = replies.pivot(index="expected", columns="method", values="reply")[list(labels)]
    table = table.replace("\n+", " ⏎ ", regex=True).rename(columns=labels)
    return table.rename_axis(index="right answer", columns=None)


def colliding(chosen: Settings, seed: int) -> Results:
    """The benchmark on two tasks with the same kind of story, which one adds and one multiplies."""
    drawn = generated.task("words", 96, 18, random.Random(seed), disjoint=True)

    def multiplied(story: Example) -> Example:
        who, _, a, what, _, _, b, *_ = story.prompt.replace(".", "").split()
        product = int(a) * int(b)
        return replace(story, completion=f" {who} has {a}*{b}={product} {what}. #### {product}")

    adding = Task("adding", "Stories", drawn.train[::3], drawn.evaluation[::3])
    train, test = (tuple(map(multiplied, rows[2::3])) for rows in (drawn.train, drawn.evaluation))
    plain = chosen.change(retrieval_method="lexical", retrieval_compare_methods=())
    tasks = [adding, Task("multiplying", "Stories", train, test)]
    return benchmark.run(plain.change(train_batch_size=2), tasks)


def long_and_short_choices(chosen: Settings) -> list[pd.DataFrame]:
    """Scored rows of the same questions: with the right choice as a sentence, and as a word."""
    kinds = {"metal": ["tin", "zinc"], "fruit": ["plum", "pear"], "animal": ["goat", "fox"]}
    kinds["vehicle"] = ["bus", "tram"]
    questions: dict[str, list[Example]] = {"long": [], "short": []}
    for kind, number in itertools.product(kinds, range(2)):
        offered, right = [members[number] for members in kinds.values()], kinds[kind][number]
        prompt = f"Which is a kind of {kind}: {', '.join(offered)}?\nAnswer:"
        for case, tail in {"long": f" is a kind of {kind}", "short": ""}.items():
            choices = tuple(f" {word}{tail if word == right else ''}" for word in offered)
            questions[case].append(Example(prompt, f" {right}{tail}", choices))
    asked = [evaluation.Request(case, "kinds", None, rows) for case, rows in questions.items()]
    scored = evaluation.by_row(evaluation.evaluate(asked, chosen.model, chosen.recipe.max_length))
    return [scored.loc[case] for case in questions]
