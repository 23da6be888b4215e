"""A reproducible companion to four papers on what memory buys and what it costs."""

from memfront.core.errors import InputError, RunError

__version__ = "0.1.0"
__all__ = ["InputError", "RunError"]
