"""Codes outside the pool that a confirmed group points to, by hierarchy, meaning and the library."""

from collections.abc import Sequence

import numpy as np

from clinvouch.search.vectors import cosines, unit
from clinvouch.terminology.codes import Code
from clinvouch.valuesets.guidance.guide import Guide
from clinvouch.valuesets.guidance.records import Prospect
from clinvouch.valuesets.guidance.weights import shipped_weights
from clinvouch.valuesets.index.arrays import NO_ROWS, Floats, Rows, logistic, ratio, row_max, spread, top
from clinvouch.valuesets.index.store import open_index, unsearched
from clinvouch.valuesets.ranking.view import View
from clinvouch.workspace import Workspace

_MOST_FOUND = 600
_LARGEST_BRANCH = 1500
_NEAREST, _LIKELY = 150, 100
_LEAST_PROBABILITY = 0.004


def whole_view(workspace: Workspace) -> View:
    return View.whole(open_index(workspace, without=unsearched()))


def found_near(view: View, confirmed: Sequence[Code], pool: Guide) -> list[Prospect]:
    """The likeliest first."""
    rows, evidence = near(view, confirmed, pool)
    if not len(rows):
        return []
    probabilities = logistic(evidence @ shipped_weights().growth)
    best = top(probabilities, _MOST_FOUND + 2 * len(confirmed))
    best = best[probabilities[best] >= _LEAST_PROBABILITY]
    codes = view.index.catalog.take(rows[best])
    return [
        Prospect(code, round(p, 4), "found")
        for code, p in zip(codes, probabilities[best].tolist(), strict=True)
    ]


def near(view: View, confirmed: Sequence[Code], pool: Guide) -> tuple[Rows, Floats]:
    """Rows of the catalog, and the evidence for each."""
    catalog, priors = view.index.catalog, view.index.priors
    seeds = np.array([row for row in catalog.rows(confirmed) if row is not None], np.int32)
    if not len(seeds):
        return NO_ROWS, np.zeros((0, 0))
    allowed = view.searchable & np.isin(catalog.system, catalog.system[seeds], kind="table")

    held = catalog.ancestors[seeds].sum(axis=0)
    sizes = np.diff(catalog.descendants.indptr)
    is_near = (held > 0) & (sizes <= _LARGEST_BRANCH + 4 * held)
    shared = priors.holders[seeds].sum(axis=0) * view.visible
    overlap = ratio(shared, np.sqrt(priors.size * len(seeds)))
    sets = top(overlap, 8)

    vectors = unit(catalog.vectors(spread(seeds, 50)))
    names = np.flatnonzero(allowed[catalog.name_row])
    span = slice(names[0], names[-1] + 1) if len(names) else slice(0, 0)
    nearness = cosines(catalog.name_vectors[span], vectors.mean(axis=0, keepdims=True))[:, 0]
    rows = np.unique(
        np.concatenate(
            [
                catalog.descendants[np.flatnonzero(is_near)].indices,
                priors.members[sets[overlap[sets] > 0.1]].indices,
                catalog.name_row[span][top(nearness, _NEAREST + 2 * len(seeds))],
            ]
        )
    )
    rows = rows[allowed[rows]]
    pooled = catalog.rows(pool.codes)
    in_pool = np.array([row for row in pooled if row is not None], np.int32)
    chances = pool.probabilities[[row is not None for row in pooled]]
    rows = rows[~np.isin(rows, in_pool)]
    found, likely = unit(catalog.vectors(rows)), top(chances, _LIKELY)
    above = catalog.ancestors[rows]
    evidence = [
        np.ones(len(rows)),
        found @ vectors.mean(axis=0),
        found @ (chances[likely] @ unit(catalog.vectors(in_pool[likely]))) / chances[likely].sum().clip(1e-6),
        # A yes speaks for a branch as far as it covers the branch's candidates, and the more for a small one.
        np.sqrt(row_max(above, ratio(held * is_near, catalog.ancestors[in_pool].sum(axis=0)))),
        np.log1p(row_max(above, ratio((held > 0) * _LARGEST_BRANCH, sizes + 1))),
        row_max(priors.holders[rows], overlap),
        np.full(len(rows), np.log(len(seeds))),
        # A draft that expected the confirmed codes has found their like too, unless it ran out of room.
        np.full(len(rows), np.sqrt(pool.probabilities[pool.rows(confirmed)].mean())),
        np.full(len(rows), np.log(chances.min() + 1e-4)),
    ]
    return rows, np.stack(evidence, axis=1)
