"""Turning an example into rows that trees can be fitted on."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clinvouch.valuesets.index.arrays import Floats, Rows, ratio
from clinvouch.valuesets.learning.examples import Example
from clinvouch.valuesets.ranking.neighbours import Neighbours, shortlist_sets
from clinvouch.valuesets.ranking.pool import Pool, describe, retrieve
from clinvouch.valuesets.ranking.retrieval import first_hop
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.trees import Trees, fit_trees

_MEMBERS_SAMPLED = 50
_OTHERS_SAMPLED = 110


@dataclass(frozen=True, slots=True)
class Sample:
    table: Floats
    targets: Floats
    weights: Floats
    names: Sequence[str]

    @classmethod
    def joined(cls, samples: Sequence["Sample"]) -> "Sample":
        return cls(
            np.concatenate([sample.table for sample in samples]),
            np.concatenate([sample.targets for sample in samples]),
            np.concatenate([sample.weights for sample in samples]),
            samples[0].names,
        )


def fit(samples: Iterable[Sample], settings: Mapping[str, float]) -> Trees:
    whole = Sample.joined(list(samples))
    return fit_trees(whole.table, whole.targets, whole.weights, whole.names, settings)


def set_weight(size: int) -> float:
    """Scores are means over sets, so a code of a large set weighs less than one of a small set."""
    return float((size + 5) ** -0.85)


def neighbour_samples(example: Example) -> tuple[Sample, Sample]:
    """The precision and the recall of each shortlisted set."""
    search = Search(example.request, example.view)
    shortlist, catalog = shortlist_sets(search), search.catalog
    belongs = np.zeros(len(catalog), np.float32)
    belongs[example.truth] = 1
    shared = shortlist.members @ belongs
    by_system = np.bincount(catalog.system[example.truth], minlength=len(catalog.systems))
    within_systems = (search.priors.system_counts[shortlist.sets] > 0) @ by_system
    table, weights, names = shortlist.table, np.ones(len(shared), np.float32), list(shortlist.features)
    return (
        Sample(table, ratio(shared, np.diff(shortlist.members.indptr)), weights, names),
        Sample(table, ratio(shared, within_systems), weights, names),
    )


def screening_sample(precision: Trees, recall: Trees, example: Example) -> Sample:
    search = Search(example.request, example.view)
    neighbours = Neighbours.predict(shortlist_sets(search), precision, recall)
    pool = describe(search, neighbours, first_hop(search, neighbours))
    resemblance = np.maximum(pool.feature("title_cover"), pool.feature("title_cosine")) ** 4
    return sample_pool(pool, example.truth, 0.05 + resemblance + np.sqrt(pool.feature("held_match")))


def ranking_sample(precision: Trees, recall: Trees, screen: Trees, example: Example) -> Sample:
    search = Search(example.request, example.view)
    pool = retrieve(search, Neighbours.predict(shortlist_sets(search), precision, recall), screen)
    return sample_pool(pool, example.truth, 0.01 + pool.feature("held_score") ** 0.7)


def sample_pool(pool: Pool, truth: Rows, difficulty: Floats, without: Rows | None = None) -> Sample:
    """Some members and the harder of the rest, weighted to stand for the whole pool."""
    member = np.isin(pool.rows, truth)
    if without is not None:
        difficulty = difficulty * ~np.isin(pool.rows, without)
    chance = np.where(
        member,
        ratio(_MEMBERS_SAMPLED, member.sum()),
        ratio(_OTHERS_SAMPLED * difficulty, difficulty @ ~member),
    ).clip(max=1)
    taken = np.random.default_rng(zlib.crc32(pool.rows.tobytes())).random(len(chance)) < chance
    weights = set_weight(len(truth)) / chance[taken]
    return Sample(pool.table[taken], member[taken].astype(np.float32), weights, pool.feature_names)
