"""The recorded experiment, as the notebooks read it. It needs no model and no benchmark."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import paths, stats
from memfront.core.profiles import Profile
from memfront.guard.analysis import replies, summary
from memfront.guard.marking.answers import extract_answer
from memfront.guard.studies import recording, scoring, store


@dataclass(frozen=True)
class Recording:
    """The replies and marks of paper 4's experiment. `Recording.of()` gives the shipped one."""

    folder: Path

    @classmethod
    def of(cls, profile: Profile | None = None) -> "Recording":
        """The profiles `full` and `paper` compute it again, which takes hours."""
        return cls(recording.folder_for(profile or Profile()))

    @property
    def basis(self) -> str:
        return "recorded" if self.folder == paths.recorded("guard") else "computed"

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return scoring.rescore(self.folder / "scores.csv")

    def scores(self, rule: str = "paper") -> pd.DataFrame:
        """A row for each reply, marked by a built-in rule."""
        return scoring.under(self._scores, rule)

    @cached_property
    def progress(self) -> pd.DataFrame:
        """For each task, how many replies the plan asks of a model, and how many there are."""
        counts = self._scores.groupby(["task", "model"]).size().groupby("task").min()
        rows = [
            (part.name, part.problems, part.strategies, part.replies, counts.get(part.name, 0))
            for part in recording.PLAN
        ]
        return pd.DataFrame(rows, columns=["task", "problems", "strategies", "planned", "recorded"])

    def lacks(self, task: str) -> str:
        """What a task needs before it may decide a claim, or "" if its cells are full."""
        (row,) = self.progress[self.progress.task == task].itertuples()
        missing = f"{row.planned - row.recorded} of the {row.planned} planned replies on {task}"
        return f"{missing} are not recorded yet." if row.recorded < row.planned else ""

    @cached_property
    def replies(self) -> pd.DataFrame:
        """Each reply's text and marks. Only the puzzles, which are ours, come with their text."""
        lines = pd.DataFrame(recording.read(self.folder))
        lines["task"] = [*map(recording.task_name, lines.task, lines.prompts)]
        texts = lines.rename(columns={"id": "problem"})[[*scoring.PLACE, "text"]]
        marked = self.scores().merge(texts, on=scoring.PLACE)
        rows = replies.table(marked)
        posed = {row.text("id"): row for row in store.read_lines(self.folder / "puzzles.jsonl", ())}
        for name in ("question", "expected"):
            rows[name] = [posed[id].text(name) if id in posed else "" for id in rows.problem]
        answers = [extract_answer(text, "paper") for text in marked.text]
        return rows.assign(text=marked.text, answer=pd.Series(answers, dtype=object))

    def page(self) -> str:
        """The page that `guard run` writes, for this experiment."""
        scores = self.scores()
        tables = summary.summarise(scores[scores["sample"] == 0])
        notes = [
            "The benchmarks' questions and keys are not ours to publish, so ids stand for them."
        ]
        notes += filter(None, map(self.lacks, self.progress.task))
        drawn = summary.pictures(tables)
        return summary.as_page("The replies behind paper 4", tables, drawn, self.replies, notes)


def to_decide(gaps: pd.Series, claim: Any) -> str:
    """If a difference's interval straddles a limit of `claim`, how many more problems it needs."""
    found = stats.difference(gaps)
    top = claim.published if math.isnan(claim.published_high) else claim.published_high
    limits = [claim.published - claim.tolerance, top + claim.tolerance]
    distances = [abs(found.value - limit) for limit in limits if found.low < limit < found.high]
    if not distances:
        return ""
    if min(distances) < 1e-9:
        return "It lies on the claim's limit, so no number of problems is sure to decide it."
    more = len(gaps) * (((found.high - found.low) / 2 / min(distances)) ** 2 - 1)
    return (
        f"If it stays as seen, about {float(f'{max(more, 5):.2g}'):,.0f} more problems decide it."
    )
