"""What the library says about a code: who holds it, who passed it over, and what such sets look like."""

import numpy as np

from clinvouch.search.vectors import cosines, unit
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, ratio, row_max
from clinvouch.valuesets.ranking.features import Features
from clinvouch.valuesets.ranking.neighbours import Neighbours
from clinvouch.valuesets.ranking.search import Search


def library_features(search: Search, neighbours: Neighbours, rows: Rows) -> Features:
    catalog, priors, shortlist = search.catalog, search.priors, neighbours.shortlist
    precision, recall = neighbours.precision, neighbours.recall
    match = precision * recall
    holders = priors.holders[rows]
    holds = holders[:, shortlist.sets].toarray()
    could_hold = (priors.system_counts[shortlist.sets] > 0).T[catalog.system[rows]]
    passed_over = could_hold - holds

    def best(among: Floats | Mask, value: Floats) -> Floats:
        return np.asarray((among * value).max(axis=1, initial=0))

    def vote(weight: Floats) -> Floats:
        return ratio(holds @ weight, could_hold @ weight + 1e-3)

    displays = catalog.display_terms(rows)
    weight = ratio(match**1.5, (match**1.5).sum())
    profile = weight @ priors.term_shares[shortlist.sets]
    seen = np.sqrt(precision**2 @ priors.term_shares[shortlist.sets]).clip(max=1)
    centroid = weight @ unit(priors.centroids[shortlist.sets])
    mass = displays @ catalog.idf
    return {
        "held_count": holders @ search.visible,
        "held_precision": best(holds, precision),
        "held_precision_sum": holds @ precision**2,
        "held_recall": best(holds, recall),
        "held_match": best(holds, match),
        "held_match_sum": holds @ match,
        "held_vote": vote(match),
        "held_vote_sharp": vote(match**3 * 30),
        "held_vote_recall": vote(recall**3),
        "held_title_cosine": best(holds, shortlist.feature("title_cosine")),
        "held_style_cosine": best(holds, recall * shortlist.feature("style_cosine")),
        "missed_recall": best(passed_over, recall),
        "missed_match": best(passed_over, match),
        "missed_recall_sum": passed_over @ recall**3,
        "held_profile": ratio(displays @ (catalog.idf * np.sqrt(profile)), mass),
        "held_profile_mass": displays @ (catalog.idf * profile),
        "held_terms_seen": ratio(displays @ (catalog.idf * seen), mass),
        "missed_term": row_max(displays, catalog.idf * (1 - seen)),
        "held_centroid_cosine": cosines(catalog.vectors(rows), centroid[None])[:, 0],
        "best_precision": precision.max(initial=0),
        "best_recall_in_system": best(could_hold, recall),
        "best_match": match.max(initial=0),
        "best_match_in_system": best(could_hold, match),
        "best_likeness": shortlist.likeness.max(initial=0),
        **_habits("neighbour", search, shortlist.sets, match + 1e-3, rows),
        **_habits("style", search, shortlist.alike, shortlist.likeness**4, rows),
    }


def _habits(name: str, search: Search, sets: Rows, weight: Floats, rows: Rows) -> Features:
    """How often and how freely these sets use a code's system and kind (brands, categories, findings)."""
    catalog, priors = search.catalog, search.priors
    system, kind = catalog.system[rows], catalog.kind[rows]
    counts, kinds = priors.system_counts[sets], priors.kind_shares[sets].toarray()
    with_system = (weight @ (counts > 0))[system]
    unknown = with_system == 0
    return {
        f"{name}_system_use": ratio(with_system, weight.sum()) if len(sets) else -1,
        f"{name}_kind_use": ratio((weight @ (kinds > 0))[kind], with_system) - unknown,
        f"{name}_kind_share": ratio((weight @ kinds)[kind], with_system) - unknown,
        f"{name}_size": ratio((weight @ np.log1p(counts))[system], with_system) - unknown,
    }
