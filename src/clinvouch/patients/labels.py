"""Label files: MEDS labels, as ACES and this package write them, and EHRSHOT's CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from clinvouch.errors import InputError, NotFoundError
from clinvouch.patients.clock import parse_moment
from clinvouch.patients.parquet import read_parquet, write_parquet
from clinvouch.patients.tasks import Task, TaskLike, load_task

_COLUMNS = {
    "subject_id": ["patient_id", "person_id"],
    "prediction_time": ["index_timestamp"],
    "value": ["boolean_value", "integer_value", "categorical_value", "label"],
}
_REQUIRED = ("subject_id", "prediction_time")
_TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0}


@dataclass(frozen=True, slots=True, order=True)
class Label:
    subject_id: int
    prediction_time: datetime
    value: int | None = None
    """The class, or None where the outcome is not known."""


def read_labels(path: str | Path, task: TaskLike) -> list[Label]:
    """The rows of a Parquet, CSV or Excel file, or of a folder of Parquet files, in their own order."""
    task = load_task(task)
    return [parse_label(place, row, task) for place, row in read_rows(Path(path).expanduser())]


def read_rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    if not path.exists():
        raise NotFoundError(f"{path} does not exist. Check the path.")
    if not path.is_dir() and path.suffix.lower() != ".parquet":
        from clinvouch.files.tables import read_records

        yield from ((record.place, record.values) for record in read_records(path, _COLUMNS, _REQUIRED))
        return
    if not (files := sorted(path.rglob("*.parquet")) if path.is_dir() else [path]):
        raise InputError(f"{path} holds no Parquet files. Name the label file itself.")
    for file in files:
        yield from ((f"{file}, row {number}", row) for number, row in enumerate(read_parquet(file), 1))


def parse_label(place: str, row: dict[str, Any], task: Task) -> Label:
    # ACES writes every value column of the schema, and leaves those that it does not use null.
    subject, time, value = (
        next((row[key] for key in (name, *others) if row.get(key) not in (None, "")), None)
        for name, others in _COLUMNS.items()
    )
    if subject is None or time is None:
        raise InputError(f"{place} needs a subject_id and a prediction_time. Fill them in or remove the row.")
    if (subject_id := _whole_number(subject)) is None:
        raise InputError(f"{place}: the subject_id is not a whole number. Use the ids of the MEDS data.")
    try:
        return Label(subject_id, parse_moment(time), None if value is None else _class_of(value, task))
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _whole_number(value: object) -> int | None:
    digits = str(value).strip().removesuffix(".0")
    return (
        int(digits)
        if digits.removeprefix("-").isdecimal() and len(digits) < 21 and abs(int(digits)) < 2**63
        else None
    )


def _class_of(value: object, task: Task) -> int:
    names = {name.casefold(): number for number, name in enumerate(task.classes)}
    words = (_TRUTH if len(task.classes) == 2 else {}) | names
    number = words.get(str(value).casefold(), _whole_number(value))
    if number is None or not 0 <= number < len(task.classes):
        raise InputError(
            f"the label is not a class of {task.name}, which has 0 to {len(task.classes) - 1}. "
            "Check that the file belongs to this task."
        )
    return number


def label_columns(labels: Sequence[Label], task: Task) -> dict[str, pa.Array]:
    columns = {
        "subject_id": pa.array([label.subject_id for label in labels], pa.int64()),
        "prediction_time": pa.array([label.prediction_time for label in labels], pa.timestamp("us")),
    }
    values = [label.value for label in labels]
    # MEDS allows no value column that is null throughout.
    return columns if set(values) == {None} else columns | class_column("", values, task)


def class_column(prefix: str, values: Sequence[int | None], task: Task) -> dict[str, pa.Array]:
    if len(task.classes) > 2:
        return {f"{prefix}integer_value": pa.array(values, pa.int64())}
    return {f"{prefix}boolean_value": pa.array([v if v is None else bool(v) for v in values], pa.bool_())}


def write_labels(labels: Sequence[Label], task: TaskLike, path: str | Path) -> None:
    """A MEDS label file that only its owner can read."""
    write_parquet(pa.table(label_columns(labels, load_task(task))), Path(path))
