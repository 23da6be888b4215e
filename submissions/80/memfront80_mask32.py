"""Writes the circuit for the 80% band. It needs memfront, whose notebook 27 explains it."""

from memfront import parity

parity.save(parity.build("record", "tier3", 80), "memfront80_mask32.ir")
