"""Comparing methods: by fold or by time, in subgroups, with few examples, and with parts removed."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast, get_args

import numpy as np

from clinvouch.errors import InputError
from clinvouch.llm import Client, Waiting
from clinvouch.patients.budget import PUBLISHED, Budget
from clinvouch.patients.dataset import Data, Dataset, as_dataset
from clinvouch.patients.evaluation.population import Characteristic, Population
from clinvouch.patients.evaluation.scores import HEADLINE, Curves, Outcomes, Scorecard, score
from clinvouch.patients.labels import Label
from clinvouch.patients.local.checks import refuse_settled
from clinvouch.patients.local.folds import Split
from clinvouch.patients.local.model import LocalModel, read_vectors
from clinvouch.patients.local.training import Examples, blocks_of, gather, train_adviser
from clinvouch.patients.methods import LlmMethod, LocalMethod, Source, Stage, name_of
from clinvouch.patients.predicting import predict
from clinvouch.patients.predictions import Prediction
from clinvouch.patients.reasoning.predictor import LlmPredictor
from clinvouch.patients.tasks import Task, TaskLike, load_task
from clinvouch.workspace import Workspace, notify, track

_SHOTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_LATER_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class Result:
    overall: Scorecard
    groups: tuple[Scorecard, ...]
    """By sex and by age group."""
    few_shot: dict[int, Scorecard]
    """By the number of training examples of each class."""
    curves: Curves


@dataclass(frozen=True, slots=True)
class Evaluation:
    task: str
    question: str
    protocol: str
    classes: dict[str, int]
    """How many labels each class has."""
    results: tuple[Result, ...]
    baseline: tuple[Characteristic, ...] = ()
    warnings: tuple[str, ...] = ()
    """About features that all but give the label away."""

    @property
    def score_names(self) -> list[str]:
        return list(dict.fromkeys(name for result in self.results for name in result.overall.scores))


def evaluate(
    task: TaskLike,
    data: Data,
    labels: Sequence[Label],
    *,
    methods: Collection[str] = ("local", "counts"),
    predictions: Mapping[str, Sequence[Prediction]] | None = None,
    split: Literal["patient", "time"] = "patient",
    folds: int = 5,
    few_shot: bool = False,
    ablations: bool = False,
    vectors: str | Path | None = None,
    client: Client | None = None,
    budget: Budget = PUBLISHED,
    workspace: Workspace | None = None,
) -> Evaluation:
    """Test each of `methods` on the labels, and score any `predictions` made elsewhere beside them.

    Raises `clinvouch.llm.Waiting` while an LLM's answers are still to come.
    """
    task, dataset = load_task(task), as_dataset(data, workspace)
    if not (labels := [label for label in labels if label.value is not None]):
        raise InputError("No label has a class, so there is nothing to score. Check the labels or the task.")
    population = Population(task, dataset, labels)
    refuse_settled(labels, settled := set(population.settled))
    labels = [label for row, label in enumerate(labels) if row not in settled]
    asked = [method for method in get_args(LlmMethod) if client and method in methods]
    variants = {method: blocks_of(cast(LocalMethod, method)) for method in methods if method not in asked}
    tested = _latest(labels) if split == "time" else labels
    adviser = (
        _adviser(task, dataset, labels, tested if split == "time" else None, folds)
        if "brief" in asked
        else None
    )
    runs = _ask(task, dataset, tested, client, asked, ablations, budget, adviser) if client else {}
    runs |= {name: _relabel(run, tested) for name, run in (predictions or {}).items()}
    curves, warnings = dict[str, dict[int, Scorecard]](), tuple[str, ...]()
    protocol = f"Tested on {'the latest' if split == 'time' else 'all'} {len(tested):,} labels."
    if variants:
        blocks = sorted({block for each in variants.values() for block in each})
        examples = gather(task, dataset, labels, blocks, read_vectors(blocks, vectors))
        splits, training = _by_time(examples, tested) if split == "time" else _by_patient(examples, folds)
        protocol, warnings = f"{protocol} {training}", examples.warnings
        if few_shot:
            curves = {name: dict(_few_shot(examples, splits, each)) for name, each in variants.items()}
        if ablations and "local" in methods:
            variants |= {name_of("local", [part]): blocks_of("local", [part]) for part in get_args(Source)}
        for name, each in track(variants.items(), "Testing"):
            made = _test(examples, splits, name, each)
            lost = Counter(tested) - Counter(prediction.as_label for prediction in made)
            runs[name] = made + [
                Prediction.about(label, name).failing("No features.") for label in lost.elements()
            ]
    if len({frozenset(p.as_label for p in run if p.status == "done") for run in runs.values()}) > 1:
        notify("These methods were not all scored on the same labels, so compare them with care.")
    for name in (name for name, run in runs.items() if any(each.trained_on_subject for each in run)):
        notify(f"{name} includes patients that its model trained on, so its scores are too good.")
    groups = population.groups
    return Evaluation(
        task=task.name,
        question=task.question,
        protocol=protocol,
        classes={name: sum(label.value == k for label in tested) for k, name in enumerate(task.classes)},
        results=tuple(_result(task, name, run, groups, curves.get(name, {})) for name, run in runs.items()),
        baseline=population.baseline(),
        warnings=warnings,
    )


def _adviser(
    task: Task, dataset: Dataset, labels: Sequence[Label], latest: Sequence[Label] | None, folds: int
) -> LocalModel | None:
    """A local model for the brief, which has seen no label that it is tested on."""
    if latest is None:
        return train_adviser(task, dataset, labels, folds=folds)
    cut = min(label.prediction_time for label in latest)
    return train_adviser(
        task, dataset, [each for each in labels if each.prediction_time + task.horizon < cut]
    )


def _ask(
    task: Task,
    dataset: Dataset,
    labels: Sequence[Label],
    client: Client,
    methods: Sequence[LlmMethod],
    ablations: bool,
    budget: Budget,
    adviser: LocalModel | None,
) -> dict[str, list[Prediction]]:
    predictors = [
        LlmPredictor(task, client, method=method, budget=budget, model=adviser if method == "brief" else None)
        for method in methods
    ]
    if ablations and "ehr-rag" in methods:
        predictors += [
            LlmPredictor(task, client, method="ehr-rag", without=[stage], budget=budget)
            for stage in get_args(Stage)
        ]
    runs = {predictor.method: predict(predictor, dataset, labels) for predictor in predictors}
    if any(each.status == "waiting" for run in runs.values() for each in run):
        raise Waiting("Scores need every answer.")
    return runs


def _relabel(run: Sequence[Prediction], labels: Sequence[Label]) -> list[Prediction]:
    """The predictions for the labels' moments, each with its class from the labels."""
    classes = {(label.subject_id, label.prediction_time): label.value for label in labels}
    # Two results in one minute may differ in class, and each keeps its own.
    agreed = set(labels)
    return [
        each if each.as_label in agreed else replace(each, label=classes[moment])
        for each in run
        if (moment := (each.subject_id, each.prediction_time)) in classes
    ]


