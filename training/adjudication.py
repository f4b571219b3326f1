"""What an LLM's verdicts count for beside the ranker's scores, fitted on sets that the ranker never saw."""

import json
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from clinvouch.errors import ServiceError
from clinvouch.llm import Client, Config, Session
from clinvouch.valuesets import Drafter
from clinvouch.valuesets.adjudication.rounds import LlmReview
from clinvouch.valuesets.adjudication.weighing import WEIGHTS, evidence
from clinvouch.valuesets.index.arrays import Floats
from clinvouch.valuesets.learning.examples import Example
from clinvouch.valuesets.learning.samples import Sample, set_weight
from clinvouch.valuesets.learning.situations import library_examples
from clinvouch.valuesets.ranking.features import as_table
from clinvouch.valuesets.ranking.ranker import Ranker, load_ranker
from training.ranker import unseen_halves
from training.word_table import benchmark

_SETS = 120


def rebuild(data: Path, work: Path, llm: str) -> None:
    """The answers are kept in `work`, so a second run asks nothing again."""
    workspace = benchmark(data, work).workspace
    examples = [
        example
        for half in unseen_halves(data, work)
        for example in library_examples(half.corpus, half.calibrating, half.number, given="all")
    ]
    with Client(Config(llm), workspace=workspace) as client:
        weights = fit_weights(client, load_ranker(workspace), random.Random(0).sample(examples, _SETS))
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")


def fit_weights(client: Client, ranker: Ranker, examples: Sequence[Example]) -> dict[str, float]:
    samples = [outcome.result for outcome in client.map(partial(_judged, ranker), examples) if outcome.result]
    if len(samples) < len(examples):
        raise ServiceError(f"The model judged {len(samples)} of {len(examples)} sets. Run the step again.")
    whole = Sample.joined(samples)
    model = LogisticRegression(fit_intercept=False).fit(whole.table, whole.targets, whole.weights)
    coefficients: Floats = model.coef_[0]
    return {name: round(float(value), 2) for name, value in zip(whole.names, coefficients, strict=True)}


def _judged(ranker: Ranker, session: Session, example: Example) -> Sample:
    drafter = Drafter(example.view, ranker)
    review = LlmReview(session, drafter.select(example.request))
    review.run(ranker, drafter.method)
    rows = review.selection.pool.rows
    verdicts = np.array([review.verdicts.get(row, "unseen") for row in rows.tolist()])
    columns, seen = evidence(review.selection.scores, verdicts), verdicts != "unseen"
    return Sample(
        as_table(columns, len(rows))[seen],
        np.isin(rows[seen], example.truth).astype(np.float32),
        np.full(seen.sum(), set_weight(len(example.truth))),
        list(columns),
    )
