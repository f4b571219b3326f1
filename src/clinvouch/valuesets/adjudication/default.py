"""Our selector with an LLM: its verdicts, weighed together with the ranker's scores."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from clinvouch.llm import Session
from clinvouch.valuesets.adjudication.hearing import Hearing
from clinvouch.valuesets.index.arrays import Floats
from clinvouch.valuesets.method import Method
from clinvouch.valuesets.ranking.ranker import Ranker
from clinvouch.valuesets.results import Adjudication
from clinvouch.valuesets.selection import Selection, take_best

_EVIDENCE = {"include": (0.5, 2.0), "unsure": (0.6, 0.0), "exclude": (0.7, -2.0), "unseen": (1.0, -1.0)}
"""By verdict: the slope and intercept from the ranker's log odds to the combined ones."""
_REMARKS = {
    "include": "The model includes it",
    "unsure": "The model is unsure",
    "exclude": "The model excludes it",
}


def adjudicate(session: Session, selection: Selection, ranker: Ranker, method: Method) -> Selection:
    hearing = Hearing(session, selection)
    hearing.hold(ranker, method)
    selection, usage = hearing.selection, session.usage
    verdicts = np.array([hearing.verdicts.get(row, "unseen") for row in selection.pool.rows.tolist()], str)
    probabilities = combine(selection.scores, verdicts, _EVIDENCE)
    # A model that accepts nothing has understood a title to be nonsense, or the pool to be wrong.
    included = take_best(probabilities) & np.isin(verdicts, ["include", "unsure"]).any()
    return replace(
        selection,
        probabilities=probabilities,
        included=included,
        # All that the ranker listed stays listed, so that its promise of recall still holds.
        listed=selection.listed | included | np.isin(verdicts, ["include", "unsure"]),
        remarks={
            row: f"{_REMARKS[verdict]}{': ' * bool(hearing.reasons[row])}{hearing.reasons[row].rstrip('.')}."
            for row, verdict in hearing.verdicts.items()
        },
        adjudication=Adjudication(
            session.model,
            session.calls,
            usage.input_tokens,
            usage.output_tokens,
            tuple(hearing.search_terms),
            tuple(hearing.rulings),
            tuple(hearing.rejected),
        ),
    )


def combine(scores: Floats, verdicts: np.ndarray, evidence: Mapping[str, tuple[float, float]]) -> Floats:
    clipped = scores.clip(1e-4, 1 - 1e-4)
    slope, intercept = np.array([evidence[verdict] for verdict in verdicts]).reshape(-1, 2).T
    return np.asarray(1 / (1 + np.exp(-intercept - slope * np.log(clipped / (1 - clipped)))))
