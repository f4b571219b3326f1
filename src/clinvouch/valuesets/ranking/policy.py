"""From the scores of a pool to probabilities, the codes to include, and the codes to review."""

from dataclasses import dataclass

import numpy as np

from clinvouch.metrics.risk import boldest_setting
from clinvouch.valuesets.index.arrays import Floats, Mask, log_odds, logistic

USEFUL_LIBRARY = 100
"""In sets. With fewer, drafts are like those with no library."""
REVIEW_THRESHOLDS = np.concatenate([[0], np.geomspace(1e-4, 1, 161)])
"""From the most cautious, which keeps the whole pool, to the boldest."""
_LEAST_OF_BEST = 0.4
"""Expected F1 would take codes far below the best, and beside sure codes those are plain mistakes."""


@dataclass(frozen=True, slots=True)
class RecallCurve:
    """What each review threshold loses on the calibration sets of one situation."""

    sets: int
    risk: list[float]
    """The conformal bound on the expected share of the pool's true codes that is left out."""
    overall_recall: list[float]
    """The measured recall of all true codes, in the pool or not."""

    def setting_for(self, recall: float) -> int | None:
        return boldest_setting(self.risk, 1 - recall)


@dataclass(frozen=True, slots=True)
class Policy:
    calibration: list[float]
    """A logistic model over `calibration_inputs`."""
    sharpness: float
    caution: float
    curves: dict[str, RecallCurve]

    def probabilities(self, scores: Floats) -> Floats:
        return logistic(calibration_inputs(scores) @ self.calibration)

    def included(self, scores: Floats) -> Mask:
        near_best = scores > _LEAST_OF_BEST * scores.max(initial=0) ** 2
        return np.asarray(take_best(scores, self.sharpness, self.caution) & near_best)


def situation(*, library: bool, systems: bool) -> str:
    return f"{'with' if library else 'without'} a library, {'with' if systems else 'without'} code systems"


def calibration_inputs(scores: Floats) -> Floats:
    """The pool's mass is one, since training weighs small sets most and so understates large ones."""
    odds = log_odds(scores)
    return np.stack([odds, np.full_like(odds, np.log1p(scores.sum())), np.ones_like(odds)], axis=1)


def best_cut(scores: Floats, sharpness: float = 1, caution: float = 1) -> int:
    """How many of these descending scores to take for the highest expected F1. Equal scores go together."""
    if not len(scores):
        return 0
    gained = np.cumsum(scores.astype(np.float64) ** sharpness)
    last = np.argmax(gained / (np.arange(1, len(scores) + 1) + gained[-1] / caution))
    return int((scores >= scores[last]).sum())


def take_best(scores: Floats, sharpness: float = 1, caution: float = 1) -> Mask:
    order = np.argsort(-scores, kind="stable")
    taken = np.zeros(len(scores), bool)
    taken[order[: best_cut(scores[order], sharpness, caution)]] = True
    return taken
