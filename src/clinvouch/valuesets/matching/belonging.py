"""Which codes of a pool belong to one idea: the ranker's choice, held to what the terminology states."""

from dataclasses import dataclass

import numpy as np

from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, group_max
from clinvouch.valuesets.matching.names import CodeNames
from clinvouch.valuesets.matching.qualifiers import Conflict, conflicts, on_scale
from clinvouch.valuesets.matching.statements import Statements, statements
from clinvouch.valuesets.wording.parsed import Idea

_WORTH_READING = 0.003
_NEAR_THE_BEST = 0.3


@dataclass(frozen=True, eq=False)
class Belonging:
    """Each array follows the pool."""

    said: Statements
    likely: Mask
    """What the ranker would include."""
    conflicts: list[Conflict]
    grounds: dict[str, Mask]
    """By reason, the codes that belong whatever their scores."""

    @property
    def ruled_out(self) -> Mask:
        holds = [np.zeros_like(self.likely), *(each.holds for each in self.conflicts)]
        return np.asarray(np.any(holds, axis=0))

    @property
    def included(self) -> Mask:
        return np.asarray(np.any([self.likely, *self.grounds.values()], axis=0) & ~self.ruled_out)


def belonging(
    names: CodeNames, idea: Idea, rows: Rows, scores: Floats, likely: Mask, given: Mask
) -> Belonging:
    """`given` marks codes that were put in the pool, and are to be read however they score."""
    catalog, found = names.catalog, names.find(idea.subject)
    said = statements(names, found, rows)
    plausible = likely | given | said.whole | (scores >= _WORTH_READING)
    ruled = Belonging(said, likely, conflicts(names, idea, said, plausible), {})
    open_, groups = ~ruled.ruled_out, catalog.groups(rows)
    kept, stating = likely & open_, said.whole & open_

    named = names.named(idea.subject)
    grounds = {
        "it is, or lies under, a code of that name": stating
        & np.isin(rows, np.concatenate([named, catalog.descendants[named].indices])),
        "it says so as the others of its category do": stating
        & np.isin(groups, groups[kept & stating & (groups >= 0)]),
    }
    clause = stating & (said.displayed == found.every_term) & ~kept
    clause[clause] = names.has_clause(rows[clause], found)
    grounds["its name states the condition"] = clause
    grounds["a coding note links it to the others"] = stating & np.isin(rows, names.noted_with(rows[kept]))
    for written, scale in idea.ranges:
        within = on_scale(names, scale, rows, plausible)[0] & open_
        best = group_max(groups + 1, scores * within)
        grounds[f'its name is within "{written}"'] = within & (best >= _NEAR_THE_BEST * best.max(initial=0))
    return Belonging(said, likely, ruled.conflicts, grounds)
