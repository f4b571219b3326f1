"""Predictions as Parquet for meds-evaluation, with their reasons in a file beside it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clinvouch.errors import InputError
from clinvouch.files.json_text import to_json
from clinvouch.patients.labels import (
    class_column,
    label_columns,
    parse_label,
    read_rows,
)
from clinvouch.patients.parquet import write_parquet
from clinvouch.patients.predictions import Prediction
from clinvouch.patients.tasks import Task, TaskLike, load_task
from clinvouch.workspace import atomic_file

_PROBABILITY, _PROBABILITIES = "predicted_boolean_probability", "predicted_probabilities"
# In the file's metadata, so that whoever scores it later is warned too.
_TRAINED_ON = b"clinvouch.trained_on_subjects"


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
        label, probabilities = parse_label(place, row, task), _probabilities(place, row, task)
        stated = row.get("predicted_boolean_value", row.get("predicted_integer_value"))
        predicted = parse_label(place, row | {"value": stated}, task).value if stated is not None else None
        likeliest = max(range(len(probabilities)), key=probabilities.__getitem__, default=None)
        predictions.append(
            replace(
                Prediction.about(label, path.stem),
                status="done" if probabilities else "failed",
                predicted=likeliest if predicted is None else predicted,
                probabilities=probabilities,
                trained_on_subject=label.subject_id in seen,
            )
        )
    return predictions


def _probabilities(place: str, row: dict[str, Any], task: Task) -> tuple[float, ...]:
    """Empty for a row with no prediction."""
    with suppress(TypeError, ValueError):
        chance = row.get(_PROBABILITY)
        cells = row.get(_PROBABILITIES) or () if chance is None else (1 - float(chance), chance)
        found = tuple(map(float, cells))
        if len(found) in (0, len(task.classes)) and all(0 <= each <= 1 for each in found):
            return found
    raise InputError(f"{place} needs a probability from 0 to 1 for each class of {task.name}.")
