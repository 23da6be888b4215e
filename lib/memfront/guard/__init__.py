"""Paper 4: which prompt memory helps a small model, and what a verifier is worth."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
