"""What a sweep runs: the authors' settings, and the paper's four phases."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from memfront.core.errors import InputError, unknown
from memfront.support.executor import STARTS, Eviction, Memory
from memfront.support.programs import MAX_MODULUS, Observe, as_step

QUERIES = ("A", "B", "A_PLUS_B", "A_MINUS_B")
OP_FAMILIES = {"full": range(8), "const": range(4), "cross": range(4, 8)}
MAX_STEPS = 50_000_000  # in the programs of one length and query type, which are held together


@dataclass(frozen=True)
class Settings:
    """One stream of random programs, and the memories to try on it. Defaults are the authors'.

    A share `observe_prob` of the steps reveal a register modulo `observe_mod`. The others are drawn
    alike from the arithmetic of `op_family` (full, const or cross) and your own `steps`, which are
    as for a `Program`. Each of the `queries` gets `examples` programs of each of the `lengths`.
    Each is run in every one of the `capacities`, and scored after every one of the `budgets` of
    steps. `init_strategy` and `evict` are the `start` and the `evict` of a `Memory`.
    """

    modulus: int = 11
    observe_mod: int = 4
    observe_prob: float = 0.3
    capacities: tuple[int, ...] = (11,)
    lengths: tuple[int, ...] = (3, 6, 9, 12)
    budgets: tuple[int, ...] = (0, 1, 2, 3, 6, 9, 12)
    examples: int = 512
    batch_size: int = 512  # changes which programs are drawn, and nothing else
    seed: int = 71
    op_family: str = "full"
    queries: tuple[str, ...] = QUERIES
    init_strategy: str = "stride"
    steps: tuple[Any, ...] = ()
    evict: str | Eviction = "heaviest"

    def __post_init__(self) -> None:
        given = self.steps if isinstance(self.steps, list | tuple) else [self.steps]
        object.__setattr__(self, "steps", tuple(map(as_step, given)))
        if any(isinstance(step, Observe) for step in self.steps):
            raise InputError("a sweep draws its own observations, so `steps` may hold none")
        Memory(1, evict=self.evict)  # which refuses an unknown rule
        for name in ("capacities", "lengths", "budgets", "queries"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
            if not getattr(self, name):
                raise InputError(f"the list of {name} is empty")
        for what, values, least, most in (
            ("the modulus", [self.modulus], 2, MAX_MODULUS),
            ("the observation modulus", [self.observe_mod], 1, 10**18),
            ("the slot capacity", self.capacities, 1, 10**18),
            ("a length", self.lengths, 0, MAX_STEPS),
            ("a budget K", self.budgets, 0, 10**18),
            ("the number of examples", [self.examples], 1, MAX_STEPS),
            ("the batch size", [self.batch_size], 1, 10**18),
        ):
            for value in values:
                if not isinstance(value, Integral) or value < least:
                    raise InputError(f"{what} must be a whole number from {least} up, not {value}")
                if value > most:
                    raise InputError(f"{what} must be at most {most:,}, not {value}")
        if not 0 <= self.observe_prob <= 1:
            raise InputError(f"the observation probability must be 0 to 1, not {self.observe_prob}")
        if self.examples * (max(self.lengths) + 4 * len(self.budgets)) > MAX_STEPS:
            raise InputError(f"examples × (length + 4 × budgets) must be at most {MAX_STEPS:,}")
        for kind, names, valid in (
            ("op family", [self.op_family], OP_FAMILIES),
            ("query type", self.queries, QUERIES),
            ("init strategy", [self.init_strategy], STARTS),
        ):
            for name in names:
                if name not in valid:
                    raise unknown(kind, name, valid)


_LENGTHS, _BUDGETS = (4, 8, 12, 16, 24), (0, 1, 2, 4, 8, 12, 16, 24)
PHASES = {
    "smoke": Settings(7, 3, 0.4, (2, 4, 7), (2, 3), (0, 1, 2, 3), examples=64, batch_size=32),
    "pilot": Settings(11, 4, 0.3, (4, 8, 11), examples=512, batch_size=256),
    "main": Settings(31, 5, 0.3, (4, 8, 16, 31), _LENGTHS, _BUDGETS, examples=512, batch_size=256),
    "scale": Settings(
        97, 7, 0.3, (16, 32, 64, 97), _LENGTHS, _BUDGETS, examples=256, batch_size=64
    ),
}
