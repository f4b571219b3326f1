"""Sets with some members hidden, on which the audit is trained and measured."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from clinvouch.terminology.codes import CodeSet
from clinvouch.valuesets.index.arrays import Mask, Rows
from clinvouch.valuesets.learning.cases import Case, Corpus
from clinvouch.valuesets.learning.examples import Example, blind, codes_of, hiding
from clinvouch.valuesets.learning.samples import Sample, sample_pool
from clinvouch.valuesets.ranking.completion import completion_pool
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.view import View


@dataclass(frozen=True, eq=False)
class Omission:
    example: Example
    members: Rows
    """What the audit is given. The rest of the example's truth is what it should find."""

    @property
    def missing(self) -> Rows:
        return np.setdiff1d(self.example.truth, self.members)


def hide_at_random(example: Example, share: float) -> Omission:
    shuffled = _random(example).permutation(example.truth)
    return Omission(example, np.sort(shuffled[max(1, round(share * len(shuffled))) :]))


def hide_for_training(example: Example) -> Omission:
    """Codes go missing as they do in life: here and there, a run at a time, or because they are new."""
    random, truth = _random(example), example.truth
    way, count = random.random(), max(1, round(random.uniform(0.05, 0.3) * len(truth)))
    if way < 0.6:
        return hide_at_random(example, count / len(truth))
    if way < 0.75:
        return Omission(example, np.sort(np.roll(truth, random.integers(len(truth)))[count:]))
    codes = example.view.index.catalog.codes.take(truth)
    # Long SNOMED CT identifiers belong to extensions, and say nothing of age.
    age = [(len(code) % 12, code) for code in codes]
    return Omission(example, np.sort(truth[sorted(range(len(codes)), key=age.__getitem__)[:-count]]))


def later_additions(
    corpus: Corpus, cases: Iterable[Case], library: Mask, earlier: Iterable[CodeSet]
) -> Iterator[Omission]:
    """Earlier versions of `cases`, matched by id, each lacking what was added since. Twins are hidden."""
    index, by_id = corpus.index, {case.code_set.id: case for case in cases}
    searchable = codes_of(index, library)
    for old in earlier:
        if case := by_id.get(old.id):
            example = blind(case, View(index, hiding(library, case, twins=True), searchable), "all")
            omission = Omission(
                example, np.unique([r for r in index.catalog.rows(old.codes) if r is not None])
            )
            if len(omission.members) and len(omission.missing):
                yield omission


def completion_sample(omission: Omission) -> Sample:
    example = omission.example
    pool = completion_pool(Search(example.request, example.view), omission.members)
    likeness = np.maximum(pool.feature("anchor_cosine").clip(0) ** 8, pool.feature("member_wording") ** 2)
    difficulty = 0.02 + likeness + pool.feature("held_precision") + pool.feature("family_score").clip(0)
    return sample_pool(pool, omission.missing, difficulty, without=omission.members)


def _random(example: Example) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(example.request.id.encode()))
