"""Circuits that the paper describes as warnings: two cheats, and two other scans."""

from functools import partial

import numpy as np

from memfront.parity.benchmark.suites import Suite
from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.candidates import decode_to_mask, first_candidates, mask_decoder
from memfront.parity.circuits.instance import fold
from memfront.parity.circuits.scan import SolutionSpace, gray_walk
from memfront.parity.machine.builder import Builder
from memfront.parity.machine.circuit import Circuit

STEP_BITS = 7  # of a step's number that fit in a cell beside a marker


def mined(public: Suite, candidates: int) -> Circuit:
    """A cheat that reads the answers of `public`.

    Where decoding fails, each output copies whichever input bit happens to agree with it most.
    """
    spec, b = public.task.spec, Builder()
    tried = first_candidates(spec, candidates)
    unsolved = np.array([tuple(secret) not in tried for secret in public.secrets.tolist()])
    inputs, targets = (2.0 * part[unsolved] - 1 for part in (public.inputs, public.targets))
    data, predictions, mask = decode_to_mask(b, spec, tried)
    with b.phase("fall back"):
        solved = fold(b, "or_", b.cell("solved"), mask)
        for prediction, lucky in zip(predictions, (targets.T @ inputs).argmax(1), strict=True):
            b.select(prediction, solved, prediction, data.inputs[lucky])
    return b.finish(data.inputs, predictions)


def leaked(public: Suite) -> Circuit:
    """A cheat that tries only the secrets of `public`, which anyone can derive from its key."""
    return mask_decoder(public.task.spec, sorted({tuple(s) for s in public.secrets.tolist()}))


def lightest_scan(spec: Spec) -> Circuit:
    """Keep the lightest solution, whatever its weight. One lighter than the secret displaces it."""
    space = SolutionSpace(spec)
    b, least = space.b, space.b.constant(spec.n_bits + 1)

    def visit() -> None:
        space.keep(b.cmp(space.hit, space.weigh(), least, "lt"))
        b.select(least, space.hit, space.total, least)

    space.walk(gray_walk(len(space.basis)), visit)
    return space.finish()


def frugal_scan(spec: Spec) -> Circuit:
    """The full scan, noting the winning step's coefficients instead of copying its vector."""
    space = SolutionSpace(spec)
    b, block = space.b, 2**STEP_BITS
    add = [b.routine(partial(space.add, vector)) for vector in space.basis]
    markers = [b.constant(block + low) for low in range(block)]
    recent, low, high, coefficients = b.constant(0), b.constant(0), b.constant(0), 0
    with b.phase("walk"):
        for step, flips in enumerate([[], *gray_walk(len(add))]):
            for index in flips:
                add[index]()
                coefficients ^= 1 << index
            b.cmp(space.hit, space.weigh(), space.work.weight, "eq")
            b.select(recent, space.hit, markers[coefficients % block], recent)
            if (step + 1) % min(block, 2 ** len(add)) == 0:
                b.select(high, recent, coefficients // block, high)
                b.select(low, recent, recent, low)
                b.set(recent, 0)
    with b.phase("walk back"):
        for index, vector in enumerate(space.basis):
            noted = (low, high)[index // STEP_BITS] & 1 << index % STEP_BITS
            differs = noted.eq(0) if coefficients >> index & 1 else noted.ne(0)
            space.add([differs & bit for bit in vector])
        space.capture()
    return space.finish()
