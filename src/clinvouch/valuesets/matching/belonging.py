"""Which codes of a pool belong to one idea: the ranker's choice, held to what the terminology states."""

from dataclasses import dataclass, replace

import numpy as np

from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, group_max
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.matching.frames import Framing, framed_rows
from clinvouch.valuesets.matching.names import CodeNames
from clinvouch.valuesets.matching.qualifiers import Conflict, conflicts, denied_by, on_scale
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
    names: CodeNames,
    idea: Idea,
    framing: Framing | None,
    rows: Rows,
    scores: Floats,
    likely: Mask,
    given: Mask,
) -> Belonging:
    """`given` marks codes that were put in the pool, and are to be read however they score."""
    catalog, found = names.catalog, names.find(idea.subject)
    said = statements(names, found, rows)
    plausible = likely | given | said.whole | (scores >= _WORTH_READING)
    if idea.is_whole_title and not idea.ranges:
        return Belonging(said, likely, list(denied_by(names, idea, rows)), {})
    named = np.isin(rows, names.under_name(idea.subject))
    # What a name lacks is judged by its siblings, and a code that only the library holds has none.
    is_safe = named | (catalog.standing[rows] == Standing.UNCHECKED)
    against = [
        each if each.is_contradiction else replace(each, holds=each.holds & ~is_safe)
        for each in conflicts(names, idea, said, plausible, scores)
    ]
    grounds: dict[str, Mask] = {}
    if framing:
        grounds, against = _framed(names, framing, said, scores, likely, against)
    open_, groups = ~Belonging(said, likely, against, {}).ruled_out, catalog.groups(rows)
    kept, stating = likely & open_, said.whole & open_
    if idea.denied and (denying := statements(names, names.find(idea.text), rows).whole).any():
        named, stating = named & denying, stating & denying

    grounds["it is, or lies under, a code of that name"] = named & open_
    grounds["it says so as the others of its category do"] = stating & np.isin(
        groups, groups[kept & stating & (groups >= 0)]
    )
    displayed = stating & (said.displayed == found.every_term)
    clause = displayed & ~kept
    clause[clause] = names.has_clause(rows[clause], found)
    grounds["its name states the condition"] = clause
    grounds["a coding note links it to the others"] = displayed & np.isin(rows, names.noted_with(rows[kept]))
    for written, scale in idea.ranges:
        within = on_scale(names, scale, rows, plausible)[0] & open_
        best = group_max(groups + 1, scores * within)
        grounds[f'its name is within "{written}"'] = within & (best >= _NEAR_THE_BEST * best.max(initial=0))
    return Belonging(said, likely, against, grounds)


def _framed(
    names: CodeNames,
    framing: Framing,
    said: Statements,
    scores: Floats,
    likely: Mask,
    against: list[Conflict],
) -> tuple[dict[str, Mask], list[Conflict]]:
    """The codes that say all of the idea, or else the one for a class that holds its condition."""
    rows, frame = said.rows, framing.frame
    is_framed = said.suggests(said.mentions.bits_of(framing.words)) | np.isin(rows, framed_rows(names, frame))
    wanted = is_framed & said.states(said.mentions.telling)
    in_pool = np.isin(framing.classes, rows)
    if not wanted.any() and in_pool.any():
        at = rows.searchsorted(framing.classes[in_pool])
        wanted[at[np.argmax(framing.fits[in_pool] + scores[at])]] = True
        against, is_framed = [], wanted
    is_diagnosis = np.isin(rows, names.catalog.rows_starting(ICD10CM, ""))
    others = ~is_framed & is_diagnosis & (wanted | is_framed & likely).any()
    conflict = Conflict(frame.only[0], f"it is not {frame.reason} of that kind", others)
    return {f"it is {frame.reason} of that kind": wanted}, [*against, conflict]
