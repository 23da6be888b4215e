"""Estimates, tables and figures, from numbers that were already measured. No model runs here."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, ["plots", "tables"])
