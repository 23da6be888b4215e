"""The folders of one run's output."""

from dataclasses import dataclass
from pathlib import Path

from memfront.core import folders, paths


@dataclass(frozen=True)
class Layout:
    root: Path

    def claim(self) -> None:
        """Take the folders that a report replaces files in, unless they hold someone else's."""
        parts = (self.reports, self.figures, self.results)
        earlier = self.root == paths.ROOT or any(self.measurements.glob("[0-9][0-9]_*.json"))
        earlier |= (self.reports / ".lock").exists() or (self.root / ".parameters").is_dir()
        for step in (folders.check, folders.claim):  # a refusal leaves nothing behind
            for part in parts:
                step(part, "reproduce", recognised=earlier)

    @property
    def figures(self) -> Path:
        return self.root / "figures"

    @property
    def results(self) -> Path:
        return self.root / "data" / "results"

    @property
    def measurements(self) -> Path:
        return self.results / "measurements"

    @property
    def recordings(self) -> Path:
        return self.root / "recordings"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def executed(self) -> Path:
        return self.reports / "notebooks"

    @property
    def timings(self) -> Path:
        return self.reports / "timings"

    @property
    def index(self) -> Path:
        return self.reports / "index.html"
