"""Find the cheapest design that holds an accuracy, from the tuning and dev suites alone."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from math import comb, sqrt

from memfront.core import parallel
from memfront.core.errors import InputError, RunError
from memfront.parity.benchmark.scoring import marks
from memfront.parity.benchmark.suites import Suite, suite
from memfront.parity.benchmark.tasks import TIER3
from memfront.parity.optimizer.pipeline import arrange
from memfront.parity.record.decoder import draft
from memfront.parity.record.design import BANDS, MAX_FREE, Design

KEY, SECRETS = "tuning", 8192  # two instances of each, to see how far they agree
MARGIN = 3.0  # standard deviations of an audit suite: all of 16 then pass about 49 times in 50
RESOLUTION = 0.999  # the tuning suite cannot tell higher accuracies apart
SAFETIES = (3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16)
SPEC = TIER3.spec
TWO_CELLS = Design((8, 8, 2), late=True, mixing=True)  # and two late rows


@dataclass(frozen=True)
class Goal:
    accuracy: float
    margin: float
    secrets: int


@dataclass(frozen=True)
class Trial:
    """A design on the tuning suite. `spread` is the standard deviation of a final-size suite."""

    design: Design
    energy: int  # before local search
    recovery: float
    spread: float


def search(accuracy: float, margin: float = MARGIN, secrets: int = SECRETS) -> Trial:
    """The cheapest design found whose recovery is `margin` spreads above `accuracy`.

    Its columns are then rotated, if need be, until the dev suite passes too.
    """
    if not (0 < accuracy <= 1 and 0 <= margin < 100):
        raise InputError("accuracy must be a fraction above 0 and at most 1, and margin 0 to 99")
    goal = Goal(accuracy, margin, secrets)
    shapes = _shapes(goal) if accuracy <= RESOLUTION else []
    found = parallel.map(_cheapest_like, [(shape, goal) for shape in shapes], label="designs")
    ranked = sorted(filter(None, found), key=lambda trial: trial.energy)
    dev = suite(TIER3)
    for design in [*(trial.design for trial in ranked), BANDS[100]]:
        for rotated in (replace(design, shift=shift) for shift in range(SPEC.n_bits)):
            if marks(draft(SPEC, rotated), dev).mean() >= accuracy:
                return measure((rotated, secrets))
    raise RunError(f"no design reaches {accuracy:.2%} on the dev suite")


def measure(unit: tuple[Design, int]) -> Trial:
    design, secrets = unit
    energy = arrange(draft(SPEC, design), TIER3.cap, steps=0).energy
    return Trial(design, energy, *_recovery(design, secrets))


def _shapes(goal: Goal) -> list[Design]:
    """Designs with every state that they could use. `_cheapest_like` trims them."""
    shapes = []
    for cells in ((8, 8), (8, 8, 1), (8, 8, 2)):
        widths = range(sum(cells) + 2, min(SPEC.n_bits, sum(cells) + 1 + MAX_FREE) + 1)
        plain = [Design(cells, columns, late=len(cells) > 2, mixing=True) for columns in widths]
        full = [replace(design, states=design.most_states(SPEC)) for design in plain]
        shapes += [design for design in full if design.coverage(SPEC) >= goal.accuracy][:5]
    if goal.accuracy > Design().coverage(SPEC):
        cheap = product((8, 9, 10), (0, 2, 4))
        shapes += [replace(TWO_CELLS, second_states=92, exchanges=e, skipped=s) for e, s in cheap]
        two = replace(BANDS[100], roaming=0)
        shapes += [two, replace(two, exact=False), BANDS[100]]
    return shapes


def _cheapest_like(unit: tuple[Design, Goal]) -> Trial | None:
    """Raise the safety while that pays, with the fewest states that reach the goal each time."""
    shape, goal = unit
    best, worse, most = None, 0, shape.second_states or shape.states
    if not _reaches(replace(shape, safety=SAFETIES[-1]), goal):
        return None
    for safety in SAFETIES:
        designs = [_with_states(replace(shape, safety=safety), n + 1) for n in range(most)]
        if not _reaches(designs[-1], goal):
            continue
        most = 1 + bisect_left(designs, True, hi=most - 1, key=lambda d: _reaches(d, goal))
        trial = measure((designs[most - 1], goal.secrets))
        best, worse = (trial, 0) if not best or trial.energy < best.energy else (best, worse + 1)
        if worse == 2:
            break
    return best


def _with_states(design: Design, count: int) -> Design:
    """With this many states in its last search."""
    if design.second_states:
        return replace(design, second_states=count)
    return replace(design, states=count)


def _reaches(design: Design, goal: Goal) -> bool:
    if not design.second_states and design.coverage(SPEC) < goal.accuracy:
        return False
    recovery, spread = _recovery(design, goal.secrets)
    return recovery - goal.margin * spread >= goal.accuracy


def _recovery(design: Design, secrets: int) -> tuple[float, float]:
    pairs = marks(draft(SPEC, design), _tuning_suite(secrets)).reshape(-1, 2)
    mean, (clusters, repetitions) = pairs.mean(), TIER3.final_size
    between = max(pairs.prod(1).mean() - mean**2, 0)
    within = mean * (1 - mean) - between
    return float(mean), sqrt((between + within / repetitions) / clusters)


@lru_cache(1)
def _tuning_suite(secrets: int) -> Suite:
    return suite(TIER3, KEY, secrets=secrets, repetitions=2)


def ladder() -> list[Design]:
    """Settings that trace the frontier between the bands, each knob near its best value."""
    narrow = [replace(TWO_CELLS, columns=c, safety=4 + c // 15) for c in range(20, 33)]
    designs = [replace(d, states=1 + d.free + comb(d.free, 2)) for d in narrow]
    designs += [replace(TWO_CELLS, states=states) for states in (150, 220)]
    designs += [replace(TWO_CELLS, safety=s, second_states=56, exchanges=9) for s in (7, 10)]
    return [*designs, replace(BANDS[100], safety=10, roaming=0, second_states=92)]
