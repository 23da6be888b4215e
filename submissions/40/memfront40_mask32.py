"""Writes the circuit for the 40% band. It needs memfront, whose notebook 27 explains it."""

from memfront import parity

parity.save(parity.build("record", "tier3", 40), "memfront40_mask32.ir")
