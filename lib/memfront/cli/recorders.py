"""The recordings that `reproduce` makes under `full` and `paper`, before any notebook runs.

They are made here, and not in a kernel, so that their progress and their errors can be seen.
`needed` names them: paper 4's is "replies", and the others are paper 3's.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from memfront.core.errors import InputError, RunError
from memfront.core.profiles import Profile

REPLIES = "replies"


def say(text: str) -> None:
    print(text, file=sys.stderr)


def announce(profile: Profile, needed: list[str]) -> dict[str, Any]:
    """Say how many calls and fits the run makes, and how many rows it scores, for each model."""
    size: dict[str, Any] = {"calls": {}, "fits": {}, "rows": {}}
    if not needed:
        return size
    from memfront.guard.studies import recording as replies
    from memfront.memory.studies import recording

    for name in needed:
        if name == REPLIES:
            for model, plan in replies.models_for(profile).items():
                size["calls"][model] = calls = replies.most_calls(plan)
                say(f"Paper 4 makes at most {calls:,} calls to {model}.")
            say("Stored replies are not asked again. --limit N makes the run smaller.")
            continue
        for model, (fits, rows) in recording.sizes(name, _local(profile)).items():
            size["fits"].setdefault(name, {})[model] = fits
            size["rows"].setdefault(name, {})[model] = rows
            say(f"Paper 3's {name} makes {fits} fits on {model}, and scores {rows:,} rows.")
    if size["fits"]:
        say("On a CPU a fit takes minutes. --only 31 runs the benchmark alone.")
    return size


def announce_download(profile: Profile, needed: list[str]) -> int | None:
    """Say how many bytes of benchmarks the run fetches from the hub, if the hub will tell."""
    from memfront.guard.studies import recording as replies
    from memfront.memory.tasks import benchmarks

    try:
        size = replies.download_bytes(profile) if REPLIES in needed else 0
        if set(needed) - {REPLIES} and not profile.data_dir:
            size += benchmarks.download_bytes()
    except RunError as error:
        say(f"The size of the download is unknown: {error}")
        return None
    say(f"It downloads at most {size / 1e6:,.0f} MB of benchmarks.")
    return size


def record(profile: Profile, needed: list[str], fresh: bool) -> None:
    """A failure in paper 3 stops only its notebooks."""
    if not needed:
        return
    from memfront.guard.studies import recording as replies
    from memfront.memory.studies import recording

    if REPLIES in needed:
        replies.folders_for(profile, fresh)
    if fresh:
        os.environ["MEMFRONT_CACHE_SINCE"] = str(time.time())
    try:
        for name in needed:
            if name != REPLIES:
                say(f"Recording paper 3's {name}")
                recording.own(name, _local(profile), fresh)
    except (InputError, RunError) as error:
        say(f"Paper 3 stopped: {error}")
    finally:
        if fresh:
            del os.environ["MEMFRONT_CACHE_SINCE"]


def checked(folder: Path) -> Path:
    """A paper's folder from a recording that was handed over, if it follows our plan."""
    from memfront.guard import Recording
    from memfront.memory.studies import recording

    if folder.name == "memory":
        recording.check(folder)
    if folder.name == "guard":
        Recording(folder).checked()
    return folder


def _local(profile: Profile) -> Profile:
    return replace(profile, base_url=None)  # paper 3's notebooks say that a server does not apply
