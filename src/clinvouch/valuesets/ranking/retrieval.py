"""The default pool: a wide first hop from the request, and a second from the best of what that found."""

import numpy as np

from clinvouch.search.vectors import unit
from clinvouch.valuesets.index.arrays import NO_ROWS, Floats, Rows, columns_in, ratio, top
from clinvouch.valuesets.ranking.neighbours import Neighbours
from clinvouch.valuesets.ranking.search import Search

Routes = dict[str, Rows]
"""The codes that each route found."""

_BORROWED_CODES = 1600
_WHOLE_MATCH = 0.85
"""A name that covers this much of a phrase is kept, with all below it, however many such names there are."""


def found_by(routes: Routes) -> Rows:
    return np.unique(np.concatenate([NO_ROWS, *routes.values()]))


def first_hop(search: Search, neighbours: Neighbours) -> Routes:
    catalog, query = search.catalog, search.query
    breadth = max(1, min(len(search.request.systems), 3)) ** 0.5
    cover, cosine = search.title_cover, search.title_cosines
    whole = np.flatnonzero(cover >= _WHOLE_MATCH)
    best_worded = _best_names(search, cover + 0.6 * cosine, int(700 * breadth))
    worded = [whole, best_worded[cover[best_worded] > 0]]
    meant = _best_names(search, cosine, int(450 * breadth))

    phrases = [
        p for p in dict.fromkeys([*query.parts, *query.options, *query.inclusions]) if p != query.title
    ]
    scoped = [NO_ROWS]
    if query.scope_text != query.title.text:
        scoped.append(_best_names(search, search.name_cosines(search.vectors["scope"]), 150))
    analogous = sum(each.centroid for each in neighbours.shortlist.analogues.values())
    heads = [whole, best_worded[:12], meant[:12]]
    for phrase, shares in zip(phrases, search.shares_of(phrases).T, strict=True):
        names = _covering(search, shares)
        nearest = names[top(cosine[names] - catalog.name_mass[names] / 150, max(40, 1400 // len(phrases)))]
        (scoped if phrase in query.inclusions else worded).append(nearest)
        heads.append(nearest[:6])

    tops = np.unique(catalog.name_row[np.concatenate(heads)])
    is_whole = np.isin(tops, catalog.name_row[whole])
    tops = tops[is_whole | (np.diff(catalog.descendants.indptr)[tops] <= 600)]
    return _allowed(
        search,
        {
            "similar-set": _borrowed(neighbours),
            "wording": catalog.name_row[np.concatenate(worded)],
            "meaning": catalog.name_row[meant],
            "analogy": catalog.name_row[_best_names(search, search.name_cosines(np.asarray(analogous)), 300)],
            "scope": catalog.name_row[np.concatenate(scoped)],
            "hierarchy": catalog.descendants[tops].indices,
        },
    )


def second_hop(search: Search, rows: Rows, scores: Floats) -> Routes:
    catalog, priors = search.catalog, search.priors
    best = top(scores, 600)
    best = best[scores[best] > 0.1 * scores.max(initial=0)]
    if not len(best):
        return {}
    seeds, weight = rows[best], scores[best]

    held = weight @ priors.holders[seeds] * search.visible
    overlap = ratio(held, priors.size + weight.sum())
    sets = top(overlap, 12)
    sets = sets[(overlap[sets] > 0) & (priors.size[sets].cumsum() <= _BORROWED_CODES)]

    # A term that is rare in the catalog and common among the seeds, such as a brand's name, finds their kin.
    uses = weight @ catalog.display_terms(seeds)
    used = np.flatnonzero(uses)
    names_with = np.diff(catalog.postings.indptr)[used]
    telling = top(ratio(uses[used], names_with + 3), 60)
    telling = used[telling[names_with[telling].cumsum() <= 700]]

    near = _best_names(search, search.name_cosines(weight @ unit(catalog.vectors(seeds))), 500)
    # The branches that the seeds fill best, as far up as the budget goes.
    filled = weight @ catalog.ancestors[seeds]
    branches = np.flatnonzero(filled)
    size = np.diff(catalog.descendants.indptr)[branches]
    fullest = np.argsort(-filled[branches] / (size + 10))
    branches = branches[fullest[size[fullest].cumsum() <= 1500 + 4 * weight.sum()]]
    below, related = catalog.descendants[seeds[:60]].indices, catalog.related[seeds[:60]].indices
    beside = (seeds[:60, None] + np.array([-2, -1, 1, 2])).ravel().clip(0, len(catalog) - 1)
    return _allowed(
        search,
        {
            "co-membership": priors.members[sets].indices,
            "second-hop": np.concatenate(
                [catalog.name_row[near], catalog.name_row[catalog.postings[telling].indices], beside]
            ),
            "hierarchy": np.concatenate([branches, catalog.descendants[branches].indices, below[:3000]]),
            "drug-graph": related[:3000],
        },
    )


def best_matches(search: Search, count: int) -> Rows:
    """A plain search for the title, best first: names with most of its words, or near it in meaning."""
    catalog, cover, cosine = search.catalog, search.title_cover, search.title_cosines
    names = np.flatnonzero(((cover > 0.6) | (cosine > 0.6)) & search.allowed[catalog.name_row])
    rows = catalog.name_row[names[top(cover[names] + cosine[names], 4 * count)]]
    return np.array(list(dict.fromkeys(rows.tolist()))[:count], np.int32)


def _allowed(search: Search, routes: Routes) -> Routes:
    return {name: rows[search.allowed[rows]] for name, rows in routes.items()}


def _best_names(search: Search, scores: Floats, count: int) -> Rows:
    """The best names overall, and a few of each large system, which may word things in its own way."""
    each = [span.start + top(scores[span], count) for span in search.name_spans]
    few = [
        names[: count // 10] for names, span in zip(each, search.name_spans, strict=True) if _is_large(span)
    ]
    names = np.concatenate(each)
    return np.concatenate([names[top(scores[names], count)], *few])


def _is_large(span: slice) -> bool:
    return bool(span.stop - span.start > 2000)


def _covering(search: Search, shares: Floats) -> Rows:
    """The names that match most of one phrase."""
    terms = np.flatnonzero(shares)
    if not len(terms):
        return NO_ROWS
    names = columns_in(search.hits, int(shares.argmax()))
    return np.asarray(names[search.hits_by_name[names] @ shares >= 0.6])


def _borrowed(neighbours: Neighbours) -> Rows:
    """All of each set that is likely to be right, then the sets that promise most for their size."""
    members = neighbours.shortlist.members
    size = np.diff(members.indptr)
    order = np.argsort(
        -np.sqrt(neighbours.precision * neighbours.recall) * neighbours.recall**0.5 / size.clip(1) ** 0.1
    )
    small = order[size[order] <= _BORROWED_CODES]
    affordable = small[size[small].cumsum() <= 2 * _BORROWED_CODES]
    likely = np.flatnonzero((neighbours.precision > 0.15) & (neighbours.precision * neighbours.recall > 0.03))
    return np.asarray(members[np.union1d(affordable, likely)].indices)
