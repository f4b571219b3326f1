"""A request resolved against a view: which names each term matches, and how much each term matters."""

import re
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.embedder import Vectors
from clinvouch.search.vectors import cosines, unit
from clinvouch.valuesets.index.arrays import (
    NO_ROWS,
    Floats,
    Rows,
    columns_in,
    matrix_of,
    ratio,
    segment_max,
    top,
)
from clinvouch.valuesets.index.catalog import opposite_terms
from clinvouch.valuesets.index.priors import slots
from clinvouch.valuesets.ranking.policy import USEFUL_LIBRARY, situation
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.wording.lexicon import ANY_BEGINNING
from clinvouch.valuesets.wording.query import Phrase, read_query
from clinvouch.valuesets.wording.terms import DENIED, terms

_PRIOR_FIDELITY = 0.6
_PLAUSIBLE_COSINE = 0.6
_EMBEDDED_PHRASES = 4
_NEAREST_NAMES = 1500


class TermRoles(NamedTuple):
    """By catalog term, one if it has the role and else zero."""

    in_title: Floats
    wanted: Floats
    """In the title, or in what the scope asks for."""
    contradicting: Floats
    """The denial of a term of the title, or the reverse."""


class Search:
    """Arrays "by term" follow `terms`, which starts with the title's."""

    def __init__(self, request: Request, view: View) -> None:
        self.request, self.view = request, view
        catalog = view.index.catalog
        self.catalog, self.priors = catalog, view.index.priors
        self.visible = view.visible.astype(np.float32)
        self.wanted_systems = np.isin(catalog.systems, request.systems or catalog.systems)
        self.allowed = view.searchable & self.wanted_systems.repeat(np.diff(catalog.system_starts))

        self.query = read_query(request.title, request.scope, catalog.stem_numbers)
        self.terms = self.query.terms
        self._column = {term: column for column, term in enumerate(self.terms)}
        self.alternatives = [self._numbered(phrases) for phrases in self.query.alternatives().values()]

        self.hits = matrix_of(
            [self._names_matching(each) for each in self.alternatives], len(catalog.name_row)
        )
        """Terms by names, within the wanted systems."""
        self.set_shares = np.array([self._set_shares(each) for each in self.alternatives], np.float32)
        self.set_shares = self.set_shares.reshape(len(self.terms), len(self.priors))
        """Terms by library sets: roughly the share of a set's displays that match."""
        uses = np.diff(self.hits.indptr)
        self.rarity = np.log(1 + len(catalog.name_row) / (1 + uses)).astype(np.float32)
        denied = np.array([term.startswith(DENIED) for term in self.terms], bool)
        self.idf = self.rarity * (uses > 0) * np.where(denied, np.float32(0.5), np.float32(1))
        self.fidelity = self._fidelity()
        self.weight = self.idf * self.fidelity

    def weights_of(self, phrases: Sequence[Phrase], weight: Floats | None = None) -> Floats:
        """Terms by phrases: the weight of each term in the phrases that hold it."""
        table = np.zeros((len(self.terms), len(phrases)), np.float32)
        for number, phrase in enumerate(phrases):
            table[[self._column[term] for term in phrase.terms], number] = 1
        return table * (self.weight if weight is None else weight)[:, None]

    def shares_of(self, phrases: Sequence[Phrase], weight: Floats | None = None) -> Floats:
        """`weights_of`, scaled so that a name that matches all of a phrase scores one."""
        table = self.weights_of(phrases, weight)
        return ratio(table, table.sum(axis=0))

    @cached_property
    def plain_shares(self) -> Floats:
        """An equal share for each term of the title that some code uses: in "type 1", the 1 counts fully."""
        known = self.idf[: len(self.query.title.terms)] > 0
        return ratio(known, known.sum())

    @cached_property
    def sole_system(self) -> bool:
        """Whether only one system has anything like the title, which is as good as stating it."""
        plausible = self.best_cosines >= min(_PLAUSIBLE_COSINE, self.best_cosines.max())
        plausible[self.catalog.system[self.complete_matches]] = True
        return bool((plausible * segment_max(self.catalog.system_starts, self.allowed)).sum() <= 1)

    @property
    def situation(self) -> str:
        """Which calibration sets this draft is like."""
        systems = bool(self.request.systems) or self.sole_system
        return situation(library=self.view.visible.sum() >= USEFUL_LIBRARY, systems=systems)

    @cached_property
    def hits_by_name(self) -> csr_array:
        return self.hits.T.tocsr()

    @cached_property
    def title_cover(self) -> Floats:
        """By name: the weighted share of the title's terms that it matches."""
        count = len(self.query.title.terms)
        return np.asarray(self.shares_of([self.query.title])[:count, 0] @ self.hits[:count])

    @cached_property
    def best_fit(self) -> float:
        """The most that any name is the title and nothing else."""
        names = np.flatnonzero(self.title_cover > 0.5)
        said = self.catalog.name_terms[names] @ (self.catalog.idf * self.term_roles.in_title)
        return float(
            (self.title_cover[names] * np.sqrt(ratio(said, self.catalog.name_mass[names]))).max(initial=0)
        )

    @cached_property
    def evidence(self) -> float:
        """From 0 to 2: how far some name matches the title in both words and meaning. Unknown words count."""
        count = len(self.query.title.terms)
        cover = ratio(self.rarity[:count], self.rarity[:count].sum()) @ self.hits[:count]
        return float((cover + self.title_cosines).max())

    @cached_property
    def complete_matches(self) -> Rows:
        """The allowed codes that have every term of the title in one name."""
        rows = np.unique(self.catalog.name_row[self.title_cover > 0.999])
        return np.asarray(rows[self.allowed[rows]])

    @cached_property
    def vectors(self) -> dict[str, Vectors]:
        query, title = self.query, set(self.query.title.terms)
        groups = {
            "title": [query.title.text],
            "core": [self._core_text()],
            "literal": [self.request.title],
            "scope": [query.scope_text],
            "parts": [p.text for p in query.parts][:_EMBEDDED_PHRASES],
            "inclusions": [p.text for p in query.inclusions if not title >= set(p.terms)][:_EMBEDDED_PHRASES],
            "exclusions": [p.text for p in query.exclusions][:_EMBEDDED_PHRASES],
        }
        texts = list(dict.fromkeys(text for group in groups.values() for text in group))
        embedded = self.view.index.embedder.embed(texts)
        return {name: embedded[[texts.index(text) for text in group]] for name, group in groups.items()}

    @cached_property
    def name_spans(self) -> list[slice]:
        """The names of each wanted system."""
        starts = self.catalog.name_starts[self.catalog.system_starts]
        return [slice(starts[n], starts[n + 1]) for n in np.flatnonzero(self.wanted_systems)]

    def name_cosines(self, vector: Vectors) -> Floats:
        """By name: the cosine with one vector, or -1 outside the wanted systems."""
        scores = np.full(len(self.catalog.name_row), -1, np.float32)
        for span in self.name_spans if self.request.systems else [slice(None)]:
            scores[span] = cosines(self.catalog.name_vectors[span], vector.reshape(1, -1))[:, 0]
        return scores

    @cached_property
    def title_cosines(self) -> Floats:
        """By name: nearness to the title, its core counting double."""
        return self.name_cosines(self.vectors["title"] + 2 * self.vectors["core"])

    @cached_property
    def nearest_cosines(self) -> Floats:
        """Those of the names that are nearest to the title, best first."""
        cosine = np.concatenate([self.title_cosines[span] for span in self.name_spans])
        return np.asarray(cosine[top(cosine, _NEAREST_NAMES)])

    @cached_property
    def salience(self) -> Floats:
        """By term of the title: its share of the title's meaning. "Disorders" has little beside "Thyroid"."""
        nearness = (self.word_vectors @ self.vectors["title"][0]).clip(0.05) ** 2
        return ratio(nearness, nearness.sum())

    @cached_property
    def best_cosines(self) -> Floats:
        """By system: the cosine of the name nearest to the title."""
        return segment_max(self.catalog.name_starts[self.catalog.system_starts], self.title_cosines, -1)

    @cached_property
    def term_roles(self) -> TermRoles:
        in_title, wanted, contradicting = np.zeros((3, len(self.catalog.idf)), np.float32)
        for column, phrases in enumerate(self.alternatives[: len(self.query.wanted_terms)]):
            numbers = np.array([number for phrase in phrases for number in phrase], int)
            wanted[numbers] = 1
            if column < len(self.query.title.terms):
                in_title[numbers] = contradicting[opposite_terms(numbers)] = 1
        return TermRoles(in_title, wanted, contradicting)

    @cached_property
    def word_vectors(self) -> Vectors:
        """One for each term of the title; zero for a denied or unknown one."""
        numbers = np.array([self.catalog.stem_numbers.get(term, -1) for term in self.query.title.terms], int)
        return unit(self.catalog.word_vectors[numbers]) * (numbers >= 0)[:, None]

    @cached_property
    def associations(self) -> csr_array:
        """Title terms by catalog terms: how far sets titled with the one use the other in displays."""
        users = self.priors.title_users[slots(self.query.title.terms)]
        users.data = self.visible[users.indices]
        together = users @ self.priors.term_shares
        title_uses = users.sum(axis=1).repeat(np.diff(together.indptr))
        display_uses = (self.visible @ self.priors.term_shares)[together.indices]
        together.data /= np.sqrt((title_uses + 0.5) * (display_uses + 0.5))
        return together

    def _core_text(self) -> str:
        """The title less the words that no code uses, or that other authors' sets did not bear out."""
        title = self.query.title
        fidelity = {term: self.fidelity[n] * (self.idf[n] > 0) for n, term in enumerate(title.terms)}
        least = 0.45 * max(fidelity.values(), default=0)
        words = re.findall(r"[\w.'-]+", title.text)
        return " ".join(w for w in words if all(fidelity.get(t, 1) >= least for t in terms(w))) or title.text

    def _numbered(self, phrases: Sequence[tuple[str, ...]]) -> list[list[int]]:
        """The phrases that some name could match, as term numbers."""
        numbered: list[list[int]] = []
        for phrase in phrases:
            if phrase[0].startswith(ANY_BEGINNING):
                numbered += [[number] for number in self.catalog.terms_ending(phrase[0][1:])]
            elif len(known := self.catalog.term_numbers(phrase)) == len(phrase):
                numbered.append(known)
        return numbered

    def _names_matching(self, phrases: list[list[int]]) -> Rows:
        def names_with_all(phrase: list[int]) -> Rows:
            postings = (columns_in(self.catalog.postings, number) for number in phrase)
            return reduce(lambda a, b: np.intersect1d(a, b, assume_unique=True), postings)

        found = [names_with_all(phrase) for phrase in phrases] or [NO_ROWS]
        names = found[0] if len(found) == 1 else np.unique(np.concatenate(found))
        if not self.request.systems:
            return names
        return np.concatenate([names[slice(*names.searchsorted([s.start, s.stop]))] for s in self.name_spans])

    def _set_shares(self, phrases: list[list[int]]) -> Floats:
        users = self.priors.term_users
        total = np.zeros(len(self.priors), np.float32)
        for phrase in phrases:
            shares = np.zeros((len(phrase), len(total)), np.float32)
            for row, number in zip(shares, phrase, strict=True):
                span = slice(*users.indptr[number : number + 2])
                row[users.indices[span]] = users.data[span]
            total += shares.min(axis=0)
        return np.minimum(total, 1)

    def _fidelity(self) -> Floats:
        """By term: when other authors wrote it, how far did their sets' displays use it?"""
        fidelity = np.empty(len(self.terms), np.float32)
        for column, slot in enumerate(slots(self.terms)):
            users = (
                self.priors.title_users if column < len(self.query.title.terms) else self.priors.scope_users
            )
            sets = columns_in(users, slot)
            sets = sets[self.view.visible[sets]]
            fidelity[column] = (np.sqrt(self.set_shares[column, sets]).sum() + _PRIOR_FIDELITY) / (
                len(sets) + 1
            )
        return fidelity
