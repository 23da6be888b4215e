"""The paper's benchmark, and our controls for it."""
