"""The recordings that a reader's own runs have made, or that another reader has handed over.

Each model has a folder, `<out>/recordings/<model>`, with a folder in it for each paper.
"""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memfront.core import files, paths, recordings
from memfront.core.errors import InputError
from memfront.core.profiles import Profile

SEAL = "checksums.json"


def folder(profile: Profile, paper: str, model: str) -> Path:
    """Where this run keeps its recording of a model. Outside a run, that is in the cache."""
    legible = re.sub(r"[^\w.-]+", "_", model.rstrip("/").rpartition("/")[2])[:60].lstrip(".")
    return _root(profile) / f"{legible}-{_digest(ascii(model).encode())[:6]}" / paper


@contextmanager
def recording(folder: Path) -> Iterator[None]:
    """Hold a folder for writing. It is listed, and can be handed over, once the block has ended."""
    with files.lock(folder / ".lock"):
        whole = _checksums(folder) if (folder / SEAL).exists() else None
        (folder / SEAL).unlink(missing_ok=True)
        try:
            yield
            whole = _checksums(folder)
        finally:
            if whole == _checksums(folder):  # a refusal that changed nothing loses nothing
                seal = {"format_version": recordings.FORMAT_VERSION, "files": whole}
                files.write_json(folder / SEAL, seal)


def found(profile: Profile, paper: str) -> list[Path]:
    """Every finished recording of a paper in this run's folder, the run's own included."""
    seals = Path(profile.recordings).glob(f"*/{paper}/{SEAL}") if profile.recordings else ()
    return [checked(seal.parent) for seal in sorted(seals)]


def checked(folder: Path) -> Path:
    """The folder, unless a file has changed since it was recorded."""
    listed, now = recordings.read_manifest(folder / SEAL).get("files"), _checksums(folder)
    if not isinstance(listed, dict):
        raise InputError("it lists no files", folder / SEAL)
    for name in sorted(listed.keys() | now.keys()):
        if listed.get(name) != now.get(name):
            cause = "has changed since" if name in listed else "was not there when"
            cause = f"{cause} the recording was made" if name in now else "is missing"
            raise InputError(f"this file {cause}", folder / name)
    return folder


def handed_over(given: Path) -> list[Path]:
    """The papers' folders in a model's folder, each of them checked."""
    if not (seals := sorted(given.glob(f"*/{SEAL}"))):
        raise InputError("this is no model's folder from a finished run's recordings", given)
    return [checked(seal.parent) for seal in seals]


def add(source: Path, profile: Profile) -> None:
    """Copy one paper's recording into this run's folder, where it replaces nothing."""
    target = _root(profile) / source.resolve().parent.name / source.name
    if not target.exists():
        with recording(target):
            for name in _checksums(source):
                with files.atomic(target / name) as temporary:
                    shutil.copyfile(source / name, temporary)
    elif _checksums(target) != _checksums(source):
        raise InputError(f"another recording is already in {target}; rename this folder", source)


def _root(profile: Profile) -> Path:
    return Path(profile.recordings) if profile.recordings else paths.cache() / "recordings"


def _checksums(folder: Path) -> dict[str, str]:
    """Hidden files are locks, or a file manager's. A copy may have changed the line ends."""
    return {
        path.relative_to(folder).as_posix(): _digest(path.read_bytes().replace(b"\r\n", b"\n"))
        for path in sorted(folder.rglob("[!.]*"))
        if path.is_file() and path.name not in (SEAL, "Thumbs.db", "desktop.ini")
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
