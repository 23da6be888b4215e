"""Recording the benchmark and the studies, and finding the recordings of each model."""

import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import cache, files, kept, models, paths, recordings
from memfront.core.errors import InputError, unknown
from memfront.core.profiles import Profile
from memfront.memory.protocol import benchmark
from memfront.memory.protocol.results import Results, data_hash
from memfront.memory.settings import CONTROLS, Settings
from memfront.memory.studies.lookalikes import Lookalikes
from memfront.memory.studies.placebo import Placebo
from memfront.memory.studies.shuffled import Shuffled, Skill
from memfront.memory.studies.worth import Rivals
from memfront.memory.tasks import benchmarks as tasks
from memfront.memory.tasks.examples import fingerprint
from memfront.memory.tasks.generated import OFF_TOPIC

# Each gives its plan: a frozen dataclass with `settings`, `parts`, `data` and `measure`, which
# counts its `fits` and the rows that are `scored`.
STUDIES: dict[str, Callable[[Profile], Any]] = {
    "shuffled": Shuffled.of,
    "lookalikes": Lookalikes.of,
    "skill": Skill.of,
    "rivals": Rivals.of,
}
NAMES = ("benchmark", *STUDIES)


@dataclass(frozen=True, eq=False)
class Source:
    """Whose numbers these are, as `report.claim` takes it."""

    model: str
    basis: str

    @property
    def about(self) -> dict[str, Any]:
        return {"model": self.model, "basis": self.basis}

    @property
    def name(self) -> str:
        return self.model.rpartition("/")[2]


@dataclass(frozen=True, eq=False)
class Benchmark(Source):
    real: Results
    placebo: Results


@dataclass(frozen=True, eq=False)
class Study(Source):
    rows: pd.DataFrame


def benchmarks(profile: Profile) -> list[Benchmark]:
    """The benchmark on each model, first the one to judge by. `full` and `paper` compute theirs."""
    return _sources("benchmark", profile)


def studies(name: str, profile: Profile) -> list[Study]:
    """As `benchmarks`, for a study. There is none until a recording of it is complete."""
    return _sources(name, profile)


def check(folder: Path) -> None:
    """Refuse a recording that was handed over, if it is damaged or follows another plan."""
    for name in NAMES:
        _opened(name, folder, "recorded")


def plan(name: str, profile: Profile) -> Any:
    """The plan of the study `name`, at the profile's size."""
    if name not in STUDIES:
        raise unknown("study", name, NAMES)
    return STUDIES[name](profile)


def sizes(name: str, profile: Profile) -> dict[str, tuple[int, int]]:
    """For each model that the profile runs a recording on, its fits and the rows that it scores.

    A row counts once for each condition under which it is scored or answered.
    """
    found = {}
    for each in _each_model(profile):
        settings = _settings(name, each)
        if name == "benchmark":
            found[settings.model.name] = _benchmark_size(settings)
        else:
            found[settings.model.name] = plan(name, each).fits, plan(name, each).scored
    return found


def _benchmark_size(settings: Settings) -> tuple[int, int]:
    count = len(settings.tasks)
    sparse = 2 * len(settings.control_tasks or settings.tasks)  # scored and random gates
    few = settings.control_rows or settings.eval_per_task
    off_topic = len(OFF_TOPIC[: settings.control_rows or None])
    gated = count * (4 + count)  # four conditions of the paper's, and every memory on every task
    controls = few * (3 * count + sparse)
    controls += off_topic * count
    real = (count + gated) * settings.eval_per_task + controls + few * count + off_topic
    unmarked = [name for name, public in tasks.PUBLIC.items() if public.grading == "none"]
    answered = 2 * few * len(set(settings.tasks).difference(unmarked))
    trained = 2 * count * settings.train_per_task if settings.train_nll else 0
    placebo = gated * few + controls
    return count + 1 + sparse, real + answered + trained + placebo


