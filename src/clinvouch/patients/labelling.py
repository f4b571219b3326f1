"""Making labels. This is the only code that may look past a prediction time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinvouch.errors import InputError
from clinvouch.patients.clock import (
    DAY,
    LAST_SECOND,
    MINUTE,
    NEVER,
    NO_TIME,
    end_of_day,
    late_if_midnight,
    micros,
    to_datetime,
)
from clinvouch.patients.codes import DEATH, matches, source_of, unit_in
from clinvouch.patients.dataset import Data, Dataset, as_dataset
from clinvouch.patients.history import Positions
from clinvouch.patients.labels import Label
from clinvouch.patients.rules import OutcomeRule, ResultRule, Selection, StayRule
from clinvouch.patients.shards import Shard
from clinvouch.patients.tasks import Task, TaskLike, load_task
from clinvouch.terminology import system_label
from clinvouch.workspace import Workspace, notify

if TYPE_CHECKING:
    from clinvouch.parallel import Cluster

_END_COLUMNS = ("end", "end_time")


class _Stay(NamedTuple):
    row: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class ShardLabels:
    labels: list[Label]
    subjects: NDArray[np.int64]
    dropped: Counter[str]
    outcomes: int
    """How many events the rule's outcome matched."""
    uncovered: set[str]
    """The systems that a value set lacks, though they are used for the kind of event that it matched."""


def label(
    task: TaskLike, data: Data, *, cluster: "Cluster | None" = None, workspace: Workspace | None = None
) -> list[Label]:
    """Every label of a task, by subject and time."""
    task, dataset = load_task(task), as_dataset(data, workspace, cluster)
    parts = dataset.map(partial(label_shard, task, dataset), dataset.shards, cluster, "Labelling")
    return merge_labels(task, dataset, parts)


def label_shard(task: Task, dataset: Dataset, path: Path) -> ShardLabels:
    shard = Shard(path)
    labeller = _Labeller(task, dataset, shard)
    labels = [Label(subject, to_datetime(at - at % MINUTE), value) for subject, at, value in labeller.run()]
    return ShardLabels(labels, shard.subjects(), labeller.dropped, labeller.outcomes, labeller.uncovered)


def merge_labels(task: Task, dataset: Dataset, results: Iterable[ShardLabels]) -> list[Label]:
    """Join the results of `label_shard`, given in the order of the shards."""
    parts = list(results)
    dataset.refuse_split_subjects(part.subjects for part in parts)
    if dropped := sum((part.dropped for part in parts), Counter[str]()):
        notify(f"Not labelled: {'; '.join(f'{n:,} {why}' for why, n in sorted(dropped.items()))}.")
    if systems := sorted({system_label(system) for part in parts for system in part.uncovered}):
        notify(
            f"The data also has {' and '.join(systems)} codes, and the value set has none, so such events "
            "never match. Add them to it, or some labels will be wrong."
        )
    labels = sorted(label for part in parts for label in part.labels)
    if not labels:
        notify(f"No event gave a label for {task.name}. Check the task's codes and `stays` against the data.")
    elif isinstance(task.label, OutcomeRule) and not any(part.outcomes for part in parts):
        notify(f"No event matches the outcome of {task.name}, so every label is negative. Check its codes.")
    return labels


