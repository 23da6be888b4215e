"""Where things are, in a checkout and in an installed wheel alike."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = not (PACKAGE / "bundled").is_dir()
ROOT = PACKAGE.parents[1] if IN_CHECKOUT else PACKAGE / "bundled"
NOTEBOOKS = ROOT / "notebooks"


def notebooks() -> list[Path]:
    """The source of every notebook, in reading order."""
    return sorted(NOTEBOOKS.glob("[0-9][0-9]_*.py"))


def published(name: str = "") -> Path:
    """A file of the papers' own figures."""
    return ROOT / "data" / "published" / name


def recorded(name: str = "") -> Path:
    """A file or folder of numbers from runs too long to repeat by default."""
    return ROOT / "data" / "recorded" / name


def cache() -> Path:
    if chosen := os.environ.get("MEMFRONT_CACHE"):
        return Path(chosen).expanduser().resolve()
    from platformdirs import user_cache_path

    return user_cache_path("memfront")
