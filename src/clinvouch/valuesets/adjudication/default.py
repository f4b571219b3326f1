"""Our selector with an LLM: its verdicts, weighed together with the ranker's scores."""

from dataclasses import replace

import numpy as np

from clinvouch.llm import Session
from clinvouch.valuesets.adjudication.rewording import reparsed
from clinvouch.valuesets.adjudication.rounds import LlmReview
from clinvouch.valuesets.adjudication.weighing import combined
from clinvouch.valuesets.method import Method
from clinvouch.valuesets.ranking.policy import take_best
from clinvouch.valuesets.ranking.ranker import Ranker
from clinvouch.valuesets.results import Adjudication
from clinvouch.valuesets.selection import Selection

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
    probabilities = combined(selection.scores, verdicts)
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
