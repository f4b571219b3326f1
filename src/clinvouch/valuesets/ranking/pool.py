"""A pool of candidates, described for the ranker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clinvouch.valuesets.index.arrays import Floats, Rows, top
from clinvouch.valuesets.ranking.code_features import code_features
from clinvouch.valuesets.ranking.contrast_features import contrast_features
from clinvouch.valuesets.ranking.features import Features, as_table, in_blocks
from clinvouch.valuesets.ranking.feedback_features import feedback_features
from clinvouch.valuesets.ranking.library_features import library_features
from clinvouch.valuesets.ranking.meaning_features import meaning_features
from clinvouch.valuesets.ranking.neighbours import Neighbours
from clinvouch.valuesets.ranking.retrieval import Routes, first_hop, found_by, second_hop
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.statement_features import statement_features
from clinvouch.valuesets.ranking.text_features import text_features
from clinvouch.valuesets.ranking.trees import Trees

_USUAL_SIZE = 1050
_ALWAYS_KEPT = 0.02
"""A code with this first score stays in the pool whatever its rank, so that a large concept is whole."""


@dataclass(frozen=True, eq=False)
class Pool:
    search: Search
    neighbours: Neighbours
    routes: Routes
    rows: Rows
    """Sorted."""
    table: Floats
    feature_names: Sequence[str]

    def feature(self, name: str) -> Floats:
        return self.table[:, self.feature_names.index(name)]

    def scored_by(self, trees: Trees) -> Floats:
        """Trees take the features that they were fitted on, by name."""
        if trees.feature_names == self.feature_names:
            return trees.predict(self.table)
        return trees.predict(np.stack([self.feature(name) for name in trees.feature_names], axis=1))

    def extended(self, features: Features) -> "Pool":
        table = np.hstack([self.table, as_table(features, len(self.rows))])
        return replace(self, table=table, feature_names=[*self.feature_names, *features])


def describe(search: Search, neighbours: Neighbours, routes: Routes, rows: Rows | None = None) -> Pool:
    """The features that each code has by itself. `rows` defaults to all that `routes` found."""
    rows = found_by(routes) if rows is None else rows
    features = in_blocks(partial(_own_features, search, neighbours), rows)
    return Pool(search, neighbours, routes, rows, as_table(features, len(rows)), list(features))


def _own_features(search: Search, neighbours: Neighbours, rows: Rows) -> Features:
    features = text_features(search, rows) | meaning_features(search, rows)
    features |= library_features(search, neighbours, rows) | code_features(search, rows)
    for name, analogues in neighbours.shortlist.analogues.items():
        features |= analogues.features(name, search, rows)
    return features


def with_feedback(pool: Pool, scores: Floats) -> Pool:
    search, rows = pool.search, pool.rows
    features = feedback_features(search, rows, scores) | statement_features(search, rows, scores)
    return pool.extended(features | contrast_features(search, rows, scores, pool.feature))


def retrieve(search: Search, neighbours: Neighbours, screen: Trees, extra: Routes | None = None) -> Pool:
    """Both hops, cut down by the screening model to what is worth ranking. `extra` is never cut."""
    first = describe(search, neighbours, first_hop(search, neighbours) | (extra or {}))
    first_scores = first.scored_by(screen)
    hop = second_hop(search, first.rows, first_scores)
    second = describe(search, neighbours, hop, np.setdiff1d(found_by(hop), first.rows, assume_unique=True))

    rows = np.concatenate([first.rows, second.rows])
    scores = np.concatenate([first_scores, second.scored_by(screen)])
    kept = (scores >= _ALWAYS_KEPT) | np.isin(rows, found_by(extra or {}))
    # The screen knows nothing of the second hop's evidence, which counts for something.
    kept[top(scores * (1 + 2 * np.isin(rows, found_by(hop))), _USUAL_SIZE)] = True
    order = np.flatnonzero(kept)[np.argsort(rows[kept])]
    routes = {
        name: found_by({"first": first.routes.get(name, rows[:0]), "second": hop.get(name, rows[:0])})
        for name in first.routes | hop
    }
    table = np.concatenate([first.table, second.table])[order]
    return with_feedback(
        Pool(search, neighbours, routes, rows[order], table, first.feature_names), scores[order]
    )
