"""Writes the circuit for the 60% band. It needs memfront, whose notebook 27 explains it."""

from memfront import parity

parity.save(parity.build("record", "tier3", 60), "memfront60_mask32.ir")
