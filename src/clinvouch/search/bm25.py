"""BM25 for short texts, in which a term is counted once.

Its callers already have postings and rarities, which a search library would build and hold a second time.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Length = TypeVar("Length", float, NDArray[np.floating[Any]])


def term_weight(relative_length: Length, *, k1: float = 1.5, b: float = 0.75) -> Length:
    """What a term's rarity is multiplied by, in a text of this length against the average."""
    return (k1 + 1) / (1 + k1 * (1 - b + b * relative_length))
