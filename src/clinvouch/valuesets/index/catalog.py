"""Every code that a draft can offer, with its names, terms, vectors and hierarchy."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import Packed
from clinvouch.terminology.codes import Code
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, Strings, first_columns, row_max, stretches
from clinvouch.valuesets.wording.terms import DENIED

_CODES_PER_SEARCH = 100


class Standing(IntEnum):
    """What the current release of its system says about a code."""

    VALID = 0
    NOT_BILLABLE = 1
    RETIRED = 2
    UNCHECKED = 3
    """Seen only in the library: no installed release holds it."""
    HEADING = 4
    """A chapter or block, which groups codes but is never offered."""

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


def is_denied(terms: Rows) -> Mask:
    """Each stem has two terms: twice its number, and the next one for when a name denies it."""
    return np.asarray(terms % 2 == 1)


def opposite_terms(terms: Rows) -> Rows:
    return np.where(is_denied(terms), terms - 1, terms + 1)


@dataclass(frozen=True)
class Catalog:
    """A *row* is a code; rows are ordered by system and code. A *name* is its display or a synonym."""

    system_uris: Strings
    system_starts: Rows
    system: Rows
    codes: Strings
    displays: Strings
    standing: Rows
    kind_labels: Strings
    kind: Rows
    family: Rows
    """Shared by the children of one parent or, with no hierarchy, by codes alike but for the last digit."""

    name_starts: Rows
    """Row `r` has the names from `name_starts[r]`, its display, up to `name_starts[r + 1]`."""
    name_row: Rows
    name_vectors: Packed
    name_terms: csr_array
    """Each name's terms in their order."""
    name_mass: Floats
    postings: csr_array
    idf: Floats
    stems: Strings
    words: Strings
    """The commonest spelling of each stem."""
    word_vectors: Packed
    all_words: Strings
    all_word_stems: Rows
    all_word_uses: Rows
    """With these three, an update finds the commonest spellings without reading every name."""

    parents: csr_array
    children: csr_array
    ancestors: csr_array
    descendants: csr_array
    related: csr_array
    """Links other than is-a, both ways: those between an ingredient and its products, for one."""
    excluded_terms: csr_array
    """The terms of each excludes note."""
    notes: csr_array
    """Each row's excludes notes."""

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def systems(self) -> list[str]:
        return self.system_uris.tolist()

    @cached_property
    def stem_numbers(self) -> dict[str, int]:
        return {stem: number for number, stem in enumerate(self.stems.tolist())}

    @cached_property
    def spellings(self) -> list[str]:
        return self.words.tolist()

    @cached_property
    def family_sizes(self) -> Rows:
        return np.bincount(self.family)

    @cached_property
    def categories(self) -> Floats:
        """By row: the row itself if it is a code directly under a heading, else -1."""
        heading = self.standing == Standing.HEADING
        return np.where((self.parents @ heading > 0) & ~heading, np.arange(len(self)), -1).astype(np.float32)

    def groups(self, rows: Rows) -> Rows:
        """Each code's category where a system has chapters and blocks, else a parent; -1 if it has none."""
        found = np.maximum(row_max(self.ancestors[rows], self.categories, -1), self.categories[rows])
        return np.where(found >= 0, found, first_columns(self.parents[rows])).astype(int)

    def chapters(self, rows: Rows) -> Rows:
        """The topmost ancestor of each code; -1 if it has none."""
        return row_max(self.ancestors[rows], self._roots, -1).astype(int)

    @cached_property
    def _roots(self) -> Floats:
        return np.where(np.diff(self.parents.indptr) == 0, np.arange(len(self)), -1).astype(np.float32)

    def term_number(self, term: str) -> int | None:
        number = self.stem_numbers.get(term.removeprefix(DENIED))
        return None if number is None else 2 * number + term.startswith(DENIED)

    def terms_ending(self, ending: str) -> list[int]:
        """The numbers of the undenied terms whose words end so."""
        ends = [match.end() for match in re.finditer(ending.encode(), self.words.blob.data)]
        after = np.array(ends, int)
        stems = np.searchsorted(self.words.offsets, after)
        return [2 * int(number - 1) for number in stems[self.words.offsets[stems] == after]]

    def names_of(self, rows: Rows) -> tuple[Rows, Rows]:
        """Where each row's names start in the second array, and those names."""
        return stretches(self.name_starts, rows)

    def display_terms(self, rows: Rows) -> csr_array:
        return self.name_terms[self.name_starts[rows]]

    def term_numbers(self, terms: Iterable[str]) -> list[int]:
        """Of those that some name uses."""
        return [number for number in map(self.term_number, terms) if number is not None]

    def vectors(self, rows: Rows) -> Packed:
        """The vectors of these rows' displays."""
        return self.name_vectors[self.name_starts[rows]]

    def term_vectors(self, terms: Rows) -> Packed:
        """A denied term has the vector of its word."""
        return self.word_vectors[terms // 2]

    def rows(self, codes: Iterable[Code]) -> list[int | None]:
        codes = list(codes)
        # Decoding every code of the catalog pays only when it saves enough searches.
        listed = self._listed_codes if len(codes) * _CODES_PER_SEARCH > len(self) else self.codes

        def row(code: Code) -> int | None:
            start, end = self._spans.get(code.system, (0, 0))
            at = bisect_left(listed, code.code, start, end)
            return at if at < end and listed[at] == code.code else None

        return [row(code) for code in codes]

    def rows_starting(self, system: str, prefix: str) -> Rows:
        return np.arange(self.place_of(system, prefix), self.place_of(system, f"{prefix}~"))

    def place_of(self, system: str, code: str) -> int:
        """The row of this code or, if there is none, the row before which it would go."""
        if system not in self._spans:
            return int(self.system_starts[bisect_left(self.systems, system)])
        return bisect_left(self.codes, code, *self._spans[system])

    @cached_property
    def _spans(self) -> dict[str, tuple[int, int]]:
        return dict(zip(self.systems, pairwise(self.system_starts.tolist()), strict=True))

    @cached_property
    def _listed_codes(self) -> list[str]:
        return self.codes.tolist()

    def take(self, rows: Rows) -> list[Code]:
        systems = [self.systems[number] for number in self.system[rows].tolist()]
        return list(map(Code, systems, self.codes.take(rows), self.displays.take(rows)))
