"""How large a run is, and what the user chose to run it on."""

import os
from dataclasses import dataclass

from memfront.core.errors import InputError, unknown

NAMES = ("smoke", "quick", "full", "paper")


@dataclass(frozen=True)
class Profile:
    """A size, and the user's overrides. Each paper says what the size means for it."""

    name: str = "quick"
    models: tuple[str, ...] = ()
    base_url: str | None = None
    device: str = "auto"
    dtype: str = "auto"
    data_dir: str | None = None
    limit: int | None = None  # on the problems of each task, for a smaller run of paper 4
    recordings: str | None = None  # the folder in which a run keeps them; see `kept`
    max_tokens: int | None = None  # room for paper 4's replies, where its plan gives less

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise unknown("profile", self.name, NAMES)

    @property
    def smoke(self) -> bool:
        return self.name == "smoke"

    @property
    def real_data(self) -> bool:
        """Whether the real benchmarks are computed, rather than read from a recording."""
        return self.name in ("full", "paper")

    @classmethod
    def from_environment(cls, name: str | None = None) -> "Profile":
        get = os.environ.get
        return cls(
            name or get("MEMFRONT_PROFILE") or "quick",
            tuple(filter(None, get("MEMFRONT_MODELS", "").split(","))),
            get("MEMFRONT_BASE_URL") or None,
            get("MEMFRONT_DEVICE") or "auto",
            get("MEMFRONT_DTYPE") or "auto",
            get("MEMFRONT_DATA_DIR") or None,
            _count("MEMFRONT_LIMIT"),
            max_tokens=_count("MEMFRONT_MAX_TOKENS"),
        )

    def environment(self) -> dict[str, str]:
        """The variables that carry this profile into a notebook's kernel."""
        return {
            "MEMFRONT_PROFILE": self.name,
            "MEMFRONT_MODELS": ",".join(self.models),
            "MEMFRONT_BASE_URL": self.base_url or "",
            "MEMFRONT_DEVICE": self.device,
            "MEMFRONT_DTYPE": self.dtype,
            "MEMFRONT_DATA_DIR": self.data_dir or "",
            "MEMFRONT_LIMIT": str(self.limit or ""),
            "MEMFRONT_MAX_TOKENS": str(self.max_tokens or ""),
        }


def _count(variable: str) -> int | None:
    text = os.environ.get(variable)
    if text and not (text.isdecimal() and int(text)):
        raise InputError(f"{variable} must be a whole number above 0, not {text!r}")
    return int(text) if text else None