def _latest(labels: Sequence[Label]) -> list[Label]:
    cut = sorted(label.prediction_time for label in labels)[int(len(labels) * (1 - _LATER_SHARE))]
    return [label for label in labels if label.prediction_time >= cut]


def _by_patient(examples: Examples, folds: int) -> tuple[list[Split], str]:
    splits = examples.folds(folds)
    return splits, f"Trained in {len(splits)} folds by patient."


def _by_time(examples: Examples, tested: Sequence[Label]) -> tuple[list[Split], str]:
    cut, horizon = min(label.prediction_time for label in tested), examples.task.horizon
    # A training label must have been knowable when the first test prediction was made.
    train = np.flatnonzero([label.prediction_time + horizon < cut for label in examples.labels])
    test = np.flatnonzero([label.prediction_time >= cut for label in examples.labels])
    both = len(np.intersect1d(examples.subjects[train], examples.subjects[test]))
    protocol = f"Trained on {len(train):,} settled before them; {both:,} patients are in both sets."
    return [(train, test)], protocol


def _test(
    examples: Examples, splits: Sequence[Split], name: str, blocks: Collection[str]
) -> list[Prediction]:
    predictions = []
    for train, test in splits:
        classifier = examples.fit(train, blocks)
        chances = classifier.probabilities([examples.features[row] for row in test])
        for row, named, each in zip(test, classifier.decide(chances).tolist(), chances.tolist(), strict=True):
            label = examples.labels[row]
            predictions.append(
                replace(Prediction.about(label, name), predicted=named, probabilities=tuple(each))
            )
    return predictions


def _few_shot(
    examples: Examples, splits: Sequence[Split], blocks: Collection[str]
) -> Iterator[tuple[int, Scorecard]]:
    """Each fold trains on at most so many examples of each class. A larger sample holds the smaller ones."""
    classes, count = examples.classes, len(examples.task.classes)
    shuffled = [np.random.default_rng(0).permutation(train) for train, _ in splits]
    for shots in track([n for n in _SHOTS if n <= np.bincount(classes).max()], "Few-shot"):
        samples = [
            np.concatenate([rows[classes[rows] == k][:shots] for k in range(count)]) for rows in shuffled
        ]
        smaller = [(sample, test) for sample, (_, test) in zip(samples, splits, strict=True)]
        yield (
            shots,
            score(examples.task, _test(examples, smaller, "", blocks), name=str(shots), only=HEADLINE),
        )


def _result(
    task: Task,
    name: str,
    run: Sequence[Prediction],
    groups: dict[str, set[Label]],
    few_shot: dict[int, Scorecard],
) -> Result:
    members = {group: [p for p in run if p.as_label in labels] for group, labels in groups.items()}
    return Result(
        overall=score(task, run, name=name),
        groups=tuple(score(task, each, name=group, only=HEADLINE) for group, each in members.items() if each),
        few_shot=few_shot,
        curves=Outcomes(task, run).curves(),
    )
