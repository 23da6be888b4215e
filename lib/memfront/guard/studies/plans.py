"""What each profile runs: its models, its sizes, and the scores that the notebooks read."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from memfront.core import cache, datasets, models, paths, recordings
from memfront.core.errors import InputError, unknown
from memfront.core.files import PathLike
from memfront.core.profiles import Profile
from memfront.guard.backends.local import LocalModel
from memfront.guard.backends.sampling import Backend, Sampling
from memfront.guard.logic.puzzles import parse
from memfront.guard.logic.solver import solve
from memfront.guard.problem import Problem
from memfront.guard.studies import scoring
from memfront.guard.studies.store import Sample
from memfront.guard.studies.study import FACTORIAL, Study
from memfront.guard.tasks import benchmarks, standins

N = 4  # the paper's Best-of-N
PUZZLES = "zebralogic_small"
TASKS = (PUZZLES, "gsm_hard", "arc", "hotpot_qa", "trivia_qa", "humaneval")
PAPER_MODELS = ("qwen3:1.7b", "qwen3:8b", "llama3.2:3b", "phi3.5")


@dataclass(frozen=True)
class Plan:
    models: tuple[str, ...]
    generated: int  # problems of each generated task
    real: int  # problems of each benchmark
    max_tokens: int


PLANS = {
    "smoke": Plan((models.SMOL_135M,), 2, 2, 16),
    "quick": Plan((models.SMOL_135M,), 12, 20, 256),
    "full": Plan((models.SMOL_135M, models.SMOL_360M, models.SMOL_1_7B), 40, 100, 384),
    "paper": Plan(PAPER_MODELS, 40, 200, 2048),
}
THINKING_TOKENS = 4096  # added to a reply's default limit for its think block
STANDIN_TOKENS = 48  # enough for the generated tasks, below the `full` profile


def backends(profile: Profile, stream: bool = False, **server_options: Any) -> list[Backend]:
    names = tuple(dict.fromkeys(profile.models)) or PLANS[profile.name].models
    if profile.base_url:
        from memfront.guard.backends.server import Server

        return [Server(name, profile.base_url, **server_options) for name in names]
    if served := [name for name in names if name in PAPER_MODELS]:
        raise InputError(f"{served[0]} is a name in Ollama: give its address with --base-url")
    return [LocalModel(name, profile.device, profile.dtype, stream) for name in names]


def load_task(
    task: str, limit: int | None = None, data_dir: PathLike | None = None, seed: int = 0
) -> list[Problem]:
    """The first problems of a benchmark, or `limit` (by default 20) of a generated task."""
    if task in standins.STANDINS:
        return standins.load(task, 20 if limit is None else limit, seed)
    if task not in benchmarks.BENCHMARKS:
        raise unknown("task", task, [*benchmarks.BENCHMARKS, *standins.STANDINS])
    return benchmarks.load(task, data_dir, limit)


def standin_study(
    profile: Profile, task: str, strategies: str, samples: int = 1, seed: int = 0
) -> Study:
    plan = PLANS[profile.name]
    tokens = plan.max_tokens if profile.real_data else min(plan.max_tokens, STANDIN_TOKENS)
    problems = load_task(task, plan.generated, seed=seed)
    return Study(problems, strategies, samples, Sampling(max_tokens=tokens, seed=seed), task)


def run(study: Study, profile: Profile) -> list[Sample]:
    """A study on each of a profile's models. A server's replies are kept in the cache folder."""
    samples = []
    for backend in backends(profile):
        key = cache.digest((backend.name, profile.base_url, study.task, study.sampling))
        kept = paths.cache() / "results" / "guard" / f"{key}.jsonl"
        if cache.to_be_redone(kept):
            kept.unlink()
        samples += study.run(backend, kept if profile.base_url else None)
    return samples


def benchmark_scores(
    profile: Profile, seed: int = 0, allow_code: bool = False
) -> tuple[pd.DataFrame, str]:
    """Scores on the real benchmarks, and their basis: "computed", or "recorded" below `full`.

    The puzzles get N + 1 samples of M0: a pool, and a baseline from outside it.
    """
    if not profile.real_data:
        recordings.read_manifest(paths.recorded("guard/manifest.json"))
        return scoring.rescore(paths.recorded("guard/scores.csv")), "recorded"
    plan, samples = PLANS[profile.name], []
    for task in TASKS if allow_code else TASKS[:-1]:
        problems = load_task(task, plan.real, profile.data_dir)
        study = Study(problems, FACTORIAL, 1, Sampling(max_tokens=plan.max_tokens, seed=seed), task)
        if task == PUZZLES:
            samples += run(replace(study, strategies="M0", samples=N + 1), profile)
            study = replace(study, strategies=FACTORIAL[1:])
        samples += run(study, profile)
    return scoring.score(samples, allow_code), "computed"


def solver_results(profile: Profile) -> pd.DataFrame:
    """For every real puzzle, whether the solver alone finds one solution. No grid is kept."""
    if not profile.real_data:
        return pd.read_csv(paths.recorded("guard/solver.csv"))
    rows = []
    for row in datasets.load("zebralogic", "test", profile.data_dir):
        status = solve(text := row.text("puzzle")).status
        clues = 0 if status == "unparsed" else len(parse(text).clues)
        rows.append((row.text("id"), row.text("size"), clues, int(status == "unique")))
    return pd.DataFrame(rows, columns=["id", "size", "clues", "unique"])
