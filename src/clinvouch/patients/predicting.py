"""Applying a predictor to labels: one function for a shard, and one to join the shards."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clinvouch.errors import InputError
from clinvouch.patients.clock import to_ticks
from clinvouch.patients.dataset import (
    AFTER_DEATH,
    NOTHING_VISIBLE,
    UNKNOWN_SUBJECT,
    Data,
    Dataset,
    as_dataset,
)
from clinvouch.patients.history import History
from clinvouch.patients.labels import Label
from clinvouch.patients.predictions import Checked, Prediction, Predictor
from clinvouch.workspace import Workspace, notify, track

if TYPE_CHECKING:
    from clinvouch.parallel import Cluster


@dataclass(frozen=True, slots=True)
class Part:
    """The labels whose subjects are in one shard, by their row in the whole list."""

    shard: Path
    labels: dict[int, Label]


def split_by_shard(dataset: Dataset, labels: Sequence[Label]) -> list[Part]:
    subjects = np.array([label.subject_id for label in labels], np.int64)
    rows = (np.flatnonzero(np.isin(subjects, group)).tolist() for group in dataset.survey.subjects)
    parts = zip(dataset.shards, rows, strict=True)
    return [Part(shard, {row: labels[row] for row in each}) for shard, each in parts if each]


def histories(dataset: Dataset, part: Part, doing: str) -> Iterator[tuple[int, History]]:
    """Each label's row with what was known at its time. Labels before the first event are passed over."""
    rows_of: dict[int, list[int]] = {}
    for row, label in part.labels.items():
        rows_of.setdefault(label.subject_id, []).append(row)
    records = dataset.records(part.shard, rows_of)
    pairs = ((row, record) for record in records for row in rows_of[record.subject_id])
    for row, record in track(pairs, doing, len(part.labels)):
        history = record.before(to_ticks(part.labels[row].prediction_time))
        if history.has_begun:
            yield row, history


def predict_shard(predictor: Predictor, dataset: Dataset, part: Part) -> dict[int, Prediction]:
    rows, causes = deque[int](), dict.fromkeys(part.labels, NOTHING_VISIBLE)

    def noting_rows() -> Iterator[History]:
        for row, history in histories(dataset, part, "Predicting"):
            if history.is_after_death:
                causes[row] = AFTER_DEATH
            else:
                rows.append(row)
                yield history

    made = {rows.popleft(): each for each in predictor.predict(noting_rows(), dataset)}
    return {
        row: replace(made[row], label=label.value) if row in made else _failed(predictor, label, causes[row])
        for row, label in part.labels.items()
    }


def merge_predictions(
    predictor: Predictor, labels: Sequence[Label], results: Iterable[dict[int, Prediction]]
) -> list[Prediction]:
    """One prediction for each label, in order, from the results of `predict_shard`."""
    made = dict(chain.from_iterable(result.items() for result in results))
    predictions = [
        made.get(row) or _failed(predictor, label, UNKNOWN_SUBJECT) for row, label in enumerate(labels)
    ]
    _report(predictions)
    return predictions


def predict(
    predictor: Predictor,
    data: Data,
    labels: Sequence[Label],
    *,
    cluster: "Cluster | None" = None,
    workspace: Workspace | None = None,
) -> list[Prediction]:
    """One prediction for each label, in order. A row that cannot be predicted is failed, with the cause."""
    dataset = as_dataset(data, workspace, cluster)
    parts = split_by_shard(dataset, labels)
    if parts and isinstance(predictor, Checked):
        predictor.check(dataset)
    results = dataset.map(partial(predict_shard, predictor, dataset), parts, cluster, "Predicting shards")
    return merge_predictions(predictor, labels, results)


def predict_subject(
    predictor: Predictor, data: Data, *, subject: int, at: datetime | str, workspace: Workspace | None = None
) -> Prediction:
    dataset = as_dataset(data, workspace)
    if (history := dataset.history(subject, at)).is_after_death:
        raise InputError(f"{AFTER_DEATH} Give an earlier time.")
    if isinstance(predictor, Checked):
        predictor.check(dataset)
    (prediction,) = predictor.predict([history], dataset)
    _report([prediction])
    return prediction


def _failed(predictor: Predictor, label: Label, error: str) -> Prediction:
    return Prediction.about(label, predictor.method).failing(error)


def _report(predictions: Sequence[Prediction]) -> None:
    total = f"of {len(predictions):,} predictions"
    for error, count in Counter(p.error for p in predictions if p.status == "failed").most_common(5):
        notify(f"{count:,} {total} failed. {error}")
    if seen := sum(p.trained_on_subject for p in predictions):
        notify(
            f"{seen:,} {total} are for patients that the model trained on, so they look better than they "
            "are. They are marked trained_on_subject."
        )
    if unsound := sum(any(reason.unknown_ids for reason in p.reasons) for p in predictions):
        notify(f"{unsound:,} {total} have a reason that cites an event which was not shown: see unknown_ids.")
    if noted := sum(bool(p.notes) for p in predictions):
        notify(f"{noted:,} {total} carry notes, such as evidence left out to fit the model's context.")
