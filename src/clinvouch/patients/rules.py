"""The rules by which a task finds its stays and labels."""

import re
from collections.abc import Mapping
from datetime import timedelta
from itertools import pairwise
from math import inf
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, model_validator

from clinvouch.patients.clock import micros
from clinvouch.patients.codes import ADMISSIONS, DISCHARGES
from clinvouch.terminology.codes import Code

_AMOUNT = re.compile(r"\s*(\d{1,6}(?:\.\d+)?)\s*([a-z]+)[\s,]*")
_LENGTHS = {
    timedelta(seconds=1): "s sec second",
    timedelta(minutes=1): "m min minute",
    timedelta(hours=1): "h hr hour",
    timedelta(days=1): "d dy day",
    timedelta(weeks=1): "w wk week",
    timedelta(days=30): "month",
    timedelta(days=365): "y yr year",
}
_UNITS = {name: length for length, names in _LENGTHS.items() for name in names.split()}
_UNITS |= {f"{name}s": length for name, length in _UNITS.items() if len(name) > 1}
_LONGEST_SPAN = timedelta(days=300 * 365)


def parse_span(text: object) -> timedelta:
    """`30 days`, `1 year` or `1d 12h`. A month is 30 days, and a year 365."""
    if isinstance(text, timedelta):
        return text
    written = text.lower() if isinstance(text, str) else ""
    amounts = _AMOUNT.findall(written)
    if not amounts or _AMOUNT.sub("", written) or any(unit not in _UNITS for _, unit in amounts):
        raise ValueError("write a number and minutes, hours, days, weeks, months or years, such as `30 days`")
    seconds = sum(float(number) * _UNITS[unit].total_seconds() for number, unit in amounts)
    if seconds > _LONGEST_SPAN.total_seconds():
        raise ValueError("write a span of at most 300 years")
    return timedelta(seconds=seconds)


Span = Annotated[timedelta, BeforeValidator(parse_span)]


def rounded(value: float) -> float:
    """Values are stored as float32, in which 5.3 is a little over 5.3."""
    return float(f"{value:.6g}")


def factor_of(units: Mapping[str, float], unit: str) -> float | None:
    return next((f for name, f in units.items() if name.casefold() == unit.strip().casefold()), None)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Change(Settings):
    """A move from the patient's own baseline. A negative `by`, or `times` under 1, is a fall."""

    by: float | None = None
    times: PositiveFloat | None = None
    within: Span
    baseline: Literal["rolling", "at_prediction"] = "rolling"
    """The lowest result (for a fall, the highest) before this one; or the last before the prediction."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if (self.by is None) == (self.times is None) or self.by == 0 or self.times == 1:
            raise ValueError("give either `by`, other than 0, or `times`, other than 1")
        return self

    @property
    def is_rise(self) -> bool:
        return (self.by or 0) > 0 or (self.times or 1) > 1

    def is_met(self, least: float, most: float, baseline: float) -> bool:
        limit = rounded(baseline * (self.times or 1) + (self.by or 0))
        return least >= limit if self.is_rise else most <= limit


class Selection(Settings):
    """Events picked by their code or by a value set and, for results, by their value."""

    codes: tuple[str, ...] = ()
    """Whole MEDS codes, in which `*` stands for any text."""
    members: frozenset[Code] = frozenset()
    """Written `value_set: FILE` or `value_set: ID` in YAML."""
    descendants: bool | None = None
    """By default, those of `codes` match and those of a value set's members do not."""
    excluding: tuple[str, ...] = ()
    """Codes that never match, with their descendants."""
    units: dict[str, PositiveFloat] = {}
    """For each unit, the factor that gives the unit of the limits."""
    at_least: float | None = None
    at_most: float | None = None
    change: tuple[Change, ...] = ()
    """A result counts if it is within the limits, or has made any of these changes."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.codes and not self.members:
            raise ValueError("give `codes`, or a `value_set` that has members")
        if self.tests_values != bool(self.units):
            raise ValueError("`units`, such as `{mg/dL: 1}`, goes with `at_least`, `at_most` or `change`")
        return self

    @property
    def tests_values(self) -> bool:
        return bool(self.change) or self.at_least is not None or self.at_most is not None

    def admits(self, least: float, most: float) -> bool:
        low, high = (
            -inf if self.at_least is None else self.at_least,
            inf if self.at_most is None else self.at_most,
        )
        return low <= least and most <= high


class PriorEvent(Selection):
    within: Span | None = None
    """How long before the prediction. By default, at any time."""


class Eligibility(Settings):
    min_age: int | None = None
    max_age: int | None = None
    observed_for: Span | None = None
    """Since the start of the observation period, or else since the first event after birth."""
    first: bool = False
    """Only the patient's first `at` event."""
    washout: Span | None = None
    """No other `at` event in this time before."""
    requires: tuple[PriorEvent, ...] = ()
    excludes: tuple[PriorEvent, ...] = ()

    def admits_age(self, age: int | None) -> bool:
        if age is None:
            return self.min_age is None and self.max_age is None
        return (self.min_age is None or age >= self.min_age) and (self.max_age is None or age <= self.max_age)


