"""Value sets: from a clinical idea to the codes that belong, and keeping the list right."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
