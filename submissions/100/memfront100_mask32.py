"""Writes the circuit for the 100% band. It needs memfront, whose notebook 27 explains it."""

from memfront import parity

parity.save(parity.build("record", "tier3", 100), "memfront100_mask32.ir")
