"""The machine: its instructions, the text format, two ways to run a circuit, and a builder."""
