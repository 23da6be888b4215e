"""The paper's protocol: fit a memory for each task, retrieve, and score every condition."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import files, models, recordings
from memfront.core.errors import InputError, RunError
from memfront.memory.controller import Controller, compose
from memfront.memory.model import fitting
from memfront.memory.model.evaluation import Request, evaluate
from memfront.memory.protocol import controls, leakage, results
from memfront.memory.protocol.results import Results, document
from memfront.memory.retrieval import Hit, Index
from memfront.memory.settings import TEXT_MODES, Retrieval, Settings
from memfront.memory.store import Store
from memfront.memory.tasks import benchmarks
from memfront.memory.tasks.examples import NAME, Task, lines_of, preamble_of

RESERVED = ("pooled", benchmarks.OFF_TOPIC)


def run(settings: Settings, tasks: Sequence[Task] | None = None, command: str = "") -> Results:
    """Run the benchmark on the tasks that `settings` name, or on a list of `tasks`.

    `command` is noted in the manifest. Each piece of model work is cached as it finishes, so
    running again resumes.
    """
    if callable(settings.retrieval.retrieval_method):
        raise InputError("run with a named retriever, and give yours to the results' `retrieve`")
    tasks = benchmarks.load(settings) if tasks is None else list(tasks)
    _check(tasks)
    settings = replace(settings, model=models.resolve(settings.model))
    model, recipe = settings.model, settings.recipe

    # The cheap steps go first, so that a bad row or embedder stops the run before any fit.
    scores, embedder = _retrieval_scores(tasks, settings)
    base = [Request("base", t.name, None, t.evaluation, settings.choice_acc) for t in tasks]
    evaluate(base, model, recipe.max_length)

    jobs = [fitting.Job(task.name, model, recipe, task.train) for task in tasks]
    jobs += controls.jobs(tasks, settings)
    fits = dict(zip((job.name for job in jobs), fitting.fit_all(jobs), strict=True))
    controllers = {name: fit.controller for name, fit in fits.items()}
    memories = {task.name: controllers[task.name] for task in tasks}
    # Evaluated apart, so that adding a control repeats none of the protocol's cached work.
    parts = (
        base + requests(tasks, memories, scores, settings),
        _on_training_rows(tasks, memories) if settings.train_nll else [],
        controls.requests(tasks, controllers, settings),
    )
    frames = [evaluate(part, model, recipe.max_length) for part in parts if part]
    losses = pd.concat(frames, ignore_index=True)

    manifest = recordings.manifest(
        command or "memfront.memory.run",
        settings=settings.shareable(),
        embedder=embedder,
        tasks={task.name: _describe(task) for task in tasks},
        fits={
            name: {"truncated_rows": fit.truncated, "cpu_seconds": round(fit.seconds, 1)}
            for name, fit in fits.items()
        },
    )
    steps = [(n, i, round(loss, 6)) for n, fit in fits.items() for i, loss in enumerate(fit.losses)]
    curves = pd.DataFrame(steps, columns=["memory", "step", "loss"])
    answers = controls.answers(tasks, controllers, settings)
    return Results(manifest, controllers, losses, scores, leakage.audit(tasks), curves, answers)


def save(found: Results, tasks: Sequence[Task], folder: files.PathLike) -> None:
    """Write the numbers, and the parts of a run that hold text: its rows, and a store to ask."""
    folder, settings = Path(folder), found.settings
    found.save(folder)
    store = Store(folder / "store")
    for memory in store.memories().values():
        if "benchmark" in memory.document.tags:
            store.remove(memory.id)
    for task in tasks:
        indexed = document(task, settings.retrieval)
        frame: dict[str, Any] = {"template": task.template, "lines": lines_of(task.train)}
        frame["preamble"] = preamble_of(task.train + task.evaluation)
        store.put(found.memories[task.name], indexed, settings.model.name, **frame)
        for split, rows in (("train", task.train), ("evaluation", task.evaluation)):
            text = "".join(json.dumps(example.record()) + "\n" for example in rows)
            files.write_text(folder / "tasks" / f"{task.name}.{split}.jsonl", text)


def _check(tasks: Sequence[Task]) -> None:
    names = [task.name.casefold() for task in tasks]  # they become file names
    for task in tasks:
        if not re.fullmatch(NAME, task.name) or task.name.casefold() in RESERVED:
            raise InputError(
                f"cannot call a task {task.name!r}: use letters, digits, spaces, _ and -, "
                f"and neither {' nor '.join(RESERVED)}"
            )
        if names.count(task.name.casefold()) > 1:
            raise InputError(f"two tasks are called {task.name!r}")
        if not task.train or not task.evaluation:
            raise InputError(f"{task.name} needs both training and evaluation rows")


def _retrieval_scores(
    tasks: Sequence[Task], settings: Settings
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Every kind of query against every text mode, and the embedder's name or its error."""
    options = settings.retrieval
    if not options.needs_embedder and set(settings.retrieval_compare_methods) <= {"lexical"}:
        return _score_queries(tasks, options, None), {"error": "no embedder was asked for"}
    try:
        embedder = models.resolve(settings.embedder)
        facts = {"name": embedder.name, "revision": embedder.revision}
        return _score_queries(tasks, options, embedder), facts
    except (InputError, RunError) as error:
        if options.needs_embedder:
            raise
        return _score_queries(tasks, options, None), {"error": str(error)}


