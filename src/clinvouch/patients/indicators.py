"""A numeric series as a clinician reads it: the latest value, how unusual it is, and its trend."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import DAY
from clinvouch.patients.history import Concept, Event, History, Positions
from clinvouch.patients.reference_ranges import ReferenceRange, reference_range

Trend = Literal["rising", "falling", "steady", "single"]
Flag = Literal["low", "normal", "high"]

_ADULT = 18
_STEADY_SHARE = 0.05
_STEADY_SHARE_OF_RANGE = 0.4
_RECENT = 3 * DAY
_HALF_LIFE = 14 * DAY
_SPIKES = 0.08
_PAST_WEIGHT = 0.6
_NOTABLY_WORSE = 0.3


@dataclass(frozen=True, slots=True)
class Indicator:
    """The latest values of one test in one unit."""

    name: str
    code: str
    unit: str
    similarity: float
    count: int
    """All its visible values, of which `values` are the last."""
    trend: Trend
    values: tuple[Event, ...]
    flag: Flag | None = None
    """Of the last value. None where the usual range is not known."""
    usual: str = ""
    worst: Event | None = None
    """A value of the 3 days before the last that was notably further from the usual range."""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def cited(self) -> tuple[Event, ...]:
        """The events that `summary` speaks of."""
        start = self.values[0] if self.trend in ("rising", "falling") else None
        return tuple(dict.fromkeys(filter(None, [self.worst, start, self.values[-1]])))

    @property
    def summary(self) -> str:
        """`Lactate 18 mmol/L, high (usual 0.5 to 2), rising from 6.1 over 12 hours`."""
        first, last = self.values[0], self.values[-1]
        parts = [f"{last.description or last.kind} {last.result}"]
        if self.flag:
            parts.append("normal" if self.flag == "normal" else f"{self.flag} (usual {self.usual})")
        moves = self.trend in ("rising", "falling")
        if moves and first.time and last.time:
            parts.append(f"{self.trend} from {first.value:g} over {_in_words(last.time - first.time)}")
        elif self.trend == "steady":
            parts.append("steady")
        if self.worst and not (moves and self.worst.value == first.value):
            parts.append(f"worst lately {self.worst.value:g}")
        return ", ".join(parts)


class Series:
    """The dated values of the numeric concept at one place of a history."""

    def __init__(self, history: History, place: int) -> None:
        self._history, self._place = history, place
        self.concept: Concept = history.concepts[place]
        is_child = history.age is not None and history.age < _ADULT
        self.range: ReferenceRange | None = (
            None if is_child else reference_range(self.concept.term.description, self.concept.unit)
        )

    @cached_property
    def positions(self) -> Positions:
        history = self._history
        return np.flatnonzero((history.concept == self._place) & history.is_dated)

    @property
    def freshness(self) -> float:
        """1 if it was measured at the end of the record, and less as the record moves on without it."""
        time = self._history.time
        return float(np.exp2((time[self.positions[-1]] - time[-1]) / _HALF_LIFE))

    @property
    def abnormality(self) -> float:
        """The severity of the last value or of a recent one, which fades with its freshness."""
        if self.range is None:
            return 0
        last, worst, _ = self._severities
        return max(last, _PAST_WEIGHT * worst) * self.freshness

    def indicator(self, values: int, similarity: float = 0) -> Indicator:
        history, latest = self._history, self.positions[-values:]
        events, flag, worst = history.events(latest), None, None
        if self.range:
            flag = _flag(history.value[latest[-1]], self.range)
            last, severest, position = self._severities
            if severest > last + _NOTABLY_WORSE:
                # A value that was passed over as a spike is still the worst if it is among those shown.
                shown = self.range.severity(history.value[latest])
                is_recent = history.time[latest] >= history.time[latest[-1]] - _RECENT
                rival = int(np.argmax(shown * is_recent))
                worst = events[rival] if shown[rival] > severest else history.events([position])[0]
        return Indicator(
            name=events[0].name,
            code=self.concept.code,
            unit=self.concept.unit,
            similarity=similarity,
            count=len(self.positions),
            trend=_trend(history.value[latest], self.range),
            values=events,
            flag=flag,
            usual=str(self.range or ""),
            worst=worst,
        )

    @cached_property
    def _severities(self) -> tuple[float, float, int]:
        """That of the last value; and the greatest of the recent ones, with its position."""
        history, time = self._history, self._history.time[self.positions]
        recent = self.positions[time >= time[-1] - _RECENT]
        severity = self.range.severity(history.value[recent]) if self.range else np.zeros(len(recent))
        # A monitor's trace has spikes that are not the patient's.
        worst = np.argsort(severity, kind="stable")[-1 - int(_SPIKES * len(recent))]
        return float(severity[-1]), float(severity[worst]), int(recent[worst])


def _flag(value: np.float32, usual: ReferenceRange) -> Flag:
    return "low" if value < np.float32(usual.low) else "high" if value > np.float32(usual.high) else "normal"


def _trend(values: NDArray[np.float32], usual: ReferenceRange | None) -> Trend:
    """The direction of the fitted line, if the ends agree and it moves a twentieth of the values' size.

    Less is enough for what the body holds in a narrow range, such as pH.
    """
    if len(values) < 2:
        return "single"
    steps = np.arange(len(values)) - (len(values) - 1) / 2
    change = float(steps @ values / (steps @ steps)) * (len(values) - 1)
    noise = _STEADY_SHARE * float(np.abs(values).mean())
    if usual:
        noise = min(noise, _STEADY_SHARE_OF_RANGE * (usual.high - usual.low))
    if abs(change) <= noise or change * (values[-1] - values[0]) <= 0:
        return "steady"
    return "rising" if change > 0 else "falling"


def _in_words(span: timedelta) -> str:
    for unit, length in (("year", 365 * 24 * 60), ("day", 24 * 60), ("hour", 60)):
        if (count := span / timedelta(minutes=length)) >= 2:
            return f"{count:.0f} {unit}s"
    return f"{span / timedelta(minutes=1):.0f} min"
