"""The folders of one run's output."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    root: Path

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
