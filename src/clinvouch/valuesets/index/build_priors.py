"""Building the library's matrices over a catalog."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import pack, unit
from clinvouch.terminology.codes import CodeSet
from clinvouch.valuesets.index.arrays import Strings, matrix_of
from clinvouch.valuesets.index.build_catalog import Embed
from clinvouch.valuesets.index.catalog import Catalog
from clinvouch.valuesets.index.priors import SLOTS, Priors, slots, trigram_slots
from clinvouch.valuesets.wording.query import read_query
from clinvouch.valuesets.wording.terms import terms
from clinvouch.workspace import track

_LEAST_SHARE = 0.015


def build_priors(catalog: Catalog, sets: Sequence[CodeSet], embed: Embed) -> Priors:
    codes = {(code.system, code.code): code for each in sets for code in each.codes}
    row_of = dict(zip(codes, catalog.rows(codes.values()), strict=True))
    held = [np.unique(np.array([row_of[c.system, c.code] for c in each.codes], np.int32)) for each in sets]
    members = matrix_of(held, len(catalog))
    size = np.diff(members.indptr).astype(np.float32)
    rows = np.unique(members.indices)
    among_held = members[:, rows]

    def counts(features: csr_array) -> csr_array:
        """How many of each set's members have each feature, given the features of `rows`."""
        return (among_held @ features).sorted_indices()

    system_counts = counts(matrix_of(catalog.system[rows, None].tolist(), len(catalog.systems))).toarray()
    kind_shares = counts(matrix_of(catalog.kind[rows, None].tolist(), len(catalog.kind_labels)))
    system_of_kind = np.zeros(len(catalog.kind_labels), int)
    system_of_kind[catalog.kind] = catalog.system
    kind_shares.data /= system_counts[kind_shares.tocoo().row, system_of_kind[kind_shares.indices]]

    term_shares = counts(catalog.display_terms(rows))
    term_shares.data /= size.repeat(np.diff(term_shares.indptr))
    term_shares.data[term_shares.data < _LEAST_SHARE] = 0
    term_shares.eliminate_zeros()

    queries = [read_query(s.title, s.scope, catalog.stem_numbers) for s in track(sets, "Reading sets")]
    title_terms = matrix_of([catalog.term_numbers(query.title.terms) for query in queries], len(catalog.idf))
    centroids = [unit(catalog.vectors(own)).sum(axis=0) for own in held]
    # In one call, as each searches all the vectors that the workspace has kept.
    texts = [*(s.title for s in sets), *(q.title.text for q in queries), *(q.scope_text for q in queries)]
    literal_vectors, title_vectors, scope_vectors = np.split(embed(texts, "Indexing titles and scopes"), 3)
    return Priors.of(
        ids=Strings.of(each.id for each in sets),
        titles=Strings.of(each.title for each in sets),
        size=size,
        members=members,
        system_counts=system_counts,
        kind_shares=kind_shares,
        term_shares=term_shares,
        literal_vectors=literal_vectors,
        title_vectors=title_vectors,
        scope_vectors=scope_vectors,
        centroids=pack(np.array(centroids, np.float32).reshape(-1, catalog.name_vectors.shape[1])),
        title_slots=matrix_of([slots(query.title.terms) for query in queries], SLOTS),
        title_term_shares=(term_shares * title_terms).sorted_indices(),
        scope_slots=matrix_of([np.unique(slots(query.wanted_terms)) for query in queries], SLOTS),
        trigram_slots=matrix_of([trigram_slots(each.title) for each in sets], SLOTS),
        style_slots=matrix_of([np.unique(slots(terms(f"{s.title}; {s.scope}"))) for s in sets], SLOTS),
    )
