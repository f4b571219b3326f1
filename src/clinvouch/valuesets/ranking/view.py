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
        """All that is installed; only billable codes, if no library shows that the site lists others."""
        standing = index.catalog.standing
        searchable = standing != Standing.HEADING if len(index.priors) else standing == Standing.VALID
        return cls(index, np.ones(len(index.priors), bool), searchable)
