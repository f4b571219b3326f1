"""The one place that decides what is visible at a prediction time.

Evidence, features and prompts are computed from a `History`, and only `Record.before` makes one. It lets
through a row's time, code, value, unit and text. End times and all other columns stay behind.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import DAY, LAST_SECOND, NEVER, NO_TIME
from clinvouch.patients.codes import BIRTH, DEATH, family_of, unit_in
from clinvouch.patients.glossary import Glossary
from clinvouch.patients.history import Concept, History, Positions
from clinvouch.patients.shards import Shard

_NUMBER = re.compile(r"\s*-?\d{1,9}(\.\d+)?\s*")
_LONGEST_TEXT = 300


@dataclass(frozen=True, slots=True)
class Stamping:
    """How a family of codes is stamped across the dataset.

    These are times and not flags, so that a prediction can ask what the data up to its own moment shows.
    Otherwise one later event could change how the earlier ones are read.
    """

    first_dated: int = NEVER
    """From then on, a null time in this family is a missing time and not a static fact."""
    first_timed: int = NEVER
    """The first stamp other than midnight. Until then, midnight stands for a date with no time."""

    def merge(self, other: "Stamping") -> "Stamping":
        return Stamping(min(self.first_dated, other.first_dated), min(self.first_timed, other.first_timed))


# A birth precedes all else that day. Dates of death come from registries, even where others have a time.
FIXED_STAMPING = {BIRTH: Stamping(NEVER, NO_TIME), DEATH: Stamping(NO_TIME, NEVER)}


def _storage_times(shard: Shard, rows: Positions | slice) -> NDArray[np.int64]:
    if shard.stored is None:
        return np.full(len(shard.time[rows]), NO_TIME)
    return late_if_midnight(shard.stored[rows])


def late_if_midnight(times: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(times % DAY == 0, times + LAST_SECOND, times)


def survey_stamping(shard: Shard) -> dict[str, Stamping]:
    dated = shard.time != NO_TIME
    known = np.maximum(late_if_midnight(shard.time), _storage_times(shard, slice(None)))
    families, family_of_code = np.unique([family_of(code) for code in shard.code.values], return_inverse=True)
    family = family_of_code[shard.code.index]

    def first(rows: NDArray[np.bool_]) -> list[int]:
        earliest = np.full(len(families), NEVER)
        np.minimum.at(earliest, family, np.where(rows, known, NEVER))
        return list(earliest.tolist())

    stampings = map(Stamping, first(dated), first(dated & (shard.time % DAY != 0)))
    return dict(zip(families.tolist(), stampings, strict=True))


@dataclass(frozen=True, slots=True)
class _Ordered:
    concept: Positions
    time: NDArray[np.int64]
    value: NDArray[np.float32]
    stored: NDArray[np.int64]


@dataclass(eq=False)
class Record:
    """Everything about one patient, the future included. Nothing but `before` reads it."""

    subject_id: int
    _concepts: NDArray[Any]
    _rows: _Ordered
    _first_dated: NDArray[np.int64]
    _first_timed: NDArray[np.int64]

    def __post_init__(self) -> None:
        self._orders: dict[bytes, _Ordered] = {}

    def before(self, at: int) -> History:
        """The events that had happened, and been stored, at or before `at`."""
        rows = self._ordered(self._first_timed > at)
        past = slice(np.searchsorted(rows.time, at, side="right"))
        concept, time = rows.concept[past], rows.time[past]
        time_is_missing = (time == NO_TIME) & (self._first_dated <= at)[concept]
        visible = (rows.stored[past] <= at) & ~time_is_missing
        concept = concept[visible]
        present = np.bincount(concept, minlength=len(self._concepts)) > 0
        renumbered = (np.cumsum(present) - 1)[concept]
        return History(
            self.subject_id, at, self._concepts[present], renumbered, time[visible], rows.value[past][visible]
        )

    def _ordered(self, date_only: NDArray[np.bool_]) -> _Ordered:
        """The rows by time, with ties in an order that owes nothing to the file's."""
        if (key := date_only.tobytes()) not in self._orders:
            rows = self._rows
            time = np.where(date_only[rows.concept], late_if_midnight(rows.time), rows.time)
            order = np.lexsort((rows.value, rows.concept, time))
            self._orders[key] = _Ordered(
                rows.concept[order], time[order], rows.value[order], rows.stored[order]
            )
        return self._orders[key]


class RecordReader:
    """Makes the records of one shard."""

    def __init__(self, shard: Shard, stamping: Mapping[str, Stamping], glossary: Glossary) -> None:
        self._shard, self._stamping, self._glossary = shard, {**stamping, **FIXED_STAMPING}, glossary

    def records(self, subjects: Iterable[int]) -> Iterator[Record]:
        wanted = np.flatnonzero(np.isin(self._shard.subject, list(subjects)))
        return (self._record(subject, rows) for subject, rows in self._shard.by_subject(wanted))

    @cached_property
    def _number_in_text(self) -> NDArray[np.float32]:
        """Some sources keep plain numbers, such as weights, in the text column."""
        return np.array([t if _NUMBER.fullmatch(t) else "nan" for t in self._shard.text.values], np.float32)

    def _record(self, subject: int, rows: Positions) -> Record:
        shard = self._shard
        value = shard.value[rows]
        value = np.where(np.isnan(value), self._number_in_text[shard.text.index[rows]], value)
        # A number makes the text beside it redundant, so "numeric" takes the place after the last text.
        numeric = len(shard.text.values)
        shape = (len(shard.code.values), len(shard.unit.values), numeric + 1)
        text = np.where(np.isnan(value), shard.text.index[rows], numeric)
        keys = np.ravel_multi_index((shard.code.index[rows], shard.unit.index[rows], text), shape)
        distinct, key_of_row = np.unique(keys, return_inverse=True)
        spellings = [
            self._spell(*triple) for triple in np.transpose(np.unravel_index(distinct, shape)).tolist()
        ]
        place = {spelling: number for number, spelling in enumerate(sorted(set(spellings)))}
        terms = self._glossary.terms({code for code, *_ in place})
        stampings = [self._stamping.get(family_of(code), Stamping()) for code, *_ in place]
        concept = np.array([place[spelling] for spelling in spellings])[key_of_row]
        return Record(
            subject,
            np.array([Concept(spelling[0], terms[spelling[0]], *spelling[1:]) for spelling in place], object),
            _Ordered(concept, shard.time[rows], value, _storage_times(shard, rows)),
            np.array([stamping.first_dated for stamping in stampings]),
            np.array([stamping.first_timed for stamping in stampings]),
        )

    def _spell(self, code: int, unit: int, text: int) -> tuple[str, bool, str, str]:
        shard = self._shard
        name = shard.code.values[code]
        if text == len(shard.text.values):
            return name, True, shard.unit.values[unit].strip() or unit_in(name), ""
        words = " ".join(shard.text.values[text].split())
        return name, False, "", words if len(words) <= _LONGEST_TEXT else f"{words[:_LONGEST_TEXT]}…"
