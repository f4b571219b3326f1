"""Rules that a user can rely on, whatever the trees make of a request."""

from collections.abc import Sequence

import numpy as np

from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import normalize_code
from clinvouch.valuesets.index.arrays import NO_ROWS, Floats, Mask, Rows
from clinvouch.valuesets.index.catalog import Catalog, Standing
from clinvouch.valuesets.ranking.pool import Pool
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.wording.citations import Citation

_CLEAR_EVIDENCE, _CLEAR_SCORE, _SCORE_WITH_SCOPE = 1.45, 0.25, 0.08
_LARGE_CONCEPT, _NEARLY_AS_LIKELY = 1000, 0.3


def cited_rows(search: Search, citations: Sequence[Citation]) -> Rows:
    """The allowed codes at and under these citations."""
    catalog, spans = search.catalog, [NO_ROWS]
    for citation in citations:
        for system in search.request.systems or catalog.systems:
            first, last = (_row(catalog, system, code) for code in citation)
            if first is not None and last is not None:
                spans.append(np.arange(first, last + 1))
    rows = np.concatenate(spans)
    rows = rows[catalog.standing[rows] != Standing.HEADING]
    rows = np.union1d(rows, catalog.descendants[rows].indices)
    return np.asarray(rows[search.allowed[rows]])


def _row(catalog: Catalog, system: str, text: str) -> int | None:
    """A final x is a wildcard, unless the code really has one."""
    rows = catalog.rows(Code(system, normalize_code(system, each)) for each in (text, text.rstrip("xX.")))
    return next((row for row in rows if row is not None), None)


def is_excluded(pool: Pool) -> Mask:
    """Whether an exclusion cites the code, or has all its words in the display or the category's."""
    search, catalog = pool.search, pool.search.catalog
    above = catalog.ancestors[pool.rows].indices
    categories = np.unique(above[catalog.categories[above] >= 0])
    shares = search.shares_of(search.query.exclusions, search.rarity)
    named = categories[(search.hits_by_name[catalog.name_starts[categories]] @ shares > 0.99).any(axis=1)]
    # "Atrial fibrillation and flutter" is only in part what an exclusion of flutter names.
    whole = named[[" and " not in display for display in catalog.displays.take(named)]]
    ruled_out = np.concatenate(
        [cited_rows(search, search.query.cited_out), catalog.descendants[whole].indices]
    )
    return np.asarray((pool.feature("display_exclusion_cover") > 0.99) | np.isin(pool.rows, ruled_out))


def is_clinical(pool: Pool, scores: Floats) -> bool:
    """Some name matches the title well, or the ranker believes in some code. A scope lowers the bar."""
    query = pool.search.query
    enough = _SCORE_WITH_SCOPE if query.scope_text != query.title.text else _CLEAR_SCORE
    return pool.search.evidence >= _CLEAR_EVIDENCE or bool(scores.max(initial=0) >= enough)


def made_whole(pool: Pool, scores: Floats, included: Mask) -> Mask:
    """Among thousands of like codes a cut falls by chance, so a large concept takes its other matches too."""
    if included.sum() < _LARGE_CONCEPT:
        return included
    matches = np.isin(pool.rows, pool.search.complete_matches)
    return np.asarray(included | (matches & (scores >= _NEARLY_AS_LIKELY * scores[included].min())))
