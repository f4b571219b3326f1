"""Ruling out the codes that give another value of something that an idea fixes.

No list says that left rivals right, or oral rivals injectable. The terminology does, by having names that
differ in nothing else.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from clinvouch.text.qualifiers import Scale, find_scales
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, columns_in, group_max
from clinvouch.valuesets.matching.clauses import is_aside, opposed
from clinvouch.valuesets.matching.frames import framed_rows
from clinvouch.valuesets.matching.names import CodeNames, Mentions
from clinvouch.valuesets.matching.statements import Statements, statements
from clinvouch.valuesets.wording.lexicon import equivalents, other_numerals
from clinvouch.valuesets.wording.parsed import Idea
from clinvouch.valuesets.wording.spelling import spelled_out
from clinvouch.valuesets.wording.terms import DENIED, opposite, read_words, term, terms
from clinvouch.valuesets.wording.words import frames, listed_terms

_NEARLY = 0.8
_POLES = ("hypo", "hyper")


@dataclass(frozen=True, eq=False)
class Conflict:
    qualifier: str
    """The words of the request that rule the codes out; empty if it is their absence that does."""
    reason: str
    """As a reviewer reads it."""
    holds: Mask
    is_contradiction: bool = True
    """False where a name merely lacks what a sibling's has."""


def conflicts(names: CodeNames, idea: Idea, said: Statements, likely: Mask, scores: Floats) -> list[Conflict]:
    """`likely` marks the codes of `said.rows` whose displays are worth reading one by one."""
    found = [
        *denied_by(names, idea, said.rows),
        *_denials(names, idea, said),
        *_other_items(idea, said),
        *_scales(names, idea, said, likely),
        *_other_numbers(names, idea, said),
        *_frames(names, idea, said, likely),
        *_opposites(names, idea, said, likely),
        *_reversals(names, idea, said),
        *_rivals(names, idea, said, likely),
        *_less_exact(names, idea, said, scores),
    ]
    return [conflict for conflict in found if conflict.holds.any()]


def denied_by(names: CodeNames, idea: Idea, rows: Rows) -> Iterator[Conflict]:
    """A code has what the idea is without."""
    for denied in idea.denied:
        if (holds := has_denied(names, denied, idea.subject, rows)).any():
            yield Conflict(f"without {denied}", f'its name has "{denied}"', holds)


def _denials(names: CodeNames, idea: Idea, said: Statements) -> Iterator[Conflict]:
    """A code is without what the idea has."""
    opposed = names.mentions(tuple(map(opposite, said.mentions.terms)))
    denies = opposed.displayed[said.rows] & ~said.displayed
    for bit, word in _words(idea, said, vague=True):
        holds = denies & bit > 0
        holds[holds] = [
            not is_aside(terms(word)[0], each) for each in names.catalog.displays.take(said.rows[holds])
        ]
        yield Conflict(word, f'its name denies "{word}"', holds)


def _other_items(idea: Idea, said: Statements) -> Iterator[Conflict]:
    """Flutter is not the fibrillation of "Atrial fibrillation and flutter", unless the idea is that list."""
    for bit, word in _words(idea, said) if " and " not in idea.subject else ():
        reason = f'it is not "{word}", but another of the things that its group lists'
        yield Conflict(word, reason, said.of_other_item & bit > 0, is_contradiction=False)


def has_denied(names: CodeNames, denied: str, subject: str, rows: Rows) -> Mask:
    """Whether each code states what a request denies of its subject."""
    found = names.find_beside(denied, subject)
    holds = states(names, found, found.telling_of(terms(spelled_out(denied))), rows)
    if set(terms(denied)) <= set(terms("complication")):
        holds = holds | np.array([" with " in each for each in names.catalog.displays.take(rows)], bool)
    return holds


def states(names: CodeNames, found: Mentions, bits: int, rows: Rows) -> Mask:
    """Whether each code states these terms, and its display denies none of them."""
    opposed = names.mentions(tuple(map(opposite, found.terms)))
    denied = opposed.displayed[rows] & ~found.displayed[rows] & bits
    return np.asarray(statements(names, found, rows).states(bits) & (denied == 0) & bool(bits))


