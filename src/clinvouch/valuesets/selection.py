"""Choosing codes without an LLM: the union of a request's ideas, less its exclusions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from clinvouch.valuesets.excluding import excluded_by
from clinvouch.valuesets.ideas import DraftedIdea, IdeaDrafter
from clinvouch.valuesets.index.arrays import NO_ROWS, Floats, Mask, Rows
from clinvouch.valuesets.matching.exclusions import cited_rows
from clinvouch.valuesets.matching.vocabulary import vocabulary_of
from clinvouch.valuesets.method import Method
from clinvouch.valuesets.precedent import with_precedent
from clinvouch.valuesets.ranking.policy import REVIEW_THRESHOLDS, RecallCurve
from clinvouch.valuesets.ranking.pool import Pool
from clinvouch.valuesets.ranking.ranker import Ranker
from clinvouch.valuesets.ranking.retrieval import Routes, found_by
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.results import Adjudication
from clinvouch.valuesets.wording.citations import Citation, spelled
from clinvouch.valuesets.wording.parsed import Idea, ParsedRequest
from clinvouch.valuesets.wording.parsing import parse_request

_RULED_OUT_SHARE = 0.3
"""Authors list about this share of the likely codes that their own words seem to rule out."""
_STATED_SCORE = 0.6
"""The least score of a code that is included for what the terminology says of it."""


@dataclass(frozen=True, eq=False)
class Selection:
    """Each array follows `pool.rows`."""

    request: Request
    parsed: ParsedRequest
    ideas: Sequence[DraftedIdea]
    """Each with a pool of its own, which is part of `pool`."""
    pool: Pool
    scores: Floats
    probabilities: Floats
    included: Mask
    listed: Mask
    """Included, or to review."""
    curve: RecallCurve | None
    """The calibration behind `listed`, if there is one for this method and situation."""
    cited: dict[str, Rows] = field(default_factory=dict)
    excluded: dict[str, Rows] = field(default_factory=dict)
    """By citation or exclusion, as the reading shows it: the codes that it names."""
    reasons: dict[str, Mask] = field(default_factory=dict)
    """Why codes were ruled out, or included whatever their scores."""
    adjudication: Adjudication | None = None
    remarks: dict[int, str] = field(default_factory=dict)
    """What an LLM said, by row."""

    @property
    def order(self) -> Rows:
        """Best first. Ties go by system and code."""
        return np.lexsort((-self.probabilities, ~self.included))

    @property
    def ruled_out(self) -> Mask:
        """Kept out by an exclusion, or by a qualifier of each idea that found it."""
        open_rows = [each.pool.rows[~each.membership.ruled_out] for each in self.ideas]
        qualified = ~np.isin(self.pool.rows, np.concatenate([NO_ROWS, *open_rows]))
        return np.asarray((self.is_excluded | qualified) & ~self.included)

    @property
    def is_cited(self) -> Mask:
        return np.isin(self.pool.rows, found_by(self.cited))

    @property
    def is_cited_out(self) -> Mask:
        cited_out = {
            spelled(each): self.excluded.get(spelled(each), NO_ROWS) for each in self.parsed.cited_out
        }
        return np.isin(self.pool.rows, found_by(cited_out))

    @property
    def is_excluded(self) -> Mask:
        return np.isin(self.pool.rows, found_by(self.excluded))


def parse(request: Request, view: View) -> ParsedRequest:
    return parse_request(request.title, request.scope, vocabulary_of(view.index))


def select(
    request: Request,
    view: View,
    ranker: Ranker,
    method: Method,
    *,
    parsed: ParsedRequest | None = None,
    extra: Routes | None = None,
) -> Selection:
    """`extra` adds codes to the pool. No idea's ranking sees an exclusion, so none can add a code."""
    parsed = parsed or with_precedent(parse(request, view), request, view, ranker.models)
    cited = _cited(parsed.cited, request, view)
    routes = {"cited": found_by(cited), **(extra or {})}
    drafter = IdeaDrafter(replace(request, scope=parsed.description), view, ranker, method, routes)
    # A request that only cites codes still gets a pool, of the codes around them.
    drafted = [drafter.draft(idea) for idea in parsed.ideas or [Idea(request.title, request.title)]]
    pool, ideas = _joined(drafted), drafted[: len(parsed.ideas)]
    if method.selector == "cross-encoder":
        from clinvouch.valuesets.ranking.cross_encoder import cross_encode

        scores = cross_encode(method.cross_encoder, pool.search, pool.rows)
        return Selection(request, parsed, ideas, pool, scores, scores, scores >= 0.5, scores >= 0.5, None)

    excluded = excluded_by(parsed.exclusions, ideas, drafter) | _cited(parsed.cited_out, request, view)
    scores, included, reasons = _union(pool.rows, ideas)
    # A cited code is more exact than an exclusion in words, and less so than a cited exclusion.
    is_cited = np.isin(pool.rows, routes["cited"])
    in_words = {each.text for each in parsed.exclusions}
    excluded |= {text: np.setdiff1d(excluded[text], routes["cited"]) for text in in_words}
    is_excluded = np.isin(pool.rows, found_by(excluded))
    included = (included | is_cited) & ~is_excluded
    scores = np.where(is_cited, 1, scores) * np.where(is_excluded, _RULED_OUT_SHARE, 1)

    probabilities, listed, curve = ranker.policy.probabilities(scores), included, None
    if included.any() or any(each.clinical and not each.wrong_vocabulary for each in ideas):
        curve = ranker.policy.curves.get(pool.search.situation) if method.pool == "default" else None
        setting = curve.setting_for(method.recall) if curve else None
        listed = included | (probabilities >= REVIEW_THRESHOLDS[setting or 0])
    return Selection(
        request, parsed, ideas, pool, scores, probabilities, included, listed, curve, cited, excluded, reasons
    )


