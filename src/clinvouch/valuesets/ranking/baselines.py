"""The pools of RASC (arXiv 2604.14616) and RASC+ (arXiv 2606.23992), by their published rules."""

from collections.abc import Iterable

import numpy as np

from clinvouch.search.vectors import cosines
from clinvouch.terminology.systems import ICD10CM, RXNORM, SNOMED
from clinvouch.valuesets.index.arrays import Rows, columns_in, top
from clinvouch.valuesets.ranking.retrieval import Routes
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.wording.terms import terms

_NEW_PER_SEED, _NEW_PER_SYSTEM, _MATCHES_PER_SYSTEM = 3, 60, 10
_BM25_K1, _BM25_B = 1.5, 0.75


def rasc(search: Search) -> Routes:
    return {"similar-set": _nearest_sets_codes(search, 10)}


def rasc_plus(search: Search) -> Routes:
    catalog = search.catalog
    borrowed = _nearest_sets_codes(search, 15)
    title = catalog.term_numbers(terms(search.request.title))
    systems = [number for number, uri in enumerate(catalog.systems) if uri in (ICD10CM, RXNORM, SNOMED)]
    matches = [_bm25(search, title, system, _MATCHES_PER_SYSTEM) for system in systems]
    pool = set(borrowed.tolist())
    graph = [row for n in systems for row in _expand(search, borrowed[catalog.system[borrowed] == n], pool)]
    pool.update(row for rows in matches for row in rows.tolist())
    graph += [row for rows in matches for row in _expand(search, rows, pool)]
    return {
        "similar-set": borrowed,
        "graph": np.array(graph, np.int32),
        "wording": np.concatenate([borrowed[:0], *matches]),
    }


def _nearest_sets_codes(search: Search, count: int) -> Rows:
    """In pool order: the nearest set's codes first."""
    visible = np.flatnonzero(search.view.visible)
    nearest = visible[
        top(cosines(search.priors.literal_vectors, search.vectors["literal"])[visible, 0], count)
    ]
    rows = search.priors.members[nearest].indices
    return np.array(list(dict.fromkeys(rows[search.allowed[rows]].tolist())), np.int32)


def _expand(search: Search, seeds: Rows, pool: set[int]) -> list[int]:
    """New neighbours of seeds that are all of one system. Adds them to `pool`."""
    added: list[int] = []
    for seed in seeds.tolist():
        fresh = [
            row for row in dict.fromkeys(_neighbours(search, seed)) if row not in pool and search.allowed[row]
        ]
        taken = fresh[: min(_NEW_PER_SEED, _NEW_PER_SYSTEM - len(added))]
        added += taken
        pool.update(taken)
        if len(added) == _NEW_PER_SYSTEM:
            break
    return added


def _neighbours(search: Search, seed: int) -> Iterable[int]:
    catalog = search.catalog
    system, parents = int(catalog.system[seed]), columns_in(catalog.parents, seed)
    if catalog.systems[system] == RXNORM:
        found = columns_in(catalog.related, seed)
    elif catalog.systems[system] == SNOMED and not len(parents):
        found = _bm25(search, columns_in(catalog.name_terms, catalog.name_starts[seed]).tolist(), system, 20)
    else:
        found = np.concatenate([columns_in(catalog.children, row) for row in [seed, *parents]])
    return list(found.tolist())


def _bm25(search: Search, numbers: list[int], system: int, count: int) -> Rows:
    """The best allowed displays of one system. A display is too short for a term to count twice.

    The catalog has the postings already, which a search library would build and hold a second time.
    """
    catalog = search.catalog
    matched = catalog.postings[np.array(numbers, int)]
    names, entry = np.unique(matched.indices, return_inverse=True)
    rows = catalog.name_row[names]
    length = catalog.name_terms.indptr[names + 1] - catalog.name_terms.indptr[names]
    relative_length = length * len(catalog.name_row) / catalog.name_terms.nnz
    scores = np.bincount(entry, catalog.idf[numbers].repeat(np.diff(matched.indptr)))
    scores = scores * (_BM25_K1 + 1) / (1 + _BM25_K1 * (1 - _BM25_B + _BM25_B * relative_length))
    usable = (catalog.name_starts[rows] == names) & (catalog.system[rows] == system) & search.allowed[rows]
    return np.asarray(rows[usable][top(scores[usable], count)])
