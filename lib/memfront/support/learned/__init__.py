"""Executors that are trained rather than written. Only `models` and `training` import torch.

Imports run one way: `comparison` → `training` → `models`, `lessons`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
