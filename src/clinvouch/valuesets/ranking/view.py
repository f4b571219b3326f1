"""The part of an index that one draft may see."""

from dataclasses import dataclass

import numpy as np

from clinvouch.valuesets.index.arrays import Mask
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.index.store import Index


@dataclass(frozen=True, eq=False)
class View:
    """Every statistic of the library is computed through `visible`, so a hidden set leaves no trace."""

    index: Index
    visible: Mask
    """By library set."""
    searchable: Mask
    """By code."""

    @classmethod
    def whole(cls, index: Index) -> "View":
        """All of the library, and the billable codes. Others are offered only if a library set has them."""
        standing, held = index.catalog.standing, np.diff(index.priors.holders.indptr) > 0
        searchable = (standing == Standing.VALID) | (held & (standing != Standing.HEADING))
        return cls(index, np.ones(len(index.priors), bool), searchable)
