"""A prediction with its reasons."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, Protocol, Self, runtime_checkable

from clinvouch.patients.dataset import Dataset
from clinvouch.patients.history import Event, History
from clinvouch.patients.labels import (
    Label,
)

Side = Literal["for", "against"]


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


@runtime_checkable
class Checked(Protocol):
    """A predictor that suits only some data."""

    def check(self, dataset: Dataset) -> None:
        """Raise an `InputError` if it cannot read the dataset."""


def cited_events(history: History, reasons: Iterable[Reason]) -> tuple[Event, ...]:
    return history.find(event_id for reason in reasons for event_id in reason.event_ids)
