"""The runs that the notebooks show: generated tasks, the real benchmarks, and provoked faults."""

import random
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from memfront.core import models, paths
from memfront.core.profiles import Profile
from memfront.memory import benchmark, catalog, diagnostics, estimates, fitting, generated, leakage
from memfront.memory.controller import compose
from memfront.memory.diagnostics import Reading
from memfront.memory.evaluation import Request, by_row, evaluate
from memfront.memory.results import Results
from memfront.memory.settings import CONTROLS, Settings
from memfront.memory.tasks import Example, Task


def generated_settings(profile: Profile, seed: int = 0, controls: Sequence[str] = ()) -> Settings:
    """`quick`'s tasks and sizes (or `smoke`'s), on the model and device that the user chose."""
    small = profile if profile.smoke else replace(profile, name="quick", data_dir=None)
    return Settings.for_profile(small, seed=seed, disjoint=True, controls=tuple(controls))


def on_benchmarks(profile: Profile, seed: int = 0) -> tuple[Results, str]:
    """The run on the five real benchmarks, and whether it is `computed` or `recorded`."""
    if profile.real_data:
        return benchmark.run(
            Settings.for_profile(profile, seed=seed, controls=CONTROLS)
        ), "computed"
    return Results.load(paths.recorded("memory")), "recorded"


def recipe_table(**runs: Settings) -> pd.DataFrame:
    """The settings in which any of the runs differs from the authors'."""
    every = {"authors": Settings(), **runs}
    names = ["model", "dtype", "train_per_task", "eval_per_task", "steps", "train_batch_size", "lr"]
    names += ["gates", "max_log_gate", "l2", "retrieval_method", "memory_text_mode", "top_k"]
    table = pd.DataFrame({run: {n: str(s.flat()[n]) for n in names} for run, s in every.items()})
    table.loc["model"] = [name.rpartition("/")[2] for name in table.loc["model"]]
    return table[table.nunique(axis=1) > 1].rename_axis("setting")


def gate_sweep(settings: Settings, counts: Sequence[int]) -> pd.DataFrame:
    """Token accuracy and NLL against the number of gates, scored or random, on one task.

    Every fit has the short recipe of the `gates` control.
    """
    tasks, model = catalog.load(settings), models.resolve(settings.model)
    task = next((task for task in tasks if task.name in settings.control_tasks), tasks[0])
    short = replace(settings.recipe, steps=settings.control_steps or settings.recipe.steps)
    jobs = {("all", short.gates): fitting.Job(task.name, model, short, task.train)}
    for kind, seed in (("scored", None), ("random", settings.seed)):
        for n in counts:
            recipe, name = replace(short, gates=n), f"{kind}_gates.{task.name}"
            jobs[kind, n] = fitting.Job(name, model, recipe, task.train, seed)
    fits = dict(zip(jobs, fitting.fit(list(jobs.values())), strict=True))
    controllers = {("none", 0): None} | {key: fit.controller for key, fit in fits.items()}
    held_out = task.evaluation[: settings.control_rows or None]
    requests = [Request(str(key), task.name, c, held_out, False) for key, c in controllers.items()]
    rows, lines = by_row(evaluate(requests, model, short.max_length)), []
    for kind in ("scored", "random"):
        for key in [("none", 0), *((kind, n) for n in counts), ("all", short.gates)]:
            controller, own = controllers[key], rows.loc[str(key)]
            gates = len(controller.positions) if controller else 0
            lines.append(
                {"task": task.name, "selection": kind, "gates": gates}
                | estimates.spread("token_acc", estimates.level(own, "hits"))
                | estimates.spread("nll", estimates.level(own))
            )
    return pd.DataFrame(lines)


def _contrast(with_fault: tuple[str, Reading], without: tuple[str, Reading]) -> pd.DataFrame:
    cases = {"present": with_fault, "absent": without}
    lines = [{"fault": fault, "case": case, **r.line()} for fault, (case, r) in cases.items()]
    return pd.DataFrame(lines)


