"""Which way passages from the literature point, where the wording is too loose to certify anything."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clinvouch.drugs.statements.scoring import shipped
from clinvouch.drugs.statements.weighing import Weighed

Leaning = Literal["support", "refute", "neutral"]
LEANINGS: tuple[Leaning, ...] = ("support", "refute", "neutral")
_FEATURES = (
    "entailment",
    "contradiction",
    "similarity",
    "coverage",
    "one_denies",
    "opposite_direction",
    "mismatched",
)


def describe(weighed: Sequence[Weighed]) -> NDArray[np.float64]:
    """The passage on which the inference model is least neutral, and that model's own reading of it."""
    decisive = min(weighed, key=lambda one: one.inference.probabilities[1])
    nearest = max(one.candidate.similarity for one in weighed)
    return np.array(
        [1, nearest, *(decisive.features[name] for name in _FEATURES), *decisive.inference.vector]
    )


def lean(weighed: Sequence[Weighed]) -> Leaning:
    return (
        LEANINGS[int(np.argmax(np.array(shipped()["leaning"]) @ describe(weighed)))] if weighed else "neutral"
    )
