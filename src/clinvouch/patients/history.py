"""What was known about one patient at one moment. Only `gate` makes a `History`."""

import hashlib
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import DAY, LAST_SECOND, NO_TIME, YEAR, to_datetime, to_ticks
from clinvouch.patients.codes import BIRTH, DEATH, sex_of
from clinvouch.patients.glossary import Term

Positions = NDArray[np.intp]


@lru_cache(maxsize=1 << 17)
def stable_key(*parts: str) -> int:
    """A 56-bit number for a name, the same in every process."""
    return int.from_bytes(hashlib.blake2b("\0".join(parts).encode(), digest_size=7).digest())


@dataclass(frozen=True)
class Concept:
    """What events have in common once their times and numbers are set aside.

    A numeric concept is an *indicator*. The unit is part of it, so one series never mixes units.
    """

    code: str
    term: Term
    numeric: bool
    unit: str
    text: str

    @cached_property
    def key(self) -> int:
        return stable_key(self.code, self.unit, self.text, "number" if self.numeric else "")


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    """`E` and the event's place in the history, from 1."""
    time: datetime | None
    """None for a static fact. An event with a date and no time is at 23:59:59."""
    code: str
    kind: str
    description: str
    value: float | None
    unit: str
    text: str

    @property
    def when(self) -> str:
        if self.time is None:
            return "static"
        date_only = to_ticks(self.time) % DAY == LAST_SECOND or self.code == BIRTH
        return self.time.date().isoformat() if date_only else self.time.isoformat(" ", "minutes")

    @property
    def result(self) -> str:
        if self.value is None:
            return self.text
        number = f"{self.value:g} {self.unit}".strip()
        return f"{self.text} ({number})" if self.text else number

    @property
    def name(self) -> str:
        return " - ".join(filter(None, [self.kind, self.description]))

    @property
    def what(self) -> str:
        return f"{self.name} (value: {self.result})" if self.result else self.name

    def __str__(self) -> str:
        return f"{self.id} [{self.when}] {self.what}"


@dataclass(frozen=True, eq=False)
class History:
    """The visible events in time order, static facts first. It holds no trace of any other event."""

    subject_id: int
    at: int
    concepts: NDArray[Any]
    """Each visible `Concept` once, in the order of their codes."""
    concept: Positions
    """For each event, its place in `concepts`."""
    time: NDArray[np.int64]
    value: NDArray[np.float32]
    """NaN for an event that has no number."""
    wording: NDArray[Any]
    """The words beside a number, such as `Forgets limitations` for 15 on a scale. Mostly empty."""

    def __len__(self) -> int:
        return len(self.time)

    @property
    def prediction_time(self) -> datetime:
        return to_datetime(self.at)

    @cached_property
    def is_dated(self) -> NDArray[np.bool_]:
        """False for the static facts and the birth, which describe the person and not their care."""
        return np.asarray((self.time != NO_TIME) & ~self._is_birth)

    @cached_property
    def dated(self) -> Positions:
        return np.flatnonzero(self.is_dated)

    @property
    def has_begun(self) -> bool:
        """False before the first event that has a time, which is usually the birth."""
        return bool(len(self) and self.time[-1] != NO_TIME)

    @property
    def is_after_death(self) -> bool:
        return any(concept.code == DEATH for concept in self.concepts)

    @cached_property
    def profile(self) -> tuple[Event, ...]:
        return self.events(np.flatnonzero(~self.is_dated))

    @cached_property
    def birth(self) -> Positions:
        return np.flatnonzero(self._is_birth & (self.time != NO_TIME))[:1]

    @property
    def age(self) -> float | None:
        return float(self.at - self.time[self.birth[0]]) / YEAR if len(self.birth) else None

    @cached_property
    def sex_events(self) -> Positions:
        return np.flatnonzero(self._each(lambda concept: bool(sex_of(concept.code))))

    @property
    def sex(self) -> str | None:
        return sex_of(self.concepts[self.concept[self.sex_events[-1]]].code) if len(self.sex_events) else None

    @cached_property
    def latest(self) -> Positions:
        """For each concept, the position of its last event."""
        latest = np.zeros(len(self.concepts), np.intp)
        np.maximum.at(latest, self.concept, np.arange(len(self)))
        return latest

    @cached_property
    def _is_birth(self) -> NDArray[np.bool_]:
        return self._each(lambda concept: concept.code == BIRTH)

    def _each(self, test: Callable[[Concept], bool]) -> NDArray[np.bool_]:
        """For each event, whether its concept passes."""
        return np.fromiter(map(test, self.concepts), bool, len(self.concepts))[self.concept]

    def where(self, wanted: Callable[[Concept], bool]) -> Positions:
        """The dated events of the concepts that are wanted."""
        return np.flatnonzero(self._each(wanted) & self.is_dated)

    def events(self, positions: Iterable[int]) -> tuple[Event, ...]:
        chosen = np.fromiter(positions, np.intp)
        time = self.time[chosen]
        moments = np.where(time == NO_TIME, np.datetime64("NaT", "us"), time.view("datetime64[us]")).tolist()
        columns = chosen.tolist(), moments, self.concepts[self.concept[chosen]], self.value[chosen]
        return tuple(map(_event, *columns, self.wording[chosen]))

    def find(self, ids: Iterable[str]) -> tuple[Event, ...]:
        """The events with these ids, each once, in time order."""
        return self.events(sorted({int(event_id[1:]) - 1 for event_id in ids}))


def _event(position: int, time: datetime | None, concept: Concept, number: np.float32, wording: str) -> Event:
    # The shortest decimal that gives this float32: 78.8, not 78.80000305.
    value = float(str(number)) if concept.numeric else None
    event_id, term = sys.intern(f"E{position + 1}"), concept.term
    text = wording if concept.numeric else concept.text
    return Event(event_id, time, concept.code, term.kind, term.description, value, concept.unit, text)
