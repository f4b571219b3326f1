"""Two rules that a user can rely on, whatever the trees make of a request."""

import re

import numpy as np

from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import normalize_code
from clinvouch.valuesets.index.arrays import Floats, Mask
from clinvouch.valuesets.ranking.pool import Pool

_CODE = re.compile(r"\b(?:[A-Za-z]\d[\dA-Za-z](?:\.\w+)?|\d{3}\.\d+|\d{4,}(?:-\d)?)\b")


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
    return bool(scores.max(initial=0) > 0.02)
