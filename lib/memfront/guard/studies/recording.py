"""The experiment that decides paper 4, and its file of replies, from which it resumes.

    python -m memfront.guard.studies.recording FOLDER [--data-dir DIR] [--mark-only]

The folder holds replies and marks by the ids of their problems, but no benchmark's question or key.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import cache, datasets, files, models, paths, recordings
from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.profiles import Profile
from memfront.core.waiting import progress
from memfront.guard.backends.local import LocalModel
from memfront.guard.backends.sampling import Backend, Job, Reply, Sampling
from memfront.guard.logic.fresh import fresh_problems
from memfront.guard.logic.puzzles import parse
from memfront.guard.logic.solver import solve
from memfront.guard.problem import FIELDS, Problem, content_id, data_hash
from memfront.guard.studies import plans, scoring, store
from memfront.guard.studies.store import Sample
from memfront.guard.studies.study import Study
from memfront.guard.tasks import benchmarks

N = 4  # the paper's Best-of-N
REPLIES = "replies.jsonl"
COMMAND = "python -m memfront.guard.studies.recording data/recorded/guard --data-dir DIR"


@dataclass(frozen=True)
class Part:
    """One row of the plan. Sample 0 is greedy; a pool adds samples 1 to N of M0 at 0.7."""

    task: str
    problems: int
    prompts: str
    strategies: str
    max_tokens: int
    pool: bool = False

    @property
    def name(self) -> str:
        """Its task in the scores."""
        return task_name(self.task, self.prompts)

    @property
    def replies(self) -> int:
        return self.problems * (len(self.strategies.split(",")) + N * self.pool)

    def load(self, data_dir: PathLike | None) -> list[Problem]:
        if self.task != "puzzles":
            return benchmarks.load(self.task, data_dir, self.problems)
        halves = [fresh_problems(self.problems // 2, 3, attributes) for attributes in (2, 3)]
        return [problem for pair in zip(*halves, strict=True) for problem in pair]


PLAN = (
    Part("trivia_qa", 300, "paper", "M0,M3,M3W", 512),
    Part("trivia_qa", 300, "memfront", "M0,M3", 512),
    Part("puzzles", 60, "paper", "M0,M3G,M3Q", 768, pool=True),
    Part("hotpot_qa", 100, "paper", "M0,M3,M3G", 512),
    Part("arc", 60, "paper", "M0,M3", 512),
    Part("gsm_hard", 40, "paper", "M0,M3", 768),
)


def task_name(task: str, prompts: str) -> str:
    return task if prompts == "paper" else f"{task}, our prompts"


def calls(part: Part, problems: Sequence[Problem]) -> Iterator[tuple[Job, Problem, str, int]]:
    """Problem by problem, each call with its strategy and its sample's number."""
    greedy, warm = Sampling(0, part.max_tokens), Sampling(0.7, part.max_tokens)
    for problem in problems:
        studies = [Study([problem], part.strategies, 1, greedy, prompt_set=part.prompts)]
        studies += [Study([problem], "M0", N, warm, prompt_set=part.prompts)] * part.pool
        for first, study in enumerate(studies):
            for request, places in study.requests.items():
                for _, strategy, number in places:
                    yield (request, study.sampling), problem, strategy, first + number


def read(folder: Path) -> list[dict[str, Any]]:
    path = folder / REPLIES
    return [dict(row.fields) for row in store.read_lines(path, ())] if path.exists() else []


def record(
    folder: Path, backend: Backend, data_dir: PathLike | None, plan: Sequence[Part] = PLAN
) -> None:
    """Add the replies that the folder lacks. Each is on file as soon as it is finished."""
    lines = read(folder)
    made = _manifest(folder).get("models", {}).get(backend.name)
    if made not in (None, backend.identity()):
        raise InputError(f"its replies come from {backend.name} with {made}", folder)
    have = {(line["model"], line["prompt_hash"], line["sample"]) for line in lines}
    todo: dict[Job, list[dict[str, Any]]] = {}
    for part in plan:
        for job, problem, strategy, number in calls(part, part.load(data_dir)):
            if (backend.name, job[0].prompt_hash, number) not in have:
                place = {"task": part.task, "prompts": part.prompts, "id": problem.id}
                todo.setdefault(job, []).append(place | {"strategy": strategy, "sample": number})
    texts = [f"{json.dumps(line)}\n" for line in lines]
    for (request, sampling), reply in progress(_work(backend, [*todo]), backend.name, len(todo)):
        for place in todo[request, sampling]:
            named = {"format_version": store.FORMAT_VERSION, "model": backend.name, **place}
            asked = {"temperature": sampling.temperature, "prompt_hash": request.prompt_hash}
            texts.append(f"{json.dumps({**named, **asked, **reply._asdict()})}\n")
        files.write_text(folder / REPLIES, "".join(texts))


