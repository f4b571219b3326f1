"""The pool for an audit: what else may belong, given the members that a set already has."""

from functools import partial

import numpy as np

from clinvouch.search.vectors import cosines, unit
from clinvouch.valuesets.index.arrays import Floats, Rows, ratio, row_max, segment_max, spread, top
from clinvouch.valuesets.ranking.features import Features, in_blocks
from clinvouch.valuesets.ranking.feedback_features import feedback_features
from clinvouch.valuesets.ranking.neighbours import Neighbours, shortlist_sets
from clinvouch.valuesets.ranking.pool import Pool, describe
from clinvouch.valuesets.ranking.retrieval import Routes, first_hop, found_by, second_hop
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.trees import Trees

_OVERLAPPING_SETS = 25
_PROBES = 40
_MOST_ANCHORS = 1500


def suggest(search: Search, members: Rows, trees: Trees, count: int) -> tuple[Pool, Rows, Floats]:
    """The pool, the positions in it of the best codes that are not members, and their scores."""
    pool = completion_pool(search, members)
    others = np.flatnonzero(~np.isin(pool.rows, members))
    scores = pool.scored_by(trees)[others]
    best = top(scores, count)
    return pool, others[best], scores[best]


def completion_pool(search: Search, members: Rows) -> Pool:
    """`members` is sorted, and stays in the pool."""
    priors = search.priors
    shared = priors.holders[members].sum(axis=0) * search.visible
    overlapping = top(ratio(shared, priors.size + len(members)), _OVERLAPPING_SETS)
    shortlist = shortlist_sets(search, also=overlapping[shared[overlapping] > 0])
    # A set's overlap with the members is known here, where a draft has to predict it.
    overlap = shared[shortlist.sets]
    neighbours = Neighbours(
        shortlist, ratio(overlap, np.diff(shortlist.members.indptr)), ratio(overlap, len(members))
    )

    routes = first_hop(search, neighbours) | second_hop(search, members, np.ones(len(members), np.float32))
    routes |= _around(search, members)
    pool = describe(search, neighbours, routes, np.union1d(found_by(routes), members))
    is_member = np.isin(pool.rows, members).astype(np.float32)
    anchors = min(len(members), _MOST_ANCHORS)
    kinship = in_blocks(partial(_kinship, search, members), pool.rows)
    return pool.extended(feedback_features(search, pool.rows, is_member, anchors) | kinship)


def _around(search: Search, members: Rows) -> Routes:
    """The neighbours of every member, where the second hop of a draft starts from the best few."""
    catalog = search.catalog
    probes = spread(members, _PROBES)
    near = []
    for span in search.name_spans:
        own = probes[(catalog.name_starts[probes] >= span.start) & (catalog.name_starts[probes] < span.stop)]
        cosine = cosines(catalog.name_vectors[span], unit(catalog.vectors(own))).max(axis=1, initial=-1)
        near.append(catalog.name_row[span][top(cosine, 400 + 3 * len(members))])
    relatives = np.flatnonzero(np.isin(catalog.family, catalog.family[members], kind="table"))
    routes = {
        "near-member": np.concatenate(
            [*near, (members[:, None] + [-1, 1]).ravel().clip(0, len(catalog) - 1)]
        ),
        "family": np.concatenate([relatives, catalog.children[members].indices]),
    }
    return {name: rows[search.allowed[rows]] for name, rows in routes.items()}


def _kinship(search: Search, members: Rows, rows: Rows) -> Features:
    """How a code compares with the members as a whole. Only read for codes that are not members."""
    catalog = search.catalog
    displays, own = (catalog.display_terms(each) for each in (rows, members))
    uses = own.sum(axis=0)
    typical = (uses / len(members)) ** 2
    mass = displays @ catalog.idf
    anchors = catalog.display_terms(spread(members, _MOST_ANCHORS // 3))
    shared = (displays * catalog.idf).tocsr() @ anchors.T
    union = mass.repeat(np.diff(shared.indptr)) + (anchors @ catalog.idf)[shared.indices] - shared.data
    kind_share = np.bincount(catalog.kind[members], minlength=len(catalog.kind_labels)) / len(members)
    after = members.searchsorted(rows)
    gaps = np.abs(rows[:, None] - members[np.stack([after - 1, after], axis=1).clip(0, len(members) - 1)])
    return {
        "member_count": len(members),
        "member_wording": segment_max(shared.indptr, ratio(shared.data, union)),
        "member_terms_known": ratio(displays @ (catalog.idf * (uses > 0)), mass),
        "member_term_novelty": row_max(displays, catalog.idf * (uses == 0)),
        "member_terms_lacked": typical.sum() - displays @ typical,
        "member_kind_share": kind_share[catalog.kind[rows]],
        "member_gap": gaps.min(axis=1),
        "member_far_gap": gaps.max(axis=1),
        "member_older_share": _older_share(search, rows, members),
    }


def _older_share(search: Search, rows: Rows, members: Rows) -> Floats:
    """The share of members with a smaller number. Concepts are mostly numbered in order of age."""
    catalog = search.catalog

    def numbers(of: Rows) -> Floats:
        digits = (code.split("-")[0] for code in catalog.codes.take(of))
        return np.array([float(each) if each.isdecimal() and len(each) < 12 else np.nan for each in digits])

    share, theirs, ours = np.full(len(rows), -1, np.float32), numbers(rows), numbers(members)
    for system in np.unique(catalog.system[members]):
        known = np.sort(ours[(catalog.system[members] == system) & ~np.isnan(ours)])
        here = (catalog.system[rows] == system) & ~np.isnan(theirs)
        share[here] = ratio(known.searchsorted(theirs[here]), len(known))
    return share
