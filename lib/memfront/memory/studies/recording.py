"""Recording the benchmark and the studies, and finding the recordings of each model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import files, kept, models, paths, recordings
from memfront.core.errors import InputError, unknown
from memfront.core.profiles import Profile
from memfront.memory.protocol import benchmark
from memfront.memory.protocol.results import Results
from memfront.memory.settings import CONTROLS, Settings
from memfront.memory.studies.lookalikes import Lookalikes
from memfront.memory.studies.placebo import Placebo
from memfront.memory.studies.shuffled import Shuffled, Skill
from memfront.memory.studies.worth import Rivals, Worth

# Each gives a frozen dataclass of all that decides it, with `settings`, `parts` and `measure`.
STUDIES: dict[str, Callable[[Profile], Any]] = {
    "shuffled": Shuffled.of,
    "lookalikes": Lookalikes.of,
    "worth": Worth.of,
    "skill": Skill.of,
    "rivals": Rivals.of,
}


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
    settings, found = Settings.for_profile(profile, controls=CONTROLS), list[Benchmark]()
    for folder, basis in _folders(profile, "benchmark", settings):
        if (folder / recordings.MANIFEST).exists():
            real = Results.load(folder)
            if (real.settings.tasks, real.settings.controls) != (Settings().tasks, CONTROLS):
                raise InputError("this is not the paper's benchmark with every control", folder)
            placebo = Placebo(real.settings, real)
            rows = _whole(folder / "placebo", placebo.parts).rows
            model = _apart(real.settings.model.name, folder, found)
            found.append(Benchmark(model, basis, real, placebo.results(rows)))
    return found


def studies(name: str, profile: Profile) -> list[Study]:
    """As `benchmarks`, for a study. There is none until a recording of it is complete."""
    planned, found = plan(name, profile if profile.real_data else Profile("full")), list[Study]()
    for folder, basis in _folders(profile, name, planned.settings):
        if recordings.read(folder / name).complete:
            whole = _whole(folder / name, planned.parts)
            model = _apart(whole.manifest["plan"]["settings"]["model"], folder, found)
            found.append(Study(model, basis, whole.rows))
    return found


def plan(name: str, profile: Profile) -> Any:
    if name not in STUDIES:
        raise unknown("study", name, ["benchmark", *STUDIES])
    return STUDIES[name](profile)


def record(name: str, profile: Profile, folder: Path, command: str) -> recordings.Recording:
    """Measure what the folder lacks of a study, or of the benchmark and its placebo."""
    if name != "benchmark":
        planned = plan(name, profile)
        return _record(planned, folder / name, command, **vars(planned))
    settings = Settings.for_profile(profile, controls=CONTROLS)
    if not (folder / recordings.MANIFEST).exists():
        benchmark.run(settings, command=command).save(folder)
    real = Results.load(folder)
    if _portable(real.settings) != _portable(settings):
        raise InputError("this recording has other settings; move it, or record elsewhere", folder)
    return _record(Placebo(settings, real), folder / "placebo", command)


def _record(planned: Any, folder: Path, command: str, **facts: Any) -> recordings.Recording:
    described = facts | {"settings": _portable(planned.settings)}
    return recordings.record(folder, command, described, planned.parts, planned.measure)


def _portable(settings: Settings) -> Any:
    """What decides the numbers. A run may go on with another device or copy of the data."""
    resolved = settings.change(model=models.resolve(settings.model)).shareable()
    return files.plain(resolved | {"device": "auto", "data_dir": None})


def _folders(profile: Profile, name: str, settings: Settings) -> list[tuple[Path, str]]:
    folders = {paths.recorded("memory"): "recorded"}
    own = kept.folder(profile, "memory", settings.model.name)
    folders |= dict.fromkeys(kept.found(profile, "memory"), "recorded")  # checked before it grows
    if profile.real_data:
        command = f"memfront reproduce --only memory --profile {profile.name}"
        with kept.recording(own):
            record(name, profile, own, command + "".join(f" --model {m}" for m in profile.models))
        folders.pop(own, None)
        folders = {own: "computed"} | folders
    return list(folders.items())


def _whole(folder: Path, parts: list[str]) -> recordings.Recording:
    found = recordings.read(folder)
    if not found.complete or found.manifest["parts"] != parts:
        raise InputError("this recording is unfinished, or follows another plan", folder)
    return found


def _apart(model: str, folder: Path, earlier: list[Any]) -> str:
    """A second recording of one model is told from the first by its folder."""
    again = any(s.model == model and s.basis == "recorded" for s in earlier)
    return f"{model} ({folder.parent.name})" if again else model
