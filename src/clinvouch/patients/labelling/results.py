"""Labels and outcomes that turn on the value of a result."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import NamedTuple

from clinvouch.patients.clock import MINUTE, micros
from clinvouch.patients.labelling.attrition import Dropped
from clinvouch.patients.labelling.charts import Charts, Occurrence, earliest
from clinvouch.patients.rules import Change, ResultRule, Selection, factor_of, rounded

_LONGEST_UNIT = 16


class Measurement(NamedTuple):
    """A result in the unit of the task. `least` and `most` differ for a bound such as <7."""

    occurrence: Occurrence
    least: float
    most: float


def results(rule: ResultRule, charts: Charts) -> Iterator[tuple[int, int, int]]:
    """Subject, prediction time and class, for one minute before each result."""
    dropped = charts.tally.dropped
    for subject, occurrences in charts.find("at", rule.test).items():
        chart = charts[subject]
        record_start = chart.first_event if chart.birth is None else min(chart.birth, chart.first_event)
        for occurrence in occurrences:
            least, most, unit = charts.result(occurrence.row)
            stamp = int(charts.shard.time[occurrence.row])
            at = earliest(stamp) - MINUTE
            if isnan(least):
                dropped[Dropped.NO_NUMBER] += 1
            elif (factor := rule.factor(unit)) is None:
                dropped[Dropped.UNIT] += 1
                _pass_over(unit, charts)
            elif (found := rule.class_of(least * factor)) != rule.class_of(most * factor):
                dropped[Dropped.BOUND] += 1
            elif stamp == record_start:
                dropped[Dropped.NOTHING_BEFORE] += 1
            elif chart.dead_from <= at:
                dropped[Dropped.DEAD] += 1
            else:
                yield subject, at - at % MINUTE, found


class Series:
    """One subject's events of a selection, and which of them meet its limits on the value."""

    def __init__(self, selection: Selection, occurrences: Sequence[Occurrence], charts: Charts) -> None:
        self._selection, self._occurrences = selection, occurrences
        self._measurements = list(_measure(selection, occurrences, charts)) if selection.tests_values else []

    def meeting(self, start: int, end: int, at: int) -> list[Occurrence]:
        """Those from `start` to `end` that count, for a prediction at `at`."""
        if not self._selection.tests_values:
            return [each for each in self._occurrences if start <= each.time <= end]
        return [occurrence for occurrence, met in self._judged(start, end, at) if met]

    def is_tested(self, start: int, end: int, at: int) -> bool:
        """Whether a result in the span could have counted. Without one, nobody knows."""
        return not self._selection.tests_values or any(True for _ in self._judged(start, end, at))

    def _judged(self, start: int, end: int, at: int) -> Iterator[tuple[Occurrence, bool]]:
        selection = self._selection
        for result in self._measurements:
            if start <= result.occurrence.time <= end:
                baselines = [(change, self._baseline(change, result, at)) for change in selection.change]
                verdicts = [
                    change.is_met(result.least, result.most, baseline)
                    for change, baseline in baselines
                    if baseline is not None
                ]
                if selection.at_least is not None or selection.at_most is not None:
                    verdicts.append(selection.admits(result.least, result.most))
                if verdicts:
                    yield result.occurrence, any(verdicts)

    def _baseline(self, change: Change, result: Measurement, at: int) -> float | None:
        time = result.occurrence.time
        end = at if change.baseline == "at_prediction" else time
        earlier = [
            other.least
            for other in self._measurements
            if other.least == other.most
            and other.occurrence.time < time
            and end - micros(change.within) <= other.occurrence.time <= end
        ]
        if not earlier or change.baseline == "at_prediction":
            return earlier[-1] if earlier else None
        return min(earlier) if change.is_rise else max(earlier)


def _measure(
    selection: Selection, occurrences: Sequence[Occurrence], charts: Charts
) -> Iterator[Measurement]:
    for occurrence in occurrences:
        least, most, unit = charts.result(occurrence.row)
        if isnan(least):
            continue
        if (factor := factor_of(selection.units, unit)) is None:
            _pass_over(unit, charts)
        else:
            yield Measurement(occurrence, rounded(least * factor), rounded(most * factor))


def _pass_over(unit: str, charts: Charts) -> None:
    """The notice names the unit, so that it can be added. Long text there may be more than a unit."""
    named = f"the unit {unit}" if 0 < len(unit) <= _LONGEST_UNIT else "another unit" if unit else "no unit"
    charts.tally.doubts[f"results with {named} were passed over, as `units` does not list it"] += 1


def find_series(part: str, selection: Selection, charts: Charts) -> dict[int, Series]:
    found = charts.find(part, selection, static=True)
    return {subject: Series(selection, own, charts) for subject, own in found.items()}
