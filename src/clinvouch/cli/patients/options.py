"""Arguments that several `patients` commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clinvouch import parallel, patients, terminology, valuesets
from clinvouch.errors import InputError
from clinvouch.patients.budget import Budget

OUTPUT = Parameter(name=["--output", "-o"])
TaskName = Annotated[
    str, Parameter(help="A built-in task (see `patients tasks`) or a YAML file, which may be an ACES task.")
]
LabelFile = Annotated[
    Path | None,
    Parameter(help="Labels from MEDS, ACES or EHRSHOT. By default, those of the task's own rule."),
]
VectorFile = Annotated[
    Path | None, Parameter(help="Parquet of your patient vectors, for the vectors method.")
]
BudgetOptions = Annotated[Budget, Parameter(name="*", group="Retrieval", negative=())]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    data: Path
    """The top folder of a MEDS dataset."""

    descriptions: Path | None = None
    """A table with the columns code and description, which overrides the dataset's metadata."""

    def open(self, model: "patients.LocalModel | None" = None) -> "patients.Dataset":
        own = model.descriptions if model else None
        return patients.Dataset(self.data, descriptions=self.descriptions or own)


def open_task(name: str) -> "patients.Task":
    """A task that may name the workspace's signed value sets."""
    return patients.load_task(name, signed_sets=_signed_set)


def _signed_set(set_id: str, number: int | None) -> "terminology.CodeSet":
    reviews = valuesets.Reviews()
    return reviews.members(reviews.version(set_id, number))


def labels_for(
    task: "patients.Task",
    dataset: "patients.Dataset",
    path: Path | None,
    cluster: "parallel.Cluster | None" = None,
) -> "list[patients.Label]":
    return patients.read_labels(path, task) if path else patients.label(task, dataset, cluster=cluster)


def require_parquet_name(output: Path | None) -> None:
    """Under another format's name, neither this program nor a spreadsheet could read the file back."""
    if output and output.suffix.lower() not in ("", ".parquet"):
        raise InputError(f"The result is Parquet. Name it {output.with_suffix('.parquet')}.")
