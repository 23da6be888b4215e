"""What a run measured, row by row. Every table and figure is derived from this, with no model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import cache, files, paths, recordings
from memfront.core.errors import InputError, unknown
from memfront.memory import retrieval
from memfront.memory.controller import Controller
from memfront.memory.model.evaluation import by_row
from memfront.memory.retrieval import SCORERS, Document, Retriever, Scores
from memfront.memory.settings import Retrieval, Settings
from memfront.memory.tasks import benchmarks, generated
from memfront.memory.tasks.examples import Task

CONDITIONS = (
    "base",
    "gold_memory",
    "retrieved_descriptor_memory",
    "retrieved_query_memory",
    "composed_all_memories",
)
FRAMES = ("losses", "scores", "overlap", "curves", "answers")
_TEXT = ("condition", "task", "memory", "id")


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Numbers only: no prompt, completion or reply is kept."""

    manifest: dict[str, Any]
    controllers: dict[str, Controller]  # one a task, and those of the controls
    losses: pd.DataFrame  # condition, task, row, choice, gold, lengths, loss, tokens, hits
    scores: pd.DataFrame  # mode, kind, task, row, memory, and a cosine for each scorer
    overlap: pd.DataFrame  # task, row, id, and its overlap with training
    curves: pd.DataFrame  # memory, step, loss
    answers: pd.DataFrame  # condition, task, row, correct

    def __repr__(self) -> str:
        return f"Results({', '.join(self.tasks)} on {self.settings.model.name})"

    @cached_property
    def settings(self) -> Settings:
        return Settings().change(**self.manifest["settings"])

    @property
    def tasks(self) -> list[str]:
        return list(self.manifest["tasks"])

    @property
    def memories(self) -> dict[str, Controller]:
        return {task: self.controllers[task] for task in self.tasks}

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One line for each (condition, task, row), with its loss and whether it chose rightly."""
        return by_row(self.losses)

    def retrieve(
        self,
        retriever: str | Retriever = "hybrid",
        queries: str = "plain",
        tasks: Sequence[Task] | None = None,
    ) -> pd.DataFrame:
        """Give each evaluation row the memory that a retriever ranks first. No model is needed.

        `retriever` is a name, or a function from `Scores` to an array of (queries, memories).
        `queries` is "plain", or "authors" for theirs, which hint at the task. A function that reads
        the texts needs `tasks`, from `load_tasks`.

        There is a line for each `task` and `row`. It has the `memory` ("" for none), whether that
        is the `right` one, and the `loss` under it and the `base_loss`, summed over its `tokens`.
        """
        if queries not in ("plain", "authors"):
            raise unknown("kind of queries", queries, ["plain", "authors"])
        options = replace(self.settings.retrieval, retrieval_method=retriever, abstain=False)
        scores, found = scores_of(self.scores, options.memory_text_mode, queries)
        if tasks is not None:
            self.require_rows(tasks)
            asked = tuple(text for _, text in queries_of(tasks)[queries])
            scores = replace(scores, texts=(asked, tuple(document(t, options) for t in tasks)))
        found["memory"] = [hits[0].id if hits else "" for hits in scores.hits(options)]
        found["right"] = (found["memory"] == found["task"]).astype(int)
        used = ("memory:" + found["memory"]).replace("memory:", "base")
        under = self.rows.loc[list(zip(used, found["task"], found["row"], strict=True))]
        base = self.rows.loc["base"].loc[under.index.droplevel("condition")]
        return found.assign(
            loss=under["loss"].to_numpy(),
            base_loss=base["loss"].to_numpy(),
            tokens=base["tokens"].to_numpy(),
        )

    def load_tasks(self, data_dir: files.PathLike | None = None) -> list[Task]:
        """The run's rows, read again from `data_dir` or from the hub. Other rows are refused."""
        tasks = benchmarks.load(self.settings.change(data_dir=data_dir and str(data_dir)))
        self.require_rows(tasks)
        return tasks

    def require_rows(self, tasks: Sequence[Task]) -> None:
        hashes = [facts["data_hash"] for facts in self.manifest["tasks"].values()]
        if hashes != [data_hash(task) for task in tasks]:
            raise InputError("this run was made on other rows than these; give the same data")

    def save(self, folder: files.PathLike) -> None:
        """The manifest goes last, so that a folder with one is complete."""
        folder = Path(folder)
        (folder / "manifest.json").unlink(missing_ok=True)
        for name, controller in self.controllers.items():
            controller.save(folder / "controllers" / f"{name}.safetensors")
        for name in FRAMES:
            files.write_csv(folder / "rows" / f"{name}.csv", getattr(self, name))
        files.write_json(folder / "manifest.json", self.manifest)

    @classmethod
    def load(cls, folder: files.PathLike) -> "Results":
        """Open the `folder` that `memfront memory run` or `save` wrote."""
        folder = Path(folder)
        manifest = recordings.read_manifest(folder / "manifest.json")
        stored = {name: folder / "controllers" / f"{name}.safetensors" for name in manifest["fits"]}
        frames = (recordings.read_csv(folder / "rows" / f"{name}.csv", _TEXT) for name in FRAMES)
        return cls(
            manifest, {name: Controller.load(path) for name, path in stored.items()}, *frames
        )

    @classmethod
    def recorded(cls) -> "Results":
        """Our run of the `full` profile on the five benchmarks, with every control."""
        return cls.load(paths.recorded("memory"))


