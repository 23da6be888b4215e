"""Controls that tell a memory from mere formatting. Each one asks for more fits or more passes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import pandas as pd

from memfront.core import parallel
from memfront.core.models import ModelSpec
from memfront.memory.controller import Controller, compose
from memfront.memory.model.evaluation import Request
from memfront.memory.model.fitting import Job
from memfront.memory.settings import Settings
from memfront.memory.tasks import generated
from memfront.memory.tasks.benchmarks import OFF_TOPIC
from memfront.memory.tasks.examples import Example, Task, after_shots
from memfront.memory.tasks.marking import is_correct

MAX_NEW_TOKENS = 200
SPARE_TOKENS = 8  # that a reply may have beyond the longest training answer
PROMPTS_A_UNIT = 24


def jobs(tasks: Sequence[Task], settings: Settings) -> list[Job]:
    """The fits that the chosen controls need."""
    found, model, recipe = [], settings.model, settings.recipe
    if "pooled" in settings.controls:
        # One memory's budget, with the tasks taking turns. A batch holds a single task, or the
        # token mean would let long completions drown the one-token ones.
        own = [Job(task.name, model, recipe, task.train) for task in tasks]
        turns = zip_longest(*(map(job.batch, range(job.batches)) for job in own), fillvalue=())
        found.append(Job("pooled", model, recipe, tuple(chain(*chain(*turns)))))
    if "gates" in settings.controls:
        steps = settings.control_steps or recipe.steps
        sparse = replace(recipe, gates=settings.control_gates, steps=steps)
        for task in [task for task in tasks if task.name in settings.control_tasks] or tasks:
            found.append(Job(f"scored_gates.{task.name}", model, sparse, task.train))
            found.append(Job(f"random_gates.{task.name}", model, sparse, task.train, settings.seed))
    return found


def requests(
    tasks: Sequence[Task], controllers: Mapping[str, Controller], settings: Settings
) -> list[Request]:
    """The passes that the chosen controls need."""
    found, memories = [], {task.name: controllers[task.name] for task in tasks}
    shared = {"pooled": controllers["pooled"]} if "pooled" in settings.controls else {}
    if "composition" in settings.controls:
        shared["composed_mean"] = compose(list(memories.values()), rule="mean")
        shared["composed_ties"] = compose(list(memories.values()), rule="ties")
    for task in tasks:
        rows, chosen = _rows(task, settings), dict(shared)
        for kind in ("scored_gates", "random_gates"):
            if f"{kind}.{task.name}" in controllers:
                chosen[kind] = controllers[f"{kind}.{task.name}"]
        found += [Request(c, task.name, chosen[c], rows, settings.choice_acc) for c in chosen]
        if "two_shot" in settings.controls:
            prompted = after_shots(rows, task.train[:2])
            found.append(Request("two_shot", task.name, None, prompted, settings.choice_acc))
    if "off_topic" in settings.controls:
        rows = generated.OFF_TOPIC[: settings.control_rows or None]
        found.append(Request("base", OFF_TOPIC, None, rows))
        found += [Request(f"memory:{id}", OFF_TOPIC, c, rows) for id, c in memories.items()]
    return found


def _rows(task: Task, settings: Settings) -> tuple[Example, ...]:
    return task.evaluation[: settings.control_rows or None]


def answers(
    tasks: Sequence[Task], controllers: Mapping[str, Controller], settings: Settings
) -> pd.DataFrame:
    """Whether the greedy reply to each row is right, with no memory and with the task's own."""
    asked, units = [], []
    for task in tasks:
        if "answers" not in settings.controls or task.grading == "none":
            continue
        rows, longest = _rows(task, settings), max((e.completion for e in task.train), key=len)
        for condition, controller in (("base", None), ("gold_memory", controllers[task.name])):
            asked += [(condition, task, row, example) for row, example in enumerate(rows)]
            for start in range(0, len(rows), PROMPTS_A_UNIT):
                prompts = [example.prompt for example in rows[start : start + PROMPTS_A_UNIT]]
                units.append((settings.model, controller, prompts, longest))
    replies = chain(*parallel.map(_reply, units, label="generating"))
    lines = [
        (condition, task.name, row, int(is_correct(reply, example, task.grading)))
        for (condition, task, row, example), reply in zip(asked, replies, strict=True)
    ]
    return pd.DataFrame(lines, columns=["condition", "task", "row", "correct"])


def _reply(unit: tuple[ModelSpec, Controller | None, list[str], str]) -> list[str]:
    from memfront.memory.model import gated

    spec, controller, prompts, longest = unit
    model = gated.load(spec)
    room = min(len(model.ids(longest)) + SPARE_TOKENS, MAX_NEW_TOKENS)
    return [reply.text for reply in model.generate(prompts, controller, room)]
