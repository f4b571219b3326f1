"""Finding a phrase's terms in the names of codes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import CODING_NOTES
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets.index.arrays import NO_ROWS, Mask, Rows, columns_in, links_of, top
from clinvouch.valuesets.index.store import Index
from clinvouch.valuesets.matching.clauses import clauses, listings
from clinvouch.valuesets.matching.entries import INDEXES, TABLES, open_entries
from clinvouch.valuesets.wording import lexicon
from clinvouch.valuesets.wording.lexicon import ANY_BEGINNING, Terms
from clinvouch.valuesets.wording.spelling import spelled_out
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import listed_terms

Bits = NDArray[np.uint32]
"""Sets of a phrase's terms: bit `n` stands for term `n`."""

MOST_TERMS = 30
NAMES_READ = 60

_EPISODES = (" initial", " subsequent", " sequela")


@dataclass(frozen=True, eq=False)
class Mentions:
    """The names and index entries that have any of a phrase's terms, as written or in other words."""

    terms: Terms
    rows: Rows
    bits: Bits
    is_exact: Mask
    """By mention: its code, its terms of the phrase, and whether it has no others."""
    displayed: Bits
    """By row of the catalog: the terms that its display has."""
    used: Rows
    """The catalog's terms that stand for the phrase's."""

    @property
    def every_term(self) -> int:
        return (1 << len(self.terms)) - 1

    @property
    def telling(self) -> int:
        return self.telling_of(self.terms)

    def telling_of(self, chosen: Iterable[str]) -> int:
        """All of these but the vague ones, such as "disease", unless there are no others."""
        bits = self.bits_of(chosen)
        return bits & ~self.bits_of(listed_terms("names", "vague")) or bits

    def bits_in(self, name: Terms) -> int:
        """Those that a name has, as written or in other words."""
        ways = lexicon.ways_of_saying(self.terms)
        return self.bits_of(term for covered, way in ways if lexicon.says(name, way) for term in covered)

    def bits_of(self, chosen: Iterable[str]) -> int:
        return sum(1 << self.terms.index(term) for term in set(chosen).intersection(self.terms))


def code_names(index: Index) -> "CodeNames":
    installed = Terminologies(index.workspace).supplements()
    return _code_names(index, tuple(installed[each] for each in (*INDEXES, *TABLES) if each in installed))


@lru_cache(maxsize=3)
def _code_names(index: Index, supplements: tuple[Release, ...]) -> "CodeNames":
    return CodeNames(index, supplements)


