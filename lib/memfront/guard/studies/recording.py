"""The experiment that decides paper 4, and its file of replies, from which it resumes.

    python -m memfront.guard.studies.recording FOLDER [--data-dir DIR]

The file holds the model's replies and the ids of their problems, but no question and no key.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memfront.core import files, models
from memfront.core.files import PathLike
from memfront.guard.backends.local import LocalModel
from memfront.guard.backends.sampling import Job, Sampling
from memfront.guard.logic.fresh import fresh_problems
from memfront.guard.problem import Problem
from memfront.guard.studies.study import Study
from memfront.guard.tasks import benchmarks

FORMAT_VERSION = 1
N = 4  # the paper's Best-of-N


@dataclass(frozen=True)
class Part:
    """One row of the plan. Sample 0 is greedy; a pool adds samples 1 to N of M0 at 0.7."""

    task: str
    problems: int
    prompts: str
    strategies: str
    max_tokens: int
    pool: bool = False


PLAN = (
    Part("trivia_qa", 300, "paper", "M0,M3,M3W", 512),
    Part("trivia_qa", 300, "memfront", "M0,M3", 512),
    Part("puzzles", 60, "paper", "M0,M3G,M3Q", 768, pool=True),
    Part("hotpot_qa", 100, "paper", "M0,M3,M3G", 512),
    Part("arc", 60, "paper", "M0,M3", 512),
    Part("gsm_hard", 40, "paper", "M0,M3", 768),
)


def problems(part: Part, data_dir: PathLike | None) -> list[Problem]:
    if part.task != "puzzles":
        return benchmarks.load(part.task, data_dir, part.problems)
    halves = [fresh_problems(part.problems // 2, 3, attributes) for attributes in (2, 3)]
    return [problem for pair in zip(*halves, strict=True) for problem in pair]


def jobs(plan: Sequence[Part], data_dir: PathLike | None) -> Iterator[tuple[Job, dict[str, Any]]]:
    """Every call, problem by problem, with the fields that name its reply."""
    for part in plan:
        for problem in problems(part, data_dir):
            greedy, warm = Sampling(0, part.max_tokens), Sampling(0.7, part.max_tokens)
            studies = [Study([problem], part.strategies, 1, greedy, prompt_set=part.prompts)]
            studies += [Study([problem], "M0", N, warm, prompt_set=part.prompts)] * part.pool
            for first, study in enumerate(studies):
                for request, ((_, strategy, number),) in study.requests.items():
                    place = {"task": part.task, "prompts": part.prompts, "id": problem.id}
                    place |= {"strategy": strategy, "sample": first + number}
                    yield (request, study.sampling), place


def record(folder: Path, data_dir: PathLike | None) -> None:
    model = LocalModel(models.SMOL_3B, dtype="int8", stream=True)
    path = folder / "replies.jsonl"
    lines = path.read_text("utf-8").splitlines(keepends=True) if path.exists() else []
    have = {(row["prompt_hash"], row["sample"]) for row in map(json.loads, lines)}
    todo = {j: p for j, p in jobs(PLAN, data_dir) if (j[0].prompt_hash, p["sample"]) not in have}
    for (request, sampling), reply in model.work(list(todo)):
        row = {"format_version": FORMAT_VERSION, "model": model.name, **todo[request, sampling]}
        row |= {"temperature": sampling.temperature, "prompt_hash": request.prompt_hash}
        lines.append(json.dumps(row | reply._asdict()) + "\n")
        files.write_text(path, "".join(lines))


if __name__ == "__main__":
    import sys

    record(Path(sys.argv[1]), sys.argv[2])
