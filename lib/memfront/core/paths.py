"""Where things are, in a checkout and in an installed wheel alike."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = not (PACKAGE / "bundled").is_dir()
ROOT = PACKAGE.parents[1] if IN_CHECKOUT else PACKAGE / "bundled"
NOTEBOOKS = ROOT / "notebooks"
NUMBERED = "[0-9][0-9]_*.py"


def working() -> Path:
    """The folder that a reader works in, which may hold `notebooks` and `data` of their own."""
    return Path.cwd().parent if Path.cwd().name == "notebooks" else Path.cwd()


def home() -> Path:
    """The checkout; or, from a wheel, the working folder."""
    return ROOT if IN_CHECKOUT else working()


def notebooks() -> list[Path]:
    """The source of every notebook in reading order: ours, and the user's own under other names."""
    found = {path.name: path for path in NOTEBOOKS.glob(NUMBERED)}
    for path in [*(working() / "notebooks").glob(NUMBERED), *working().glob(NUMBERED)]:
        if path.is_file() and b"report.start(" in path.read_bytes():  # or it is another project's
            found.setdefault(path.name, path)
    return [found[name] for name in sorted(found)]


def published(name: str = "") -> Path:
    """A file of the papers' own figures: ours, or else the user's own."""
    ours, own = (folder / "data" / "published" / name for folder in (ROOT, working()))
    return own if own.exists() and not ours.exists() else ours


def recorded(name: str = "") -> Path:
    """A file or folder of numbers from runs too long to repeat by default."""
    return ROOT / "data" / "recorded" / name


def cache() -> Path:
    if chosen := os.environ.get("MEMFRONT_CACHE"):
        return Path(chosen).expanduser().resolve()
    from platformdirs import user_cache_path

    return user_cache_path("memfront")
