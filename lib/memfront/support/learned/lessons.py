"""Which learned executors are trained, and how. The plans were fixed before they were run."""

from collections.abc import Iterable
from dataclasses import dataclass

from memfront.core.errors import InputError, unknown

MODELS = ("dense", "routed slots", "tabled slots")
TRAIN_LENGTHS = range(1, 9)
TEST_LENGTHS = (4, 8, 12, 16, 24, 96)
LEARNED = 0.95  # belief mass at the longest training length, from which a model counts as trained


@dataclass(frozen=True)
class Lesson:
    """One model, trained once. `width` is a dense state's; the slot models always have p slots."""

    model: str
    modulus: int
    observe_mod: int
    steps: int
    seed: int
    rate: float = 0.2
    batch_size: int = 32
    test_programs: int = 200
    width: int = 0

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise unknown("model", self.model, MODELS)
        if min(self.steps, self.batch_size, self.test_programs) < 1:
            raise InputError(
                "a lesson needs at least one step, one program a batch and one to test"
            )
        if (self.width > 0) != (self.model == "dense"):
            raise InputError("the dense model needs a width, and the slot models take none")


def slots(modulus: int, observe_mod: int, steps: int, seeds: Iterable[int]) -> list[Lesson]:
    """Both slot models under every seed."""
    return [
        Lesson(model, modulus, observe_mod, steps, seed) for seed in seeds for model in MODELS[1:]
    ]


def dense(modulus: int, observe_mod: int, steps: int, seeds: Iterable[int]) -> list[Lesson]:
    """The dense model at three widths under every seed."""
    return [
        Lesson("dense", modulus, observe_mod, steps, seed, 0.004, batch_size=64, width=width)
        for seed in seeds
        for width in (32, 64, 96)
    ]


SEEDS = (1001, 1002, 1003)  # none was used while the models were designed
RECORDINGS = {
    "learning": slots(31, 5, 700, SEEDS),
    "widths": slots(7, 3, 700, SEEDS) + dense(7, 3, 6000, SEEDS),
}