def _score_queries(
    tasks: Sequence[Task], options: Retrieval, embedder: models.ModelSpec | None
) -> pd.DataFrame:
    lines = []
    for mode in TEXT_MODES:
        documents = tuple(document(t, replace(options, memory_text_mode=mode)) for t in tasks)
        index = Index(documents, embedder, options.embedding_batch_size)
        for kind, pairs in results.queries_of(tasks).items():
            scores = index.scores([text for _, text in pairs])
            lines.append(results.score_lines(mode, kind, [owner for owner, _ in pairs], scores))
        training, owners = index.training_scores()
        lines += [results.score_lines(mode, "training", owners, training)] if owners else []
    return pd.concat(lines, ignore_index=True)


def requests(
    tasks: Sequence[Task],
    memories: Mapping[str, Controller],
    scores: pd.DataFrame,
    settings: Settings,
) -> list[Request]:
    def recalled(hits: Sequence[Hit]) -> Controller | None:
        chosen = [memories[hit.id] for hit in hits]
        return compose(chosen, [hit.weight for hit in hits]) if hits else None

    by_descriptor = results.search(scores, settings.retrieval, "descriptor").set_index("task")
    by_query = results.search(scores, settings.retrieval, "authors")
    everything, choices, found = compose(list(memories.values())), settings.choice_acc, []
    for task in tasks:
        name, rows = task.name, task.evaluation
        whole = {
            "gold_memory": memories[name],
            "retrieved_descriptor_memory": recalled(by_descriptor["hits"][name]),
            "composed_all_memories": everything,
        }
        found += [Request(condition, name, c, rows, choices) for condition, c in whole.items()]
        for row, hits in enumerate(by_query["hits"][by_query["task"] == name]):
            one = rows[row : row + 1]
            found.append(Request("retrieved_query_memory", name, recalled(hits), one, choices, row))
        # The cross-task table needs only the right completion's loss.
        found += [Request(f"memory:{id}", name, c, rows, False) for id, c in memories.items()]
    return found


def _on_training_rows(tasks: Sequence[Task], memories: Mapping[str, Controller]) -> list[Request]:
    before = [Request("train_before", t.name, None, t.train, False) for t in tasks]
    return before + [
        Request("train_after", t.name, memories[t.name], t.train, False) for t in tasks
    ]


def _describe(task: Task) -> dict[str, Any]:
    return {
        "descriptor": task.descriptor,
        "note": task.note,
        "data_hash": results.data_hash(task),
        "train_ids": [example.id for example in task.train],
    }
