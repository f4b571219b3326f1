"""Our selector with an LLM: its verdicts, weighed together with the ranker's scores."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from clinvouch.llm import Session
from clinvouch.valuesets.adjudication.rewording import reparsed
from clinvouch.valuesets.adjudication.rounds import LlmReview
from clinvouch.valuesets.index.arrays import Floats, log_odds, logistic, ratio
from clinvouch.valuesets.method import Method
from clinvouch.valuesets.ranking.policy import take_best
from clinvouch.valuesets.ranking.ranker import Ranker
from clinvouch.valuesets.results import Adjudication
from clinvouch.valuesets.selection import Selection

_VERDICT_ODDS = {"include": 1.3, "unsure": -0.25, "exclude": -2.95, "unseen": 0.0}
_RANKER_WEIGHT, _SURE_RANKER_BONUS = 0.33, 0.28
"""Log odds and weights from a logistic regression on validation sets that a frontier model judged."""
_REMARKS = {
    "include": "The model includes it",
    "unsure": "The model is unsure",
    "exclude": "The model excludes it",
}


def adjudicate(session: Session, selection: Selection, ranker: Ranker, method: Method) -> Selection:
    review = LlmReview(session, reparsed(session, selection, ranker, method))
    review.run(ranker, method)
    selection, usage = review.selection, session.usage
    verdicts = np.array([review.verdicts.get(row, "unseen") for row in selection.pool.rows.tolist()], str)
    probabilities = _combine(selection.scores, verdicts)
    accepted = np.isin(verdicts, ["include", "unsure"])
    # A model that accepts nothing has understood a title to be nonsense, or the pool to be wrong.
    likely = take_best(probabilities, caution=1.5) & accepted.any() & ~selection.ruled_out
    # The model may read a request's words better than the parser, but a cited code needs no reading.
    included = ((verdicts == "include") | likely | selection.is_cited) & ~selection.is_cited_out
    return replace(
        selection,
        probabilities=probabilities,
        included=included,
        # All that the ranker listed stays listed, so that its promise of recall still holds.
        listed=selection.listed | included | accepted,
        remarks={row: _remark(verdict, review.reasons[row]) for row, verdict in review.verdicts.items()},
        adjudication=Adjudication(
            session.model,
            session.calls,
            usage.input_tokens,
            usage.output_tokens,
            tuple(review.search_terms),
            tuple(review.rulings),
            tuple(review.rejected),
        ),
    )


def _remark(verdict: str, reason: str) -> str:
    return f"{_REMARKS[verdict]}: {reason.rstrip('.')}." if reason else f"{_REMARKS[verdict]}."


def _combine(scores: Floats, verdicts: NDArray[np.str_]) -> Floats:
    """The model has seen the ranker's scores, so they add little, unless the ranker has found a near copy."""
    sureness = ratio(scores @ scores, scores.sum())
    weight = np.where(verdicts == "unseen", 1, _RANKER_WEIGHT + _SURE_RANKER_BONUS * sureness**4)
    return logistic(np.array([_VERDICT_ODDS[verdict] for verdict in verdicts]) + weight * log_odds(scores))
