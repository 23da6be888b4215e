"""Rules of composition. Each turns stacked log-gates, (memories, gates), into one row, (gates,).

Every row is already multiplied by its memory's weight. A rule that averages also takes the weights.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def total(s: Floats, weights: Floats | float = 1.0) -> Floats:
    """The paper's rule. Gates multiply, so their logarithms add."""
    return s.sum(0)


def mean(s: Floats, weights: Floats | float = 1.0) -> Floats:
    """The weighted mean, which cannot leave the range of its inputs and so is never clipped."""
    return s.sum(0) / np.broadcast_to(weights, len(s)).sum()


def ties(s: Floats, weights: Floats | float = 1.0) -> Floats:
    """The sum elects a sign at each gate, and only the memories that agree with it are averaged.

    This follows TIES-Merging (Yadav et al., 2023).
    """
    agrees = s * s.sum(0) > 0
    votes = np.broadcast_to(weights, len(s)) @ agrees
    return (s * agrees).sum(0) / np.where(votes > 0, votes, 1)


NAMED = {"sum": total, "mean": mean, "ties": ties}
