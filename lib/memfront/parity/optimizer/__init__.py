"""An optimiser for any circuit: passes over a graph of values, then placement in memory."""
