"""Scores with 95% intervals from resampling whole patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from clinvouch.metrics.calibration import calibration_error
from clinvouch.metrics.intervals import Estimate, bootstrap
from clinvouch.patients.predictions import Prediction
from clinvouch.patients.tasks import Task, TaskLike, load_task

Rows = NDArray[np.intp]
HEADLINE = ("Macro F1", "AUROC")

_CALIBRATION_BINS = 10
_CURVE_POINTS = 101
_THRESHOLDS = [percent / 100 for percent in range(100)]


@dataclass(frozen=True, slots=True)
class Scorecard:
    name: str
    rows: int
    """Labelled rows that have a prediction, on which the scores are computed."""
    subjects: int
    failed: int
    """Labelled rows that have none."""
    trained_on: int
    """Rows of patients that the model had trained on."""
    scores: dict[str, Estimate]


@dataclass(frozen=True, slots=True)
class Curves:
    """Points (x, y) for the outcome, which is any class but 0."""

    roc: tuple[tuple[float, float], ...]
    calibration: tuple[tuple[float, float], ...]
    net_benefit: tuple[tuple[float, float], ...] = ()
    """The decision curve: at each threshold of risk, the true positives less the weighted false ones."""
    treat_all: tuple[tuple[float, float], ...] = ()
    """The net benefit of acting on everyone."""


class Outcomes:
    """The predictions that can be scored, as arrays."""

    def __init__(self, task: Task, predictions: Sequence[Prediction]) -> None:
        labelled = [each for each in predictions if each.label is not None]
        done = [each for each in labelled if each.status == "done"]
        self.failed = len(labelled) - len(done)
        self.trained_on = sum(each.trained_on_subject for each in done)
        self.subjects = np.array([each.subject_id for each in done], np.int64)
        self._names = task.classes
        self._true = np.array([each.label for each in done], np.intp)
        self._named = np.array([each.predicted for each in done], np.intp)
        self._chances = np.array([each.probabilities for each in done], float).reshape(-1, len(task.classes))
        # Ranked once, so that no resample has to sort.
        self._ranks = [np.unique(-column, return_inverse=True)[1] for column in self._chances.T]
        present = np.unique(self._true).tolist()
        self._rated = [1] if len(task.classes) == 2 else present

    def statistics(self) -> dict[str, Callable[[Rows], float]]:
        by_class = {f"F1: {name}": partial(self._class_f1, number) for number, name in enumerate(self._names)}
        return {
            "Accuracy": lambda rows: float((self._true[rows] == self._named[rows]).mean()),
            "Macro F1": lambda rows: _mean(self._f1(rows)),
            "AUROC": lambda rows: _mean([_auroc(*self._tallies(k, rows)) for k in self._rated]),
            "AUPRC": lambda rows: _mean([_auprc(*self._tallies(k, rows)) for k in self._rated]),
            "Brier score": self._brier,
            "Calibration error": self._calibration_error,
            **by_class,
        }

    def curves(self) -> Curves:
        chance, happened = 1 - self._chances[:, 0], self._true > 0
        if len(np.unique(happened)) < 2:
            return Curves((), ())
        cuts = np.quantile(chance, np.linspace(1, 0, _CURVE_POINTS))
        roc = [(float((chance[~happened] >= c).mean()), float((chance[happened] >= c).mean())) for c in cuts]
        groups = np.array_split(np.argsort(chance), min(_CALIBRATION_BINS, max(2, len(chance) // 30)))
        calibration = [(float(chance[rows].mean()), float(happened[rows].mean())) for rows in groups]
        benefit = [
            (threshold, _net_benefit(chance >= threshold, happened, threshold)) for threshold in _THRESHOLDS
        ]
        treat_all = [(threshold, _net_benefit(chance >= 0, happened, threshold)) for threshold in _THRESHOLDS]
        return Curves(((0.0, 0.0), *roc), tuple(calibration), tuple(benefit), tuple(treat_all))

    def _f1(self, rows: Rows) -> NDArray[np.float64]:
        """NaN for a class that is neither present nor predicted."""
        true, named, count = self._true[rows], self._named[rows], len(self._names)
        total = np.bincount(true, minlength=count) + np.bincount(named, minlength=count)
        return 2 * np.bincount(true[true == named], minlength=count) / np.where(total, total, np.nan)

    def _class_f1(self, number: int, rows: Rows) -> float:
        return float(self._f1(rows)[number])

    def _tallies(self, number: int, rows: Rows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The members of a class, and the others, at each distinct probability from the highest down."""
        ranks, member = self._ranks[number][rows], self._true[rows] == number
        return np.bincount(ranks, member).astype(float), np.bincount(ranks, ~member).astype(float)

    def _brier(self, rows: Rows) -> float:
        """Halved, so that for two classes it is the usual score."""
        return float(
            ((self._chances[rows] - np.eye(len(self._names))[self._true[rows]]) ** 2).sum(axis=1).mean() / 2
        )

    def _calibration_error(self, rows: Rows) -> float:
        return _mean([calibration_error(self._chances[rows, k], self._true[rows] == k) for k in self._rated])


def score(
    task: TaskLike, predictions: Sequence[Prediction], *, name: str = "", only: Sequence[str] = ()
) -> Scorecard:
    """Every score, or `only` those named. With several classes, each is set against the rest in turn."""
    outcomes = Outcomes(load_task(task), predictions)
    wanted = {key: each for key, each in outcomes.statistics().items() if key in only or not only}
    scores = {
        key: bootstrap(each, outcomes.subjects) for key, each in wanted.items() if len(outcomes.subjects)
    }
    return Scorecard(
        name,
        len(outcomes.subjects),
        len(set(outcomes.subjects)),
        outcomes.failed,
        outcomes.trained_on,
        scores,
    )


def _net_benefit(acted: NDArray[np.bool_], happened: NDArray[np.bool_], threshold: float) -> float:
    """Vickers and Elkin's: whoever acts at a risk of 10% takes nine false alarms as the price of one case."""
    return float((acted & happened).mean() - (acted & ~happened).mean() * threshold / (1 - threshold))


def _mean(values: Sequence[float] | NDArray[np.float64]) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return float(sum(defined) / len(defined)) if defined else float("nan")


def _auroc(members: NDArray[np.float64], others: NDArray[np.float64]) -> float:
    pairs = members.sum() * others.sum()
    return float(others @ (members.cumsum() - members / 2) / pairs) if pairs else float("nan")


def _auprc(members: NDArray[np.float64], others: NDArray[np.float64]) -> float:
    """Average precision."""
    precision = members.cumsum() / np.maximum((members + others).cumsum(), 1)
    return float(members @ precision / members.sum()) if members.sum() and others.sum() else float("nan")
