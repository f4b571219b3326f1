"""Codes that share most of a title's words and mean something else. They go to review, however they score."""

import numpy as np

from clinvouch.terminology.systems import RXNORM
from clinvouch.valuesets.index.arrays import Floats, Mask
from clinvouch.valuesets.ranking.pool import Pool
from clinvouch.valuesets.wording.qualifiers import agree, listed_parts, qualifiers
from clinvouch.valuesets.wording.terms import terms

_WORTH_READING = 0.01
_RELATIVES = frozenset(terms("family familial fh fhx relative parent mother father sibling hereditary risk"))
_HARMS = frozenset(
    terms("poisoning overdose adverse toxic toxicity underdosing effect harm suicide assault accident injury")
)


def near_misses(pool: Pool, scores: Floats) -> dict[str, Mask]:
    """By the reason, as a reviewer reads it."""
    return {
        "its name gives another type, stage or side than the title": _contradicts_title(pool, scores),
        "it is another of the things that its group's name lists": _is_other_part(pool, scores),
        "it is a relative's history": _is_family_history(pool),
        "it is a harm from the drug, not the drug": _is_harm_by_drug(pool),
    }


def _contradicts_title(pool: Pool, scores: Floats) -> Mask:
    """Whether the display gives another type, stage or side than the title, and than the scope.

    A number that no code agrees with, as in "Asthma 2", is taken for part of a name.
    """
    query, found = pool.search.query, np.zeros(len(scores), bool)
    asked = qualifiers(query.title.text)
    if not asked:
        return found
    likely = np.flatnonzero(scores >= _WORTH_READING)
    stated = [qualifiers(display) for display in pool.search.catalog.displays.take(pool.rows[likely])]
    understood = (pool.feature("path_title_cover") > 0.99).any()
    in_scope = qualifiers(query.scope_text)
    for topic, values in asked.items():
        wanted = values | in_scope.get(topic, frozenset())
        agreeing = {n: agree(wanted, each[topic]) for n, each in enumerate(stated) if topic in each}
        if any(agreeing.values()) or understood:
            found[likely[[n for n, agrees in agreeing.items() if not agrees]]] = True
    return found


def _is_other_part(pool: Pool, scores: Floats) -> Mask:
    """Whether a code matches only through a list such as "Influenza and pneumonia", and is another item."""
    search, catalog, found = pool.search, pool.search.catalog, np.zeros(len(scores), bool)
    inherits = (pool.feature("ancestor_title_cover") > 0.99) & (pool.feature("title_cover") < 0.99)
    doubtful = np.flatnonzero(inherits & (scores >= _WORTH_READING))
    above = catalog.ancestors[pool.rows[doubtful]]
    groups = np.intersect1d(above.indices, catalog.name_row[search.title_cover > 0.99])
    if not len(groups):
        return found
    wanted, in_request = search.term_roles[:, 1], set(search.query.wanted_terms)
    rows = pool.rows[doubtful]
    own_groups = catalog.groups(rows)
    displays, categories = catalog.display_terms(rows), catalog.display_terms(own_groups)
    # The list itself has every item, so a category speaks for its codes only if it lies below the list.
    below_lists = ~np.isin(own_groups, groups)
    under, other = above[:, groups].toarray() > 0, np.zeros((len(doubtful), len(groups)), bool)
    for column, name in enumerate(catalog.displays.take(groups)):
        for part in listed_parts(name):
            numbers = catalog.term_numbers(part)
            if numbers and not wanted[numbers].any() and in_request.isdisjoint(part):
                own, inherited = (
                    each[:, numbers].sum(axis=1) == len(numbers) for each in (displays, categories)
                )
                other[:, column] |= own | (inherited & below_lists)
    found[doubtful] = (other | ~under).all(axis=1)
    return found


def _is_family_history(pool: Pool) -> Mask:
    return _displays_have(pool, "family history") & _RELATIVES.isdisjoint(pool.search.query.wanted_terms)


def _is_harm_by_drug(pool: Pool) -> Mask:
    """With no drugs to offer, the nearest thing to "Loop diuretics" is poisoning by them."""
    search = pool.search
    if RXNORM in search.catalog.systems or not _HARMS.isdisjoint(search.query.wanted_terms):
        return np.zeros(len(pool.rows), bool)
    harms = [_displays_have(pool, words) for words in ("poisoning", "adverse effect", "underdosing")]
    return np.asarray(np.any(harms, axis=0) & (pool.feature("path_title_cover") > 0.99))


def _displays_have(pool: Pool, words: str) -> Mask:
    catalog, wanted = pool.search.catalog, terms(words)
    held = catalog.display_terms(pool.rows)[:, catalog.term_numbers(wanted)]
    return np.asarray(held.sum(axis=1) == len(wanted))
