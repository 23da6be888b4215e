"""Recordings: rows of numbers that took long to measure, and a manifest that says how."""

from __future__ import annotations

import json
import platform
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memfront import __version__
from memfront.core import cache, files, parallel
from memfront.core.errors import InputError, first_line
from memfront.core.files import PathLike
from memfront.core.readers import read_bytes

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
MANIFEST, ROWS = "manifest.json", "rows.csv"
OTHER_ROWS = "this recording was begun on other rows; give the same data, or record it afresh"


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    rows: pd.DataFrame  # with the `part` that each came from
    manifest: dict[str, Any]  # its `plan`, its `parts`, and those that are `done`

    @property
    def complete(self) -> bool:
        return bool(self.manifest) and self.manifest["done"] == self.manifest["parts"]

    def __repr__(self) -> str:
        if not self.manifest:
            return "Not recorded."
        return f"{len(self.manifest['done'])} of {len(self.manifest['parts'])} parts are recorded."


def record(
    folder: Path,
    command: str,
    plan: Mapping[str, Any],
    parts: Iterable[str],
    measure: Callable[[str, pd.DataFrame], pd.DataFrame],
    data_hash: str | None = None,
) -> Recording:
    """Measure the parts that the folder lacks, and write each as it ends. A plan never changes.

    `measure` is given a part's name, and the rows of the parts before it. `data_hash` stands for
    the data that it reads, which must be the same for every part.
    """
    import pandas as pd

    found = read(folder)
    planned: dict[str, Any] = {"plan": files.plain(dict(plan)), "parts": list(parts)}
    if found.manifest and any(found.manifest[key] != planned[key] for key in planned):
        cause = "this recording has another plan; move it, or record elsewhere"
        raise InputError(cause, folder / MANIFEST)
    if data_hash:
        if found.manifest.get("data_hash", data_hash) != data_hash:
            raise InputError(OTHER_ROWS, folder / MANIFEST)
        planned["data_hash"] = data_hash
    done = found.manifest.get("done", [])
    for part in parallel.progress(planned["parts"][len(done) :], folder.name):
        measured = measure(part, found.rows).assign(part=part)
        files.write_csv(
            folder / ROWS, pd.concat([found.rows, measured]) if done else measured, "%.8g"
        )
        done = [*done, part]
        # A stop between the two files leaves rows that the manifest does not list, and no harm.
        files.write_json(folder / MANIFEST, manifest(command, **planned, done=done))
        found = read(folder)
    return found


def read(folder: Path) -> Recording:
    """The parts that are done, which are none if there is no such recording."""
    import pandas as pd

    if not (folder / MANIFEST).exists():
        return Recording(pd.DataFrame(), {})
    found = read_manifest(folder / MANIFEST)
    if missing := {"plan", "parts", "done"} - set(found):
        raise InputError(f"damaged: it has no {min(missing)!r}", folder / MANIFEST)
    rows = read_csv(folder / ROWS, ["part", "row", "reply"])
    if "part" not in rows or set(found["done"]) - set(rows["part"]):
        raise InputError("damaged: it lacks parts that its manifest lists", folder / ROWS)
    return Recording(rows[rows["part"].isin(found["done"])], found)


def read_csv(path: Path, texts: Iterable[str]) -> pd.DataFrame:
    """A table of ours. The columns `texts` stay text, whatever they look like."""
    import pandas as pd

    try:
        converters = dict.fromkeys(texts, files.revived)
        return pd.read_csv(path, converters=converters, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"damaged: {first_line(error)}", path) from None


def manifest(command: str, **facts: Any) -> dict[str, Any]:
    """`facts` (model revision, data hash, seeds...) with the versions and the hardware."""
    import psutil

    return {
        "format_version": FORMAT_VERSION,
        "command": command,
        **facts,
        "versions": {"memfront": __version__, **cache.versions()},
        "hardware": {
            "system": platform.system(),
            "processor": _processor(),
            "cores": parallel.cores(),
            "memory_gib": round(psutil.virtual_memory().total / 2**30),
        },
    }


def _processor() -> str:
    if (info := Path("/proc/cpuinfo")).exists():
        for line in info.read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return f"{line.partition(':')[2].strip()} ({platform.machine()})"
    return platform.processor() or platform.machine()


def read_manifest(path: PathLike) -> dict[str, Any]:
    try:
        found = json.loads(read_bytes(path).decode("utf-8-sig", "replace"))
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", path, error.lineno) from None
    version = found.get("format_version") if isinstance(found, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(f"format version {version}; this memfront reads {FORMAT_VERSION}", path)
    return found
