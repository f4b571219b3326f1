"""The one place that decides what is visible at a prediction time.

Evidence, features and prompts are computed from a `History`, and only `Record.before` makes one. It lets
through a row's time, code, value, unit and text. End times and all other columns stay behind.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import DAY, NEVER, NO_TIME, late_if_midnight
from clinvouch.patients.codes import is_static, unit_in
from clinvouch.patients.glossary import Glossary, Term
from clinvouch.patients.history import Concept, History, Positions, stable_key
from clinvouch.patients.shards import Shard
from clinvouch.patients.stamping import Stamping

K = TypeVar("K")
V = TypeVar("V")

_NUMBER = re.compile(r"\s*-?\d{1,9}(\.\d+)?\s*")
_WORDED = re.compile(r"\s*[^\W\d_]{2}")
_NO_TERM = Term("", "", "", "none")
_LONGEST_TEXT = 300


@dataclass(frozen=True, slots=True)
class _Ordered:
    concept: Positions
    time: NDArray[np.int64]
    value: NDArray[np.float32]
    stored: NDArray[np.int64]
    wording: Positions
    """For each row, a place in the shard's wordings, which are in alphabetical order."""


@dataclass(frozen=True, slots=True)
class Inventory:
    """What kinds of event some patients have, under the keys that models know them by."""

    subjects: int
    code_keys: NDArray[np.int64]
    concept_keys: NDArray[np.int64]


@dataclass(eq=False)
class Record:
    """Everything about one patient, the future included. Nothing but `before` reads it."""

    subject_id: int
    _concepts: NDArray[Any]
    _rows: _Ordered
    _timed_from: NDArray[np.int64]
    _wordings: NDArray[Any]
    _last_order: tuple[bytes, _Ordered] | None = None

    def before(self, at: int) -> History:
        """The events that had happened, and been stored, at or before `at`."""
        rows = self._ordered(self._timed_from > at)
        past = slice(np.searchsorted(rows.time, at, side="right"))
        concept, time, visible = rows.concept[past], rows.time[past], rows.stored[past] <= at
        concept = concept[visible]
        present = np.bincount(concept, minlength=len(self._concepts)) > 0
        renumbered = (np.cumsum(present) - 1)[concept]
        value, wording = rows.value[past][visible], self._wordings[rows.wording[past][visible]]
        return History(
            self.subject_id, at, self._concepts[present], renumbered, time[visible], value, wording
        )

    def _ordered(self, date_only: NDArray[np.bool_]) -> _Ordered:
        """The rows by time, with ties in an order that owes nothing to the file's."""
        key, last, rows = date_only.tobytes(), self._last_order, self._rows
        if last is None or last[0] != key:
            time = np.where(date_only[rows.concept], late_if_midnight(rows.time), rows.time)
            order = np.lexsort((rows.wording, rows.value, rows.concept, time))
            ordered = _Ordered(
                rows.concept[order], time[order], rows.value[order], rows.stored[order], rows.wording[order]
            )
            last = self._last_order = key, ordered
        return last[1]


class _Spelling(NamedTuple):
    code: str
    numeric: bool
    unit: str
    text: str


