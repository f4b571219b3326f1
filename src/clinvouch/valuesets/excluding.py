"""Applying a request's exclusions to the codes of its ideas, by wording and by meaning."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clinvouch.valuesets.ideas import DraftedIdea, IdeaDrafter
from clinvouch.valuesets.index.arrays import NO_ROWS, Rows
from clinvouch.valuesets.matching.exclusions import stated_by
from clinvouch.valuesets.wording.coordination import stands_alone
from clinvouch.valuesets.wording.parsed import Idea
from clinvouch.valuesets.wording.scope import read_scope
from clinvouch.valuesets.wording.terms import terms

_MOST_RANKED = 6
_WORTH_EXCLUDING = 0.003
_MOST_OF_AN_IDEA = 0.6


def excluded_by(
    exclusions: Sequence[Idea], ideas: Sequence[DraftedIdea], drafter: IdeaDrafter
) -> dict[str, Rows]:
    """By exclusion, the codes of the ideas' pools that it names."""
    names, excluded = drafter.vocabulary.names, {}
    # A long description, as under VSAC's headings, lists what its author thought of rather than names.
    ranks = len(exclusions) <= _MOST_RANKED and not drafter.request.scope
    is_described = read_scope(drafter.request.scope).has_headings
    for exclusion in exclusions:
        found = [NO_ROWS]
        for each in ideas:
            rows = each.pool.rows[each.included | (each.scores >= _WORTH_EXCLUDING)]
            is_the_idea = len(ideas) > 1 and set(terms(exclusion.text)) == set(terms(each.idea.text))
            rows = rows if is_the_idea else rows[stated_by(names, exclusion, each.idea, rows)]
            # An exclusion was misread if it leaves nothing, or if a description's takes most of its subject.
            leaves_nothing = len(ideas) == 1 and np.isin(each.pool.rows[each.included], rows).all()
            if not (leaves_nothing or (is_described and _is_most_of(each, rows))):
                found.append(rows)
        if ranks and ideas:
            found.append(_by_meaning(exclusion, ideas, drafter, np.concatenate(found)))
        excluded[exclusion.text] = np.unique(np.concatenate(found))
    return excluded


def _by_meaning(exclusion: Idea, ideas: Sequence[DraftedIdea], drafter: IdeaDrafter, by_words: Rows) -> Rows:
    """What a draft of the exclusion includes, unless that is only the idea itself over again.

    Once its words have found codes, a further one must suit the exclusion better than it suits the idea.
    """
    vocabulary, subject = drafter.vocabulary, ideas[0].idea.subject
    shares_words = not set(terms(subject)).isdisjoint(terms(exclusion.subject))
    if not shares_words and not stands_alone(exclusion.subject, vocabulary):
        if len(ideas) > 1 or not vocabulary.uses(f"{exclusion.subject} {subject}"):
            return NO_ROWS
        exclusion = replace(
            exclusion, text=f"{exclusion.text} {subject}", subject=f"{exclusion.subject} {subject}"
        )
    drafted = drafter.draft(exclusion)
    rows, scores = drafted.pool.rows[drafted.included], drafted.scores[drafted.included]
    is_sure = np.isin(rows, vocabulary.names.under_name(exclusion.subject))
    for each in ideas:
        at = each.pool.rows.searchsorted(rows).clip(max=len(each.pool.rows) - 1)
        if len(by_words):
            scores = np.where((each.pool.rows[at] == rows) & (each.scores[at] >= scores), 0, scores)
        if _is_most_of(each, rows):
            return NO_ROWS
    return np.asarray(rows[is_sure | (scores > 0)])


def _is_most_of(idea: DraftedIdea, rows: Rows) -> bool:
    weights = idea.scores * idea.included
    return bool(weights[np.isin(idea.pool.rows, rows)].sum() > _MOST_OF_AN_IDEA * weights.sum())
