"""Weighing an LLM's verdicts together with the ranker's scores, by a logistic regression."""

from functools import cache
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from clinvouch.valuesets.index.arrays import Floats, log_odds, logistic, ratio

WEIGHTS = Path(__file__).with_name("weights.json")


def combined(scores: Floats, verdicts: NDArray[np.str_]) -> Floats:
    """The probability of each code of a pool. One that the model has not seen keeps its score."""
    weights = _weights()
    odds = sum(weights[name] * values for name, values in evidence(scores, verdicts).items())
    return logistic(np.where(verdicts == "unseen", log_odds(scores), odds))


def evidence(scores: Floats, verdicts: NDArray[np.str_]) -> dict[str, Floats]:
    """The model has seen the ranker's scores, so they add little, unless the ranker has found a near copy."""
    odds, sureness = log_odds(scores), ratio(scores @ scores, scores.sum())
    said = {verdict: (verdicts == verdict).astype(float) for verdict in ("include", "unsure", "exclude")}
    return said | {"ranker": odds, "sure ranker": odds * sureness**4}


@cache
def _weights() -> dict[str, float]:
    return dict(orjson.loads(WEIGHTS.read_bytes()))
