"""Tools for patient records. Their docstrings are what the assistant reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from clinvouch import patients
from clinvouch.errors import NotFoundError
from clinvouch.patients import Chunk, Dataset, Event, Task


@dataclass(frozen=True)
class Findings:
    question: str
    classes: tuple[str, ...]
    age: float | None
    profile: list[str]
    indicators: dict[str, list[str]]
    events_for: list[str]
    events_against: list[str]
    abnormal: list[str]
    """The indicators that are, or lately were, outside an adult's usual range."""


class PatientTools:
    def __init__(self, dataset: Dataset, tasks: Mapping[str, Task]) -> None:
        self._dataset, self._tasks = dataset, tasks

    def patient_tasks(self) -> dict[str, str]:
        """The question of each prediction task, by name."""
        return {name: task.question for name, task in self._tasks.items()}

    def patient_evidence(self, task: str, subject: int, at: str) -> Findings:
        """What bears on a task in a patient's record at a moment (ISO 8601). Cite events by their ids."""
        if (chosen := self._tasks.get(task)) is None:
            raise NotFoundError("Unknown task. Call patient_tasks for their names.")
        found = patients.evidence(chosen, self._dataset, subject=subject, at=at)
        return Findings(
            chosen.question,
            chosen.classes,
            found.age,
            _lines(found.profile),
            {indicator.label: _lines(indicator.values) for indicator in found.indicators},
            _lines(_best(found.chunks_for)),
            _lines(_best(found.chunks_against)),
            [
                f"{each.values[-1].id} {each.summary}"
                for each in found.indicators
                if each.flag in ("low", "high") or each.worst
            ],
        )


def _best(chunks: Iterable[Chunk]) -> Iterable[Event]:
    return dict.fromkeys(event for chunk in chunks for event in chunk.events if event.id in chunk.best)


def _lines(events: Iterable[Event]) -> list[str]:
    return [f"{event.id} {event.when} {event.what}" for event in events]
