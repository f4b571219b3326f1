"""Answer questions and check statements against FDA labels, claim by claim, in the label's own words."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
