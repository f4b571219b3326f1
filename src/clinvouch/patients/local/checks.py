"""Checks before scoring: that the answer is not in the history, and that the data suits the model."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from clinvouch.errors import InputError
from clinvouch.patients.dataset import Dataset
from clinvouch.patients.gate import Inventory
from clinvouch.patients.history import History
from clinvouch.patients.labels import Label
from clinvouch.patients.local.classifier import Classifier
from clinvouch.patients.local.columns import Columns
from clinvouch.patients.local.features import Features, owners
from clinvouch.patients.matching import Matcher
from clinvouch.patients.rules import OutcomeRule
from clinvouch.patients.tasks import Task
from clinvouch.workspace import notify

_MOST_SETTLED = 0.05
_GIVEAWAY_AUROC = 0.95
_FEWEST_PATIENTS = 10
_LEAST_FAMILIAR = 0.5
_ENOUGH_SUBJECTS = 20


class Settled:
    """Whether a history holds a death, or an outcome that comes only once: nothing is left to predict."""

    def __init__(self, task: Task, dataset: Dataset) -> None:
        rule = task.label
        once = rule.selected_outcomes if isinstance(rule, OutcomeRule) and rule.first_only else []
        self._outcomes = [Matcher(each, dataset.glossary) for each in once if not each.tests_values]

    def __call__(self, history: History) -> bool:
        return history.is_after_death or any(
            outcome.picks(concept.code) for outcome in self._outcomes for concept in history.concepts
        )


def refuse_settled(labels: Sequence[Label], settled: Collection[int]) -> None:
    """`settled` are rows of the labels. A few are only left out, since every source has some wrong dates."""
    positives = sum(bool(label.value) for label in labels)
    known = sum(bool(labels[row].value) for row in settled)
    if known > _MOST_SETTLED * positives:
        raise InputError(
            f"For {known:,} of the {positives:,} positive labels, a death or the outcome is already in "
            "the history, so a model would only read the answer. Move the prediction times earlier."
        )
    if settled:
        notify(
            f"{len(settled):,} labels are left out, as a death or the outcome is already in their history."
        )


def giveaways(
    rows: Sequence[Features],
    classes: NDArray[np.int64],
    subjects: NDArray[np.int64],
    codes: Mapping[int, str],
) -> list[str]:
    """A warning for each code that alone all but separates the classes. `codes` names the keys' owners."""
    happened = classes > 0
    if min(len(np.unique(subjects[side])) for side in (happened, ~happened)) < _FEWEST_PATIENTS:
        return []
    best: dict[str, float] = {}
    for name in rows[0].keys() & {"trajectories", "recency", "counts"}:
        blocks = [row[name] for row in rows]
        columns = Columns.learn(name, blocks, subjects)
        areas = _aurocs(columns.scaled(blocks), happened)
        for owner, area in zip(owners(name, columns.keys).tolist(), areas, strict=True):
            best[codes[owner]] = max(area, 1 - area, best.get(codes[owner], 0))
    return [
        f"{code} alone all but gives the label away (AUROC {area:.2f}). Check that it is known before the "
        "outcome, and is not a trace of it."
        for code, area in sorted(best.items(), key=lambda pair: (-pair[1], pair[0]))[:5]
        if area >= _GIVEAWAY_AUROC
    ]


def _aurocs(table: NDArray[np.float64], happened: NDArray[np.bool_]) -> Iterator[float]:
    for column in table.T:
        others, members = np.sort(column[~happened]), column[happened]
        beaten = np.searchsorted(others, members, "left") + np.searchsorted(others, members, "right")
        yield float(beaten.mean() / 2 / len(others))


def refuse_unfamiliar(classifier: Classifier, inventory: Inventory) -> None:
    """Refuse data that lacks most of the codes that as many of the model's own patients would have."""
    name = next((name for name in ("counts", "recency", "trajectories") if name in classifier.columns), None)
    if name is None:
        return
    columns = classifier.columns[name]
    keys = owners(name, columns.keys)
    held = inventory.code_keys if name == "counts" else inventory.concept_keys
    # A column's mean over its maximum is at most the share of the training rows that had it.
    share = (
        np.ones(len(keys))
        if columns.measured
        else np.clip(columns.centre / np.maximum(columns.high, 1e-9), 0, 1)
    )
    expected = 1 - (1 - share) ** inventory.subjects
    found = np.isin(keys, held)
    if expected @ found >= _LEAST_FAMILIAR * (expected @ expected):
        return
    # One patient with a short record lacks most codes too, but has few that the model does not know.
    if inventory.subjects < _ENOUGH_SUBJECTS and np.isin(held, keys).mean() > _LEAST_FAMILIAR:
        return
    raise InputError(
        f"The data has {len(set(keys[found])):,} of the {len(set(keys)):,} kinds of event that the model "
        "reads, so its predictions would mean nothing. Use the model's own codes, or train on this data."
    )
