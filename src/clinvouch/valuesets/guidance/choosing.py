"""The questions that may be asked, in the order of what their answers would settle.

A question is about one code, one trait, or a trait narrowed by a qualifier. Groups that a person could not
take in at a glance are never formed, however much their answers might teach.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clinvouch.valuesets.guidance.possible_sets import PossibleSets, Situation
from clinvouch.valuesets.guidance.rules import FOUND, RULED_OUT, Rule, own_trait
from clinvouch.valuesets.guidance.traits import Sort, Traits
from clinvouch.valuesets.index.arrays import Floats, Mask, top

_SINGLE_CODES, _TRAITS, _NARROWED_TRAITS, _QUALIFIERS = 25, 140, 6, 10
_FEWEST_NARROWED = 4
_LEAST_FOR_A_WORDING = 0.15
_NARROWED_WORTH = 0.85
"""Of two questions that are about as good, the plainer one is asked."""


class Option(NamedTuple):
    rule: Rule
    group: Mask
    """The open codes that it covers."""


def best_first(situation: Situation, traits: Traits, found: Mask, ruled_out: Mask) -> Iterator[Option]:
    """Only a rule that says so covers what the request rules out."""
    sets, is_open = PossibleSets(situation), situation.is_open
    doubt = (situation.probabilities * (1 - situation.probabilities) * is_open).astype(np.float32)
    singles = [
        Option(Rule((own_trait(traits.codes[row]),)), np.arange(len(doubt)) == row)
        for row in sets.rows[top(doubt[sets.rows], _SINGLE_CODES)].tolist()
    ]
    broad = _by_trait(traits, doubt, is_open)
    plain = _distinct([*singles, *(Option(rule, group & ~ruled_out) for rule, group in broad)])
    gains = sets.gains(_stacked(plain))

    narrowed = [
        *_qualified(plain, gains, doubt, traits),
        *_of_origin(FOUND, found, broad, doubt),
        *_of_origin(RULED_OUT, ruled_out, broad, doubt),
    ]
    options = _distinct([*plain, *narrowed])
    if narrowed := options[len(plain) :]:
        gains = np.concatenate([gains, _NARROWED_WORTH * sets.gains(_stacked(narrowed))])
    ranked = (options[at] for at in np.argsort(-gains, kind="stable").tolist())
    return (option for option in ranked if not _is_stray(option, situation.probabilities, traits))


def _is_stray(option: Option, probabilities: Floats, traits: Traits) -> bool:
    """A word may gather unlikely codes from many branches, which have nothing else in common."""
    if (
        min(map(traits.sort_of, option.rule.having)) < Sort.QUALIFIER
        or traits.families[option.group].min() < 0
    ):
        return False
    return bool(probabilities[option.group].mean() < _LEAST_FOR_A_WORDING)


def _by_trait(traits: Traits, doubt: Floats, is_open: Mask) -> list[Option]:
    """The traits that hold the most doubt, the clearest first. A chapter is too wide to judge."""
    held_doubt = np.where(traits.sorts == Sort.CHAPTER, 0, doubt @ traits.matrix)
    columns = top(held_doubt, _TRAITS)
    columns = columns[held_doubt[columns] > 0]
    columns = columns[np.argsort(traits.sorts[columns], kind="stable")]
    names, groups = list(traits.columns), traits.matrix[:, columns].T.astype(bool).toarray() & is_open
    return [
        Option(Rule((names[column],)), group) for column, group in zip(columns.tolist(), groups, strict=True)
    ]


def _qualified(plain: list[Option], gains: Floats, doubt: Floats, traits: Traits) -> Iterator[Option]:
    """The most promising groups, each narrowed by a qualifier, a kind or a wording, or without one.

    A qualifier has to run across branches. Within one, it would only pick some siblings at random.
    """
    sorts = np.array([traits.sort_of(option.rule.having[0]) for option in plain])
    groups = _stacked(plain)
    held_doubt, is_group = groups @ doubt, sorts != Sort.CODE
    promising = [
        *top(np.where(is_group, gains, -np.inf), _NARROWED_TRAITS),
        *top(held_doubt, _NARROWED_TRAITS),
    ]
    is_qualifier, is_negatable = sorts >= Sort.KIND, np.isin(sorts, [Sort.KIND, Sort.QUALIFIER])
    for first in (at for at in dict.fromkeys(promising) if is_group[at]):
        one, rows = plain[first], np.flatnonzero(groups[first])
        inside = groups[:, rows] @ doubt[rows]
        parting = np.minimum(inside, held_doubt[first] - inside) * is_qualifier * (1 + is_negatable)
        for at in (at for at in top(parting, _QUALIFIERS).tolist() if parting[at] > 1e-4):
            other = plain[at]
            options = [Option(Rule(one.rule.having + other.rule.having), one.group & other.group)]
            if is_negatable[at]:
                options.append(Option(Rule(one.rule.having, other.rule.having), one.group & ~other.group))
            for option in options:
                families = traits.families[option.group]
                if len(families) >= _FEWEST_NARROWED and (families != families[0]).any():
                    yield option


def _of_origin(trait: str, holds: Mask, broad: list[Option], doubt: Floats) -> list[Option]:
    if not broad or not holds.any():
        return []
    best = (broad[at] for at in np.sort(top(_stacked(broad) @ (doubt * holds), _QUALIFIERS)))
    return [Option(Rule((*rule.having, trait)), group & holds) for rule, group in best]


def _distinct(options: list[Option]) -> list[Option]:
    """The first for each group that is not empty."""
    first: dict[bytes, Option] = {}
    for option in options:
        first.setdefault(option.group.tobytes(), option)
    return [option for option in first.values() if option.group.any()]


def _stacked(options: list[Option]) -> Mask:
    return np.array([option.group for option in options])
