"""From the events that trigger predictions to the moments at which a patient is eligible."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from clinvouch.patients.clock import MINUTE, NEVER, NO_TIME, end_of_day, micros, to_datetime
from clinvouch.patients.labelling.attrition import Dropped
from clinvouch.patients.labelling.charts import Chart, Charts, Occurrence
from clinvouch.patients.labelling.results import Series, find_series
from clinvouch.patients.periods import Period
from clinvouch.patients.rules import Eligibility, PriorEvent


class Moment(NamedTuple):
    trigger: Occurrence
    at: int
    """The prediction time."""
    origin: int
    """From when its window is measured. A prediction at 23:59 speaks for the end of the day."""
    period: Period | None


class Screening:
    def __init__(self, eligible: Eligibility, offset: timedelta | None, charts: Charts) -> None:
        self._eligible, self._offset, self._charts = eligible, offset, charts
        self._required = [(each, find_series("requires", each, charts)) for each in eligible.requires]
        self._excluding = [(each, find_series("excludes", each, charts)) for each in eligible.excludes]

    def moments(self, subject: int, triggers: Sequence[Occurrence], *, once: bool) -> Iterator[Moment]:
        """Those of a subject's triggers that pass. With `once`, two that give the same time count as one."""
        chart, origins, previous = self._charts[subject], set[int](), None
        for trigger in triggers:
            moment = self._moment(trigger, chart)
            if once and moment.origin in origins and moment.origin != NEVER:
                reason: Dropped | None = Dropped.REPEAT
            else:
                reason = self._repeated(trigger, previous) or self._ineligible(subject, chart, moment)
            origins.add(moment.origin)
            previous = trigger
            if reason:
                self._charts.tally.dropped[reason] += 1
            else:
                yield moment

    def _moment(self, trigger: Occurrence, chart: Chart) -> Moment:
        if self._offset is None:
            origin = end_of_day(trigger.time)
            at = origin - origin % MINUTE
        else:
            at = origin = trigger.time + micros(self._offset)
        # A prediction waits for its own trigger, which may have only a date or have been stored late.
        if trigger.known > at and not self._charts.as_published:
            at = origin = max(origin, trigger.known)
        period = next((each for each in chart.periods if each.start <= trigger.time <= each.end), None)
        return Moment(trigger, at, origin, period)

    def _repeated(self, trigger: Occurrence, previous: Occurrence | None) -> Dropped | None:
        eligible = self._eligible
        if previous and eligible.first:
            return Dropped.NOT_FIRST
        if previous and eligible.washout and trigger.time - previous.time <= micros(eligible.washout):
            return Dropped.WASHOUT
        return None

    def _ineligible(self, subject: int, chart: Chart, moment: Moment) -> Dropped | None:
        eligible, time = self._eligible, moment.trigger.time
        observed_from = moment.period.start if moment.period else chart.first_event
        if not eligible.admits_age(None if chart.birth is None else _age(chart.birth, time)):
            return Dropped.AGE
        if chart.periods and not moment.period:
            return Dropped.UNOBSERVED
        if eligible.observed_for and time - observed_from < micros(eligible.observed_for):
            return Dropped.NEW_PATIENT
        if not all(_had(event, found.get(subject), moment) for event, found in self._required):
            return Dropped.LACKS
        if any(_had(event, found.get(subject), moment) for event, found in self._excluding):
            return Dropped.EXCLUDED
        if moment.at == NEVER:
            return Dropped.NEVER_KNOWN
        return Dropped.DEAD if chart.dead_from <= moment.origin else None


def _had(event: PriorEvent, series: Series | None, moment: Moment) -> bool:
    start = moment.origin - micros(event.within) if event.within else NO_TIME
    # A fact that holds from birth has no time, and is in every span.
    spans = [(start, moment.origin), (NO_TIME, NO_TIME)]
    return series is not None and any(series.meeting(*span, moment.origin) for span in spans)


def _age(birth: int, time: int) -> int:
    born, day = to_datetime(birth), to_datetime(time)
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))
