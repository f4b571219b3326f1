"""A task's labels over a whole dataset, with the steps that led to them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clinvouch.errors import InputError
from clinvouch.patients.aces import AcesRule
from clinvouch.patients.clock import to_datetime
from clinvouch.patients.dataset import Data, Dataset, as_dataset
from clinvouch.patients.labelling.aces_windows import aces_labels
from clinvouch.patients.labelling.attrition import Dropped, Tally
from clinvouch.patients.labelling.charts import Charts
from clinvouch.patients.labelling.outcomes import long_stays, outcomes
from clinvouch.patients.labelling.results import results
from clinvouch.patients.labels import Label
from clinvouch.patients.rules import OutcomeRule, ResultRule, StayRule
from clinvouch.patients.shards import Shard
from clinvouch.patients.tasks import Task, TaskLike, built_in_tasks, load_task
from clinvouch.terminology import system_label
from clinvouch.workspace import Workspace, notify

if TYPE_CHECKING:
    from clinvouch.parallel import Cluster

_FEWEST_CENSORED_TO_REFUSE = 20


@dataclass(frozen=True, slots=True)
class Step:
    without: str
    removed: int
    left: int


@dataclass(frozen=True, slots=True)
class Match:
    part: str
    """Of the rule, such as `at` or `outcome`."""
    code: str
    events: int
    subjects: int


@dataclass(frozen=True, slots=True)
class Attrition:
    task: str
    candidates: int
    """The events at which a prediction might have been made."""
    steps: tuple[Step, ...]
    matches: tuple[Match, ...]
    labels: int
    subjects: int
    classes: dict[str, int]
    refusal: str | None
    """Why these labels would mislead, if they would."""


@dataclass(frozen=True, slots=True)
class Cohort:
    attrition: Attrition
    labels: list[Label] = field(repr=False)

    def checked_labels(self) -> list[Label]:
        if self.attrition.refusal:
            raise InputError(self.attrition.refusal)
        return self.labels


def label(
    task: TaskLike,
    data: Data,
    *,
    as_published: bool = False,
    cluster: "Cluster | None" = None,
    workspace: Workspace | None = None,
) -> list[Label]:
    """Every label of a task, by subject and time. Refuses if censoring has removed most of the negatives."""
    found = cohort(task, data, as_published=as_published, cluster=cluster, workspace=workspace)
    if steps := found.attrition.steps:
        notify(f"Not labelled: {'; '.join(f'{step.removed:,} {step.without}' for step in steps)}.")
    return found.checked_labels()


def cohort(
    task: TaskLike,
    data: Data,
    *,
    as_published: bool = False,
    cluster: "Cluster | None" = None,
    workspace: Workspace | None = None,
) -> Cohort:
    """The labels with their attrition. `as_published` follows EHRSHOT's rules, flaws included."""
    task, dataset = load_task(task), as_dataset(data, workspace, cluster)
    of_shard = partial(_label_shard, task, dataset, as_published)
    parts = list(dataset.map(of_shard, dataset.shards, cluster, "Labelling"))
    dataset.refuse_split_subjects(subjects for _, subjects, _ in parts)
    labels, tally = sorted(each for found, _, _ in parts for each in found), Tally()
    for _, _, counted in parts:
        tally.add(counted)
    attrition = _attrition(task, labels, tally, as_published)
    _warn(task, attrition, tally)
    return Cohort(attrition, labels)


def _label_shard(
    task: Task, dataset: Dataset, as_published: bool, path: Path
) -> tuple[list[Label], NDArray[np.int64], Tally]:
    shard, tally = Shard(path), Tally()
    charts = Charts(shard, dataset, task.stays, tally, as_published=as_published)
    rows: Iterable[tuple[int, int, int | None]]
    match task.label:
        case StayRule() as rule:
            rows = long_stays(rule, charts)
        case OutcomeRule() as rule:
            keep_censored = rule.keep_censored or (as_published and task.published.keep_censored)
            rows = outcomes(rule.model_copy(update={"keep_censored": keep_censored}), charts)
        case ResultRule() as rule:
            rows = results(rule, charts)
        case AcesRule() as rule:
            rows = aces_labels(rule, shard, tally)
        case None:
            raise InputError(
                f"The task {task.name} has no `label` rule. Add one, or give labels with --labels."
            )
    return [Label(subject, to_datetime(at), value) for subject, at, value in rows], shard.subjects(), tally


