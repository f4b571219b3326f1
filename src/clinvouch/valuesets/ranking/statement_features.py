"""What the terminology states of a code, through its own names and those above it."""

import numpy as np

from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, ratio
from clinvouch.valuesets.matching.names import Bits, code_names
from clinvouch.valuesets.matching.statements import statements
from clinvouch.valuesets.ranking.features import Features
from clinvouch.valuesets.ranking.search import Search


def statement_features(search: Search, rows: Rows, score: Floats) -> Features:
    """`rows` is sorted, and `score` is the first score of each."""
    catalog, title = search.catalog, search.query.title.text
    names = code_names(search.view.index)
    found, named = names.find(title), names.named(title)
    said = statements(names, found, rows)
    under_named = np.isin(rows, names.with_descendants(named))
    _, group = np.unique(catalog.groups(rows), return_inverse=True)

    def share_of_terms(bits: Bits) -> Floats:
        return ratio(np.bitwise_count(bits), len(found.terms))

    def share_of_score(among: Mask) -> Floats:
        return ratio(score @ among, score.sum())

    return {
        "stated_share": share_of_terms(said.stated),
        "suggested_share": share_of_terms(said.suggested),
        "displayed_share": share_of_terms(said.displayed),
        "other_item_share": share_of_terms(said.of_other_item),
        "is_named": np.isin(rows, named),
        "is_under_named": under_named,
        "is_residual": names.is_residual[rows],
        "stating_in_category": ratio(np.bincount(group, said.whole), np.bincount(group))[group],
        "stating_count": said.whole.sum(),
        "stating_score": ratio(score @ said.whole, said.whole.sum()),
        "stating_mass_share": share_of_score(said.whole),
        "named_mass_share": share_of_score(under_named),
    }
