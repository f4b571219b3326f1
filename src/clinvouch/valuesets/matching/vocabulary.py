"""The installed terminologies as a vocabulary, which the parser asks about the readings of a request."""

from functools import lru_cache

import numpy as np
from rapidfuzz import distance, process

from clinvouch.terminology.systems import ICD10CM
from clinvouch.text.tokens import stem
from clinvouch.valuesets.index.arrays import spread, top
from clinvouch.valuesets.index.store import Index
from clinvouch.valuesets.matching.names import CodeNames, code_names
from clinvouch.valuesets.matching.statements import statements
from clinvouch.valuesets.wording import lexicon

_SHORTEST_CORRECTED = 7
_NAMES_READ, _CODES_READ = 60, 400


@lru_cache(maxsize=3)
def vocabulary_of(index: Index) -> "CatalogVocabulary":
    return CatalogVocabulary(code_names(index))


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
        if self.is_name(phrase):
            return True
        found = self.names.find(phrase)
        shortest = found.whole[top(-self.catalog.name_mass[found.whole], _NAMES_READ)]
        return bool(self.names.has_clause(self.catalog.name_row[shortest], found).any())

    def correction(self, word: str) -> str | None:
        if len(word) < _SHORTEST_CORRECTED or stem(word) in self or lexicon.knows(word):
            return None
        if len(self.names.named(word)):
            return None
        near = process.extract(word, self.catalog.spellings, scorer=distance.OSA.distance, score_cutoff=1)
        return near[0][0] if len(near) == 1 and near[0][0][0] == word[0] else None

    def _is_stated(self, phrase: str) -> bool:
        """By a code with none below it: a category's name may list things that no one code is."""
        found, catalog = self.names.find(phrase), self.catalog
        rows, bits = self.names.rows_of(found)
        if not found.terms or np.bitwise_or.reduce(bits) != found.every_term:
            return False
        is_leaf = catalog.children.indptr[rows] == catalog.children.indptr[rows + 1]
        if (is_leaf & (bits == found.every_term)).any():
            return True
        has_term = (bits[:, None] >> np.arange(len(found.terms), dtype=np.uint32) & 1).astype(np.float32)
        nearest = rows[top(has_term @ np.log(len(catalog) / has_term.sum(axis=0)), _NAMES_READ)]
        below = spread(np.union1d(nearest, catalog.descendants[nearest].indices), _CODES_READ)
        leaves = below[catalog.children.indptr[below] == catalog.children.indptr[below + 1]]
        return bool(statements(self.names, found, leaves).whole.any())
