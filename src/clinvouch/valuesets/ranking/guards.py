"""Rules that a user can rely on, whatever the trees make of a request."""

import re

import numpy as np

from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import normalize_code
from clinvouch.valuesets.index.arrays import Floats, Mask
from clinvouch.valuesets.ranking.pool import Pool

_CODE = re.compile(r"\b(?:[A-Za-z]\d[\dA-Za-z](?:\.\w+)?|\d{3}\.\d+|\d{4,}(?:-\d)?)\b")
_CLEAR_EVIDENCE, _CLEAR_SCORE, _SCORE_WITH_SCOPE = 1.45, 0.25, 0.08
_LARGE_CONCEPT, _NEARLY_AS_LIKELY = 1000, 0.3


def is_excluded(pool: Pool) -> Mask:
    """Whether a name has every word of an exclusion, or the code is at or under one that it cites."""
    catalog = pool.subject.catalog
    excluded = pool.feature("display_exclusion_cover") > 0.99
    if tokens := _CODE.findall(pool.subject.query.unwanted_text):
        found = catalog.rows(
            Code(uri, normalize_code(uri, token)) for uri in catalog.systems for token in tokens
        )
        cited = np.array([row for row in found if row is not None], int)
        excluded |= np.isin(pool.rows, np.concatenate([cited, catalog.descendants[cited].indices]))
    return np.asarray(excluded)


def is_clinical(pool: Pool, scores: Floats) -> bool:
    """Some name matches the title well, or the ranker believes in some code. A scope lowers the bar."""
    enough = _SCORE_WITH_SCOPE if pool.subject.query.scope_text != pool.subject.query.title.text else _CLEAR_SCORE
    return pool.subject.evidence >= _CLEAR_EVIDENCE or bool(scores.max(initial=0) >= enough)


def made_whole(pool: Pool, scores: Floats, included: Mask) -> Mask:
    """Among thousands of like codes a cut falls by chance, so a large concept takes its other matches too."""
    if included.sum() < _LARGE_CONCEPT:
        return included
    matches = np.isin(pool.rows, pool.subject.complete_matches)
    return np.asarray(included | (matches & (scores >= _NEARLY_AS_LIKELY * scores[included].min())))
