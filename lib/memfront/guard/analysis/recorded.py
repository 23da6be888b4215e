"""The recorded experiment, as the notebooks read it. It needs no model and no benchmark."""

import re
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pandas as pd

from memfront.core import kept, recordings, stats
from memfront.core.errors import InputError
from memfront.core.profiles import Profile
from memfront.core.stats import Estimate
from memfront.guard.analysis import replies, summary
from memfront.guard.marking.answers import extract_answer
from memfront.guard.studies import experiment, placebo, recording, scoring, store
from memfront.guard.studies.experiment import N, Part


@dataclass(frozen=True)
class Recording:
    """The replies and marks of paper 4's experiment. `Recording.of()` gives the shipped one."""

    folder: Path
    others: tuple[Path, ...] = ()  # further models of the same run
    earlier: bool = False  # made by another run than this
    place: int = 0  # among a report's recordings

    @classmethod
    def of(cls, profile: Profile | None = None) -> "Recording":
        """The profiles `full` and `paper` compute it again, which takes hours."""
        first, *rest = cls.each(profile)
        return replace(first, others=tuple(r.folder for r in rest if r.basis == "computed"))

    @classmethod
    def each(cls, profile: Profile | None = None) -> list["Recording"]:
        """One for each model: a profile's own, the shipped ones, then those that it has kept."""
        profile = profile or Profile()
        own = recording.folders_for(profile) if profile.real_data else []
        folders = dict.fromkeys([*own, *recording.shipped(), *kept.found(profile, "guard")])
        return [cls(path, (), path not in own, place) for place, path in enumerate(folders)]

    @property
    def basis(self) -> str:
        return "recorded" if self.earlier or self.folder in recording.shipped() else "computed"

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        return recordings.read_manifest(self.folder / "manifest.json")

    @property
    def model(self) -> str:
        return str(next(iter(self._manifest["models"])))

    @cached_property
    def _parts(self) -> dict[str, dict[str, Any]]:
        """The manifest's rows of the plan. An earlier release gave them no name."""
        rows = [
            row if "name" in row else row | {"name": name, "asked": row["problems"], "skip": 0}
            for row in self._manifest["parts"]
            for name in [experiment.name_of(row["task"], row["prompts"])]
        ]
        return {row["name"]: row for row in rows}

    @property
    def plan(self) -> list[Part]:
        return [Part(*(row[f.name] for f in fields(Part))) for row in self._parts.values()]

    def checked(self) -> "Recording":
        """Itself, if it is of our experiment at some size, and asked the same questions as ours."""
        planned = {part.at_most(1) for part in (*experiment.PLAN, *experiment.SECOND)}
        try:
            strange = [part.name for part in self.plan if part.at_most(1) not in planned]
            for ours in map(Recording, recording.shipped()):
                for part in {*self.plan} & {*ours.plan}:
                    hashes = {r._parts[part.name].get("data_hash") for r in (self, ours)}
                    strange += [part.name] * (part.task != experiment.KNOWN and len(hashes) > 1)
        except (KeyError, TypeError):
            strange = ["its parts"]
        if strange:
            cause = f"{strange[0]} had other settings or problems than in this memfront's plan"
            raise InputError(cause, self.folder / "manifest.json")
        return self

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return scoring.rescore(*(folder / "scores.csv" for folder in (self.folder, *self.others)))

    def scores(self, rule: str = "paper") -> pd.DataFrame:
        """A row for each reply, marked by a built-in rule, or with "planned" as claims are."""
        if rule == "planned":
            return placebo.as_planned(self._scores)
        return scoring.under(self._scores, rule)

    @cached_property
    def progress(self) -> pd.DataFrame:
        """For each task, how many replies the plan asks of a model, and how many there are."""
        counts = self._scores.groupby(["task", "model"]).size().groupby("task").min()
        rows = [
            (part.name, asked, part.strategies, asked * part.each, counts.get(part.name, 0))
            for part in self.plan
            for asked in [self._parts[part.name].get("asked", part.problems)]
        ]
        return pd.DataFrame(rows, columns=["task", "problems", "strategies", "planned", "recorded"])

    def has(self, task: str) -> bool:
        """Whether the task is in this model's plan."""
        return task in self._parts

    def lacks(self, task: str) -> str:
        """What a task needs before it may decide a claim, or "" if its cells are full."""
        if not self.has(task):
            return f"The plan for {self.model} leaves out {task}."
        if "asked" not in self._parts[task]:
            return self.lacks(experiment.SCREEN)
        (row,) = self.progress[self.progress.task == task].itertuples()
        missing = f"{row.planned - row.recorded} of the {row.planned} planned replies on {task}"
        return f"{missing} are not recorded yet." if row.recorded < row.planned else ""

    @cached_property
    def outcomes(self) -> dict[str, pd.DataFrame]:
        """Those of the `model` and of the `guessers`; see `placebo.outcomes`."""
        guessed = pd.read_csv(self.folder / "placebo.csv", dtype={"problem": str})
        return {"model": placebo.outcomes(self._scores), "guessers": guessed}

    def right(self, task: str, whose: str = "model", marks: str = "right") -> pd.DataFrame:
        """The share right: [problems, cells]."""
        rows = self.outcomes[whose].query("task == @task")
        return rows.pivot(index="problem", columns="cell", values=marks)

    def gaps(self, task: str, one: str, other: str, *whose_and_marks: str) -> pd.Series:
        """By problem, 1 if only the cell `one` is right, and -1 if only the `other` is.

        A cell is a strategy, or the pick from a pool: first, majority, solver or oracle.
        """
        right = self.right(task, *whose_and_marks).reindex(columns=[one, other])
        return (right[one] - right[other]).dropna()

    def lead(self, task: str, *cells: str) -> Estimate:
        """The accuracy of the replies behind these cells, less the guessers'."""
        behind = sorted({"pool" if cell in placebo.SELECTORS else cell for cell in cells})
        ahead = (self.right(task) - self.right(task, "guessers")).reindex(columns=behind).dropna()
        counts = pd.Series([N if cell == "pool" else 1 for cell in behind], behind)
        return stats.difference(ahead @ counts / counts.sum())

    def facts(self, task: str, one: str, other: str) -> dict[str, Any]:
        """What the report needs to know of a difference, as the arguments of `report.finding`."""
        pair = {"strategy": one, "against": other} if one not in placebo.SELECTORS else {}
        return {
            "measured": stats.difference(self.gaps(task, one, other)),
            "placebo": self.gaps(task, one, other, "guessers").mean(),
            "model": self.model,
            "basis": self.basis,
            "replies": f"{self.page_name}?{urlencode({'task': task} | pair)}",
        }

    @property
    def page_name(self) -> str:
        folder = self.folder.parent if self.folder.name == "guard" else self.folder
        own = "shipped" if self.folder == recording.shipped()[0] else folder.name
        own = re.sub(r"[^\w.-]", "_", own)
        return f"guard_replies_{own}.html" if self.place else "guard_replies.html"

    @cached_property
    def replies(self) -> pd.DataFrame:
        """Each reply's text and marks. Only the puzzles, which are ours, come with their text."""
        said, posed = list[Any](), dict[str, Any]()
        for folder in (self.folder, *self.others):
            said += recording.texts(folder, Recording(folder).plan)
            if (path := folder / "puzzles.jsonl").stat().st_size:
                posed |= {row.text("id"): row for row in store.read_lines(path, ())}
        texts = pd.DataFrame(said, columns=[*scoring.PLACE, "text"])
        marked = self.scores("planned").merge(texts, on=scoring.PLACE)
        rows = replies.table(marked)
        for name in ("question", "expected"):
            rows[name] = [posed[id].text(name) if id in posed else "" for id in rows.problem]
        answers = [*map(extract_answer, marked.text, marked.rule)]
        return rows.assign(text=marked.text, answer=pd.Series(answers, dtype=object))

    def page(self, back: str = "") -> str:
        """The page that `guard run` writes, for this experiment, with a link to `back`."""
        scores = self.scores("planned")
        tables = summary.summarise(scores[scores["sample"] == 0])
        notes = [
            "The benchmarks' questions and keys are not ours to publish, so ids stand for them."
        ]
        notes += dict.fromkeys(filter(None, map(self.lacks, self.progress.task)))
        title = f"The replies of {self.model} behind paper 4"
        drawn = summary.pictures(tables)
        return summary.as_page(title, tables, drawn, self.replies, notes, back=back)


def to_decide(gaps: pd.Series, claim: Any) -> str:
    """If a difference's interval straddles a limit of `claim`, how many more problems it needs."""
    if claim.relation == "eq":
        return "The paper's figure is a sample too, and of so few problems that it fixes little."
    _, low, high = stats.difference(gaps)
    limits = [limit for limit in (claim.published, claim.published_high) if low < limit < high]
    needed = [stats.more_pairs(gaps, limit) for limit in limits]
    if None in needed:
        return "It lies on the claim's limit, so no number of problems is sure to decide it."
    more = float(f"{max(filter(None, needed), default=0):.2g}")
    return f"If it stays as seen, about {more:,.0f} more problems should decide it." if more else ""
