"""Evidence from outside the wanted systems: what the same idea holds in ICD-10-CM or in another set.

A library may have "Emphysema" under COPD only in one system. Codes of another that mean the same belong too.
"""

from dataclasses import dataclass

import numpy as np

from clinvouch.search.embedder import Vectors
from clinvouch.search.vectors import cosines, unit
from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets.index.arrays import NO_ROWS, Floats, Rows, columns_in, ratio, spread, top
from clinvouch.valuesets.ranking.features import Features
from clinvouch.valuesets.ranking.search import Search

_SOURCES = 4
_NAMES_A_SOURCE = 50


@dataclass(frozen=True, eq=False)
class Analogues:
    """Names from a few sources, each with its source's closeness to the title."""

    vectors: Vectors
    closeness: Floats
    term_support: Floats
    """By catalog term: the closeness of the closest source that uses it."""
    breadth: float
    """The size of the closest source."""

    @property
    def centroid(self) -> Vectors:
        return unit(self.closeness**8 @ self.vectors)

    def features(self, prefix: str, search: Search, rows: Rows) -> Features:
        catalog = search.catalog
        cosine = unit(catalog.vectors(rows)) @ self.vectors.T
        displays = catalog.display_terms(rows)
        return {
            f"{prefix}_cosine": (cosine * self.closeness**2).max(axis=1, initial=0),
            f"{prefix}_nearest": (cosine + 2 * (self.closeness - self.closeness.max(initial=0))).max(
                axis=1, initial=0
            ),
            f"{prefix}_terms": ratio(displays @ (catalog.idf * self.term_support), displays @ catalog.idf),
            f"closeness_of_{prefix}": self.closeness.max(initial=0),
            f"breadth_of_{prefix}": self.breadth,
        }


def in_other_sets(search: Search, closeness: Floats) -> Analogues:
    """The members of the closest sets, whatever their systems. `closeness` is by library set."""
    visible = np.flatnonzero(search.view.visible)
    sets = visible[top(closeness[visible], _SOURCES)]
    members = [columns_in(search.priors.members, number) for number in sets]
    return _collect(search, [search.catalog.name_starts[rows] for rows in members], closeness[sets])


def in_icd(search: Search) -> Analogues:
    """The names and inclusion terms at and under the closest entries of ICD-10-CM."""
    catalog = search.catalog
    number = catalog.systems.index(ICD10CM)
    start, end = catalog.name_starts[catalog.system_starts[number : number + 2]]
    cosine = cosines(catalog.name_vectors[start:end], search.vectors["core"])[:, 0]
    best = top(cosine, _SOURCES)
    sources = []
    for row in catalog.name_row[start + best]:
        rows = spread(np.insert(columns_in(catalog.descendants, row), 0, row), 4 * _NAMES_A_SOURCE)
        sources.append(catalog.names_of(rows)[1])
    return _collect(search, sources, cosine[best])


def _collect(search: Search, sources: list[Rows], closeness: Floats) -> Analogues:
    catalog, closeness = search.catalog, closeness.clip(0)
    support = np.zeros(len(catalog.idf), np.float32)
    for names, value in reversed(list(zip(sources, closeness, strict=True))):
        support[catalog.name_terms[spread(names, 20 * _NAMES_A_SOURCE)].indices] = value**2
    samples = [spread(names, _NAMES_A_SOURCE) for names in sources]
    vectors = unit(catalog.name_vectors[np.concatenate([NO_ROWS, *samples])])
    return Analogues(
        vectors,
        closeness.repeat([len(names) for names in samples]),
        support,
        len(sources[0]) if sources else 0,
    )
