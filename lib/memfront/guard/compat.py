"""meme-core's verifier under its own names. It compares with the key, and solves nothing."""

from meme_core.solver_bon import ConstraintSolver, normalize_for_comparison, score_with_solver

__all__ = ["ConstraintSolver", "normalize_for_comparison", "score_with_solver"]
