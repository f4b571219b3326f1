"""The questions that may be asked, in the order of what their answers would settle.

A question is about one code, one trait, or a trait narrowed by a qualifier. Groups that a person could not
take in at a glance are never offered, however much their answers might teach.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from clinvouch.valuesets.guidance.possible_sets import Groups, PossibleSets, Situation
from clinvouch.valuesets.guidance.rules import FOUND, RULED_OUT, Rule, own_trait
from clinvouch.valuesets.guidance.traits import Sort, Traits
from clinvouch.valuesets.index.arrays import Floats, Mask, top

_SINGLES, _TRAITS = 30, 160
_NARROWED, _NARROWINGS = 8, 12
_WORTH_OF_COMPOUND, _WORTH_OF_WORDING = 0.9, 0.8
"""A question with two conditions, or about a wording, is harder to judge, so it has to settle more."""
_FAVOUR_FOR_SIZE = 0.05
"""Asking about a whole branch is more natural than asking about a part of it that stands for the rest."""
_NO_CRITERION = re.compile(r"\b(?:left|right)\b|^says:[\d.]+$")
"""A side would only sample a branch, and a number alone means nothing."""
_FEWEST_QUALIFIED, _LEAST_MEAN_OF_WORDING = 4, 0.15


class Option(NamedTuple):
    rule: Rule
    group: Mask
    """The open codes that it covers."""


def best_first(situation: Situation, traits: Traits, found: Mask, ruled_out: Mask) -> Iterator[Option]:
    """Only a rule that says so covers what the request rules out."""
    contest, chances = _Contest(situation, traits), situation.probabilities
    doubt = (chances * (1 - chances) * situation.is_open).astype(np.float32)
    sampled, everyone = contest.sets.rows, np.arange(len(doubt))
    singles = [
        Option(Rule((own_trait(traits.codes[row]),)), everyone == row)
        for row in sampled[top(doubt[sampled], _SINGLES)].tolist()
    ]
    broad = _by_trait(traits, doubt, situation.is_open)
    plain = [Option(rule, group & ~ruled_out) for rule, group in broad]
    gains = contest.enter([*singles, *plain])[len(singles) :]
    if broad:
        by_origin = [*_of_origin(FOUND, found, broad, doubt), *_of_origin(RULED_OUT, ruled_out, broad, doubt)]
        contest.enter([*_qualified(plain, gains, doubt, traits), *by_origin])
    return (option for option in contest.ranked() if _is_clear(option, chances, traits))


class _Contest:
    """Of several options that cover the same codes, the first to enter stands for all."""

    def __init__(self, situation: Situation, traits: Traits) -> None:
        self.sets, self._traits = PossibleSets(situation), traits
        self._probabilities = situation.probabilities.astype(np.float32)
        self._options: dict[bytes, Option] = {}
        self._gains: list[float] = []

    def enter(self, options: Sequence[Option]) -> Floats:
        """The gain of each, which is zero if it is empty or repeats another."""
        gains, new = np.zeros(len(options)), []
        for at, option in enumerate(options):
            key = option.group.tobytes()
            if b"\1" in key and self._options.setdefault(key, option) is option:
                new.append(at)
        if new:
            groups = _stacked([options[at] for at in new])
            sizes, expected = groups.sum(axis=1), groups @ self._probabilities
            worth = np.array([self._worth(options[at].rule) for at in new]) * sizes**_FAVOUR_FOR_SIZE
            gains[new] = worth * self.sets.gains(Groups(sizes, expected, groups[:, self.sets.rows]))
            self._gains += gains[new].tolist()
        return gains

    def _worth(self, rule: Rule) -> float:
        named = (*rule.having, *rule.lacking)
        is_wording = max(map(self._traits.sort_of, named)) > Sort.QUALIFIER
        return float(_WORTH_OF_COMPOUND ** (len(named) - 1) * _WORTH_OF_WORDING**is_wording)

    def ranked(self) -> Iterator[Option]:
        options = list(self._options.values())
        return (options[at] for at in np.argsort(np.negative(self._gains), kind="stable").tolist())


def _is_clear(option: Option, probabilities: Floats, traits: Traits) -> bool:
    rule, families = option.rule, traits.families[option.group]
    is_narrowed = len({*rule.having, *rule.lacking} - {FOUND, RULED_OUT}) > 1
    # A qualifier has to run across branches. Within one, it would only pick some siblings at random.
    if is_narrowed and (len(families) < _FEWEST_QUALIFIED or (families == families[0]).all()):
        return False
    # A word may gather unlikely codes from many branches, which have nothing else in common.
    is_wording = min(map(traits.sort_of, rule.having)) >= Sort.QUALIFIER and families.min() >= 0
    return not is_wording or bool(probabilities[option.group].mean() >= _LEAST_MEAN_OF_WORDING)


def _by_trait(traits: Traits, doubt: Floats, is_open: Mask) -> list[Option]:
    """The traits that hold the most doubt, the clearest first. A chapter is too wide to judge."""
    held_doubt = np.where(traits.sorts == Sort.CHAPTER, 0, traits.by_trait @ doubt)
    columns = top(held_doubt, _TRAITS)
    names = list(traits.columns)
    columns = columns[[held_doubt[at] > 0 and not _NO_CRITERION.search(names[at]) for at in columns.tolist()]]
    columns = columns[np.argsort(traits.sorts[columns], kind="stable")]
    groups = traits.by_trait[columns].toarray() & is_open
    return [Option(Rule((names[at],)), group) for at, group in zip(columns.tolist(), groups, strict=True)]


def _qualified(plain: list[Option], gains: Floats, doubt: Floats, traits: Traits) -> Iterator[Option]:
    """The most promising groups, each narrowed by a qualifier, a kind or a wording, or without one."""
    sorts = [traits.sort_of(option.rule.having[0]) for option in plain]
    is_qualifier = np.array([sort >= Sort.KIND for sort in sorts])
    is_negatable = np.array([sort in (Sort.KIND, Sort.QUALIFIER) for sort in sorts])
    groups = _stacked(plain) * (gains != 0)[:, None]
    held_doubt = groups @ doubt
    firsts = list(dict.fromkeys([*top(gains, _NARROWED).tolist(), *top(held_doubt, _NARROWED).tolist()]))
    inside = (groups[firsts] * doubt) @ groups.T
    partings = np.minimum(inside, held_doubt[firsts, None] - inside) * is_qualifier * (1 + is_negatable)
    for first, parting in zip(firsts, partings, strict=True):
        rule, group = plain[first]
        for at in top(parting, min(_NARROWINGS, int((parting > 1e-4).sum()))).tolist():
            if is_qualifier[at]:
                yield Option(Rule(rule.having + plain[at].rule.having), group & plain[at].group)
            if is_negatable[at]:
                yield Option(Rule(rule.having, plain[at].rule.having), group & ~plain[at].group)


def _of_origin(trait: str, holds: Mask, broad: list[Option], doubt: Floats) -> list[Option]:
    if not holds.any():
        return []
    best = (broad[at] for at in np.sort(top(_stacked(broad) @ (doubt * holds), _NARROWINGS)))
    return [Option(Rule((*rule.having, trait)), group & holds) for rule, group in best]


def _stacked(options: Sequence[Option]) -> Floats:
    return np.array([option.group for option in options]).astype(np.float32)