class _Labeller:
    def __init__(self, task: Task, dataset: Dataset, shard: Shard) -> None:
        self._task, self._dataset, self._shard = task, dataset, shard
        self.dropped, self.outcomes, self.uncovered = Counter[str](), 0, set[str]()

    def run(self) -> Iterator[tuple[int, int, int]]:
        """Subject, prediction time and class."""
        match self._task.label:
            case StayRule() as rule:
                return self._long_stays(rule)
            case OutcomeRule() as rule:
                return self._outcomes(rule)
            case ResultRule() as rule:
                return self._results(rule)
        raise InputError(
            f"The task {self._task.name} has no `label` rule. Add one, or give labels with --labels."
        )

    def _long_stays(self, rule: StayRule) -> Iterator[tuple[int, int, int]]:
        for subject, stays in self._stays().items():
            for _, start, end in stays:
                if end == NO_TIME:
                    self.dropped["stays with no end"] += 1
                elif start // DAY == end // DAY:
                    self.dropped["stays that ended on the day they began"] += 1
                else:
                    yield subject, end_of_day(start), int(end - start >= micros(rule.at_least))

    def _outcomes(self, rule: OutcomeRule) -> Iterator[tuple[int, int, int]]:
        stays = self._stays() if isinstance(rule.at, str) or isinstance(rule.outcome, str) else {}
        outcomes_of = self._times(rule.outcome, stays)
        self.outcomes = sum(map(len, outcomes_of.values()))
        record_end = self._extreme(np.maximum)
        for subject, anchors in self._times(rule.at, stays).items():
            outcomes = outcomes_of.get(subject, [])
            for at in sorted(set(map(end_of_day, anchors))):
                opens, closes = at + micros(rule.after), at + micros(rule.within)
                following = bisect_left(outcomes, opens)
                if rule.first_only and outcomes and outcomes[0] <= at:
                    self.dropped["times after the first outcome"] += 1
                elif following < len(outcomes) and outcomes[following] <= closes:
                    yield subject, at, 1
                elif rule.keep_censored or record_end[subject] >= closes:
                    yield subject, at, 0
                else:
                    self.dropped["negatives whose record ends before the window does"] += 1

    def _results(self, rule: ResultRule) -> Iterator[tuple[int, int, int]]:
        shard, record_start = self._shard, self._extreme(np.minimum)
        for row in self._picked(rule.test):
            subject, time = int(shard.subject[row]), int(shard.time[row])
            code = shard.code.values[shard.code.index[row]]
            unit = shard.unit.values[shard.unit.index[row]] or unit_in(code)
            if np.isnan(shard.value[row]):
                self.dropped["results with no number"] += 1
            elif (factor := rule.factor(unit)) is None:
                self.dropped["results in a unit that the task does not list"] += 1
            elif time == record_start[subject]:
                self.dropped["results with nothing before them"] += 1
            else:
                # A result with a date and no time may have come before anything else that day.
                earliest = time - LAST_SECOND if time % DAY == LAST_SECOND else time
                yield subject, earliest - MINUTE, rule.class_of(float(shard.value[row]) * factor)

    def _times(self, what: str | Selection, stays: dict[int, list[_Stay]]) -> dict[int, list[int]]:
        if what == "discharge":
            return {subject: [s.end for s in each if s.end != NO_TIME] for subject, each in stays.items()}
        admissions = np.array([stay.row for each in stays.values() for stay in each], np.intp)
        rows = admissions if isinstance(what, str) else self._picked(what)
        times: dict[int, list[int]] = {}
        for time, subject in sorted(
            zip(self._counted_from(rows), self._shard.subject[rows].tolist(), strict=True)
        ):
            times.setdefault(subject, []).append(time)
        return times

    def _counted_from(self, rows: Positions) -> list[int]:
        """Read as midnight, an outcome dated the day after a prediction would fall before its window."""
        shard = self._shard
        time = shard.time[rows]
        codes = [shard.code.values[code] for code in shard.code.index[rows]]
        timed = {source_of(code) for code, stamp in zip(codes, time % DAY, strict=True) if stamp} - {DEATH}
        # A survey reads every shard, so it is made only if these rows leave the question open.
        date_only = [
            source_of(code) not in timed and self._dataset.survey.stamping.timed_from(code) == NEVER
            for code in codes
        ]
        return list(np.where(date_only, late_if_midnight(time), time).tolist())

    def _stays(self) -> dict[int, list[_Stay]]:
        shard, patterns = self._shard, self._task.stays
        admissions = self._rows(lambda code: matches(code, patterns.admission))
        discharges = dict(shard.by_subject(self._rows(lambda code: matches(code, patterns.discharge))))
        stated = next((shard.times(name) for name in _END_COLUMNS if shard.has(name)), None)
        stay_ids = shard.ids("hadm_id", np.concatenate([admissions, *discharges.values()]))

        def end_of(row: int, candidates: Sequence[int]) -> int:
            if stated is not None and stated[row] != NO_TIME:
                return int(stated[row])
            if stay_ids[row] is None:
                ends = [shard.time[other] for other in candidates if shard.time[other] >= shard.time[row]]
            else:
                ends = [shard.time[other] for other in candidates if stay_ids[other] == stay_ids[row]]
            return int(min(ends, default=NO_TIME))

        stays: dict[int, list[_Stay]] = {}
        for subject, rows in shard.by_subject(admissions):
            for row in rows:
                start, end = int(shard.time[row]), end_of(row, list(discharges.get(subject, ())))
                if end == NO_TIME or end > start:
                    stays.setdefault(subject, []).append(_Stay(row, start, end))
                else:
                    self.dropped["stays of no length"] += 1
        return stays

    def _picked(self, selection: Selection) -> Positions:
        if selection.members:
            self.uncovered |= selection.uncovered(self._shard.code.values, self._dataset.glossary)
        return self._rows(lambda code: selection.picks(code, self._dataset.glossary))

    def _rows(self, wanted: Callable[[str], bool]) -> Positions:
        code = self._shard.code
        rows = np.flatnonzero(np.array([wanted(value) for value in code.values])[code.index])
        dated = self._shard.time[rows] != NO_TIME
        self.dropped["events with no time"] += int((~dated).sum())
        return np.asarray(rows[dated])

    def _extreme(self, which: np.ufunc) -> dict[int, int]:
        """Each subject's first or last time."""
        shard = self._shard
        groups = shard.by_subject(np.flatnonzero(shard.time != NO_TIME))
        return {subject: int(which.reduce(shard.time[rows])) for subject, rows in groups}
