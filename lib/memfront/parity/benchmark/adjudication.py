"""Does a tier-3 circuit hold a band of the leaderboard, judged as its maintainers judge?"""

import hashlib
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from memfront.core import stats
from memfront.core.errors import InputError
from memfront.parity.benchmark import leaderboard
from memfront.parity.benchmark.scoring import marks
from memfront.parity.benchmark.suites import Suite, fresh_key, suite
from memfront.parity.benchmark.tasks import TIER3
from memfront.parity.machine.circuit import Circuit

FORMAT_VERSION = 1
SUITES = 16
SUITES_FOR_100, MOST_MISSES = 98, 10  # 200,704 instances
_recent_suite = lru_cache(SUITES)(suite)  # several circuits are often audited under one key


@dataclass(frozen=True)
class Count:
    key: str
    instances: int
    recovered: int
    inputs_sha256: str  # of little-endian int16, as the leaderboard's audits hash them
    fingerprint: str


@dataclass(frozen=True)
class Verdict:
    band: int
    energy: int
    lines: int
    circuit_sha256: str  # of the text as `save` writes it
    dev: Count
    audits: tuple[Count, ...]

    @property
    def instances(self) -> int:
        return sum(count.instances for count in self.audits)

    @property
    def misses(self) -> int:
        return self.instances - sum(count.recovered for count in self.audits)

    @property
    def miss_rate(self) -> stats.Estimate:
        """With an exact interval that takes instances as independent, as rare misses are."""
        return stats.proportion(self.misses, self.instances, exact=True)

    @property
    def lowest(self) -> float:
        return min(count.recovered / count.instances for count in self.audits)

    @property
    def holds(self) -> bool:
        if self.band == 100:
            return self.dev.recovered == self.dev.instances and self.misses <= MOST_MISSES
        return all(100 * c.recovered >= self.band * c.instances for c in (self.dev, *self.audits))

    @property
    def record(self) -> leaderboard.Record:
        """The public record that an entry for this band competes with."""
        return leaderboard.record_for(self.band / 100)

    def entry(self) -> dict[str, Any]:
        """The keys, hashes and counts from which anyone can repeat the audit."""
        summary = {"holds": self.holds, "instances": self.instances, "misses": self.misses}
        # The interval's last digits differ between versions of scipy.
        rounded = {name: float(f"{x:.10g}") for name, x in self.miss_rate._asdict().items()}
        rate = {"miss_rate": rounded} if self.band == 100 else {}
        return {"format_version": FORMAT_VERSION} | summary | rate | asdict(self)

    def __repr__(self) -> str:
        if self.band == 100:
            rate, low, high = self.miss_rate
            unseen = f"{self.misses:,} misses in {self.instances:,} unseen instances (at most "
            unseen += f"{MOST_MISSES} allowed), a rate of {rate:.1e}, "
            unseen += f"95% interval {low:.1e} to {high:.1e}"
        else:
            unseen = f"{len(self.audits)} unseen suites, lowest {self.lowest:.2%}, mean "
            unseen += f"{1 - self.misses / self.instances:.2%}"
        return (
            f"band {self.band}% {'holds' if self.holds else 'does NOT hold'} at energy "
            f"{self.energy:,}: dev {self.dev.recovered:,} of {self.dev.instances:,}; {unseen}"
        )


def adjudicate(circuit: Circuit, band: int, key: str | None = None) -> Verdict:
    """Audit on the dev suite and on the final-size suites `KEY-0`, `KEY-1` and so on.

    The default is a fresh key, which nobody can have tuned for. Give one to repeat an audit.
    """
    if not 1 <= band <= 100:
        raise InputError(f"the band is a percentage from 1 to 100, not {band}")
    dev, stem = _count(circuit, suite(TIER3)), fresh_key() if key is None else key
    keys = [f"{stem}-{index}" for index in range(SUITES_FOR_100 if band == 100 else SUITES)]
    audits = tuple(_count(circuit, _recent_suite(TIER3, key, final=True)) for key in keys)
    digest = hashlib.sha256(circuit.text().encode()).hexdigest()
    return Verdict(band, circuit.energy, circuit.instructions + 2, digest, dev, audits)


def _count(circuit: Circuit, instances: Suite) -> Count:
    recovered = int(np.sum(marks(circuit, instances)))
    inputs = hashlib.sha256(instances.inputs.astype("<i2").tobytes()).hexdigest()
    return Count(instances.key, len(instances), recovered, inputs, instances.fingerprint())
