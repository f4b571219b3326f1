"""The findings that moved a local model's prediction most, in a clinician's terms.

How much was recorded, and when, also moves a model. That says nothing about the patient, so it is no reason.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import YEAR
from clinvouch.patients.codes import BIRTH, sex_of
from clinvouch.patients.history import Event, History
from clinvouch.patients.indicators import Series
from clinvouch.patients.local.classifier import Classifier
from clinvouch.patients.local.facts import Fact
from clinvouch.patients.local.features import HALF_LIVES, Features, HistoryFeatures
from clinvouch.patients.local.windows import statistics_of
from clinvouch.patients.predictions import Reason

Weights = NDArray[np.float64]

_EACH_SIDE = 3
_EVENTS_CITED = 3
_VALUES_IN_TREND = 5
_SMALLEST_WEIGHT = 0.001
_SMALLEST_SHARE = 0.02
"""Of the strongest reason's weight."""


def drivers(
    classifier: Classifier, reading: HistoryFeatures, features: Features, probabilities: Weights
) -> tuple[Reason, ...]:
    """The strongest findings on each side, strongest first."""
    # The log odds of the outcome move with the logits of its classes, each by its share, against class 0's.
    contrast = np.append([-1], probabilities[1:] / max(probabilities[1:].sum(), 1e-300))
    history = reading.history
    moved = {
        name: classifier.columns[name].for_keys(weights, features[name].keys)
        for name, weights in classifier.contributions(features, contrast).items()
    }
    by_concept = _of_presence(reading, moved)
    if "embeddings" in moved:
        # What every patient has differs between them only by how much else was recorded.
        by_concept += _through_embeddings(classifier, reading, contrast) * ~_everyone_had(
            classifier, features, reading
        )
    # That a test was made is a finding only if it has one value, like a ventilator's "on".
    by_concept[reading.indicators] *= _is_marker(history)[reading.indicators]
    by_concept[reading.indicators] += _of_values(reading, moved)
    facts = list(zip(reading.facts, moved["summary"], strict=True)) if "summary" in moved else []
    for fact, weight in facts:
        if fact.about == "target" and len(fact.events):
            by_concept[history.concept[fact.events[-1]]] += weight
    order = np.argsort(by_concept, kind="stable")
    reasons = [
        *islice(_concept_reasons(history, order[::-1], by_concept, 1), _EACH_SIDE),
        *islice(_concept_reasons(history, order, by_concept, -1), _EACH_SIDE),
        *_personal_reasons(history, facts),
    ]
    reasons.sort(key=lambda reason: -abs(reason.weight or 0))
    reasons = [r for r in reasons if abs(r.weight or 0) >= _SMALLEST_SHARE * abs(reasons[0].weight or 0)]
    kept = [
        each
        for side in ("for", "against")
        for each in [r for r in reasons if r.side == side][: _EACH_SIDE + 1]
    ]
    return tuple(reason for reason in reasons if reason in kept)


def _of_presence(reading: HistoryFeatures, moved: dict[str, Weights]) -> Weights:
    by_concept = np.zeros(len(reading.history.concepts))
    if "recency" in moved:
        by_concept += moved["recency"].reshape(len(by_concept), -1).sum(axis=1)
    if "counts" in moved:
        by_concept[reading.codes[1]] += moved["counts"]
    return by_concept


def _of_values(reading: HistoryFeatures, moved: dict[str, Weights]) -> Weights:
    """For each indicator, what its values did, apart from how many there are and when they were taken."""
    weights = np.zeros(len(reading.indicators))
    if "trajectories" in moved and len(weights):
        weights += moved["trajectories"].reshape(len(weights), -1).sum(axis=1)
    if "windows" in moved:
        rows, columns = reading.window_cells
        is_value = np.array(
            [each.measure not in ("count", "hours since") for each in statistics_of(reading.windows)]
        )
        weights += np.bincount(rows, moved["windows"] * is_value[columns], len(weights))
    return weights


def _is_marker(history: History) -> NDArray[np.bool_]:
    return np.asarray(np.bincount(history.concept, history.value != 1) == 0)


def _everyone_had(classifier: Classifier, features: Features, reading: HistoryFeatures) -> NDArray[np.bool_]:
    """For each concept, whether it was in all the histories that the model trained on."""
    if (columns := classifier.columns.get("recency")) is None:
        return np.zeros(len(reading.keys), bool)
    least = columns.for_keys(columns.low, features["recency"].keys)
    return np.asarray(least.reshape(len(reading.keys), -1).any(axis=1))


def _through_embeddings(classifier: Classifier, reading: HistoryFeatures, contrast: Weights) -> Weights:
    """The block is a weighted mean of concept vectors, so a linear model's use of it divides among them."""
    columns = classifier.columns["embeddings"]
    direction = (classifier.weights["embeddings"] @ contrast).reshape(len(HALF_LIVES), -1)
    average = (direction * columns.centre.reshape(direction.shape)).sum(axis=1)
    return np.asarray(
        (reading.shares * (reading.vectors @ direction.T.astype(np.float32) - average)).sum(axis=1)
    )


def _concept_reasons(
    history: History, places: Iterable[int], weights: Weights, sign: int
) -> Iterator[Reason]:
    for place in places:
        concept, weight = history.concepts[place], weights[place]
        if weight * sign <= _SMALLEST_WEIGHT:
            return
        if concept.code == BIRTH or sex_of(concept.code):
            continue
        if concept.numeric and len((series := Series(history, place)).positions):
            found = series.indicator(_VALUES_IN_TREND)
            is_unremarkable = (
                found.flag == "normal" and not found.worst and found.trend in ("steady", "single")
            )
            if not (sign > 0 and is_unremarkable):
                yield _reason(f"{found.summary} ({found.values[-1].when})", found.cited, weight)
        else:
            events = history.events(np.flatnonzero(history.concept == place)[-_EVENTS_CITED:])
            yield _reason(f"{events[-1].what}, {events[-1].when}", events, weight)


def _personal_reasons(history: History, facts: list[tuple[Fact, float]]) -> Iterator[Reason]:
    for about in ("age", "sex", "admissions"):
        own = [(fact, weight) for fact, weight in facts if fact.about == about]
        positions = max((fact.events for fact, _ in own), key=len, default=np.zeros(0, np.intp))
        if len(positions) and abs(weight := sum(weight for _, weight in own)) > _SMALLEST_WEIGHT:
            lately = int((history.time[positions] >= history.at - YEAR).sum())
            text = {
                "age": f"Aged {int(history.age or 0)}",
                "sex": str(history.sex).capitalize(),
                "admissions": f"Admissions: {lately} in the last year, {len(positions)} in all",
            }
            yield _reason(text[about], history.events(positions[-_EVENTS_CITED:]), weight)


def _reason(text: str, events: Iterable[Event], weight: float) -> Reason:
    ids = tuple(event.id for event in events)
    return Reason(text, "for" if weight > 0 else "against", ids, weight=round(float(weight), 3))