def data_hash(task: Task) -> str:
    return cache.digest([(e.prompt, e.completion) for e in task.train + task.evaluation])


def document(task: Task, options: Retrieval) -> Document:
    found = Document.of(task.name, task.descriptor, task.train, options)
    return replace(found, tags=(task.name, "benchmark"))


def queries_of(tasks: Sequence[Task]) -> dict[str, list[tuple[str, str]]]:
    """The queries of each kind, each after the name of its task."""
    return {
        "authors": [(t.name, e.authors_query) for t in tasks for e in t.evaluation],
        "plain": [(t.name, e.plain_query) for t in tasks for e in t.evaluation],
        "descriptor": [(t.name, t.descriptor) for t in tasks],
        benchmarks.OFF_TOPIC: [(benchmarks.OFF_TOPIC, e.prompt) for e in generated.OFF_TOPIC],
    }


def score_lines(mode: str, kind: str, owners: list[str], scores: Scores) -> pd.DataFrame:
    """Scores as lines of `Results.scores`; `owners` names each query's task."""
    queries = pd.DataFrame({"mode": mode, "kind": kind, "task": owners})
    queries["row"] = queries.groupby("task").cumcount()
    lines = queries.merge(pd.DataFrame({"memory": scores.ids}), how="cross")
    return lines.assign(**{name: getattr(scores, name).ravel().round(6) for name in SCORERS})


def scores_of(lines: pd.DataFrame, mode: str, kind: str) -> tuple[Scores, pd.DataFrame]:
    """The inverse of `score_lines`: the scores, and the task and row of each query."""
    ids = tuple(lines["memory"].unique())
    chosen = lines[(lines["mode"] == mode) & (lines["kind"] == kind)]
    cosines = {name: chosen[name].to_numpy(float).reshape(-1, len(ids)) for name in SCORERS}
    scores = Scores(ids, **cosines)
    return scores, chosen[["task", "row"]].iloc[:: len(ids)].reset_index(drop=True)


def search(lines: pd.DataFrame, options: Retrieval, kind: str, without: str = "") -> pd.DataFrame:
    """The task, row and hits of every query of one kind, as if `without` had never been stored."""
    mode = options.memory_text_mode
    scores, queries = scores_of(lines, mode, kind)
    floors = None
    if options.abstain:
        training, owners = scores_of(lines, mode, "training")
        floors = retrieval.floors(training.without(without), list(owners["task"]))
    return queries.assign(
        hits=pd.Series(scores.without(without).hits(options, floors), dtype=object)
    )
