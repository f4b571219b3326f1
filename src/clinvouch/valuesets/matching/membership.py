"""Which codes of a pool belong to one idea: the ranker's choice, held to what the terminology states."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, group_max, ratio
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.matching.clauses import heads
from clinvouch.valuesets.matching.frames import Framing, framed_rows
from clinvouch.valuesets.matching.names import CodeNames
from clinvouch.valuesets.matching.qualifiers import Conflict, conflicts, denied_by, on_scale
from clinvouch.valuesets.matching.statements import Statements, statements
from clinvouch.valuesets.wording.parsed import Idea

_WORTH_READING, _WORTH_ADDING = 0.003, 0.03
_WITH_THE_WORDS, _UNDER_THE_WORDS = 0.15, 0.28
"""The least score that is enough for a code whose display has the idea's words, or whose other names do."""
_NEAR_THE_BEST, _AMONG_THE_BEST = 0.3, 0.6
_NEARLY_ALL = 0.7
_INFECTIONS, _BY_TIME_OF_LIFE = ("A", "B"), ("O", "Q")
"""ICD-10-CM's chapters that repeat the others' conditions: as infections, in pregnancy, or from birth."""


@dataclass(frozen=True, eq=False)
class Membership:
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


def membership(
    names: CodeNames,
    idea: Idea,
    framing: Framing | None,
    rows: Rows,
    scores: Floats,
    likely: Mask,
    given: Mask,
) -> Membership:
    """`given` marks codes that were put in the pool, and are to be read however they score."""
    said = statements(names, names.find(idea.subject), rows)
    if idea.is_whole_title and not idea.ranges:
        return Membership(said, likely, list(denied_by(names, idea, rows)), {})
    plausible = likely | given | said.whole | (scores >= _WORTH_READING)
    named = np.isin(rows, names.under_name(idea.subject))
    spared = named | _has_no_better_sibling(names, said, scores)
    against = [
        each if each.is_contradiction else replace(each, holds=each.holds & ~spared)
        for each in conflicts(names, idea, said, plausible, scores)
    ]
    found = Membership(said, likely, against, {})
    if framing:
        found = _framed(names, framing, found, scores)
    grounds = dict(_stated(names, idea, found, named, scores)) | dict(
        _in_range(names, idea, found, plausible, scores)
    )
    found = replace(found, grounds=found.grounds | grounds)
    rest = _rest_of_category(names, found)
    return replace(found, grounds=found.grounds | {"nearly all of its category belongs": rest})


def _has_no_better_sibling(names: CodeNames, said: Statements, scores: Floats) -> Mask:
    """What a name lacks counts only beside one that says more, which a code from no release never is."""
    groups, is_strong = names.catalog.groups(said.rows) + 1, scores > _AMONG_THE_BEST * scores.max(initial=0)
    words = np.bitwise_count(said.suggested).astype(np.float32)
    is_outdone = (group_max(groups, words * is_strong) > words) & (group_max(groups, scores) > scores)
    return np.asarray(is_strong & ~is_outdone | (names.catalog.standing[said.rows] == Standing.UNCHECKED))


def _stated(
    names: CodeNames, idea: Idea, found: Membership, named: Mask, scores: Floats
) -> Iterator[tuple[str, Mask]]:
    """The ways in which the terminology says that a code is the idea."""
    said, rows, is_open = found.said, found.said.rows, ~found.ruled_out
    kept, stating, groups = found.likely & is_open, said.whole, names.catalog.groups(rows)
    if idea.denied and (denying := statements(names, names.find(idea.text), rows).whole).any():
        named, stating = named & denying, stating & denying
    yield "it is, or lies under, a code of that name", named
    displayed = stating & said.displays(said.mentions.every_term)
    # Beside a code of that very name, words gathered from several ancestors are no statement.
    is_plain = displayed | ~np.isin(groups, groups[named & ~names.is_unspecified[rows]])
    like_others = np.isin(groups, groups[kept & stating & (groups >= 0)])
    yield "it says so as the others of its category do", stating & is_plain & like_others

    telling, unkept = said.mentions.telling, is_open & ~kept
    clause = displayed & unkept
    clause[clause] = names.has_clause(rows[clause], said.mentions)
    by_cause = _is_by_cause(names, said, unkept & said.states(telling) & (scores >= _WORTH_ADDING))
    nearly_likely = said.displays(telling) & (scores >= _WITH_THE_WORDS)
    nearly_likely |= said.suggests(telling) & (scores >= _UNDER_THE_WORDS)
    yield "the terminology states the condition of it", clause | by_cause | nearly_likely
    yield "a coding note links it to the others", displayed & np.isin(rows, names.noted_with(rows[kept]))


def _is_by_cause(names: CodeNames, said: Statements, among: Mask) -> Mask:
    """Whether each is the condition as some cause brings it about: "Mumps pancreatitis", "... with cataract".

    A site would make it another condition, as in "ocular hypertension".
    """

    def is_kind(code: Code) -> bool:
        own, *accompanying = (said.mentions.bits_in((noun,)) for noun in heads(code.display) or ("",))
        is_repeated = code.code.startswith(_INFECTIONS) or (
            own > 0 and code.code.startswith(_BY_TIME_OF_LIFE)
        )
        return code.system == ICD10CM and (is_repeated or any(accompanying))

    found = among.copy()
    found[found] = list(map(is_kind, names.catalog.take(said.rows[found])))
    return found


def _in_range(
    names: CodeNames, idea: Idea, found: Membership, plausible: Mask, scores: Floats
) -> Iterator[tuple[str, Mask]]:
    rows = found.said.rows
    for written, scale in idea.ranges:
        within = on_scale(names, scale, rows, plausible)[0] & ~found.ruled_out
        best = group_max(names.catalog.groups(rows) + 1, scores * within)
        yield f'its name is within "{written}"', within & (best >= _NEAR_THE_BEST * best.max(initial=0))


def _rest_of_category(names: CodeNames, found: Membership) -> Mask:
    """A cut by score leaves holes in a category that belongs as a whole."""
    said = found.said
    _, group = np.unique(names.catalog.groups(said.rows), return_inverse=True)
    is_member = said.states(said.mentions.telling)
    share = ratio(np.bincount(group, found.included & is_member), np.bincount(group, is_member))
    is_valid = names.catalog.standing[said.rows] == Standing.VALID
    return np.asarray(is_member & is_valid & (share[group] >= _NEARLY_ALL))


def _framed(names: CodeNames, framing: Framing, found: Membership, scores: Floats) -> Membership:
    """The codes that say all of the idea, or else the one for a class that holds its condition."""
    said, rows, frame, against = found.said, found.said.rows, framing.frame, found.conflicts
    is_framed = said.suggests(said.mentions.bits_of(framing.words)) | np.isin(rows, framed_rows(names, frame))
    wanted = is_framed & said.states(said.mentions.telling)
    in_pool = np.isin(framing.classes, rows)
    if not wanted.any() and in_pool.any():
        at = rows.searchsorted(framing.classes[in_pool])
        wanted[at[np.argmax(framing.fits[in_pool] + scores[at])]] = True
        against, is_framed = [], wanted
    is_diagnosis = np.isin(rows, names.catalog.rows_starting(ICD10CM, ""))
    others = ~is_framed & is_diagnosis & (wanted | is_framed & found.likely).any()
    conflict = Conflict(frame.only[0], f"it is not {frame.reason} of that kind", others)
    return replace(
        found, conflicts=[*against, conflict], grounds={f"it is {frame.reason} of that kind": wanted}
    )
