"""The words that names use, and names as numbered terms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from clinvouch.valuesets.index.arrays import Rows, matrix_of
from clinvouch.valuesets.wording.terms import read_words, stem


@dataclass(frozen=True)
class Vocabulary:
    uses: Mapping[str, int]
    """By word."""
    stem_of: Mapping[str, str]

    @cached_property
    def words(self) -> list[str]:
        return sorted(self.uses)

    @cached_property
    def stem_numbers(self) -> dict[str, int]:
        """In alphabetical order, so that the numbers do not depend on the order in which names came."""
        stems = sorted({self.stem_of[word] for word in self.words})
        return dict(zip(stems, count(), strict=False))

    @cached_property
    def word_stems(self) -> Rows:
        return np.array([self.stem_numbers[self.stem_of[word]] for word in self.words], np.int32)

    @cached_property
    def word_uses(self) -> Rows:
        return np.array([self.uses[word] for word in self.words], np.int32)

    def spellings(self) -> list[str]:
        """The commonest word of each stem."""
        commonest_first = np.argsort(-self.word_uses, kind="stable")
        _, firsts = np.unique(self.word_stems[commonest_first], return_index=True)
        return [self.words[number] for number in commonest_first[firsts].tolist()]

    def changed(self, added: "Vocabulary", removed: "Vocabulary") -> "Vocabulary":
        uses = Counter(self.uses)
        uses.update(added.uses)
        uses.subtract(removed.uses)
        return Vocabulary(+uses, {**self.stem_of, **added.stem_of})

    def terms_in(self, other: "Vocabulary") -> Rows:
        """By term number, the number that the term has in `other`, or a negative one if it has none."""
        stems = np.array([other.stem_numbers.get(each, -1) for each in self.stem_numbers], np.int32)
        return np.stack([2 * stems, 2 * stems + 1], axis=1).ravel()


def read_texts(texts: Iterable[str]) -> tuple[Vocabulary, csr_array]:
    """The vocabulary of the texts, and the distinct terms of each in their order."""
    numbers: defaultdict[tuple[str, bool], int] = defaultdict(count().__next__)
    tokens = matrix_of([list(map(numbers.__getitem__, read_words(text))) for text in texts], len(numbers))
    uses: Counter[str] = Counter()
    for (word, _), times in zip(numbers, np.bincount(tokens.indices).tolist(), strict=True):
        uses[word] += times
    vocabulary = Vocabulary(uses, {word: stem(word) for word in uses})
    term_of = [2 * vocabulary.stem_numbers[vocabulary.stem_of[word]] + denied for word, denied in numbers]
    terms = np.array(term_of, np.int32)[tokens.indices]
    return vocabulary, _without_repeats(terms, tokens.indptr, 2 * len(vocabulary.stem_numbers))


def _without_repeats(terms: Rows, starts: Rows, width: int) -> csr_array:
    text = np.arange(len(starts) - 1).repeat(np.diff(starts))
    _, firsts = np.unique(np.ravel_multi_index((text, terms), (len(starts), width + 1)), return_index=True)
    firsts.sort()
    parts = np.ones(len(firsts), np.float32), terms[firsts], firsts.searchsorted(starts).astype(np.int32)
    return csr_array(parts, (len(starts) - 1, width))
