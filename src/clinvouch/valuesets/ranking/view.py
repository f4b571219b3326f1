"""The part of an index that one draft may see."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, ratio, top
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


def nearest_holders(view: View, rows: Rows, probabilities: Floats, most: int = 20) -> list[tuple[str, ...]]:
    """For each code, the ids of the library sets that hold it, of those nearest to the likely codes."""
    priors = view.index.priors
    holders = priors.holders[rows]
    overlap = ratio(probabilities @ holders, np.sqrt(priors.size)) * view.visible
    sets = top(overlap, most)
    sets = sets[overlap[sets] > 0]
    ids, held = priors.ids.take(sets), holders[:, sets].sorted_indices()
    names = [ids[at] for at in held.indices.tolist()]
    return [tuple(names[start:end]) for start, end in pairwise(held.indptr.tolist())]
