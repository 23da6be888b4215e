"""The paper's benchmark, our controls for it, and the trial of one stored memory."""
