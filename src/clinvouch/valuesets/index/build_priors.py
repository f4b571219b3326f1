"""Building the library's matrices over a catalog."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import pack, unit
from clinvouch.terminology.codes import CodeSet
from clinvouch.valuesets.index.arrays import Floats, Strings, links_of, matrix_of
from clinvouch.valuesets.index.build_catalog import Embed
from clinvouch.valuesets.index.catalog import Catalog
from clinvouch.valuesets.index.priors import SLOTS, Priors, slots, trigram_slots
from clinvouch.valuesets.wording.query import Query, read_query
from clinvouch.valuesets.wording.terms import terms
from clinvouch.workspace import track

_LEAST_SHARE = 0.015


def build_priors(catalog: Catalog, sets: Sequence[CodeSet], embed: Embed) -> Priors:
    rows = np.arange(len(catalog))
    codes = {(code.system, code.code): code for each in sets for code in each.codes}
    row_of = dict(zip(codes, catalog.rows(codes.values()), strict=True))
    held = [np.unique(np.array([row_of[c.system, c.code] for c in each.codes], np.int32)) for each in sets]
    members = matrix_of(held, len(catalog))
    size = np.diff(members.indptr).astype(np.float32)

    system_counts = (members @ links_of(rows, catalog.system, (len(rows), len(catalog.systems)))).toarray()
    kind_shares = members @ links_of(rows, catalog.kind, (len(rows), len(catalog.kind_labels)))
    system_of_kind = np.zeros(len(catalog.kind_labels), int)
    system_of_kind[catalog.kind] = catalog.system
    kind_shares.data /= system_counts[kind_shares.tocoo().row, system_of_kind[kind_shares.indices]]

    term_shares = members @ catalog.name_terms[catalog.name_starts[:-1]]
    term_shares.data /= size.repeat(np.diff(term_shares.indptr))
    term_shares.data[term_shares.data < _LEAST_SHARE] = 0
    term_shares.eliminate_zeros()

    queries = [read_query(s.title, s.scope, catalog.stem_numbers) for s in track(sets, "Reading sets")]
    title_slots = matrix_of([slots(query.title.terms) for query in queries], SLOTS)
    title_users = title_slots.T.tocsr()
    title_slots.data = np.array(
        [worth for n, query in enumerate(queries) for worth in _worth(catalog, query, term_shares, n)],
        np.float32,
    )
    trigrams = matrix_of([trigram_slots(each.title) for each in sets], SLOTS)
    style_slots = matrix_of([np.unique(slots(terms(f"{each.title}; {each.scope}"))) for each in sets], SLOTS)
    centroids = [unit(catalog.vectors(own)).sum(axis=0) for own in held]
    # In one call, as each searches all the vectors that the workspace has kept.
    texts = [*(s.title for s in sets), *(q.title.text for q in queries), *(q.scope_text for q in queries)]
    literal_vectors, title_vectors, scope_vectors = np.split(embed(texts, "Indexing titles and scopes"), 3)
    return Priors(
        ids=Strings.of(each.id for each in sets),
        titles=Strings.of(each.title for each in sets),
        size=size,
        members=members,
        holders=members.T.tocsr(),
        system_counts=system_counts,
        kind_shares=kind_shares,
        term_shares=term_shares,
        term_users=term_shares.T.tocsr(),
        literal_vectors=literal_vectors,
        title_vectors=title_vectors,
        scope_vectors=scope_vectors,
        centroids=pack(np.array(centroids, np.float32).reshape(-1, catalog.name_vectors.shape[1])),
        title_slots=title_slots,
        title_users=title_users,
        scope_users=matrix_of([np.unique(slots(query.wanted_terms)) for query in queries], SLOTS).T.tocsr(),
        trigram_users=trigrams.T.tocsr(),
        trigram_counts=np.diff(trigrams.indptr).astype(np.float32),
        style_slots=style_slots,
        style_users=style_slots.T.tocsr(),
    )


def _worth(catalog: Catalog, query: Query, term_shares: csr_array, row: int) -> Floats:
    """Rare terms that the set's own displays use are its subject; the rest of a title is decoration."""
    span = slice(*term_shares.indptr[row : row + 2])
    share = dict(zip(term_shares.indices[span].tolist(), term_shares.data[span].tolist(), strict=True))
    numbers = map(catalog.term_number, query.title.terms)
    return np.array([0.3 + (catalog.idf[n] * share[n] ** 0.5 if n in share else 0) for n in numbers])
