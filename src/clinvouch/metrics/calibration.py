"""How far probabilities are from observed frequencies."""

import numpy as np
from numpy.typing import ArrayLike


def calibration_error(
    probabilities: ArrayLike, outcomes: ArrayLike, weights: ArrayLike = 1.0, *, bins: int = 10
) -> float:
    """Expected calibration error over bins of equal width; NaN when there is nothing to score."""
    predicted = np.asarray(probabilities, float)
    if not len(predicted):
        return float("nan")
    weight = np.broadcast_to(np.asarray(weights, float), predicted.shape)
    bin_of = np.minimum((predicted * bins).astype(int), bins - 1)
    gaps = np.bincount(bin_of, weight * (predicted - np.asarray(outcomes, float)))
    return float(np.abs(gaps).sum() / weight.sum())
