"""Choosing from a pool without an LLM."""

from dataclasses import dataclass, field

import numpy as np

from clinvouch.valuesets.index.arrays import Floats, Mask, Rows
from clinvouch.valuesets.method import Method
from clinvouch.valuesets.ranking import baselines
from clinvouch.valuesets.ranking.cross_encoder import cross_encode
from clinvouch.valuesets.ranking.guards import cited_rows, is_clinical, is_excluded, made_whole
from clinvouch.valuesets.ranking.near_misses import near_misses
from clinvouch.valuesets.ranking.policy import REVIEW_THRESHOLDS, Policy, RecallCurve, best_cut
from clinvouch.valuesets.ranking.pool import Pool
from clinvouch.valuesets.ranking.ranker import Ranker
from clinvouch.valuesets.ranking.retrieval import Routes
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.results import Adjudication

_BASELINES = {"rasc": baselines.rasc, "rasc+": baselines.rasc_plus}
_RULED_OUT_SHARE = 0.3
"""Authors list about this share of the likely codes that their own words seem to rule out."""


@dataclass(frozen=True, eq=False)
class Selection:
    """Each array follows `pool.rows`."""

    pool: Pool
    scores: Floats
    probabilities: Floats
    included: Mask
    listed: Mask
    """Included, or to review."""
    curve: RecallCurve | None
    """The calibration behind `listed`, if there is one for this method and situation."""
    clinical: bool = True
    near_misses: dict[str, Mask] = field(default_factory=dict)
    adjudication: Adjudication | None = None
    remarks: dict[int, str] = field(default_factory=dict)
    """What an LLM said, by row."""

    @property
    def order(self) -> Rows:
        """Best first. Ties go by system and code."""
        return np.lexsort((-self.probabilities, ~self.included))


def select(search: Search, ranker: Ranker, method: Method, extra: Routes | None = None) -> Selection:
    """`extra` adds codes to the pool."""
    extra = {"cited": cited_rows(search, search.query.cited), **(extra or {})}
    only = _BASELINES[method.pool](search) | extra if method.pool in _BASELINES else None
    pool, scores = ranker.models.rank(search, only=only, extra=extra)
    if method.selector == "cross-encoder":
        scores = cross_encode(method.cross_encoder, search, pool.rows)
        return Selection(pool, scores, scores, scores >= 0.5, scores >= 0.5, None)

    policy = ranker.policy
    curve = policy.curves.get(search.situation) if method.pool == "default" else None
    return _by_policy(pool, scores, policy, curve, method.recall)


def _by_policy(
    pool: Pool, scores: Floats, policy: Policy, curve: RecallCurve | None, recall: float
) -> Selection:
    """What the request rules out is at most to review, and what it cites is included."""
    excluded, misses = is_excluded(pool), near_misses(pool, scores)
    cited = np.isin(pool.rows, pool.routes["cited"]) & ~excluded
    ruled_out = np.any([excluded, *misses.values()], axis=0)
    scores = np.where(ruled_out, scores * _RULED_OUT_SHARE, scores)
    if pool.search.query.only_cited:
        scores = np.zeros_like(scores)
    likely = made_whole(pool, scores, take_best(scores, policy.sharpness, policy.caution)) & (scores > 0)
    clinical = is_clinical(pool, scores)
    included = cited | (likely & ~ruled_out & clinical)

    scores = np.where(cited, 1, scores)
    probabilities = policy.probabilities(scores)
    if not clinical and not cited.any():
        return Selection(pool, scores, probabilities, included, included, None, clinical=False)
    setting = curve.setting_for(recall) if curve else None
    listed = included | (probabilities >= REVIEW_THRESHOLDS[setting or 0])
    return Selection(pool, scores, probabilities, included, listed, curve, near_misses=misses)


def take_best(scores: Floats, sharpness: float = 1, caution: float = 1) -> Mask:
    order = np.argsort(-scores, kind="stable")
    taken = np.zeros(len(scores), bool)
    taken[order[: best_cut(scores[order], sharpness, caution)]] = True
    return taken
