"""What each profile runs by default: its models, its tasks and its sizes."""

from dataclasses import dataclass, replace
from typing import Any

from memfront.core import cache, models, paths
from memfront.core.errors import InputError, unknown
from memfront.core.files import PathLike
from memfront.core.profiles import Profile
from memfront.guard.backends.local import LocalModel
from memfront.guard.backends.sampling import Backend
from memfront.guard.problem import Problem
from memfront.guard.studies.store import Sample
from memfront.guard.studies.study import Study
from memfront.guard.tasks import benchmarks, standins

TASKS = ("zebralogic_small", "gsm_hard", "arc", "hotpot_qa", "trivia_qa", "humaneval")
PAPER_MODELS = ("qwen3:1.7b", "qwen3:8b", "llama3.2:3b", "phi3.5")


@dataclass(frozen=True)
class Plan:
    """The defaults of `guard run`."""

    models: tuple[str, ...]
    real: int  # problems of each benchmark
    max_tokens: int


PLANS = {
    "smoke": Plan((models.SMOL_135M,), 2, 16),
    "quick": Plan((models.SMOL_135M,), 20, 256),
    "full": Plan((models.SMOL_135M, models.SMOL_360M, models.SMOL_1_7B), 100, 384),
    "paper": Plan(PAPER_MODELS, 200, 2048),
}
THINKING_TOKENS = 4096  # added to a reply's default limit for its think block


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


def demonstrate(study: Study, profile: Profile) -> list[Sample]:
    """Run a small study on a profile's first model. A server's replies are kept in the cache."""
    first = profile.models[:1] or PLANS[profile.name].models[:1]
    (backend,) = backends(replace(profile, models=first))
    key = cache.digest((backend.name, profile.base_url, study.task, study.sampling, study.opening))
    kept = paths.cache() / "results" / "guard" / f"{key}.jsonl"
    if cache.to_be_redone(kept):
        kept.unlink()
    return study.run(backend, kept if profile.base_url else None)