def _cited(citations: Sequence[Citation], request: Request, view: View) -> dict[str, Rows]:
    found = {spelled(each): cited_rows(view.index.catalog, each, request.systems) for each in citations}
    return {text: rows[view.searchable[rows]] for text, rows in found.items()}


def _joined(ideas: Sequence[DraftedIdea]) -> Pool:
    """One pool, in which each code has the features of the idea that scores it highest."""
    if len(ideas) == 1:
        return ideas[0].pool
    rows = np.concatenate([each.pool.rows for each in ideas])
    best_first = np.argsort(-np.concatenate([each.scores for each in ideas]), kind="stable")
    distinct, first = np.unique(rows[best_first], return_index=True)
    names = dict.fromkeys(name for each in ideas for name in each.pool.routes)
    routes = {
        name: np.unique(np.concatenate([each.pool.routes.get(name, NO_ROWS) for each in ideas]))
        for name in names
    }
    table = np.concatenate([each.pool.table for each in ideas])[best_first[first]]
    return replace(ideas[0].pool, routes=routes, rows=distinct, table=table)


def _union(rows: Rows, ideas: Sequence[DraftedIdea]) -> tuple[Floats, Mask, dict[str, Mask]]:
    """Each code's best score, whether any idea includes it, and the reasons that go beyond its score."""
    scores, included = np.zeros(len(rows), np.float32), np.zeros(len(rows), bool)
    against: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(rows), bool))
    grounds: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(rows), bool))
    for each in ideas:
        at, found = rows.searchsorted(each.pool.rows), each.membership
        added = each.included & ~found.likely
        own = np.where(found.ruled_out, each.scores * _RULED_OUT_SHARE, each.scores)
        least = min(_STATED_SCORE, each.scores[found.likely].min(initial=1))
        scores[at] = np.maximum(scores[at], np.where(added, np.maximum(own, least), own))
        included[at] |= each.included
        for conflict in found.conflicts:
            against[conflict.reason][at] |= conflict.holds
        for reason, holds in found.grounds.items():
            grounds[reason][at] |= holds & added
    return scores, included, {reason: holds & ~included for reason, holds in against.items()} | grounds
