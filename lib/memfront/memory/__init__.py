"""Paper 3: small gate controllers as persistent memories of a frozen language model."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