class StayRule(Settings):
    """At the end of the admission day, or `offset` after admission: will the stay last this long?"""

    kind: Literal["stay"]
    at_least: Span
    offset: Span | None = None
    eligible: Eligibility = Eligibility()

    @model_validator(mode="after")
    def _answer_is_ahead(self) -> Self:
        if self.offset and self.offset >= self.at_least:
            raise ValueError("`offset` must be less than `at_least`, or the answer is already known")
        return self


Outcome = Literal["admission", "death"] | Selection


class OutcomeRule(Settings):
    """At the end of each day with an `at` event, or `offset` after it: will the outcome follow?"""

    kind: Literal["outcome"]
    at: Literal["admission", "discharge"] | Selection
    outcome: Outcome | Annotated[tuple[Outcome, ...], Field(min_length=1)]
    """Of several, any counts."""
    after: Span = timedelta(minutes=1)
    """Outcomes before this are ignored."""
    within: Span | None = None
    first_only: bool = False
    """Make no predictions once the outcome has occurred."""
    keep_censored: bool = False
    """Count a record that ends before the window does as negative, and do not drop it."""
    offset: Span | None = None
    gap: Span | None = None
    """The window opens this long after the prediction. A patient whose outcome comes sooner is dropped."""
    until: Literal["discharge"] | Selection | None = None
    """The window closes at the next such event, if that is sooner than `within`."""
    eligible: Eligibility = Eligibility()
    most_censored: float = Field(0.5, ge=0, le=1)
    """The largest share of the negatives that may be dropped for lack of follow-up."""

    @model_validator(mode="after")
    def _window_is_ahead(self) -> Self:
        if self.within is None and self.until is None:
            raise ValueError("say when the window closes, with `within` or `until`")
        if self.gap and "after" in self.model_fields_set:
            raise ValueError("give `gap` or `after`, and not both")
        if not self.after or (self.within is not None and self.delay > micros(self.within)):
            raise ValueError("`after` must be more than zero, and it and `gap` no more than `within`")
        return self

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return self.outcome if isinstance(self.outcome, tuple) else (self.outcome,)

    @property
    def selected_outcomes(self) -> list[Selection]:
        return [each for each in self.outcomes if isinstance(each, Selection)]

    @property
    def delay(self) -> int:
        """From the prediction to the first microsecond of the window."""
        return (
            micros(self.after) if "after" in self.model_fields_set else micros(self.gap or timedelta(0)) + 1
        )


class ResultRule(Settings):
    """One minute before each result of a test: in which range will it be?"""

    kind: Literal["result"]
    test: Selection
    units: dict[str, PositiveFloat] = Field(min_length=1)
    """For each unit, the factor that gives the unit of the thresholds. Other units are dropped."""
    below: tuple[float, ...] = ()
    """Falling thresholds. The class is the number of them that the result is under."""
    above: tuple[float, ...] = ()
    """Rising thresholds. The class is the number of them that the result is over."""

    @model_validator(mode="after")
    def _one_direction(self) -> Self:
        in_order = all(a < b for a, b in pairwise(self.above or self.below[::-1]))
        if bool(self.below) == bool(self.above) or not in_order:
            raise ValueError("give either `below` with falling thresholds or `above` with rising ones")
        if self.test.tests_values:
            raise ValueError("`test` picks codes. The thresholds go in `below` or `above`")
        return self

    def factor(self, unit: str) -> float | None:
        return factor_of(self.units, unit)

    def class_of(self, value: float) -> int:
        value = rounded(value)
        return sum(value < limit for limit in self.below) + sum(value > limit for limit in self.above)


class Stays(Settings):
    """From an admission to its `end`, else to the discharge with its `hadm_id`, else to the next one."""

    admission: tuple[str, ...] = ADMISSIONS
    discharge: tuple[str, ...] = DISCHARGES
