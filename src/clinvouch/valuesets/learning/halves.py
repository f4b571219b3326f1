"""The two halves of a library. What is fitted on one describes the other, which it has not seen."""

import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from scipy.sparse.csgraph import connected_components

from clinvouch.valuesets.index.arrays import matrix_of
from clinvouch.valuesets.learning.cases import Case, Corpus
from clinvouch.valuesets.learning.examples import Example
from clinvouch.valuesets.learning.ideas import idea_examples
from clinvouch.valuesets.learning.invented import invented_examples
from clinvouch.valuesets.learning.situations import first_run_examples, library_examples

_CALIBRATION_PERCENT = 14
_SMALL_PUBLISHER = 0.03


@dataclass(frozen=True)
class Half:
    corpus: Corpus
    number: int
    """0 or 1."""

    @cached_property
    def cases(self) -> list[Case]:
        """None is of the test split. Twins fall in the same half."""
        cases = [case for case in self.corpus.cases if case.split != "test" and case.code_set.codes]
        places = {case.number: place for place, case in enumerate(cases)}
        twins = matrix_of([[places[n] for n in case.twins if n in places] for case in cases], len(cases))
        _, groups = connected_components(twins, directed=False)
        return [case for case, group in zip(cases, groups, strict=True) if group % 2 == self.number]

    @cached_property
    def calibrating(self) -> list[Case]:
        return [case for case in self.cases if self._calibrates(case)]

    @cached_property
    def fitting(self) -> list[Case]:
        return [case for case in self.cases if not self._calibrates(case)]

    def examples_with_library(self, seed: int) -> list[Example]:
        return list(library_examples(self.corpus, self.fitting, 2 * seed + self.number))

    def examples(self, seed: int) -> list[Example]:
        """Every set in one situation, which depends on `seed`, and examples of the other kinds to match."""
        return [
            *self.examples_with_library(seed),
            *first_run_examples(self.corpus, self.fitting),
            *invented_examples(self.corpus, len(self.fitting), 2 * seed + self.number),
            *idea_examples(self.corpus, len(self.fitting), self.number),
        ]

    def calibration_examples(self) -> list[Example]:
        return [
            *library_examples(self.corpus, self.calibrating, 20 + self.number),
            *library_examples(self.corpus, self.calibrating, 22 + self.number),
            *first_run_examples(self.corpus, self.calibrating),
        ]

    def _calibrates(self, case: Case) -> bool:
        """Small publishers go whole, to stand for unseen ones."""
        publisher, title = case.code_set.publisher, case.code_set.title.casefold()
        key = publisher if publisher in self._small_publishers else title
        return zlib.crc32(f"calibration {key}".encode()) % 100 < _CALIBRATION_PERCENT

    @cached_property
    def _small_publishers(self) -> set[str]:
        sizes = Counter(case.code_set.publisher for case in self.corpus.cases if case.split != "test")
        return {publisher for publisher, size in sizes.items() if size < _SMALL_PUBLISHER * sizes.total()}
