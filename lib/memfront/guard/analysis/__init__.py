"""From scores to tables, advice, plots and the page of a run."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["plots"])
