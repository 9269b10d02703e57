"""Credit, fraud and response scorecards by linear and mixed-integer programming."""

import lazy_loader

__version__ = "0.13.0"

# The names in __init__.pyi are imported on first use, so scoring loads no solver.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
