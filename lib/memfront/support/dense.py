"""The exact filter over all p² pairs: the yardstick for small p, sharing no code with the slots."""

import numpy as np
from numpy.typing import NDArray

from memfront.support.programs import Mix, Observe, Program, Shift, Split


def posterior(program: Program) -> NDArray[np.float64]:
    """P(A, B) after the last step, as a (p, p) array."""
    p, values = program.modulus, np.arange(program.modulus)
    grid = np.roll(np.eye(p), program.offset, axis=1) / p
    for step in program.steps:
        view = grid.T if step.register else grid  # rows are the step's own register
        match step:
            case Shift(_, constant):
                view = np.roll(view, constant, axis=0)
            case Mix(_, sign):
                view = view[(values[:, None] - sign * values) % p, values]
            case Split(_, constants, chances):
                moved = [np.roll(view, constant, axis=0) for constant in constants]
                view = np.tensordot(chances, moved, 1)
            case Observe(_, base, residue, noise):
                chance = np.full(p, noise / max(base - 1, 1))
                chance[residue::base] = 1 - noise
                view = view * chance[:, None]
        grid = (view.T if step.register else view) / view.sum()
    return grid
