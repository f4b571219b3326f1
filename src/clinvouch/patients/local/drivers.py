"""The facts and events that moved a local model's prediction most."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.history import History, Positions
from clinvouch.patients.local.classifier import Classifier
from clinvouch.patients.local.features import HALF_LIVES, Features, Reading
from clinvouch.patients.predictions import Reason

_EACH_SIDE = 3
_EVENTS_CITED = 3
_SMALLEST_WEIGHT = 0.001


def drivers(
    classifier: Classifier, reading: Reading, features: Features, probabilities: NDArray[np.float64]
) -> tuple[Reason, ...]:
    """The strongest facts and concepts on each side, strongest first."""
    # The log odds of the outcome move with the logits of its classes, each by its share, against class 0's.
    contrast = np.append(-1, probabilities[1:] / max(probabilities[1:].sum(), 1e-300))
    moved, history = classifier.contributions(features, contrast), reading.history

    def of_block(name: str) -> NDArray[np.float64]:
        return classifier.columns[name].for_keys(moved[name], features[name].keys)

    by_concept = np.zeros(len(history.concepts))
    if "trajectories" in moved and len(reading.indicators):
        by_concept[reading.indicators] += (
            of_block("trajectories").reshape(len(reading.indicators), -1).sum(axis=1)
        )
    if "recency" in moved:
        by_concept += of_block("recency").reshape(len(by_concept), -1).sum(axis=1)
    if "counts" in moved:
        by_concept[reading.codes[1]] += of_block("counts")
    if "embeddings" in moved:
        by_concept += _through_embeddings(classifier, reading, contrast)
    reasons = list(_concept_reasons(history, by_concept))
    if "summary" in moved:
        weights = np.where([len(fact.events) > 0 for fact in reading.facts], of_block("summary"), 0)
        for place in _strongest(weights):
            fact = reading.facts[place]
            reasons.append(
                _reason(f"{fact.name}: {round(fact.value, 1):g}", history, fact.events, weights[place])
            )
    return tuple(sorted(reasons, key=lambda reason: -abs(reason.weight or 0)))


def _through_embeddings(
    classifier: Classifier, reading: Reading, contrast: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The block is a weighted mean of concept vectors, so a linear model's use of it divides among them."""
    columns = classifier.columns["embeddings"]
    direction = (classifier.weights["embeddings"] @ contrast).reshape(len(HALF_LIVES), -1)
    average = (direction * columns.centre.reshape(direction.shape)).sum(axis=1)
    return np.asarray(
        (reading.shares * (reading.vectors @ direction.T.astype(np.float32) - average)).sum(axis=1)
    )


def _concept_reasons(history: History, weights: NDArray[np.float64]) -> Iterator[Reason]:
    for place in _strongest(weights):
        positions = np.flatnonzero(history.concept == place)
        (last,) = history.events(positions[-1:])
        yield _reason(f"{last.what}, {last.when}", history, positions, weights[place])


def _strongest(weights: NDArray[np.float64]) -> list[int]:
    order = np.argsort(weights, kind="stable")
    against = [place for place in order[:_EACH_SIDE] if weights[place] < -_SMALLEST_WEIGHT]
    return against + [place for place in order[-_EACH_SIDE:] if weights[place] > _SMALLEST_WEIGHT]


def _reason(text: str, history: History, positions: Positions, weight: float) -> Reason:
    ids = tuple(event.id for event in history.events(positions[-_EVENTS_CITED:]))
    return Reason(text, "for" if weight > 0 else "against", ids, weight=round(float(weight), 3))