def _attrition(task: Task, labels: list[Label], tally: Tally, as_published: bool) -> Attrition:
    left = candidates = len(labels) + tally.dropped.total()
    steps = []
    for reason in dict.fromkeys([*Dropped, *tally.dropped]):
        if removed := tally.dropped[reason]:
            left -= removed
            steps.append(Step(str(reason), removed, left))
    classes = Counter(each.value for each in labels)
    return Attrition(
        task=task.name,
        candidates=candidates,
        steps=tuple(steps),
        matches=tuple(Match(*key, events, tally.subjects[key]) for key, events in tally.events.items()),
        labels=len(labels),
        subjects=len({each.subject_id for each in labels}),
        classes={name: classes[number] for number, name in enumerate(task.classes)},
        refusal=None if as_published else _censoring(task, tally, classes[0], classes[1]),
    )


def _censoring(task: Task, tally: Tally, negatives: int, positives: int) -> str | None:
    """An outcome is seen however short the follow-up, so dropping many negatives inflates its prevalence."""
    lost = tally.dropped[Dropped.CENSORED] + tally.dropped[Dropped.UNTESTED]
    if not isinstance(task.label, OutcomeRule) or lost < _FEWEST_CENSORED_TO_REFUSE:
        return None
    if lost / (lost + negatives) <= task.label.most_censored:
        return None
    if tally.dropped[Dropped.UNTESTED] > tally.dropped[Dropped.CENSORED]:
        cause = "most have no usable result in the window"
        remedy = "Check the outcome's `codes` and `units`. Otherwise lengthen `within`"
    else:
        cause = "their follow-up is too short"
        remedy = (
            "If records end at discharge, end the window there with `until: discharge`. "
            "Otherwise shorten `within`"
        )
    return (
        f"Censoring removes {lost:,} of the {lost + negatives:,} negatives of {task.name}, as {cause}. "
        f"{_inflation(lost, negatives, positives)}{remedy}, or raise `most_censored` to accept the bias."
    )


def _inflation(lost: int, negatives: int, positives: int) -> str:
    if not positives:
        return ""
    apparent, least = positives / (positives + negatives), positives / (positives + negatives + lost)
    return (
        f"So {apparent:.0%} of the labels would be positive, where {least:.0%} of the cases are known to be. "
    )


def _warn(task: Task, attrition: Attrition, tally: Tally) -> None:
    for doubt, count in (+tally.doubts).items():
        notify(f"{count:,} {doubt}.")
    if systems := sorted(map(system_label, tally.uncovered)):
        notify(
            f"The data also has {' and '.join(systems)} codes, and the task or its value set has none, so "
            "such events never match. Add them, or some labels will be wrong."
        )
    of_outcome = [match.events for match in attrition.matches if match.part == "outcome"]
    unmatched = list(dict.fromkeys(match.code for match in attrition.matches if not match.events))
    if not attrition.candidates:
        notify(f"No event gave a label for {task.name}. Check the task's codes and `stays` against the data.")
    elif not attrition.labels:
        notify(f"No event gave a label for {task.name}: every candidate was dropped.")
    elif of_outcome and not any(of_outcome):
        notify(f"No event matches the outcome of {task.name}, so every label is negative. Check its codes.")
    # A built-in task spells its codes for several sources, so most of them never match.
    elif unmatched and task.name not in built_in_tasks():
        notify(f"No event matches {', '.join(unmatched)}. Check the spelling against the data.")
