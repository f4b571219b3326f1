"""Extremes, means, counts and slopes of each indicator, over windows that suit the records' time scale."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import DAY, HOUR, NEVER
from clinvouch.patients.history import History, Positions

Measure = Literal["lowest", "highest", "mean", "count", "slope", "spread", "first", "hours since"]

_LENGTHS = np.array([1, 3, 6, 12, 24, 48, 7 * 24, 30 * 24, 90 * 24, 365 * 24, 5 * 365 * 24])
_SHARES = (1 / 5, 1 / 2)
_IN_EACH_WINDOW: tuple[Measure, ...] = ("lowest", "highest", "mean", "count", "slope")
_OVER_THE_RECORD: tuple[Measure, ...] = (*_IN_EACH_WINDOW, "spread", "first", "hours since")


class Statistic(NamedTuple):
    measure: Measure
    hours: int | None
    """The length of the window, which ends at the prediction time. None for the whole record."""


def choose_windows(histories: Iterable[History]) -> tuple[int, ...]:
    """The round numbers of hours that hold the latest fifth, and half, of a typical history's results."""
    ages = [(history.at - history.time[_results(history)]) / HOUR for history in histories]
    if not (spans := [np.quantile(each, _SHARES) for each in ages if len(each)]):
        return ()
    typical = np.maximum(np.median(spans, axis=0), 1)
    nearest = np.abs(np.log(typical[:, None] / _LENGTHS)).argmin(axis=1)
    return tuple(np.unique(_LENGTHS[nearest]).tolist())


def statistics_of(windows: Sequence[int]) -> list[Statistic]:
    """The meaning of each column of `summarise`."""
    recent = [Statistic(measure, hours) for hours in windows for measure in _IN_EACH_WINDOW]
    return [*(Statistic(measure, None) for measure in _OVER_THE_RECORD), *recent]


def summarise(history: History, indicators: Positions, windows: Sequence[int]) -> NDArray[np.float64]:
    """A row for each of the `indicators`, which are places in the history's concepts. NaN where unknown."""
    results = _results(history)
    row = np.searchsorted(indicators, history.concept[results])
    age, value = history.at - history.time[results], history.value[results].astype(float)
    columns = []
    for hours in (None, *windows):
        inside = age <= (NEVER if hours is None else hours * HOUR)
        found = _measures(row[inside], age[inside], value[inside], len(indicators))
        columns += [found[measure] for measure in (_IN_EACH_WINDOW if hours else _OVER_THE_RECORD)]
    return np.column_stack(columns)


def _results(history: History) -> Positions:
    return np.flatnonzero(history.is_dated & ~np.isnan(history.value))


def _measures(
    row: Positions, age: NDArray[np.int64], value: NDArray[np.float64], rows: int
) -> dict[Measure, NDArray[np.float64]]:
    """`row` says to which indicator each value belongs. The values are in time order."""
    count = np.bincount(row, minlength=rows)
    divisor = np.where(count > 0, count, np.nan)

    def mean_of(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(row, numbers, rows) / divisor

    lowest, highest, first, since = np.full((4, rows), np.nan)
    np.fmin.at(lowest, row, value)
    np.fmax.at(highest, row, value)
    np.fmin.at(since, row, age / HOUR)
    present, earliest = np.unique(row, return_index=True)
    first[present] = value[earliest]
    mean, day = mean_of(value), -age / DAY
    off_mean, off_middle = value - mean[row], day - mean_of(day)[row]
    variance_of_days = mean_of(off_middle**2)
    return {
        "lowest": lowest,
        "highest": highest,
        "mean": mean,
        "count": np.log1p(count),
        "slope": mean_of(off_mean * off_middle) / np.where(variance_of_days > 1e-9, variance_of_days, np.nan),
        "spread": np.sqrt(mean_of(off_mean**2)),
        "first": first,
        "hours since": np.log1p(since),
    }
