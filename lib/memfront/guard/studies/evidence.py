"""The recorded experiment, as the notebooks read it. It needs no model and no benchmark."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import functions, kept, recordings
from memfront.core.errors import InputError, unknown
from memfront.core.profiles import Profile
from memfront.core.readers import read_rows
from memfront.guard.analysis import marks, replies, summary, tables
from memfront.guard.backends.sampling import Reply
from memfront.guard.marking.answers import extract_answer
from memfront.guard.problem import Problem
from memfront.guard.studies import experiment, own_code, placebo, recording
from memfront.guard.studies.experiment import N, Part
from memfront.guard.studies.store import Replay
from memfront.guard.studies.study import Sample

# Of a problem's whole replies, and the problem without its key. It gives a score for each reply.
Selector = Callable[[list[str], Problem], Sequence[float]]


@dataclass(frozen=True)
class Recording:
    """The replies and marks of paper 4's experiment. `Recording.of()` gives the shipped one."""

    folder: Path
    earlier: bool = False  # made by another run than this
    place: int = 0  # among a report's recordings

    @classmethod
    def of(cls, profile: Profile | None = None) -> "Recording":
        """The recording for a `profile`. `full` and `paper` compute it again, which takes hours."""
        return cls.each(profile)[0]

    @classmethod
    def each(cls, profile: Profile | None = None) -> list["Recording"]:
        """One for each model: a profile's own, the shipped ones, then those that it has kept."""
        profile = profile or Profile()
        own = recording.folders_for(profile) if profile.real_data else []
        folders = dict.fromkeys([*own, *recording.shipped(), *kept.found(profile, "guard")])
        return [cls(path, path not in own, place) for place, path in enumerate(folders)]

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
        """Itself, if it is of our experiment, at any size and on any rows of the benchmarks."""
        planned = {_kind(part) for part in (*experiment.PLAN, *experiment.SECOND)}
        try:
            strange = [part.name for part in self.plan if _kind(part) not in planned]
        except (KeyError, TypeError):
            strange = ["its parts"]
        if strange:
            cause = f"{strange[0]} had other settings than in this memfront's plan"
            raise InputError(cause, self.folder / "manifest.json")
        return self

    @cached_property
    def notes(self) -> list[str]:
        """Sentences on each way in which it was not made as the shipped recording was."""
        adapted = self._manifest.get("adaptations", {}).get(self.model, [])
        notes = [f"{note[:1].upper()}{note[1:]}." for note in adapted]
        usual = {part.name: part.max_tokens for part in experiment.PLAN}
        limits = [part.max_tokens for part in self.plan if part.max_tokens != usual.get(part.name)]
        if limits:
            notes.append(f"Replies had a limit of {max(limits):,} tokens, in place of the plan's.")
        if self.folder not in recording.shipped():
            ours = pd.concat([Recording(folder)._asked for folder in recording.shipped()])
            other = self._asked[~self._asked.content.isin(ours.content)]
            tasks = [task for task in other.task.unique() if task in set(ours.task)]
            if tasks:
                notes.append(f"The questions differ from ours on {'; '.join(tasks)}.")
        missing = len(self._asked) - len(self._scores)
        if missing:
            notes.append(f"The server withheld {missing} of the replies, so they are left out.")
        return notes

    @cached_property
    def _asked(self) -> pd.DataFrame:
        rows = marks.from_rows(read_rows(self.folder / "scores.csv", marks.COLUMNS))
        return rows.assign(content=rows.content.mask(rows.content == "", rows.problem))

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return self._asked[self._asked.status != "missing"]

    def scores(self, rule: str = "paper") -> pd.DataFrame:
        """A row for each reply. `rule` is a built-in rule, or "planned" for that of the claims."""
        if rule == "planned":
            return placebo.as_planned(self._scores)
        return marks.under(self._scores, rule)

    @cached_property
    def progress(self) -> pd.DataFrame:
        """For each task, how many replies the plan asks of a model, and how many there are."""
        counts = self._asked.groupby(["task", "model"]).size().groupby("task").min()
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
        """The share right on a task, with a row for each problem and a column for each cell.

        `whose` is "model" or "guessers". `marks` is "right" for the planned rule, "strictly" for
        ours, or "disputed" for where those two differ.
        """
        rows = self.outcomes[whose].query("task == @task")
        return rows.pivot(index="problem", columns="cell", values=marks)

    def best_of_n(
        self, task: str, verifier: own_code.Function | None = None, selector: Selector | None = None
    ) -> pd.DataFrame:
        """Best-of-4 on the recorded replies, with your own way to pick. No model is asked.

        The table has a row for each way to pick, tested against the greedy reply. Yours bears
        your function's name. Either function gets the problem without its key, and the reply with
        the highest score wins. A reply that was cut off never wins over one that was not.

        Args:
            task: A task with sampled replies, such as "puzzles" or "grids".
            verifier: `verifier(reply, problem)` scores one whole reply. True or False will do.
            selector: `selector(replies, problem)` sees all four, and gives a score for each.
        """
        scores = self.scores("planned").query("model == @self.model and strategy == 'M0'")
        pooled = scores.task[scores["sample"] > 0].unique()
        if task not in pooled:
            raise unknown("task with sampled replies", task, pooled)
        if verifier and selector:
            raise InputError("give a verifier or a selector, not both")
        scores, own = scores[scores.task == task], verifier or selector
        merits = pd.Series(np.nan, scores.index)
        for name, pool in scores[scores["sample"] > 0].groupby("problem") if own else ():
            texts = [self._reply(row).text for row in pool.itertuples()]
            problem = self._puzzles[name].without_key()
            if selector:
                found = functions.numbers("selector", selector, (len(texts),), texts, problem)
            elif verifier:
                found = np.array([own_code.load(verifier)(text, problem) for text in texts])
            merits[pool.index] = np.where(pool.status == "cut_off", -np.inf, found)
        # The greedy reply goes after the pool, where it serves as the baseline.
        drawn = scores.assign(sample=(scores["sample"] - 1) % (N + 1), verifier=merits)
        table = tables.selectors(drawn, N, baseline="separate")
        names = {"verifier": functions.name_of(own), "separate": "greedy"}
        return table.assign(selector=table.selector.replace(names))

    def samples(self) -> list[Sample]:
        """The replies to the puzzles, whose keys we ship, for `score` to mark in any way.

        The replies that were sampled for Best-of-4 form a task of their own, "TASK, sampled".
        """
        found = []
        for row in self._scores[self._scores.problem.isin(self._puzzles)].itertuples():
            task, number = (f"{row.task}, sampled", row.sample - 1) if row.sample else (row.task, 0)
            place = row.model, task, self._puzzles[row.problem], row.strategy, number
            found.append(Sample(*place, self._reply(row), row.prompt, row.content, row.opening))
        return found

    @cached_property
    def _puzzles(self) -> dict[str, Problem]:
        path = self.folder / "puzzles.jsonl"
        rows = read_rows(path, ()) if path.stat().st_size else []
        return {row.text("id"): Problem.from_dict(row.fields) for row in rows}

    @cached_property
    def _said(self) -> dict[str, dict[tuple[str, str, int], Reply]]:
        return {
            name: recording.replies(self.folder, Replay(name, identity), self.plan)
            for name, identity in self._manifest["models"].items()
        }

    def _reply(self, row: Any) -> Reply:
        """The reply behind a row of the scores."""
        reply = self._said[row.model].get((row.task, row.prompt, row.sample))
        if reply is None:
            cause = (
                f"it lacks a reply to problem {row.problem} of {row.task}, which is in its scores"
            )
            raise InputError(cause, self.folder / "replies")
        return reply

    @property
    def page_name(self) -> str:
        folder = self.folder.parent if self.folder.name == "guard" else self.folder
        own = "shipped" if self.folder == recording.shipped()[0] else folder.name
        own = re.sub(r"[^\w.-]", "_", own)
        return f"guard_replies_{own}.html" if self.place else "guard_replies.html"

    @cached_property
    def replies(self) -> pd.DataFrame:
        """Each reply's text and marks. Only the puzzles, which are ours, come with their text."""
        marked = self.scores("planned").reset_index(drop=True)
        texts = [self._reply(row).text for row in marked.itertuples()]
        posed = [self._puzzles.get(name, Problem(name, "")) for name in marked.problem]
        marked = marked.assign(text=texts, answer=[*map(extract_answer, texts, marked.rule)])
        marked["question"] = [problem.question for problem in posed]
        marked["expected"] = [problem.expected for problem in posed]
        marked["ballot"] = marked.answer.where(marked.vote >= 0)
        return replies.table(marked)

    def page(self, back: str = "") -> str:
        """The page that `guard run` writes, without its plots and with a link to `back`."""
        scores = self.scores("planned")
        found = summary.summarise(scores[scores["sample"] == 0])
        notes = [
            "The benchmarks' questions and keys are not ours to publish, so ids stand for them."
        ]
        notes += self.notes
        notes += dict.fromkeys(filter(None, map(self.lacks, self.progress.task)))
        title = f"The replies of {self.model} behind paper 4"
        return summary.as_page(title, found, {}, self.replies, notes, back=back)


def _kind(part: Part) -> Part:
    """Without its size and its limit on tokens, which a reader may choose."""
    return replace(part, problems=0, max_tokens=0)
