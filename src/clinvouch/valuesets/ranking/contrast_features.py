"""How a code compares with its rivals: a word that it lacks matters if a like code has it."""

from collections.abc import Callable

import numpy as np

from clinvouch.valuesets.index.arrays import Floats, Rows, group_max, ratio
from clinvouch.valuesets.ranking.features import Features
from clinvouch.valuesets.ranking.search import Search

_COMPARED = (
    "path_title_share",
    "path_title_cover",
    "title_share",
    "title_fit",
    "core_cosine",
    "request_cosine",
)


def contrast_features(
    search: Search, rows: Rows, score: Floats, feature: Callable[[str], Floats]
) -> Features:
    """`feature` gives a column of what each code has by itself."""
    catalog = search.catalog
    system = catalog.system[rows]

    def numbered(groups: Rows) -> Rows:
        """A code in no group is taken with the others of its system."""
        return np.unique(np.where(groups >= 0, groups, -1 - system), return_inverse=True)[1]

    family, category = numbered(catalog.family[rows]), numbered(catalog.groups(rows))
    features: Features = {}
    for name in _COMPARED:
        values = feature(name)
        features |= {
            f"{name}_below_family": values - group_max(family, values),
            f"{name}_below_category": values - group_max(category, values),
            f"{name}_below_system": values - group_max(system, values),
            f"{name}_below_likely": values - ratio(score**3 @ values, (score**3).sum()),
        }
    for name, groups in (("category", category), ("chapter", numbered(catalog.chapters(rows)))):
        best = group_max(groups, score)
        features |= {
            f"{name}_best_share": ratio(best, score.max(initial=0)),
            f"{name}_mass_share": ratio(np.bincount(groups, score)[groups], score.sum()),
            f"score_in_{name}": ratio(score, best),
        }
    return features