def _scales(names: CodeNames, idea: Idea, said: Statements, likely: Mask) -> Iterator[Conflict]:
    for wanted in find_scales(idea.text):
        written = idea.text[wanted.start : wanted.end]
        agrees, differs = on_scale(names, wanted, said.rows, likely)
        if wanted.is_range and agrees.any():
            yield Conflict(written, f'its name does not give "{written}"', ~agrees)
        elif agrees.any() or said.whole.any():
            yield Conflict(written, f'its name gives another value than "{written}"', differs)


def on_scale(names: CodeNames, wanted: Scale, rows: Rows, likely: Mask) -> tuple[Mask, Mask]:
    """Whether each likely code's display gives a value that is wanted, and whether it gives only others."""
    agrees, differs = np.zeros((2, len(rows)), bool)
    for at, display in zip(np.flatnonzero(likely), names.catalog.displays.take(rows[likely]), strict=True):
        if given := [each.values for each in find_scales(display) if each.compares_with(wanted)]:
            agrees[at] = any(
                values.within(wanted.values) if wanted.is_range else values.overlaps(wanted.values)
                for values in given
            )
            differs[at] = not agrees[at]
    if wanted.values.high == np.inf:
        agrees |= _ends_scale(names, rows, agrees, differs) & likely
    # "Unspecified weight" is in range where every weight beside it is.
    parents = names.parent[rows]
    is_unspecified = names.is_unspecified[rows] & likely & ~differs
    agrees |= is_unspecified & np.isin(parents, _all_within(names, wanted, np.unique(parents[agrees])))
    return agrees, differs


def _all_within(names: CodeNames, wanted: Scale, parents: Rows) -> list[int]:
    """The parents under which several codes give a value, and each gives one that is wanted."""

    def is_within(parent: int) -> bool:
        displays = names.catalog.displays.take(columns_in(names.catalog.children, parent))
        given = [each for display in displays for each in find_scales(display) if each.compares_with(wanted)]
        return len(given) > 1 and all(each.values.within(wanted.values) for each in given)

    return [parent for parent in parents.tolist() if parent >= 0 and is_within(parent)]


def _ends_scale(names: CodeNames, rows: Rows, agrees: Mask, differs: Mask) -> Mask:
    """A last step may have a name and no number, as end stage renal disease follows stage 5."""
    parents = names.parent[rows]
    follows = np.pad(agrees[:-1] & (parents[:-1] == parents[1:]) & (parents[1:] >= 0), (1, 0))
    is_step = names.rows_with(listed_terms("names", "steps"))[rows]
    return np.asarray(follows & is_step & ~differs & ~names.is_unspecified[rows])


def _other_numbers(names: CodeNames, idea: Idea, said: Statements) -> Iterator[Conflict]:
    """Numbered kinds are alike in meaning, and so are told apart by the number alone: CIN I is not CIN 3."""
    found = said.mentions
    if any(not each.is_bare for each in find_scales(idea.text)) or not said.suggests(found.every_term).any():
        return
    for bit, word in _words(idea, said):
        if others := other_numerals(terms(word)[0]):
            has_own = np.isin(said.rows, found.rows[found.bits & bit > 0])
            has_other = np.isin(said.rows, names.mentions(others).rows)
            holds = has_other & ~has_own & ~said.states(bit)
            yield Conflict(word, f'its name gives another number than "{word}"', holds)


def _frames(names: CodeNames, idea: Idea, said: Statements, likely: Mask) -> Iterator[Conflict]:
    """A code for a history of the condition, or for screening, belongs only if the idea asks for that."""
    for frame in frames():
        # "Cancer" is all that a metastasis says before it names its site, and so takes in every one.
        is_all_of_frame = said.mentions.bits_in(terms(frame.names[0])) == said.mentions.every_term
        if frame.asked_by.isdisjoint(terms(idea.text)) and not is_all_of_frame:
            framed = np.isin(said.rows, framed_rows(names, frame))
            yield Conflict("", f"it is {frame.reason}", framed & (likely & ~framed & said.whole).any())


