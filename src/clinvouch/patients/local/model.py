"""A trained model: predicting with it, saving it and loading it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field, TypeAdapter, ValidationError

from clinvouch.errors import InputError
from clinvouch.files.sources import as_file
from clinvouch.patients.dataset import Dataset
from clinvouch.patients.glossary import Sources
from clinvouch.patients.history import History
from clinvouch.patients.local.checks import refuse_unfamiliar
from clinvouch.patients.local.classifier import Classifier
from clinvouch.patients.local.drivers import drivers
from clinvouch.patients.local.features import Featuriser, HistoryFeatures
from clinvouch.patients.local.vectors import PatientVectors
from clinvouch.patients.methods import Source
from clinvouch.patients.predictions import Prediction, cited_events
from clinvouch.patients.tasks import Task, TaskLike, load_task
from clinvouch.workspace import atomic_file

NO_VECTOR = "There is no patient vector at or before the prediction time."
_BLOCKS = {*get_args(Source), "vectors"}


@dataclass(frozen=True, slots=True)
class Member:
    classifier: Classifier
    subjects: frozenset[int]
    """Those that it trained on."""


@dataclass(frozen=True, kw_only=True)
class Saved:
    format: Literal["clinvouch-patient-model-1", "clinvouch-patient-model-2"] = "clinvouch-patient-model-2"
    task: str
    """The task's fingerprint."""
    method: str
    blocks: tuple[str, ...]
    embedder: str | None
    """The embedder's fingerprint, if the features need one."""
    descriptions: Sources | None = None
    """Likewise. The first files of this format did not record them."""
    vector_width: int | None = None
    windows: Annotated[tuple[Annotated[int, Field(gt=0, lt=10**6)], ...], Field(max_length=4)] = ()
    """In hours, for the block of that name."""
    members: Annotated[tuple[Member, ...], Field(min_length=1)]

    def __post_init__(self) -> None:
        used = [part for each in self.members for part in (each.classifier.columns, each.classifier.weights)]
        if set(self.blocks) - _BLOCKS or any(set(part) - set(self.blocks) for part in used):
            raise ValueError("the features are not those of this version")


@dataclass(frozen=True)
class LocalModel:
    """One classifier, or one for each fold. A patient is scored by one that did not train on them, if any."""

    task: Task
    fitted: Saved = field(repr=False)
    vectors: PatientVectors | None = field(default=None, repr=False)

    @property
    def method(self) -> str:
        return self.fitted.method

    @property
    def descriptions(self) -> Path | None:
        """The table of descriptions that it was trained with, if that is still there."""
        table = self.fitted.descriptions and self.fitted.descriptions.table
        return table if table and table.is_file() else None

    def check(self, dataset: Dataset) -> None:
        refuse_unfamiliar(self.fitted.members[0].classifier, dataset.inventory)

    def predict(self, histories: Iterable[History], dataset: Dataset) -> Iterator[Prediction]:
        featuriser = Featuriser(
            self.task, dataset, self.vectors, self.fitted.windows, self.fitted.descriptions
        )
        if self.fitted.embedder and self.fitted.embedder != featuriser.meanings.embedder.fingerprint:
            raise InputError("The model was trained with another embedder. Set that one, or train again.")
        return (self._predict(HistoryFeatures(featuriser, history)) for history in histories)

    def _predict(self, reading: HistoryFeatures) -> Prediction:
        history = reading.history
        blank = Prediction.about(history, self.method)
        if (features := reading.features(self.fitted.blocks)) is None:
            return blank.failing(NO_VECTOR)
        member = min(self.fitted.members, key=lambda member: history.subject_id in member.subjects)
        (probabilities,) = member.classifier.probabilities([features])
        reasons = drivers(member.classifier, reading, features, probabilities)
        return replace(
            blank,
            predicted=int(member.classifier.decide(probabilities)),
            probabilities=tuple(probabilities.tolist()),
            reasons=reasons,
            events=cited_events(history, reasons),
            trained_on_subject=history.subject_id in member.subjects,
        )

    def save(self, path: str | Path) -> None:
        """Write JSON, which loading cannot execute. It lists the training subjects, so it is private."""
        with atomic_file(Path(path), private=True) as scratch:
            scratch.write_bytes(TypeAdapter(Saved).dump_json(self.fitted))


def load_model(path: str | Path, task: TaskLike, *, vectors: str | Path | None = None) -> LocalModel:
    task = load_task(task)
    unreadable = InputError(f"{path} is not a model that this version can read. Train it again.")
    try:
        saved = TypeAdapter(Saved).validate_json(as_file(path).read_bytes())
    except (ValidationError, TypeError, OverflowError):
        raise unreadable from None
    if saved.task not in (task.fingerprint, task.published.fingerprint or None):
        raise InputError(
            f"{path} was trained for another task, or {task.name} has changed since. Train it again."
        )
    if not all(member.classifier.is_whole(len(task.classes)) for member in saved.members):
        raise unreadable
    supplied = read_vectors(saved.blocks, vectors)
    if supplied and saved.vector_width not in (None, supplied.width):
        raise InputError(
            f"{path} was trained on vectors of {saved.vector_width} numbers, and those in {vectors} have "
            f"{supplied.width}. Give vectors from the same encoder, or train again."
        )
    return LocalModel(task, saved, supplied)


def read_vectors(blocks: Iterable[str], path: str | Path | None) -> PatientVectors | None:
    if "vectors" not in blocks:
        return None
    if path is None:
        raise InputError("The vectors method needs your patient vectors. Name their file with --vectors.")
    return PatientVectors(path)
