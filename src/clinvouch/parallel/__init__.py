"""Running one function over many parts: in this process, on every core, or on a Dask cluster.

A job is cut into parts, and a top-level function turns each into a result. The results come back in
order, and do not depend on where they were made.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
