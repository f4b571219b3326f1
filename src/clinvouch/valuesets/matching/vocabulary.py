"""The installed terminologies as a vocabulary, which the parser asks about the readings of a request."""

from functools import lru_cache

import numpy as np

from clinvouch.terminology.systems import ICD10CM
from clinvouch.text.spelling import correction
from clinvouch.text.tokens import stem
from clinvouch.text.word_frequency import is_everyday
from clinvouch.valuesets.index.arrays import NO_ROWS, Rows, spread, top
from clinvouch.valuesets.index.store import Index
from clinvouch.valuesets.matching.clauses import heads
from clinvouch.valuesets.matching.names import NAMES_READ, CodeNames, code_names
from clinvouch.valuesets.matching.statements import statements
from clinvouch.valuesets.wording import lexicon

_SHORTEST_CORRECTED = 7
_SHORTEST_PART = 4
_CODES_READ = 400
_OFTEN = 0.4


def vocabulary_of(index: Index) -> "CatalogVocabulary":
    return _vocabulary_of(code_names(index))


@lru_cache(maxsize=3)
def _vocabulary_of(names: CodeNames) -> "CatalogVocabulary":
    return CatalogVocabulary(names)


class CatalogVocabulary:
    """See `wording.parsing.Vocabulary`."""

    def __init__(self, names: CodeNames) -> None:
        self.names, self.catalog = names, names.catalog
        self._used = lru_cache(maxsize=1024)(self._is_stated)

    def __contains__(self, stem: object) -> bool:
        return stem in self.catalog.stem_numbers

    def uses(self, phrase: str) -> bool:
        return self._used(phrase)

    def is_name(self, phrase: str) -> bool:
        return bool(len(self.names.named(phrase)))

    def is_diagnosis(self, phrase: str) -> bool:
        systems = np.unique(self.catalog.system[self.names.named(phrase)])
        return any(self.catalog.systems[number] == ICD10CM for number in systems)

    def is_clause(self, phrase: str) -> bool:
        return self.is_name(phrase) or bool(len(self.names.with_clause(self.names.find(phrase))))

    def is_head(self, word: str) -> bool:
        found = self.names.find(word)
        rows = spread(np.flatnonzero(found.displayed), NAMES_READ)
        as_head = [found.bits_in(heads(each)) > 0 for each in self.catalog.displays.take(rows)]
        return bool(as_head) and bool(np.mean(as_head) >= _OFTEN)

    def correction(self, word: str) -> str | None:
        if len(word) < _SHORTEST_CORRECTED or stem(word) in self or lexicon.knows(word):
            return None
        if len(self.names.named(word)):
            return None
        meant = correction(word, self.catalog.spellings)
        if not meant or is_everyday(word):
            return None
        # A missing space is a slip too, and "backpain" is not the drug Backprin.
        spaced = (f"{word[:at]} {word[at:]}" for at in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1))
        return next(filter(self.is_name, spaced), meant)

    def stating(self, phrase: str) -> Rows:
        """Some codes that state a phrase. None is a category, whose name may list what no one code is."""
        found, catalog = self.names.find(phrase), self.catalog
        if not found.terms or np.bitwise_or.reduce(found.bits) != found.every_term:
            return NO_ROWS
        has_term = (found.bits[:, None] >> np.arange(len(found.terms), dtype=np.uint32) & 1).astype(
            np.float32
        )
        nearest = found.rows[top(has_term @ np.log(2 + len(catalog) / has_term.sum(axis=0)), NAMES_READ)]
        below = spread(self.names.with_descendants(nearest), _CODES_READ)
        leaves = below[catalog.children.indptr[below] == catalog.children.indptr[below + 1]]
        return np.asarray(leaves[statements(self.names, found, leaves).whole])

    def _is_stated(self, phrase: str) -> bool:
        """A category's synonym names one thing, though its display may list several."""
        found, children = self.names.find(phrase), self.catalog.children
        whole = found.rows[found.bits == found.every_term]
        is_one_thing = (children.indptr[whole] == children.indptr[whole + 1]) | (
            found.displayed[whole] != found.every_term
        )
        return bool(is_one_thing.any() or len(self.stating(phrase)))
