"""Paper 2: the sparse-parity energy benchmark, its machine, and cheaper circuits for it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
