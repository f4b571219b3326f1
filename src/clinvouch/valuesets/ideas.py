"""Drafting one idea of a request: the ranker scores a pool, and the terminology has the last word."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clinvouch.terminology import systems
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows
from clinvouch.valuesets.matching.frames import framing
from clinvouch.valuesets.matching.membership import Membership, membership
from clinvouch.valuesets.matching.vocabulary import CatalogVocabulary, vocabulary_of
from clinvouch.valuesets.method import Method
from clinvouch.valuesets.ranking.pool import Pool
from clinvouch.valuesets.ranking.ranker import Ranker
from clinvouch.valuesets.ranking.retrieval import Routes, found_by
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import LONGEST_TITLE, Request
from clinvouch.valuesets.wording.kinds import Kind
from clinvouch.valuesets.wording.parsed import Idea
from clinvouch.valuesets.wording.parsing import LONG_TERM_USE
from clinvouch.valuesets.wording.spelling import notes_in
from clinvouch.valuesets.wording.terms import terms

_DIAGNOSES_ONLY = frozenset({systems.ICD10CM, systems.ICD10})
_CLEAR_EVIDENCE, _CLEAR_SCORE, _SCORE_WITH_SCOPE = 1.45, 0.33, 0.08
_LARGE_CONCEPT, _NEARLY_AS_LIKELY = 1000, 0.3
_MOST_NAMED = 2000
_ABSENCE = terms("acquired absence")


@dataclass(frozen=True, eq=False)
class DraftedIdea:
    """Each array follows `pool.rows`."""

    idea: Idea
    pool: Pool
    scores: Floats
    membership: Membership
    clinical: bool
    """False if nothing in the systems searched is like it."""
    wrong_vocabulary: bool
    """Whether it is a drug, test or procedure, and only diagnoses were searched."""

    @property
    def included(self) -> Mask:
        included = self.membership.included & self.clinical
        return included & self._records_state if self.wrong_vocabulary else included

    @property
    def _records_state(self) -> Mask:
        """Diagnoses have no drugs or operations, but do record that a drug is taken or an organ is gone."""
        if self.idea.subject.startswith(LONG_TERM_USE):
            return self.membership.said.whole
        names = vocabulary_of(self.pool.search.view.index).names
        is_absence = np.all([names.rows_with([each])[self.pool.rows] for each in _ABSENCE], axis=0)
        return np.asarray(is_absence & self.membership.said.whole)

    @property
    def stating(self) -> Rows:
        """The codes that say all of the idea."""
        return np.asarray(self.pool.rows[self.membership.said.whole])


@dataclass(frozen=True, eq=False)
class IdeaDrafter:
    request: Request
    """With the scope that the ranker is to see. Its title is replaced by each idea."""
    view: View
    ranker: Ranker
    method: Method
    extra: Routes
    """Codes to add to each pool."""

    @cached_property
    def vocabulary(self) -> CatalogVocabulary:
        return vocabulary_of(self.view.index)

    def draft(self, idea: Idea) -> DraftedIdea:
        names = self.vocabulary.names
        search = Search(replace(self.request, title=self._title(idea)), self.view)
        named, framed = names.under_name(idea.subject), framing(names, idea.subject)
        named = named if len(named) else self.vocabulary.stating(idea.subject)
        named = named if len(named) or not framed else framed.classes
        routes = {"named": named[search.allowed[named]][:_MOST_NAMED], **self.extra}
        pool, scores = self._rank(search, routes)
        likely = _made_whole(pool, scores, self.ranker.policy.included(scores))
        found = membership(
            names, idea, framed, pool.rows, scores, likely, np.isin(pool.rows, found_by(self.extra))
        )
        found = _within_named_systems(found, search)
        clinical = (
            bool(len(routes["named"])) or _is_clinical(search, scores) or bool(found.said.whole[likely].any())
        )
        return DraftedIdea(idea, pool, scores, found, clinical, self._is_wrong_vocabulary(idea, search))

    def _title(self, idea: Idea) -> str:
        """With any system that is named, but no range and seldom a denial: those are applied later."""
        if idea.is_whole_title:
            return idea.text
        text = idea.text if not idea.subject or self._is_named_by_denial(idea) else idea.subject
        return " ".join([text, *notes_in(self.request.title)])[:LONGEST_TITLE]

    def _is_named_by_denial(self, idea: Idea) -> bool:
        """As "migraine without aura" is. "Sepsis without shock" is any sepsis that does not say shock."""
        vocabulary = self.vocabulary
        if not idea.denied or idea.ranges or not vocabulary.uses(idea.text):
            return False
        return vocabulary.is_name(idea.text) or not vocabulary.is_name(idea.subject)

    def _rank(self, search: Search, routes: Routes) -> tuple[Pool, Floats]:
        if self.method.pool == "default":
            return self.ranker.models.rank(search, extra=routes)
        from clinvouch.valuesets.ranking import baselines

        published = baselines.rasc if self.method.pool == "rasc" else baselines.rasc_plus
        return self.ranker.models.rank(search, only=published(search) | self.extra)

    def _is_wrong_vocabulary(self, idea: Idea, search: Search) -> bool:
        searched = self.request.systems or search.catalog.systems
        return idea.kind != Kind.CONDITION and _DIAGNOSES_ONLY.issuperset(searched)


def _within_named_systems(found: Membership, search: Search) -> Membership:
    """No code of another system is added for its name, where the system that is named has the idea."""
    catalog = search.catalog
    is_named = np.isin(catalog.systems, list(search.query.named_systems))[catalog.system[found.said.rows]]
    if not (is_named & found.likely).any():
        return found
    return replace(found, grounds={reason: holds & is_named for reason, holds in found.grounds.items()})


def _is_clinical(search: Search, scores: Floats) -> bool:
    """Some name matches the title well, or the ranker believes in some code. A scope lowers the bar."""
    query = search.query
    if not query.terms:
        return False
    enough = _SCORE_WITH_SCOPE if query.scope_text != query.title.text else _CLEAR_SCORE
    return search.evidence >= _CLEAR_EVIDENCE or bool(scores.max(initial=0) >= enough)


def _made_whole(pool: Pool, scores: Floats, included: Mask) -> Mask:
    """Among thousands of like codes a cut falls by chance, so a large concept takes its other matches too."""
    if included.sum() < _LARGE_CONCEPT:
        return included
    matches = np.isin(pool.rows, pool.search.complete_matches)
    return np.asarray(included | (matches & (scores >= _NEARLY_AS_LIKELY * scores[included].min())))