class RecordReader:
    """Makes the records of one shard."""

    def __init__(self, shard: Shard, stamping: Stamping, glossary: Glossary) -> None:
        self._shard, self._stamping, self._glossary = shard, stamping, glossary
        # Text beside a number is no part of its concept, so "numeric" takes the place after the last text.
        self._shape = (len(shard.code.values), len(shard.unit.values), len(shard.text.values) + 1)
        # A shard's patients have most of their concepts in common.
        self._spellings: dict[int, _Spelling] = {}
        self._concepts: dict[_Spelling, tuple[Concept, bool, int]] = {}

    def records(self, subjects: Iterable[int]) -> Iterator[Record]:
        wanted = np.flatnonzero(np.isin(self._shard.subject, list(subjects)))
        return (self._record(subject, rows) for subject, rows in self._shard.by_subject(wanted))

    @cached_property
    def _number_in_text(self) -> NDArray[np.float32]:
        """Some sources keep plain numbers, such as weights, in the text column."""
        return np.array([t if _NUMBER.fullmatch(t) else "nan" for t in self._shard.text.values], np.float32)

    @cached_property
    def _wordings(self) -> tuple[NDArray[Any], Positions]:
        """The words that may stand beside a number, as on a scale, and each text's place among them."""
        words = [_tidied(text) if _WORDED.match(text) else "" for text in self._shard.text.values]
        return np.unique(np.array(words, object), return_inverse=True)

    def inventory(self) -> Inventory:
        distinct = np.unique(self._keys(np.arange(len(self._shard.time)))[1])
        concepts = [
            Concept(each.code, _NO_TERM, each.numeric, each.unit, each.text)
            for each in set(map(self._spell, distinct.tolist()))
        ]
        return Inventory(
            len(self._shard.subjects()),
            np.array([stable_key(code) for code in {concept.code for concept in concepts}], np.int64),
            np.array([concept.key for concept in concepts], np.int64),
        )

    def _keys(self, rows: Positions) -> tuple[NDArray[np.float32], Positions]:
        """Each row's value, and a number for its code, unit and text."""
        shard = self._shard
        value = shard.value[rows]
        value = np.where(np.isnan(value), self._number_in_text[shard.text.index[rows]], value)
        text = np.where(np.isnan(value), shard.text.index[rows], len(shard.text.values))
        return value, np.ravel_multi_index(
            (shard.code.index[rows], shard.unit.index[rows], text), self._shape
        )

    def _record(self, subject: int, rows: Positions) -> Record:
        shard, (wordings, wording_of_text) = self._shard, self._wordings
        value, keys = self._keys(rows)
        distinct, key_of_row = np.unique(keys, return_inverse=True)
        spellings = _through(self._spellings, self._spell, distinct.tolist())
        place = {spelling: number for number, spelling in enumerate(sorted(set(spellings)))}
        concept = np.array([place[spelling] for spelling in spellings])[key_of_row]
        concepts, static, timed_from = zip(*_through(self._concepts, self._describe, place), strict=True)
        time, stored = shard.time[rows], NO_TIME if shard.stored is None else shard.stored[rows]
        # An event with no time may have come at any, so no prediction can be shown it.
        undated = (time == NO_TIME) & ~np.array(static)[concept]
        return Record(
            subject,
            np.fromiter(concepts, object),
            _Ordered(
                concept,
                time,
                value,
                np.where(undated, NEVER, stored),
                wording_of_text[shard.text.index[rows]],
            ),
            # Only a concept that has a midnight can change the order of the rows.
            np.where(np.bincount(concept, time % DAY == 0) > 0, timed_from, NO_TIME),
            wordings,
        )

    def _spell(self, key: int) -> _Spelling:
        shard, (code, unit, text) = self._shard, np.unravel_index(key, self._shape)
        name = shard.code.values[code]
        if text == len(shard.text.values):
            return _Spelling(name, True, shard.unit.values[unit].strip() or unit_in(name), "")
        return _Spelling(name, False, "", _tidied(shard.text.values[text]))

    def _describe(self, spelling: _Spelling) -> tuple[Concept, bool, int]:
        code, numeric, unit, text = spelling
        concept = Concept(code, self._glossary.term(code), numeric, unit, text)
        return concept, is_static(code), self._stamping.timed_from(code)


def _tidied(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= _LONGEST_TEXT else f"{words[:_LONGEST_TEXT]}…"


def _through(known: dict[K, V], make: Callable[[K], V], keys: Collection[K]) -> list[V]:
    """A cache around a method would form a cycle, which keeps the shard in memory after its use."""
    known.update({key: make(key) for key in keys if key not in known})
    return [known[key] for key in keys]
