"""The shortest scan that the paper counts, which is still too long for tier 2's cap."""

from functools import partial

from memfront.parity.benchmark.tasks import Spec
from memfront.parity.circuits.scan import SolutionSpace, gray_walk
from memfront.parity.machine.circuit import Circuit

STEP_BITS = 7  # of a step's number that fit in a cell beside a marker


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