def record(name: str, profile: Profile, folder: Path, command: str) -> recordings.Recording:
    """Measure what the folder lacks of a study, or of the benchmark and its placebo."""
    settings = _settings(name, profile)
    described = {"settings": _portable(settings)}
    target = _rows(name, folder)
    found = recordings.read(target)
    if name == "benchmark":
        if not (folder / recordings.MANIFEST).exists():
            benchmark.run(settings, command=command).save(folder)
        real = Results.load(folder)
        if _portable(real.settings) != described["settings"]:
            cause = "this recording has other settings; move it, or record elsewhere"
            raise InputError(cause, folder)
        if not found.complete:
            real.require_rows(tasks.load(settings))
        placebo = Placebo(settings, real)
        return recordings.record(target, command, described, placebo.parts, placebo.measure)

    planned = plan(name, profile)
    # `skill` was first planned on whole splits, which in our samples have as many rows as its plan.
    if found.manifest and found.manifest["plan"]["settings"]["eval_per_task"] == 0:
        described["settings"]["eval_per_task"] = 0
    data = [] if found.complete else planned.data()
    asked = {fingerprint(row.prompt) for task in data for row in task.evaluation}
    if asked and not asked.issuperset(found.rows.get("row", ())):  # not all manifests have a hash
        raise InputError(recordings.OTHER_ROWS, target)
    hashed = cache.digest([data_hash(task) for task in data]) if data else None
    described = vars(planned) | described
    return recordings.record(target, command, described, planned.parts, planned.measure, hashed)


def own(name: str, profile: Profile, fresh: bool = False) -> list[Path]:
    """Record each of a profile's own models, as far as that has not been done, or else `fresh`."""
    folders = []
    for each in _each_model(profile) if profile.real_data else ():
        folder = kept.folder(each, "memory", _settings(name, each).model.name)
        folders.append(folder)
        command = f"memfront reproduce --only memory --profile {each.name}"
        command += "".join(f" --model {model}" for model in each.models)
        if fresh and folder.exists():
            _record_again(name, each, folder, command)
            continue
        # Notebooks run side by side, so one that has nothing to add leaves the seal on.
        sealed = (folder / kept.SEAL).exists() and kept.checked(folder)
        done = sealed and recordings.read(_rows(name, folder)).complete
        with nullcontext() if done else kept.recording(folder):
            record(name, each, folder, command)
    return folders


def _record_again(name: str, profile: Profile, folder: Path, command: str) -> None:
    """What is stored stays until the whole of its replacement exists."""
    with tempfile.TemporaryDirectory(prefix=".fresh-", dir=folder.parent) as scratch:
        record(name, profile, Path(scratch), command)
        made = [path for path in Path(scratch).rglob("*") if path.is_file()]
        with kept.recording(folder):
            for path in sorted(made, key=lambda path: path.name == recordings.MANIFEST):
                target = folder / path.relative_to(scratch)
                target.parent.mkdir(exist_ok=True)
                path.replace(target)


def _sources(name: str, profile: Profile) -> list[Any]:
    folders = dict.fromkeys(own(name, profile), "computed")
    for folder in (paths.recorded("memory"), *kept.found(profile, "memory")):
        folders.setdefault(folder, "recorded")
    found = list[Source]()
    for folder, basis in folders.items():
        if source := _opened(name, folder, basis):
            again = any(other.about == source.about for other in found)
            apart = f"{source.model} ({folder.parent.name})"  # from another recording of it
            found.append(replace(source, model=apart) if again else source)
    return found


def _opened(name: str, folder: Path, basis: str) -> Source | None:
    found = recordings.read(_rows(name, folder))
    if not found.complete:
        return None
    if name == "benchmark":
        real = Results.load(folder)
        if (real.settings.tasks, real.settings.controls) != (Settings().tasks, CONTROLS):
            raise InputError("this is not the paper's benchmark with every control", folder)
        placebo = Placebo(real.settings, real).results(found.rows)
        return Benchmark(real.settings.model.name, basis, real, placebo)
    if found.manifest["parts"] != plan(name, Profile("full")).parts:
        raise InputError("this recording follows another plan", folder / name)
    return Study(found.manifest["plan"]["settings"]["model"], basis, found.rows)


def _rows(name: str, folder: Path) -> Path:
    """Where a recording's parts go. The benchmark's are its placebo's, which are measured last."""
    return folder / ("placebo" if name == "benchmark" else name)


def _each_model(profile: Profile) -> list[Profile]:
    return [replace(profile, models=(model,)) for model in profile.models] or [profile]


def _settings(name: str, profile: Profile) -> Settings:
    if name == "benchmark":
        return Settings.for_profile(profile, controls=CONTROLS)
    return plan(name, profile).settings


def _portable(settings: Settings) -> Any:
    """What decides the numbers. A run may go on with another device or copy of the data."""
    resolved = settings.change(model=models.resolve(settings.model)).shareable()
    return files.plain(resolved | {"device": "auto", "data_dir": None})