def _work(backend: Backend, jobs: list[Job]) -> Iterator[tuple[Job, Reply]]:
    if isinstance(backend, LocalModel):  # whose steps stay full across tasks and settings
        yield from backend.work(jobs)
        return
    for sampling, own in groupby(sorted(jobs, key=lambda job: repr(job[1])), lambda job: job[1]):
        for request, reply in backend.generate([request for request, _ in own], sampling):
            yield (request, sampling), reply


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / "manifest.json"
    return recordings.read_manifest(path) if path.exists() else {}


def mark(
    folder: Path, used: Sequence[Backend], data_dir: PathLike | None, plan: Sequence[Part] = PLAN
) -> None:
    """Join the replies to their problems, and write the scores, the puzzles and the manifest."""
    samples, parts, lines = [], [], read(folder)
    for part in plan:
        problems = part.load(data_dir)
        asked = {(p.id, name, n): (job[0], p) for job, p, name, n in calls(part, problems)}
        for line in lines:
            if (line["task"], line["prompts"]) == (part.task, part.prompts):
                request, problem = asked.get(
                    (line["id"], line["strategy"], line["sample"]), (None, None)
                )
                if not (request and problem and request.prompt_hash == line["prompt_hash"]):
                    cause = f"problem {line['id']} is not in this copy of {part.task}, or differs"
                    raise InputError(cause, folder / REPLIES)
                reply = Reply(*(line[name] for name in Reply._fields))
                place = (line["model"], part.name, problem, line["strategy"], line["sample"])
                origin = (
                    request.prompt_hash,
                    f"prompts={part.prompts}",
                    content_id(problem.question),
                )
                samples.append(Sample(*place, reply, *origin))
        parts.append(asdict(part) | {"data_hash": data_hash(problems)})
        if part.task == "puzzles":
            rows = [json.dumps({name: getattr(p, name) for name in FIELDS}) for p in problems]
            files.write_text(folder / "puzzles.jsonl", "\n".join([*rows, ""]))
    scoring.write_scores(folder / "scores.csv", scoring.score(samples))
    made = _manifest(folder).get("models", {}) | {model.name: model.identity() for model in used}
    facts = {"models": made, "parts": parts, "seed": 0, "thinking": False}
    files.write_json(folder / "manifest.json", recordings.manifest(COMMAND, **facts))


def folder_for(profile: Profile) -> Path:
    """The shipped recording or, for `full` and `paper`, the same experiment computed again."""
    if not profile.real_data:
        return paths.recorded("guard")
    if profile.name == "full" and not profile.models:
        dtype = (
            "int8"
            if (profile.dtype, profile.device) in (("auto", "auto"), ("auto", "cpu"))
            else profile.dtype
        )
        profile = replace(profile, models=(models.SMOL_3B,), dtype=dtype)
    used = plans.backends(profile, stream=True)
    key = cache.digest([profile.base_url, *((model.name, model.identity()) for model in used)])
    folder = paths.cache() / "results" / "guard" / key
    if cache.to_be_redone(folder / REPLIES):
        (folder / REPLIES).unlink()
    with files.lock(folder / ".lock"):  # notebooks that run side by side share it
        for backend in used:
            record(folder, backend, profile.data_dir)
        mark(folder, used, profile.data_dir)
        solve_all(folder, profile.data_dir)
    return folder


def solve_all(folder: Path, data_dir: PathLike | None) -> None:
    """For every ZebraLogic puzzle, whether the solver alone finds one solution. No grid is kept."""
    rows = []
    for row in datasets.load("zebralogic", "test", data_dir):
        status = solve(text := row.text("puzzle")).status
        clues = 0 if status == "unparsed" else len(parse(text).clues)
        rows.append((row.text("id"), row.text("size"), clues, int(status == "unique")))
    files.write_csv(
        folder / "solver.csv", pd.DataFrame(rows, columns=["id", "size", "clues", "unique"])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data-dir", help="Read the benchmarks from here, not from the hub.")
    parser.add_argument("--mark-only", action="store_true", help="Mark what is on file, and stop.")
    asked = parser.parse_args()
    used = [] if asked.mark_only else [LocalModel(models.SMOL_3B, dtype="int8", stream=True)]
    try:
        for backend in used:
            record(asked.folder, backend, asked.data_dir)
        mark(asked.folder, used, asked.data_dir)
        solve_all(asked.folder, asked.data_dir)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