class CodeNames:
    """The displays, synonyms and index entries of a catalog. Safe to share among threads."""

    def __init__(self, index: Index, supplements: Sequence[Release]) -> None:
        self.catalog, self.supplements, self.releases = index.catalog, supplements, index.releases
        self._entries = {each.system: open_entries(index.workspace, each) for each in supplements}
        self.mentions = lru_cache(maxsize=32)(self._mentions)
        self.named = lru_cache(maxsize=1024)(self._named)

    def find(self, phrase: str) -> Mentions:
        return self.mentions(terms(spelled_out(phrase))[:MOST_TERMS])

    def find_beside(self, phrase: str, subject: str) -> Mentions:
        """Both at once, since "hemorrhagic" has other wordings beside "stroke" than it has alone."""
        return self.mentions(tuple(dict.fromkeys(terms(spelled_out(phrase)) + terms(subject)))[:MOST_TERMS])

    def with_descendants(self, rows: Rows) -> Rows:
        return np.asarray(np.union1d(rows, self.catalog.descendants[rows].indices))

    def noted_with(self, rows: Rows) -> Rows:
        """The codes that a note says to record first, in addition or also with these, or the reverse."""
        above = np.union1d(rows, self.catalog.ancestors[rows].indices)
        return self.with_descendants(self._notes[above].indices)

    def has_clause(self, rows: Rows, found: Mentions) -> Mask:
        """Whether the phrase, and no more, is a clause of each display: "... with heart failure"."""
        allowed = set(found.used.tolist()) | set(self.padding.tolist())

        def is_phrase(clause: Terms) -> bool:
            numbers = self.catalog.term_numbers(clause)
            return allowed.issuperset(numbers) and found.bits_in(clause) == found.every_term

        return np.array(
            [any(map(is_phrase, clauses(each))) for each in self.catalog.displays.take(rows)], bool
        )

    def displaying(self, found: Mentions) -> Rows:
        """Some codes whose displays have all of the phrase, the shortest first."""
        whole = np.flatnonzero(found.displayed == found.every_term) if found.terms else NO_ROWS
        return np.asarray(whole[top(-self.catalog.name_mass[self.catalog.name_starts[whole]], NAMES_READ)])

    def with_clause(self, found: Mentions) -> Rows:
        rows = self.displaying(found)
        return np.asarray(rows[self.has_clause(rows, found)])

    def rows_with(self, words: Iterable[str]) -> Mask:
        """By row: whether its display has any of these terms."""
        has = np.zeros(len(self.catalog.name_row), bool)
        has[self.catalog.postings[self.catalog.term_numbers(words)].indices] = True
        return np.asarray(has[self.catalog.name_starts[:-1]])

    @cached_property
    def padding(self) -> Rows:
        """Terms that add nothing to a name: "Stroke NOS" is stroke."""
        return np.array(self.catalog.term_numbers(listed_terms("names", "padding")), int)

    @cached_property
    def is_residual(self) -> Mask:
        """By row: whether it gathers what its siblings leave, which makes them kinds of the same thing."""
        return self.rows_with(listed_terms("names", "residual"))

    @cached_property
    def is_unspecified(self) -> Mask:
        """By row: whether its display has a word that adds nothing."""
        return self.rows_with(listed_terms("names", "padding"))

    @cached_property
    def is_leaf(self) -> Mask:
        """By row: whether no code lies below it but its own episodes of care, sides or trimesters."""
        catalog = self.catalog
        has_children = np.diff(catalog.children.indptr) > 0
        first_child = np.pad(catalog.children.indices, (0, 1))[catalog.children.indptr[:-1]]
        is_episode = np.array([each.endswith(_EPISODES) for each in catalog.kind_labels.tolist()])
        is_leaf = ~has_children | is_episode[catalog.kind[first_child]]
        is_variant = self.rows_with(listed_terms("names", "variants"))
        is_leaf[self.parent[is_variant & (self.parent >= 0) & ~is_variant[self.parent]]] = True
        return np.asarray(is_leaf)

    @cached_property
    def parent(self) -> Rows:
        """By row: its first parent, or -1."""
        parents = self.catalog.parents
        first = np.pad(parents.indices, (0, 1))[parents.indptr[:-1]]
        return np.where(np.diff(parents.indptr) > 0, first, -1)

    @cached_property
    def _notes(self) -> csr_array:
        ends = [NO_ROWS, NO_ROWS]
        for release in (each for each in self.releases if each.system == ICD10CM):
            links = release.links()
            links = links.filter(pc.is_in(links["kind"], pa.array(CODING_NOTES)))
            rows = self.catalog.rows_starting(ICD10CM, "")
            codes = pa.array(self.catalog.codes.take(rows))
            at = pc.index_in(release.concepts()["code"], codes).fill_null(0).to_numpy()
            ends = [rows[at[links[end].to_numpy()]] for end in ("source", "target")]
        notes = links_of(ends[0], ends[1], (len(self.catalog), len(self.catalog)))
        return (notes + notes.T).tocsr()

    def _named(self, phrase: str) -> Rows:
        """The codes that have the phrase, and nothing more, as a name."""
        found = self.find(phrase)
        return np.asarray(np.unique(found.rows[found.is_exact & (found.bits == found.every_term)]))

    def under_name(self, phrase: str) -> Rows:
        """The codes at and under those of that name. What "X, unspecified" is called, all of X is called."""
        named, catalog = self.named(phrase), self.catalog
        padding = set(self.padding.tolist())

        def own_terms(row: int) -> set[int]:
            return set(columns_in(catalog.name_terms, catalog.name_starts[row]).tolist()) - padding

        def is_all_of(row: int, parent: int) -> bool:
            is_unspecified = "unspecified" in catalog.displays[row].lower()
            return (
                is_unspecified
                and own_terms(row) <= own_terms(parent)
                and not listings(catalog.displays[parent])
            )

        pairs = zip(named.tolist(), self.parent[named].tolist(), strict=True)
        wholes = [parent for row, parent in pairs if parent >= 0 and is_all_of(row, parent)]
        return self.with_descendants(np.union1d(named, np.array(wholes, int)))

    def _mentions(self, of: Terms) -> Mentions:
        catalog = self.catalog
        bits, used = np.zeros(len(catalog.name_row), np.uint32), [NO_ROWS]
        for covered, way in lexicon.ways_of_saying(of):
            choices = [self._numbers(words) for words in way]
            if all(map(len, choices)):
                bits[self._names_with(choices)] |= np.uint32(sum(1 << of.index(term) for term in covered))
                used += choices
        names, numbers = np.flatnonzero(bits), np.unique(np.concatenate(used))
        own = np.bincount(catalog.postings[np.union1d(numbers, self.padding)].indices, minlength=len(bits))
        is_exact = own[names] == np.diff(catalog.name_terms.indptr)[names]
        entries = np.array(list(self._entries_within(of)), np.int64).reshape(-1, 3)
        return Mentions(
            of,
            np.concatenate([catalog.name_row[names], entries[:, 0]]),
            np.concatenate([bits[names], entries[:, 1].astype(np.uint32)]),
            np.concatenate([is_exact, entries[:, 2] > 0]),
            bits[catalog.name_starts[:-1]],
            numbers,
        )

    def _entries_within(self, of: Terms) -> Iterator[tuple[int, int, bool]]:
        """The row, the terms and the exactness of each index entry that has no term but these."""
        for system, entries in self._entries.items():
            for covered, codes in entries.within(of):
                bits = sum(1 << of.index(term) for term in covered)
                rows = self.catalog.rows(Code(ICD10CM, code) for code in codes)
                yield from ((row, bits, system in INDEXES) for row in rows if row is not None)

    def _numbers(self, words: Iterable[str]) -> Rows:
        numbers = self.catalog.term_numbers(words)
        for word in words:
            numbers += self.catalog.terms_ending(word[1:]) if word.startswith(ANY_BEGINNING) else []
        return np.array(numbers, np.int32)

    def _names_with(self, choices: Sequence[Rows]) -> Rows:
        """The names that have one term of each choice."""
        postings = [np.concatenate([columns_in(self.catalog.postings, n) for n in each]) for each in choices]
        postings.sort(key=len)
        return reduce(lambda few, many: few[np.isin(few, many, kind="table")], postings)
