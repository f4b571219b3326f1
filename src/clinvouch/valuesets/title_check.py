"""Holding a finished set against its own title and scope, read as a draft reads them."""

from dataclasses import dataclass, field

import numpy as np

from clinvouch.valuesets.index.arrays import NO_ROWS, Mask, Rows
from clinvouch.valuesets.method import DEFAULT_METHOD
from clinvouch.valuesets.ranking.ranker import Ranker
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.readback import read_back
from clinvouch.valuesets.reading import Reading
from clinvouch.valuesets.selection import Selection, select

_LARGEST_SET = 3000
_BORNE_OUT = 0.5
"""If a draft of the title has fewer of the members than this, the title does not describe the set."""
_UNLIKELY = 0.05


@dataclass(frozen=True, eq=False)
class Comparison:
    reading: Reading | None = None
    strays: dict[int, str] = field(default_factory=dict)
    """By row, why a member does not suit the title."""
    lacking: Rows = field(default_factory=lambda: NO_ROWS)
    """Codes that state what the title asks for, and are not members."""
    ruled_out: Rows = field(default_factory=lambda: NO_ROWS)
    notices: tuple[str, ...] = ()


def compare_with_title(search: Search, members: Rows, ranker: Ranker) -> Comparison:
    if len(members) > _LARGEST_SET:
        return Comparison(notices=(f"A set of over {_LARGEST_SET:,} codes is not compared with its title.",))
    usable = members[search.allowed[members]]
    selection = select(search.request, search.view, ranker, DEFAULT_METHOD, extra={"member": usable})
    rows = selection.pool.rows
    is_member = np.isin(rows, usable)
    if not is_member.any() or selection.included[is_member].mean() < _BORNE_OUT:
        return Comparison(
            notices=("The title does not describe most of the members, so none was held to it.",)
        )
    stating = np.isin(rows, np.concatenate([NO_ROWS, *(each.stating for each in selection.ideas)]))
    return Comparison(
        read_back(selection),
        _strays(selection, np.flatnonzero(is_member & ~selection.included), stating),
        rows[selection.included & (stating | selection.is_cited) & ~is_member],
        rows[selection.ruled_out],
    )


def _strays(selection: Selection, doubtful: Rows, stating: Mask) -> dict[int, str]:
    """Members that the request rules out, and unlikely ones from a category of which a draft has nothing."""
    rows, ruled_out, excluded = selection.pool.rows, selection.ruled_out, selection.is_excluded
    groups = selection.pool.search.catalog.groups(rows)
    is_apart = (groups >= 0) & ~np.isin(groups, groups[selection.included])
    strays = {}
    for at in doubtful.tolist():
        if excluded[at]:
            strays[int(rows[at])] = "The title or scope excludes it."
        elif ruled_out[at]:
            reason = next(reason for reason, holds in selection.reasons.items() if holds[at])
            strays[int(rows[at])] = f"It does not suit the title: {reason}."
        elif is_apart[at] and not stating[at] and selection.probabilities[at] < _UNLIKELY:
            strays[int(rows[at])] = "Neither its name nor its category is what the title asks for."
    return strays
