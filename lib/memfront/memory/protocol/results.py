"""What a run measured, row by row. Every table and figure is derived from this, with no model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import files, paths, recordings
from memfront.memory import retrieval
from memfront.memory.controller import Controller
from memfront.memory.model.evaluation import by_row
from memfront.memory.retrieval import SCORERS, Scores
from memfront.memory.settings import Settings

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
        """`by_row(self.losses)`."""
        return by_row(self.losses)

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
    scores = Scores(ids, *(chosen[name].to_numpy(float).reshape(-1, len(ids)) for name in SCORERS))
    return scores, chosen[["task", "row"]].iloc[:: len(ids)].reset_index(drop=True)


def search(
    lines: pd.DataFrame, options: retrieval.Retrieval, kind: str, without: str = ""
) -> pd.DataFrame:
    """The task, row and hits of every query of one kind, as if `without` had never been stored."""
    mode = options.memory_text_mode
    (scores, queries), floors = scores_of(lines, mode, kind), None
    if options.abstain:
        training, owners = scores_of(lines, mode, "training")
        floors = retrieval.floors(training.without(without), list(owners["task"]))
    return queries.assign(
        hits=pd.Series(scores.without(without).hits(options, floors), dtype=object)
    )
