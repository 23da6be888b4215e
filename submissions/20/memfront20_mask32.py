"""Writes the circuit for the 20% band. It needs memfront, whose notebook 27 explains it."""

from memfront import parity

parity.save(parity.build("record", "tier3", 20), "memfront20_mask32.ir")
