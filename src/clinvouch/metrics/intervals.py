"""Bootstrap intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def bootstrap(
    statistic: Callable[[NDArray[np.intp]], float], groups: ArrayLike, *, resamples: int = 1000
) -> Estimate:
    """Estimate `statistic(rows)` by resampling whole groups, whose rows are not independent.

    Resamples on which the statistic is undefined (NaN) are left out. The seed is fixed.
    """
    _, group_of_row = np.unique(np.asarray(groups), return_inverse=True)
    rows, count = np.arange(len(group_of_row)), group_of_row.max() + 1
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(resamples))
    values = np.array([statistic(rows.repeat(times[group_of_row])) for times in draws])
    defined = values[~np.isnan(values)]
    low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (np.nan, np.nan)
    return Estimate(float(statistic(rows)), float(low), float(high))


def mean_estimate(values: ArrayLike) -> Estimate:
    """The mean of independent values."""
    array = np.asarray(values, float)
    return bootstrap(lambda rows: float(array[rows].mean()), np.arange(len(array)))
