"""Who the labels are about: their subgroups, and a baseline table of the patients in each class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from clinvouch.patients.clock import DAY
from clinvouch.patients.dataset import Dataset
from clinvouch.patients.history import History
from clinvouch.patients.labels import Label
from clinvouch.patients.local.checks import Settled
from clinvouch.patients.predicting import histories, split_by_shard
from clinvouch.patients.reference_ranges import reference_range
from clinvouch.patients.tasks import Task

_AGE_GROUPS = {18: "under 18", 45: "18 to 44", 65: "45 to 64", 80: "65 to 79", 1000: "80 and over"}
_FEWEST = 5
_FEW = f"under {_FEWEST}"
_ROWS_OF_EACH_KIND = 8


@dataclass(frozen=True, slots=True)
class Characteristic:
    name: str
    cells: tuple[str, ...]
    """One for each class: a median with its quartiles, or a count with its share."""


@dataclass(slots=True)
class _Patient:
    label: Label
    basics: dict[str, float]
    is_female: bool
    results: dict[str, float] = field(default_factory=dict)
    events: set[str] = field(default_factory=set)


class Population:
    def __init__(self, task: Task, dataset: Dataset, labels: Sequence[Label]) -> None:
        names = [
            "Female",
            "Male",
            "Sex unknown",
            *(f"Age {name}" for name in (*_AGE_GROUPS.values(), "unknown")),
        ]
        self.groups = {name: set[Label]() for name in names}
        self.settled: list[int] = []
        """The rows whose history already holds a death or the outcome."""
        self._classes, self._patients = len(task.classes), dict[int, _Patient]()
        is_settled = Settled(task, dataset)
        for part in split_by_shard(dataset, labels):
            for row, history in histories(dataset, part, "Describing"):
                if is_settled(history):
                    self.settled.append(row)
                else:
                    self._add(labels[row], history)

    def baseline(self) -> tuple[Characteristic, ...]:
        """Each patient counts once, at their first label. No figure rests on fewer than 5 of them."""
        everyone = self._patients.values()
        classes = [[each for each in everyone if each.label.value == k] for k in range(self._classes)]
        rows = [Characteristic("Patients", tuple(f"{len(group):,}" for group in classes))]
        rows.append(_shares("Female", [[each.is_female for each in group] for group in classes]))
        rows += _medians([[each.basics for each in group] for group in classes])
        rows += _medians([[each.results for each in group] for group in classes])
        return (*rows, *_most_unlike(classes))

    def _add(self, label: Label, history: History) -> None:
        age = history.age
        band = next(
            (name for limit, name in _AGE_GROUPS.items() if age is not None and age < limit), "unknown"
        )
        self.groups[(history.sex or "sex unknown").capitalize()].add(label)
        self.groups[f"Age {band}"].add(label)
        known = self._patients.get(label.subject_id)
        if known is None or label.prediction_time < known.label.prediction_time:
            self._patients[label.subject_id] = _describe(label, history)


def _describe(label: Label, history: History) -> _Patient:
    patient = _Patient(
        label, {} if history.age is None else {"Age": history.age // 1}, history.sex == "female"
    )
    if len(history.dated):
        patient.basics["Days of record"] = (history.at - history.time[history.dated[0]]) // DAY
    for concept, position in zip(history.concepts, history.latest, strict=True):
        name = concept.term.description
        if concept.numeric and reference_range(name, concept.unit):
            patient.results[f"{name}, last value {concept.unit}".strip()] = float(history.value[position])
        elif not concept.numeric and concept.term.meaning and history.is_dated[position]:
            patient.events.add(name)
    return patient


def _medians(classes: list[list[dict[str, float]]]) -> Iterator[Characteristic]:
    """For the numbers that most patients have."""
    values = defaultdict[str, list[list[float]]](lambda: [[] for _ in classes])
    for place, group in enumerate(classes):
        for numbers in group:
            for name, number in numbers.items():
                values[name][place].append(number)
    commonest = sorted(values, key=lambda name: (-sum(map(len, values[name])), name))[:_ROWS_OF_EACH_KIND]
    for name in commonest:
        if max(map(len, values[name])) >= _FEWEST:
            yield Characteristic(name, tuple(map(_quartiles, values[name])))


def _quartiles(values: list[float]) -> str:
    if len(values) < _FEWEST:
        return "too few"
    low, median, high = (f"{float(f'{each:.3g}'):g}" for each in np.quantile(values, [0.25, 0.5, 0.75]))
    return f"{median} ({low} to {high})"


def _most_unlike(classes: list[list[_Patient]]) -> Iterator[Characteristic]:
    """The events whose share differs most between the classes."""
    counts = defaultdict[str, list[int]](lambda: [0] * len(classes))
    for place, group in enumerate(classes):
        for name in (name for patient in group for name in patient.events):
            counts[name][place] += 1
    sizes = np.maximum([len(group) for group in classes], 1)
    gaps = {name: np.ptp(each / sizes) for name, each in counts.items() if sum(each) >= 2 * _FEWEST}
    for name in sorted(gaps, key=lambda name: (-gaps[name], name))[:_ROWS_OF_EACH_KIND]:
        yield _shares(name, [[name in patient.events for patient in group] for group in classes])


def _shares(name: str, classes: list[list[bool]]) -> Characteristic:
    cells = (f"{sum(each):,} ({np.mean(each):.0%})" if sum(each) >= _FEWEST else _FEW for each in classes)
    return Characteristic(name, tuple(cells))
