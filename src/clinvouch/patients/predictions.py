"""A prediction with its reasons, and the files that hold predictions."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol, Self

import pyarrow as pa
import pyarrow.parquet as pq

from clinvouch.errors import InputError
from clinvouch.files.json_text import to_json
from clinvouch.patients.dataset import Dataset
from clinvouch.patients.history import Event, History
from clinvouch.patients.labels import (
    Label,
    class_column,
    label_columns,
    parse_label,
    read_rows,
    write_parquet,
)
from clinvouch.patients.tasks import TaskLike, load_task
from clinvouch.workspace import atomic_file

Side = Literal["for", "against"]

_PROBABILITY, _PROBABILITIES = "predicted_boolean_probability", "predicted_probabilities"
# In the file's metadata, so that whoever scores it later is warned too.
_TRAINED_ON = b"clinvouch.trained_on_subjects"


@dataclass(frozen=True, slots=True)
class Reason:
    text: str
    side: Side
    """For or against the outcome, which is any class but 0."""
    event_ids: tuple[str, ...]
    unknown_ids: tuple[str, ...] = ()
    """Ids that an LLM cited and was never shown. A reason that has any is not to be trusted."""
    weight: float | None = None
    """The local model's contribution to the log odds of the outcome."""


@dataclass(frozen=True, slots=True)
class Argument:
    """The case that an LLM made for one side."""

    side: Side
    strength: str
    queries: tuple[str, ...]
    reasons: tuple[Reason, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Prediction:
    subject_id: int
    prediction_time: datetime
    method: str
    status: Literal["done", "failed", "waiting"] = "done"
    error: str | None = None
    """Why there is no prediction."""
    label: int | None = None
    predicted: int | None = None
    probabilities: tuple[float, ...] = ()
    """One for each class."""
    reasons: tuple[Reason, ...] = ()
    arguments: tuple[Argument, ...] = ()
    events: tuple[Event, ...] = ()
    """Every event that a reason cites."""
    shown: tuple[str, ...] = ()
    """The ids of the events in an LLM's last prompt. `History.find` gives the events."""
    notes: tuple[str, ...] = ()
    trained_on_subject: bool = False
    calls: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0

    @classmethod
    def about(cls, case: Label | History, method: str) -> Self:
        """An empty prediction, to be filled in with `replace`."""
        label = case.value if isinstance(case, Label) else None
        return cls(
            subject_id=case.subject_id, prediction_time=case.prediction_time, method=method, label=label
        )

    def failing(self, error: str) -> Self:
        return replace(self, status="failed", error=error)

    @property
    def as_label(self) -> Label:
        return Label(self.subject_id, self.prediction_time, self.label)


class Predictor(Protocol):
    @property
    def method(self) -> str: ...

    def predict(self, histories: Iterable[History], dataset: Dataset) -> Iterator[Prediction]:
        """One prediction for each history, in order."""


def cited_events(history: History, reasons: Iterable[Reason]) -> tuple[Event, ...]:
    return history.find(event_id for reason in reasons for event_id in reason.event_ids)


def write_predictions(predictions: Sequence[Prediction], task: TaskLike, path: str | Path) -> Path:
    """Write Parquet for meds-evaluation, which allows no other columns, and the reasons in a file beside it.

    A row with no prediction has nulls. Only their owner can read the files. Returns the second.
    """
    task, path = load_task(task), Path(path)
    columns = label_columns([prediction.as_label for prediction in predictions], task)
    columns |= class_column("predicted_", [prediction.predicted for prediction in predictions], task)
    probabilities = [prediction.probabilities or None for prediction in predictions]
    if len(task.classes) == 2:
        columns[_PROBABILITY] = pa.array([each and each[1] for each in probabilities], pa.float32())
    else:
        columns[_PROBABILITIES] = pa.array(probabilities, pa.list_(pa.float32()))
    reasons = path.with_suffix(".evidence.jsonl")
    with atomic_file(reasons, private=True) as scratch:
        with scratch.open("w", encoding="utf-8") as out:
            out.writelines(to_json(prediction) + "\n" for prediction in predictions)
        seen = sorted({each.subject_id for each in predictions if each.trained_on_subject})
        write_parquet(pa.table(columns, metadata={_TRAINED_ON: to_json(seen)}), path)
    return reasons


def read_predictions(path: str | Path, task: TaskLike) -> list[Prediction]:
    """The classes and probabilities in a Parquet file of predictions, from this package or another."""
    task, path = load_task(task), Path(path).expanduser()
    rows, predictions = list(read_rows(path)), []
    metadata = pq.read_schema(path).metadata if path.suffix == ".parquet" and path.is_file() else None
    seen = set(json.loads((metadata or {}).get(_TRAINED_ON, "[]")))
    for place, row in rows:
        if not {_PROBABILITY, _PROBABILITIES} & row.keys():
            raise InputError(
                f"{path} has no column {_PROBABILITY} or {_PROBABILITIES}. Name a file from `predict`."
            )
        label, chance = parse_label(place, row, task), row.get(_PROBABILITY)
        probabilities = tuple(row.get(_PROBABILITIES) or ()) if chance is None else (1 - chance, chance)
        if len(probabilities) not in (0, len(task.classes)) or not all(0 <= p <= 1 for p in probabilities):
            raise InputError(f"{place} needs a probability from 0 to 1 for each class of {task.name}.")
        stated = row.get("predicted_boolean_value", row.get("predicted_integer_value"))
        likeliest = max(range(len(probabilities)), key=probabilities.__getitem__, default=None)
        predictions.append(
            replace(
                Prediction.about(label, path.stem),
                status="done" if probabilities else "failed",
                predicted=likeliest if stated is None else int(stated),
                probabilities=probabilities,
                trained_on_subject=label.subject_id in seen,
            )
        )
    return predictions
