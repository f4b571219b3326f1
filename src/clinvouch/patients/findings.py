"""One patient at one moment, without a model: the timeline, and what retrieval finds in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice

import numpy as np

from clinvouch.patients.budget import PUBLISHED, Budget
from clinvouch.patients.clock import DAY, to_datetime
from clinvouch.patients.dataset import Data, as_dataset
from clinvouch.patients.history import Event, History
from clinvouch.patients.indicators import Indicator
from clinvouch.patients.labels import Label
from clinvouch.patients.meanings import Meanings, load_meanings
from clinvouch.patients.predicting import histories, split_by_shard
from clinvouch.patients.retrieval import Chunk, Retriever
from clinvouch.patients.tasks import Task, TaskLike, load_task
from clinvouch.workspace import Workspace, notify

_HISTORIES_AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Evidence:
    task: str
    subject_id: int
    prediction_time: datetime
    age: float | None
    visible_events: int
    profile: tuple[Event, ...]
    """Static facts and the birth."""
    indicators: tuple[Indicator, ...]
    chunks_for: tuple[Chunk, ...]
    chunks_against: tuple[Chunk, ...]


@dataclass(frozen=True, slots=True)
class Timeline:
    """The shape of a record up to the prediction time."""

    subject_id: int
    prediction_time: datetime
    age: float | None
    sex: str | None
    days: tuple[tuple[date, int], ...]
    """Each day that has events, and how many."""
    admissions: tuple[Event, ...]
    discharges: tuple[Event, ...]


def evidence(
    task: TaskLike,
    data: Data,
    *,
    subject: int,
    at: datetime | str,
    budget: Budget = PUBLISHED,
    workspace: Workspace | None = None,
) -> Evidence:
    """The results that are abnormal or bear on a task, and the chunks nearest its two opposed queries."""
    task, dataset = load_task(task), as_dataset(data, workspace)
    return find_evidence(task, dataset.history(subject, at), load_meanings(dataset.workspace), budget)


def evidence_for_labels(
    task: TaskLike,
    data: Data,
    labels: Sequence[Label],
    *,
    budget: Budget = PUBLISHED,
    workspace: Workspace | None = None,
) -> Iterator[Evidence]:
    """The evidence at each label, streamed by shard and then by subject."""
    task, dataset = load_task(task), as_dataset(data, workspace)
    meanings, left = load_meanings(dataset.workspace), len(labels)
    for part in split_by_shard(dataset, labels):
        stream = (history for _, history in histories(dataset, part, "Retrieving"))
        while batch := list(islice(stream, _HISTORIES_AT_ONCE)):
            left -= len(batch)
            meanings.prepare(concept for history in batch for concept in history.concepts)
            yield from (find_evidence(task, history, meanings, budget) for history in batch)
    if left:
        notify(f"{left:,} labels have no evidence: an unknown subject, or a time before the first event.")


def find_evidence(task: Task, history: History, meanings: Meanings, budget: Budget = PUBLISHED) -> Evidence:
    retriever = Retriever(history, meanings, budget)
    return Evidence(
        task=task.name,
        subject_id=history.subject_id,
        prediction_time=history.prediction_time,
        age=history.age,
        visible_events=len(history),
        profile=history.profile,
        indicators=retriever.notable_indicators(task.search_text, budget.indicators),
        chunks_for=retriever.chunks(task.query_for, budget.chunks),
        chunks_against=retriever.chunks(task.query_against, budget.chunks),
    )


def timeline(
    task: TaskLike, data: Data, *, subject: int, at: datetime | str, workspace: Workspace | None = None
) -> Timeline:
    stays, dataset = load_task(task).stays, as_dataset(data, workspace)
    history, is_a = dataset.history(subject, at), dataset.glossary.is_a
    days, counts = np.unique(history.time[history.dated] // DAY, return_counts=True)
    return Timeline(
        subject_id=subject,
        prediction_time=history.prediction_time,
        age=history.age,
        sex=history.sex,
        days=tuple((to_datetime(day * DAY).date(), int(n)) for day, n in zip(days, counts, strict=True)),
        admissions=history.events(history.where(lambda concept: is_a(concept.code, stays.admission))),
        discharges=history.events(history.where(lambda concept: is_a(concept.code, stays.discharge))),
    )
