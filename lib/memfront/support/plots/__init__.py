"""Figures of paper 1."""

from memfront.support.plots.curves import by_budget, by_capacity, by_length
from memfront.support.plots.slots import slots_at, slots_by_step

__all__ = ["by_budget", "by_capacity", "by_length", "slots_at", "slots_by_step"]