def _stories(settings: Settings) -> tuple[Task, Task, Task]:
    """Counting stories; the same task on other rows; and a rival that multiplies the numbers."""
    n, held = settings.train_per_task, max(4, settings.eval_per_task // 2)
    drawn = generated.task("words", 3 * n, 3 * held, random.Random(settings.seed), True)
    first, twin, rival = (
        replace(drawn, name=name, train=drawn.train[i::3], evaluation=drawn.evaluation[i::3])
        for i, name in enumerate(("words", "twin", "rival"))
    )

    def multiplied(example: Example) -> Example:
        name, _, a, thing, _, _, b, *_ = example.prompt.replace(".", "").split()
        product = int(a) * int(b)
        return replace(example, completion=f" {name} has {a}*{b}={product} {thing}. #### {product}")

    train, evaluation = (tuple(map(multiplied, rows)) for rows in (rival.train, rival.evaluation))
    return first, twin, replace(rival, train=train, evaluation=evaluation)


def _short_run(settings: Settings, *tasks: Task) -> Results:
    lexical = {"retrieval_method": "lexical", "retrieval_compare_methods": ()}
    steps = min(settings.recipe.steps, 6)
    return benchmark.run(settings.change(steps=steps, controls=(), **lexical), tasks)


def provoke_lexical_failure(results: Results) -> pd.DataFrame:
    return _contrast(
        ("descriptors alone", diagnostics.lexical_failure(results, "descriptor")),
        ("with training prompts", diagnostics.lexical_failure(results, "descriptor_prompts")),
    )


def provoke_wrong_memory_harm(results: Results) -> pd.DataFrame:
    stories, twin, _ = _stories(results.settings)
    twins = _short_run(results.settings, stories, twin)
    return _contrast(
        ("unlike tasks", diagnostics.wrong_memory_harm(results)),
        ("one task, fitted twice on other rows", diagnostics.wrong_memory_harm(twins)),
    )


def provoke_saturation(results: Results) -> pd.DataFrame:
    memories = list(results.memories.values())
    return _contrast(
        ("all memories, summed", diagnostics.saturation(compose(memories))),
        ("all memories, averaged", diagnostics.saturation(compose(memories, rule="mean"))),
    )


def provoke_gate_collision(results: Results) -> pd.DataFrame:
    settings = results.settings
    stories, _, rival = _stories(settings)
    sizes = len(stories.train), len(stories.evaluation)
    code = generated.task("code", *sizes, random.Random(settings.seed), True)
    rivals, strangers = (_short_run(settings, stories, other) for other in (rival, code))
    return _contrast(
        ("one adds and one multiplies, on like stories", diagnostics.gate_collision(rivals)),
        ("stories and code", diagnostics.gate_collision(strangers)),
    )


def paper_arithmetic(disjoint: bool = False) -> pd.DataFrame:
    """The audit of the arithmetic rows that the paper's second command line draws."""
    small = Settings(tasks=("arithmetic",), train_per_task=64, eval_per_task=20, disjoint=disjoint)
    return leakage.audit(catalog.load(small))


def provoke_leakage() -> pd.DataFrame:
    return _contrast(
        ("the paper's arithmetic, drawn with replacement", diagnostics.leakage(paper_arithmetic())),
        ("the same, without replacement", diagnostics.leakage(paper_arithmetic(disjoint=True))),
    )


def provoke_choice_length_bias(results: Results) -> pd.DataFrame:
    settings = results.settings
    count = max(8, settings.eval_per_task)
    even = generated.task("mc", 1, count, random.Random(settings.seed), True).evaluation

    def wordy(example: Example) -> Example:
        kind = example.prompt.removeprefix("Which").partition(":")[0]  # " is a kind of metal"
        choices = tuple(c + kind * (c == example.completion) for c in example.choices)
        return replace(example, completion=example.completion + kind, choices=choices)

    cases = {"wordy": [wordy(example) for example in even], "even": even}
    requests = [Request(case, "mc", None, examples) for case, examples in cases.items()]
    rows = by_row(evaluate(requests, models.resolve(settings.model), settings.recipe.max_length))
    return _contrast(
        ("the right choice is a sentence", diagnostics.choice_length_bias(rows.loc["wordy"])),
        ("every choice is one word", diagnostics.choice_length_bias(rows.loc["even"])),
    )
