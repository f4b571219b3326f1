"""A few dozen named numbers that sum up a history for a task."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from math import log1p, nan
from typing import Literal, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import DAY, HOUR, NEVER
from clinvouch.patients.glossary import Glossary
from clinvouch.patients.history import History, Positions
from clinvouch.patients.matching import Matcher
from clinvouch.patients.rules import ResultRule
from clinvouch.patients.tasks import Task

About = Literal["age", "sex", "admissions", "target"]

_WINDOWS = {
    "the last day": 1,
    "the last week": 7,
    "the last 90 days": 90,
    "the last year": 365,
    "the whole record": 100_000,
}
_EDGE_SHARE = 0.08
_NO_EVENTS = np.zeros(0, np.intp)


@dataclass(frozen=True, slots=True)
class Fact:
    name: str
    value: float
    """NaN where the record does not say."""
    events: Positions
    scale: Callable[[float], float] = log1p
    """From the value to what the model sees. Most facts are counts and spans, which are skewed."""
    about: About | None = None
    """None for a fact about the record and not the patient. `target` is the task's own test or outcome."""


class Summariser:
    """Gives the same facts, in the same order, for every history."""

    def __init__(self, task: Task, glossary: Glossary) -> None:
        self._rule = rule = task.label
        self._is_admission = cache(lambda code: glossary.is_a(code, task.stays.admission))
        self._is_discharge = cache(lambda code: glossary.is_a(code, task.stays.discharge))
        targets = [rule.test] if isinstance(rule, ResultRule) else getattr(rule, "selected_outcomes", [])
        matchers = [Matcher(target, glossary) for target in targets]
        self._is_target = cache(lambda code: any(matcher.picks(code) for matcher in matchers))

    def facts(self, history: History) -> list[Fact]:
        admissions = history.where(lambda concept: self._is_admission(concept.code))
        discharges = history.where(lambda concept: self._is_discharge(concept.code))
        facts = [
            *_person(history),
            *_activity(history),
            *_about("admissions", _occurrences(history, admissions, "admission")),
        ]
        facts.append(_days_since("Days since the last discharge", history, discharges[-1:]))
        targets = history.where(lambda concept: self._is_target(concept.code))
        if isinstance(self._rule, ResultRule):
            return [*facts, *_about("target", _results(history, targets, admissions, self._rule))]
        return [*facts, *_about("target", _occurrences(history, targets, "outcome event"))]


def _about(about: About, facts: Iterable[Fact]) -> Iterator[Fact]:
    return (replace(fact, about=about) for fact in facts)


def _person(history: History) -> Iterator[Fact]:
    yield Fact("Age", nan if history.age is None else history.age // 1, history.birth, float, "age")
    yield Fact(
        "Male", nan if history.sex is None else history.sex == "male", history.sex_events, float, "sex"
    )


def _activity(history: History) -> Iterator[Fact]:
    dated = history.dated
    time = history.time[dated]
    for name, days in _WINDOWS.items():
        start = np.searchsorted(time, history.at - days * DAY)
        recent = dated[start:]
        yield Fact(f"Events in {name}", len(recent), recent)
        yield Fact(
            f"Kinds of event in {name}", int(np.count_nonzero(np.bincount(history.concept[recent]))), recent
        )
        yield Fact(
            f"Days with events in {name}",
            int(np.count_nonzero(np.diff(time[start:] // DAY, prepend=NEVER))),
            recent,
        )
    yield _days_since("Days since the first event", history, dated[:1])
    yield _days_since("Days since the last event", history, dated[-1:])
    yield Fact("Hour of the day", history.at % DAY // HOUR, _NO_EVENTS, scale=float)


def _occurrences(history: History, events: Positions, noun: str) -> Iterator[Fact]:
    for name, days in _WINDOWS.items():
        recent = events[history.time[events] >= history.at - days * DAY]
        yield Fact(f"{noun.capitalize()}s in {name}", len(recent), recent)
    yield _days_since(f"Days since the last {noun}", history, events[-1:])
    yield _days_since(f"Days since the {noun} before the last", history, events[-2:-1])


def _results(history: History, events: Positions, admissions: Positions, rule: ResultRule) -> Iterator[Fact]:
    """The test's own past, in the unit of the task's thresholds."""
    events = events[~np.isnan(history.value[events])]
    factors = np.array(
        [rule.factor(concept.unit) or nan for concept in history.concepts[history.concept[events]]]
    )
    events, values = events[~np.isnan(factors)], (history.value[events] * factors)[~np.isnan(factors)]

    def over(
        name: str, count: int, statistic: Callable[[NDArray[np.float64]], SupportsFloat], needs: int = 1
    ) -> Fact:
        value = statistic(values[-count:]) if len(values) >= needs else nan
        return Fact(name, float(value), events[-count:], scale=float)

    yield over("Last result", 1, np.mean)
    yield over("Mean of the last 3 results", 3, np.mean)
    yield over("Mean of the last 10 results", 10, np.mean)
    yield over("Lowest of the last 5 results", 5, np.min)
    yield over("Highest of the last 5 results", 5, np.max)
    yield over("Change between the last 2 results", 2, _change, needs=2)
    yield over("Change over the last 5 results", 5, _change, needs=2)
    yield over("Spread of the last 10 results", 10, np.std, needs=2)
    limits = np.array(rule.below or rule.above)
    # A class turns on which side of a threshold the result lies, however far. This gives that a soft edge.
    softness = np.abs(limits).mean() * _EDGE_SHARE or 1
    for name, count in [("Last result", 1), ("Mean of the last 3 results", 3)]:
        gaps = values[-count:].mean() - limits if len(values) else limits * nan
        for limit, gap in zip(limits, gaps, strict=True):
            yield Fact(f"{name} less {limit:g}", gap, events[-count:], lambda gap: np.tanh(gap / softness))
    for count in (3, 10):
        yield over(
            f"Last result less the mean of the last {count}", count, lambda last: last[-1] - last.mean()
        )
    yield Fact("Earlier results", len(events), events)
    hours = (history.at - history.time[events[-1]]) / HOUR if len(events) else nan
    yield Fact("Hours since the last result", hours, events[-1:])
    this_stay = events[events > admissions[-1]] if len(admissions) else _NO_EVENTS
    yield Fact("Results since the last admission", len(this_stay), this_stay)


def _change(values: NDArray[np.float64]) -> float:
    return float(values[-1] - values[0])


def _days_since(name: str, history: History, event: Positions) -> Fact:
    return Fact(name, (history.at - history.time[event[0]]) / DAY if len(event) else nan, event)
