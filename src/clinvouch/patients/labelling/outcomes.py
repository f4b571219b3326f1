"""Labels for what follows an event: an outcome in a window, or a long stay."""

from collections.abc import Iterator, Sequence

from clinvouch.patients.clock import DAY, NEVER, NO_TIME, end_of_day, micros
from clinvouch.patients.codes import DEATH
from clinvouch.patients.labelling.attrition import Dropped
from clinvouch.patients.labelling.charts import Chart, Charts, Occurrence, Stay, earliest
from clinvouch.patients.labelling.eligibility import Moment, Screening
from clinvouch.patients.labelling.results import Series
from clinvouch.patients.rules import OutcomeRule, Selection, StayRule

_DEATHS = Selection(codes=(DEATH,))


def long_stays(rule: StayRule, charts: Charts) -> Iterator[tuple[int, int, int]]:
    """Subject, prediction time and class."""
    screening, dropped = Screening(rule.eligible, rule.offset, charts), charts.tally.dropped
    for subject, stays in charts.stays("at").items():
        stay_of = {stay.admission: stay for stay in stays}
        for moment in screening.moments(subject, list(stay_of), once=False):
            _, start, end = stay_of[moment.trigger]
            if end == NO_TIME:
                dropped[Dropped.NO_END] += 1
            elif rule.offset is None and start // DAY == end // DAY:
                dropped[Dropped.SAME_DAY] += 1
            elif end <= moment.at:
                dropped[Dropped.ENDED] += 1
            else:
                yield subject, moment.at, int(end - start >= micros(rule.at_least))


def outcomes(rule: OutcomeRule, charts: Charts) -> Iterator[tuple[int, int, int]]:
    """Subject, prediction time and class."""
    triggers = _events("at", rule.at, charts)
    found = [
        (each if isinstance(each, Selection) else _DEATHS, _events("outcome", each, charts, any_value=True))
        for each in rule.outcomes
    ]
    ends = _events("until", rule.until, charts) if rule.until else {}
    stays = charts.stays("until") if rule.until == "discharge" else {}
    screening = Screening(rule.eligible, rule.offset, charts)
    for subject, own in triggers.items():
        series = [Series(selection, events.get(subject, []), charts) for selection, events in found]
        for moment in screening.moments(subject, own, once=True):
            end = _end_event(moment.trigger, ends.get(subject, []), stays.get(subject, []))
            verdict = (
                Dropped.NO_END if end is None else _judge(rule, charts, charts[subject], moment, series, end)
            )
            if isinstance(verdict, Dropped):
                charts.tally.dropped[verdict] += 1
            else:
                yield subject, moment.at, verdict


def _events(
    part: str, what: str | Selection, charts: Charts, *, any_value: bool = False
) -> dict[int, list[Occurrence]]:
    if what == "admission":
        return {subject: [stay.admission for stay in stays] for subject, stays in charts.stays(part).items()}
    if what == "discharge":
        return charts.discharges(part)
    selection = what if isinstance(what, Selection) else _DEATHS
    found = charts.find(part, selection)
    if any_value:
        return found
    return {
        subject: Series(selection, each, charts).meeting(NO_TIME, NEVER, NEVER)
        for subject, each in found.items()
    }


def _end_event(trigger: Occurrence, ends: Sequence[Occurrence], stays: Sequence[Stay]) -> int | None:
    """The time of the next `until` event; NEVER if none comes; None if a stay's end was left out."""
    begun = [stay for stay in stays if stay.admission.time <= trigger.time]
    if begun and begun[-1].end == NO_TIME:
        return NEVER if len(begun) == len(stays) else None
    if begun and trigger.time <= begun[-1].end:
        return begun[-1].end
    return next((end.time for end in ends if end.time >= trigger.time), NEVER)


def _judge(
    rule: OutcomeRule, charts: Charts, chart: Chart, moment: Moment, series: Sequence[Series], end_event: int
) -> int | Dropped:
    origin = moment.origin

    def meeting(start: int, end: int) -> list[Occurrence]:
        return [found for each in series for found in each.meeting(start, end, origin)]

    opens = origin + (micros(rule.after) if charts.as_published else rule.delay)
    closes = origin + micros(rule.within) if rule.within else NEVER
    # A stay is over at death, whenever the discharge is entered.
    end_event = min(end_event, chart.death) if rule.until == "discharge" else end_event
    if end_event < opens:
        return Dropped.ENDED
    if rule.first_only and meeting(NO_TIME, origin):
        return Dropped.AFTER_OUTCOME
    if (rule.gap or rule.first_only) and not charts.as_published and meeting(origin + 1, opens - 1):
        return Dropped.IN_GAP
    observed_to = moment.period.end if moment.period else NEVER
    # A death counts even after the observation period. An event with only a date counts on the last day.
    within_reach = [
        each.time
        for each in meeting(opens, min(closes, end_of_day(end_event)))
        if earliest(each.time) <= end_event and (each.time <= observed_to or each.time == chart.death)
    ]
    if any(earliest(time) > origin or time == chart.death or charts.as_published for time in within_reach):
        return 1
    if within_reach:
        return Dropped.UNORDERED
    closes = min(closes, end_event)
    if rule.keep_censored:
        return 0
    if chart.death < closes:
        return Dropped.DIED
    if (observed_to if moment.period else chart.last_event) < closes:
        return Dropped.CENSORED
    return 0 if all(each.is_tested(opens, closes, origin) for each in series) else Dropped.UNTESTED