def _opposites(names: CodeNames, idea: Idea, said: Statements, likely: Mask) -> Iterator[Conflict]:
    """A code is for what acts against the idea's drug, while others are for the drug itself."""
    opposing = listed_terms("names", "opposing")
    if opposing.isdisjoint(terms(idea.text)):
        holds = names.rows_with(opposing)[said.rows]
        displays = names.catalog.displays.take(said.rows[holds])
        holds[holds] = [said.mentions.bits_in(opposed(each)) > 0 for each in displays]
        yield Conflict("", "it is for the drug's antagonist", holds & (likely & ~holds & said.whole).any())


def _reversals(names: CodeNames, idea: Idea, said: Statements) -> Iterator[Conflict]:
    """A code has too little of what the idea has too much of, or the reverse."""
    for bit, word in _words(idea, said):
        reverse = [word.replace(own, other, 1) for own, other in permutations(_POLES) if word.startswith(own)]
        if reverse and not said.mentions.bits_in(terms(reverse[0])):
            holds = names.rows_with(equivalents(terms(reverse[0])[0]))[said.rows] & ~said.states(bit)
            yield Conflict(word, f'its name states the opposite of "{word}"', holds)


def _rivals(names: CodeNames, idea: Idea, said: Statements, likely: Mask) -> Iterator[Conflict]:
    """A code has a word that takes the place of one of the idea's in names that are otherwise the same."""
    catalog, found = names.catalog, said.mentions
    marks, signatures = _signatures(names)
    rows = said.rows[likely]
    used = catalog.display_terms(rows)
    less_one = signatures[rows].repeat(np.diff(used.indptr)) - marks[used.indices]
    is_long = np.diff(used.indptr).repeat(np.diff(used.indptr)) > 2
    for bit, word in _words(idea, said):
        if said.states(bit)[likely].all() or (number := catalog.term_number(terms(word)[0])) is None:
            continue
        holders = names.rows_with(terms(word))
        swapped = np.isin(less_one + marks[number], signatures[holders]) & is_long
        rivals = np.setdiff1d(used.indices[swapped], np.concatenate([found.used, names.padding]))
        has_rival = np.zeros(len(likely), bool)
        has_rival[likely] = used[:, rivals].sum(axis=1) > 0
        yield Conflict(
            word,
            f'its name has another word in the place of "{word}"',
            has_rival & ~said.states(bit),
            is_contradiction=False,
        )


@lru_cache(maxsize=3)
def _signatures(names: CodeNames) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A random whole number for each term, and each display's sum of them, which stands for its terms."""
    catalog = names.catalog
    marks = np.random.default_rng(0).integers(0, 1 << 46, len(catalog.idf)).astype(np.float64)
    return marks, (catalog.name_terms @ marks)[catalog.name_starts[:-1]]


def _less_exact(names: CodeNames, idea: Idea, said: Statements, scores: Floats) -> Iterator[Conflict]:
    """Another code of the same category says all that this one does, and a further word of the idea."""
    groups = names.catalog.groups(said.rows)
    offers = np.where(names.is_residual[said.rows], 0, said.displayed)
    outdone = np.zeros(len(groups), np.uint32)
    for stated, offered in np.unique(np.stack([said.close, offers], axis=1), axis=0):
        better = (said.close == stated) & (offers == offered) & (groups >= 0)
        is_less = (said.close & ~stated == 0) & (group_max(groups + 1, scores * better) > scores * _NEARLY)
        outdone |= np.where(is_less, offered & ~said.close, 0)
    if " and " in idea.subject:
        outdone &= ~said.of_other_item
    for bit, word in _words(idea, said):
        reason = f'its name lacks "{word}", which others of its category have'
        yield Conflict(word, reason, outdone & bit > 0, is_contradiction=False)


def _words(idea: Idea, said: Statements, *, vague: bool = False) -> Iterator[tuple[int, str]]:
    """The words of the subject that can tell codes apart, each with its bit."""
    spellings = {term(word, denied): word for word, denied in read_words(idea.subject)}
    for number, each in enumerate(said.mentions.terms):
        if (
            each in spellings
            and (vague or each not in listed_terms("names", "vague"))
            and not each.startswith(DENIED)
        ):
            yield 1 << number, spellings[each]
