"""Running a study part by part, and reading as much of it as has been recorded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from memfront.core import files, models, paths, recordings
from memfront.core.errors import InputError, first_line, unknown
from memfront.core.profiles import Profile
from memfront.memory.settings import Settings
from memfront.memory.studies.lookalikes import Lookalikes
from memfront.memory.studies.shuffled import Shuffled
from memfront.memory.studies.worth import Worth


class Plan(Protocol):
    """A frozen dataclass of everything that decides a study."""

    @property
    def settings(self) -> Settings: ...

    @property
    def parts(self) -> list[str]: ...

    def measure(self, part: str) -> pd.DataFrame: ...


STUDIES: dict[str, Callable[[Profile], Plan]] = {
    "shuffled": Shuffled.of,
    "lookalikes": Lookalikes.of,
    "worth": Worth.of,
}


@dataclass(frozen=True, eq=False)
class Recording:
    rows: pd.DataFrame
    done: int  # parts
    planned: int
    model: str = ""
    basis: str = "recorded"

    @property
    def complete(self) -> bool:
        return 0 < self.done == self.planned

    def __repr__(self) -> str:
        if not self.done:
            return "This experiment has not been recorded yet."
        if not self.complete:
            return f"Only {self.done} of this experiment's {self.planned} parts are recorded."
        return f"All {self.planned} parts of this experiment were {self.basis} on {self.model}."


def plan(name: str, profile: Profile) -> Plan:
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    return STUDIES[name](profile)


def obtain(name: str, profile: Profile) -> Recording:
    """The `full` and `paper` profiles compute the study. The others read its recording."""
    if not profile.real_data:
        if not (found := read(folder := paths.recorded("memory") / name)).complete:
            raise InputError("this recording is unfinished, so it can decide nothing", folder)
        return found
    planned = plan(name, profile)
    frames = [planned.measure(part).assign(part=part) for part in planned.parts]
    rows, model = pd.concat(frames, ignore_index=True), planned.settings.model.name
    return Recording(rows, len(frames), len(frames), model, "computed")


def read(folder: Path) -> Recording:
    """The parts that the manifest lists. It is written last, so they are whole."""
    if not (folder / "manifest.json").exists():
        return Recording(pd.DataFrame(), 0, 0)
    manifest = recordings.read_manifest(folder / "manifest.json")
    try:
        texts = dict.fromkeys(("part", "row", "reply"), str)
        rows = pd.read_csv(folder / "rows.csv", dtype=texts, keep_default_na=False)
    except ValueError as error:
        raise InputError(first_line(error), folder / "rows.csv") from None
    done, model = manifest["done"], manifest["plan"]["settings"]["model"]
    return Recording(rows[rows["part"].isin(done)], len(done), len(manifest["parts"]), model)


def record(
    planned: Plan, folder: Path, command: str, say: Callable[[str], Any] = print
) -> Recording:
    """Measure the parts that the folder lacks. Within a part, the cache keeps finished work."""
    settings = planned.settings.shareable() | {
        "revision": models.resolve(planned.settings.model).revision
    }
    described = files.plain(vars(planned) | {"settings": settings})
    done: list[str] = []
    if (path := folder / "manifest.json").exists():
        earlier = recordings.read_manifest(path)
        if earlier.get("plan") != described:
            raise InputError("this recording has another plan; move it, or record elsewhere", path)
        done = earlier["done"]
    for part in [part for part in planned.parts if part not in done]:
        measured = planned.measure(part).assign(part=part)
        rows = pd.concat([read(folder).rows, measured] if done else [measured])
        files.write_csv(folder / "rows.csv", rows, "%.8g")
        done.append(part)
        facts = {"plan": described, "parts": planned.parts, "done": done}
        files.write_json(path, recordings.manifest(command, **facts))
        say(f"{folder.name}: recorded {part} ({len(done)} of {len(planned.parts)})")
    return read(folder)
