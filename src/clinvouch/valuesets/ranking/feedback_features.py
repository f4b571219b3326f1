"""What the first scores of a pool say about each code in it: codes belong together, or not at all."""

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import unit
from clinvouch.valuesets.index.arrays import Floats, Rows, group_max, ratio, row_max, top
from clinvouch.valuesets.ranking.features import Features, in_blocks
from clinvouch.valuesets.ranking.search import Search


def feedback_features(search: Search, rows: Rows, score: Floats, anchors: int = 160) -> Features:
    """`rows` is sorted. A code's own score is left out of whatever is said of its peers."""
    catalog = search.catalog
    system = catalog.system[rows]
    order = np.argsort(-score, kind="stable")
    rank, mass_above = np.empty((2, len(rows)), np.float32)
    rank[order], mass_above[order] = np.arange(len(rows)), score[order].cumsum()
    system_best = group_max(system, score)
    system_mass = np.bincount(system, score)[system]
    by_row = np.zeros(len(catalog) + 4, np.float32)
    by_row[rows] = score

    family, kind = catalog.family[rows], catalog.kind[rows]
    siblings = catalog.family_sizes[family] - 1
    return {
        "held_score": score,
        "held_score_share": ratio(score, score.max(initial=0)),
        "held_score_system_share": ratio(score, system_best),
        "missed_rank": rank,
        "missed_mass_above": ratio(mass_above, score.sum()),
        "pool_best": score.max(initial=0),
        "pool_mass": score.sum(),
        "pool_sureness": ratio(score @ score, score.sum()),
        "system_best": system_best,
        "system_mass": system_mass,
        "system_mass_share": ratio(system_mass, score.sum()),
        "kind_score": ratio(np.bincount(kind, score**2), np.bincount(kind, score))[kind],
        "family_score": ratio(np.bincount(family, score)[family] - score, siblings) - (siblings == 0),
        "adjacent_score": np.maximum(by_row[rows - 1], by_row[rows + 1]),
        "nearby_score": sum(by_row[rows + step] for step in (-3, -2, -1, 1, 2, 3)) / 6,
        **_lineage(search, rows, score, by_row[: len(catalog)]),
        **_alike_in_meaning(search, rows, score, top(score, anchors)),
        **_alike_in_wording(search, rows, score),
        **_held_together(search, rows, score),
    }


def _lineage(search: Search, rows: Rows, score: Floats, by_row: Floats) -> Features:
    catalog = search.catalog
    above = catalog.ancestors[rows]
    nodes, entry = np.unique(above.indices, return_inverse=True)
    own = score.repeat(np.diff(above.indptr))
    others = catalog.descendants.indptr[nodes + 1] - catalog.descendants.indptr[nodes] - 1
    branch = ratio(np.bincount(entry, own)[entry] - own, others[entry] + 1)
    by_entry = csr_array((above.data, np.arange(above.nnz), above.indptr), (len(rows), above.nnz))
    return {
        "branch_score": row_max(by_entry, branch, -1),
        "wide_branch_score": row_max(by_entry, branch * (others[entry] >= 12), -1),
        "ancestor_score": row_max(above, by_row, -1),
        "child_score": row_max(catalog.children[rows], by_row, -1),
    }


def _alike_in_meaning(search: Search, rows: Rows, score: Floats, anchors: Rows) -> Features:
    vectors, system = unit(search.catalog.vectors(rows)), search.catalog.system[rows]
    centroid, relative = unit(score**2 @ vectors), ratio(score[anchors], score.max(initial=0))

    def compare(places: Rows) -> Features:
        cosine = vectors[places] @ vectors[anchors].T
        cosine[places[:, None] == anchors] = 0
        kernel = np.exp(15 * (cosine - 1))
        across_systems = np.exp(4.5 * (cosine - 1)) * (system[places, None] != system[anchors])
        return {
            "centroid_cosine": vectors[places] @ centroid,
            "anchor_cosine": (cosine - 0.3 * (1 - relative)).max(axis=1, initial=0),
            "anchor_score": ratio(kernel @ score[anchors], kernel.sum(axis=1) + 1e-3),
            "other_system_score": (across_systems * score[anchors]).max(axis=1, initial=0),
        }

    return in_blocks(compare, np.arange(len(rows)))


def _alike_in_wording(search: Search, rows: Rows, score: Floats) -> Features:
    catalog = search.catalog
    used = catalog.display_terms(rows)
    terms, entry = np.unique(used.indices, return_inverse=True)
    own = score.repeat(np.diff(used.indptr))
    mass = np.bincount(entry, own)[entry] - own
    in_pool = ratio(mass + 0.5 * own, np.bincount(entry)[entry] - 0.5)
    in_catalog = ratio(mass, (catalog.postings.indptr[terms + 1] - catalog.postings.indptr[terms])[entry] + 1)
    idf = catalog.idf[used.indices]
    by_entry = csr_array((idf, np.arange(used.nnz), used.indptr), (len(rows), used.nnz))
    total = by_entry.sum(axis=1)
    return {
        "held_term_score": ratio(by_entry @ in_pool, total),
        "held_term_least": -row_max(by_entry, -in_pool),
        "held_term_most": row_max(by_entry, in_pool),
        "term_telling": row_max(by_entry, in_catalog),
        "term_typical": ratio(by_entry @ ratio(mass, score.sum()), total),
    }


def _held_together(search: Search, rows: Rows, score: Floats) -> Features:
    """Any library set, whatever its title, is evidence for a code if the rest of it looks right."""
    priors = search.priors
    holders = priors.holders[rows]
    size = priors.system_counts @ search.wanted_systems.astype(np.float32)
    mass = score @ holders * search.visible
    sets, own = holders.indices, score.repeat(np.diff(holders.indptr))
    rest = (mass[sets] - own).clip(0)
    by_entry = csr_array((holders.data, np.arange(holders.nnz), holders.indptr), (len(rows), holders.nnz))
    overlap = ratio(2 * mass, size + score.sum())
    return {
        "held_with_precision": row_max(by_entry, ratio(rest, size[sets])),
        "held_with_recall": row_max(by_entry, ratio(rest, score.sum())),
        "held_with_overlap": row_max(holders, overlap),
        "held_with_vote": ratio(holders @ overlap**3, (overlap**3).sum()),
        "best_overlap": overlap.max(initial=0),
    }
