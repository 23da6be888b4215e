"""What each profile runs by default: its models, its tasks and its sizes."""

from dataclasses import dataclass
from typing import Any

from memfront.core import cache, models, paths
from memfront.core.errors import InputError, unknown
from memfront.core.files import PathLike
from memfront.core.profiles import Profile
from memfront.guard.backends.local import LocalModel
from memfront.guard.backends.sampling import Backend
from memfront.guard.problem import Problem
from memfront.guard.studies.store import StoredModel
from memfront.guard.studies.study import Sample, Study
from memfront.guard.tasks import benchmarks, standins

TASKS = ("zebralogic_small", "gsm_hard", "arc", "hotpot_qa", "trivia_qa", "humaneval")
PAPER_MODELS = ("qwen3:1.7b", "qwen3:8b", "llama3.2:3b", "phi3.5")


@dataclass(frozen=True)
class Defaults:
    """The defaults of `guard run`."""

    models: tuple[str, ...]
    real: int  # problems of each benchmark
    max_tokens: int


DEFAULTS = {
    "smoke": Defaults((models.SMOL_135M,), 2, 16),
    "quick": Defaults((models.SMOL_135M,), 20, 256),
    "full": Defaults((models.SMOL_135M, models.SMOL_360M, models.SMOL_1_7B), 100, 384),
    "paper": Defaults(PAPER_MODELS, 200, 2048),
}
THINKING_TOKENS = 4096  # room for a think block, which a server's model may write unasked


def model(name: str, profile: Profile, revision: str | None = None, **server: Any) -> Backend:
    """A model where the profile runs it, for a caller that stores its replies."""
    if profile.base_url:
        from memfront.guard.backends.server import Server

        return Server(name, profile.base_url, **server)
    if name in PAPER_MODELS:
        raise InputError(f"{name} is a name in Ollama: give its address with --base-url")
    return LocalModel(name, profile.device, profile.dtype, True, revision)


def load_task(
    task: str, limit: int | None = None, data_dir: PathLike | None = None, seed: int = 0
) -> list[Problem]:
    """The problems of a benchmark or of a generated task, by the name `task`.

    A benchmark gives its first `limit` problems, or all, from `data_dir` or else from the hub.
    A generated task gives `limit` problems, or 20, made from `seed`.
    """
    if task in standins.STANDINS:
        return standins.load(task, 20 if limit is None else limit, seed)
    if task not in benchmarks.BENCHMARKS:
        raise unknown("task", task, [*benchmarks.BENCHMARKS, *standins.STANDINS])
    return benchmarks.load(task, data_dir, limit)


def demonstrate(study: Study, profile: Profile) -> list[Sample]:
    """The samples of a small `study`, on the `profile`'s first model. They are cached."""
    name = (profile.models or DEFAULTS[profile.name].models)[0]
    if not (profile.base_url or name in PAPER_MODELS):
        return study.run(LocalModel(name, profile.device, profile.dtype))
    key = cache.digest((name, profile.base_url, study.task, study.sampling, study.opening))
    kept = paths.cache() / "results" / "guard" / f"{key}.jsonl"
    return study.run(StoredModel(model(name, profile), kept, fresh=cache.to_be_redone(kept)))
