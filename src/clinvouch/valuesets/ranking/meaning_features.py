"""How near a code is to the title, against how near its kin and the rest of the catalog are."""

import numpy as np

from clinvouch.search.vectors import cosines
from clinvouch.valuesets.index.arrays import Floats, Rows, first_columns, ratio, row_max, row_sums
from clinvouch.valuesets.ranking.features import Features
from clinvouch.valuesets.ranking.search import Search

_LANDMARKS = (3, 15, 80, 400)
"""How fast cosines fall from the best name to these tells a narrow idea from a broad one."""


def meaning_features(search: Search, rows: Rows) -> Features:
    catalog, nearest = search.catalog, search.nearest_cosines
    own = search.title_cosines[catalog.name_starts[rows]]
    landmarks = {place: nearest[min(place, len(nearest) - 1)] for place in _LANDMARKS}
    whole_request = search.vectors["title"] + search.vectors["scope"]
    sibling_mean = _mean_cosine_under(search, first_columns(catalog.parents[rows]))
    category_mean = _mean_cosine_under(search, catalog.groups(rows))
    return {
        "cosine_rank": (-nearest).searchsorted(-own),
        **{f"cosine_of_name_{place}": value for place, value in landmarks.items()},
        "cosine_above_name_15": own - landmarks[15],
        "cosine_above_name_400": own - landmarks[400],
        "cosine_between": ratio(own - nearest[-1], nearest[0] - nearest[-1] + 0.01),
        "request_cosine": cosines(catalog.vectors(rows), whole_request)[:, 0],
        "sibling_mean_cosine": sibling_mean,
        "sibling_mean_gap": sibling_mean - landmarks[3],
        "category_mean_cosine": category_mean,
        "category_mean_gap": category_mean - landmarks[3],
        "cosine_above_category": own - category_mean,
        **_word_by_word(search, rows),
    }


def _mean_cosine_under(search: Search, groups: Rows) -> Floats:
    """The mean over the displays of all that lies under each group; -1 where there is no group."""
    catalog = search.catalog
    distinct, place = np.unique(groups.clip(0), return_inverse=True)
    under = catalog.descendants[distinct]
    sums = row_sums(under, search.title_cosines[catalog.name_starts[under.indices]])
    return np.where(groups >= 0, ratio(sums, np.diff(under.indptr))[place], np.float32(-1))


def _word_by_word(search: Search, rows: Rows) -> Features:
    """A display may have one word that is all of the title's meaning, or one that is foreign to it."""
    catalog = search.catalog
    displays = catalog.display_terms(rows)
    terms = np.unique(displays.indices)
    by_term = np.zeros(len(catalog.idf), np.float32)
    by_term[terms] = cosines(catalog.term_vectors(terms), search.vectors["title"])[:, 0]
    return {
        "nearest_word_cosine": row_max(displays, by_term),
        "mean_word_cosine": ratio(displays @ (by_term * catalog.idf), displays @ catalog.idf),
        "foreign_word": row_max(displays, catalog.idf * (0.5 - by_term)),
    }
