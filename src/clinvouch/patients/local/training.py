"""From labels to a trained model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np
from numpy.typing import NDArray

from clinvouch.errors import InputError
from clinvouch.patients.dataset import Data, Dataset, as_dataset
from clinvouch.patients.history import Positions, stable_key
from clinvouch.patients.labelling.cohort import cohort
from clinvouch.patients.labels import Label
from clinvouch.patients.local.checks import Settled, giveaways, refuse_settled
from clinvouch.patients.local.classifier import Classifier
from clinvouch.patients.local.features import Features, Featuriser, HistoryFeatures
from clinvouch.patients.local.fitting import fit_classifier
from clinvouch.patients.local.folds import Split, split_by_subject
from clinvouch.patients.local.model import LocalModel, Member, Saved, read_vectors
from clinvouch.patients.local.vectors import PatientVectors
from clinvouch.patients.local.windows import choose_windows
from clinvouch.patients.meanings import load_meanings
from clinvouch.patients.methods import LocalMethod, Source, name_of
from clinvouch.patients.predicting import Part, histories, split_by_shard
from clinvouch.patients.tasks import Task, TaskLike, load_task
from clinvouch.workspace import Workspace, notify, track

if TYPE_CHECKING:
    from clinvouch.parallel import Cluster

_HISTORIES_FOR_WINDOWS = 200
_FEWEST_TO_ADVISE = 10


@dataclass(frozen=True, slots=True)
class Examples:
    """The labels that have both a class and features."""

    task: Task
    labels: list[Label]
    features: list[Features]
    windows: tuple[int, ...]
    warnings: tuple[str, ...] = ()

    @property
    def subjects(self) -> NDArray[np.int64]:
        return np.array([each.subject_id for each in self.labels], np.int64)

    @property
    def classes(self) -> NDArray[np.int64]:
        return np.array([each.value for each in self.labels], np.int64)

    def fit(self, rows: Positions, blocks: Collection[str]) -> Classifier:
        classes, subjects = self.classes[rows], self.subjects[rows]
        require_two_classes(classes, "The training labels")
        features = [{name: self.features[row][name] for name in blocks} for row in rows]
        return fit_classifier(features, classes, subjects, len(self.task.classes))

    def folds(self, count: int) -> list[Split]:
        """The training and test rows of each fold by patient."""
        if count < 2:
            raise InputError("Cross-validation needs at least 2 folds.")
        require_two_classes(self.classes, "The labels")
        splits = split_by_subject(self.subjects, self.classes, count)
        for train_rows, _ in splits:
            require_two_classes(self.classes[train_rows], "With one fold of patients left out, the labels")
        return splits


def require_two_classes(classes: NDArray[np.int64], subject: str) -> None:
    if len(found := np.unique(classes)) < 2:
        state = f"are all of one class ({len(classes):,} rows)" if len(found) else "are empty"
        raise InputError(
            f"{subject} {state}, so there is nothing to learn. Add patients, or check the task's rule."
        )


def blocks_of(method: LocalMethod, without: Collection[Source] = ()) -> tuple[str, ...]:
    if method not in get_args(LocalMethod):
        raise InputError(
            f"{method} needs --llm. Without one, choose from {', '.join(get_args(LocalMethod))}."
        )
    parts = get_args(Source) if method == "local" else ()
    if set(without) - set(parts) or (parts and set(parts) <= set(without)):
        raise InputError(
            f"Only the local method can go without features: some of {', '.join(get_args(Source))}."
        )
    return tuple(part for part in parts if part not in without) or (method,)


@dataclass(slots=True)
class _ShardFeatures:
    by_row: dict[int, Features] = field(default_factory=dict)
    settled: list[int] = field(default_factory=list)
    codes: dict[int, str] = field(default_factory=dict)
    """By the keys of their concepts, and by their own."""


def _shard_features(
    task: Task,
    dataset: Dataset,
    blocks: Collection[str],
    vectors: PatientVectors | None,
    windows: tuple[int, ...],
    part: Part,
) -> _ShardFeatures:
    featuriser, is_settled, found = (
        Featuriser(task, dataset, vectors, windows),
        Settled(task, dataset),
        _ShardFeatures(),
    )
    for row, history in histories(dataset, part, "Reading"):
        if is_settled(history):
            found.settled.append(row)
        elif features := HistoryFeatures(featuriser, history).features(blocks):
            found.by_row[row] = features
            found.codes.update((concept.key, concept.code) for concept in history.concepts)
    found.codes |= {stable_key(code): code for code in found.codes.values()}
    return found


def _windows_for(dataset: Dataset, parts: Sequence[Part]) -> tuple[int, ...]:
    """From a sample of the shard with the most labels. No class is looked at."""
    part = max(parts, key=lambda part: len(part.labels))
    sample = sorted(part.labels.items(), key=lambda pair: (pair[1].subject_id, pair[1].prediction_time))
    thinned = Part(part.shard, dict(sample[:: 1 + len(sample) // _HISTORIES_FOR_WINDOWS]))
    return choose_windows(history for _, history in histories(dataset, thinned, "Sampling"))


def gather(
    task: Task,
    dataset: Dataset,
    labels: Sequence[Label],
    blocks: Collection[str],
    vectors: PatientVectors | None,
    cluster: "Cluster | None" = None,
) -> Examples:
    """The features of each label, unless its outcome is already in its history."""
    require_two_classes(np.array([each.value for each in labels if each.value is not None]), "The labels")
    parts = split_by_shard(dataset, labels)
    windows = _windows_for(dataset, parts) if parts and "windows" in blocks else ()
    read = partial(_shard_features, task, dataset, blocks, vectors, windows)
    results = list(dataset.map(read, parts, cluster, "Reading shards"))
    refuse_settled(labels, settled := [row for result in results for row in result.settled])
    found = {row: features for result in results for row, features in result.by_row.items()}
    rows = [row for row in sorted(found) if labels[row].value is not None]
    if unusable := len(labels) - len(rows) - len(settled):
        notify(
            f"{unusable:,} of {len(labels):,} labels cannot be learned from: they have no "
            "class, an unknown subject, no earlier event or no vector."
        )
    examples = Examples(task, [labels[row] for row in rows], [found[row] for row in rows], windows)
    codes = {key: code for result in results for key, code in result.codes.items()}
    for warning in (warnings := giveaways(examples.features, examples.classes, examples.subjects, codes)):
        notify(warning)
    return replace(examples, warnings=tuple(warnings))


def train(
    task: TaskLike,
    data: Data,
    labels: Sequence[Label],
    *,
    method: LocalMethod = "local",
    without: Collection[Source] = (),
    vectors: str | Path | None = None,
    folds: int | None = None,
    cluster: "Cluster | None" = None,
    workspace: Workspace | None = None,
) -> LocalModel:
    """Fit a calibrated model to labels.

    With `folds`, fit one for each fold by patient. The result can then score the training patients
    themselves, each with a model that never saw them.
    """
    task, dataset, blocks = load_task(task), as_dataset(data, workspace, cluster), blocks_of(method, without)
    supplied = read_vectors(blocks, vectors)
    examples = gather(task, dataset, labels, blocks, supplied, cluster)
    sets = [np.arange(len(examples.labels))] if folds is None else [rows for rows, _ in examples.folds(folds)]
    members = tuple(
        Member(examples.fit(rows, blocks), frozenset(examples.subjects[rows].tolist()))
        for rows in track(sets, "Training")
    )
    embedder = load_meanings(dataset.workspace).embedder.fingerprint if method == "local" else None
    saved = Saved(
        task=task.fingerprint,
        method=name_of(method, without),
        blocks=blocks,
        embedder=embedder,
        descriptions=dataset.glossary.sources if embedder else None,
        vector_width=supplied.width if supplied else None,
        windows=examples.windows,
        members=members,
    )
    return LocalModel(task, saved, supplied)


def train_adviser(
    task: Task,
    dataset: Dataset,
    labels: Sequence[Label],
    *,
    folds: int | None = None,
    cluster: "Cluster | None" = None,
) -> LocalModel | None:
    """A local model whose predictions go into an LLM's brief. None if the labels are too few for one."""
    with_outcome = {each.subject_id for each in labels if each.value}
    without = {each.subject_id for each in labels if each.value == 0}
    if min(len(with_outcome), len(without)) < _FEWEST_TO_ADVISE:
        notify("The labels are too few to train a local model, so the LLM sees the evidence alone.")
        return None
    return train(task, dataset, labels, folds=folds, cluster=cluster)


def labels_to_learn(
    task: Task, dataset: Dataset, given: Sequence[Label], cluster: "Cluster | None" = None
) -> Sequence[Label]:
    """All the labels of the task's rule, unless the classes in `given` follow some other definition."""
    found = cohort(task, dataset, cluster=cluster) if task.label else None
    own = found.labels if found and not found.attrition.refusal else []
    return own if {each for each in given if each.value is not None} <= set(own) else given
