"""Whole records of one shard, as the label rules need them: stays, deaths, follow-up and chosen events."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.clock import DAY, LAST_SECOND, NEVER, NO_TIME, late_if_midnight
from clinvouch.patients.codes import BIRTH, DEATH, is_static, matches, source_of, unit_in
from clinvouch.patients.dataset import Dataset
from clinvouch.patients.history import Positions
from clinvouch.patients.labelling.attrition import Dropped, Tally
from clinvouch.patients.matching import Matcher
from clinvouch.patients.periods import Period
from clinvouch.patients.rules import Selection, Stays
from clinvouch.patients.shards import Shard

_END_COLUMNS = ("end", "end_time")
_BOUND = re.compile(r"\s*([<>])(=?)\s*(-?\d*\.?\d+)\s*(.*)", re.DOTALL)
_JUST_PAST = 1e-4


class Occurrence(NamedTuple):
    time: int
    """23:59:59 for an event that has only a date."""
    known: int
    """When a prediction first sees it."""
    row: int


class Stay(NamedTuple):
    admission: Occurrence
    start: int
    """As it is stamped."""
    end: int
    """NO_TIME if the record does not say."""


class Result(NamedTuple):
    """The least and most that a result can be: the same for a number, and apart for a bound such as <7."""

    least: float
    most: float
    unit: str


@dataclass(frozen=True, slots=True)
class Chart:
    birth: int | None
    first_event: int
    """Besides the birth."""
    last_event: int
    death: int
    """NEVER for a patient who is not known to have died."""
    dead_from: int
    """The earliest that the death can have been, if it has only a date."""
    periods: Sequence[Period]


class Charts:
    """`as_published` reads a record as EHRSHOT does: exact codes, no deaths or periods, stays not joined."""

    def __init__(
        self, shard: Shard, dataset: Dataset, stays: Stays, tally: Tally, *, as_published: bool
    ) -> None:
        self.shard, self.tally, self.as_published = shard, tally, as_published
        self._dataset, self._stay_codes = dataset, stays

    def __getitem__(self, subject: int) -> Chart:
        return self._charts[subject]

    def find(self, part: str, selection: Selection, *, static: bool = False) -> dict[int, list[Occurrence]]:
        """Each subject's dated events with the selection's codes, in order. `part` names it in the tally.

        With `static`, facts that hold from birth, such as sex, come first, at NO_TIME.
        """
        shard, glossary = self.shard, self._dataset.glossary
        matcher = Matcher(selection, glossary, exact=self.as_published)
        places = defaultdict[str, list[int]](list, {name: [] for name in matcher.names})
        for place, code in enumerate(shard.code.values):
            for name in matcher.names_for(code):
                places[name].append(place)
        rows = np.flatnonzero(
            np.isin(shard.code.index, [place for each in places.values() for place in each])
        )
        for name, wanted in places.items():
            self._count(part, name, rows[np.isin(shard.code.index[rows], wanted)])
        self.tally.uncovered |= matcher.uncovered(shard.code.values)
        if not static:
            return self._occurrences(self._dated(part, rows))
        undated = rows[shard.time[rows] == NO_TIME].tolist()
        facts = [row for row in undated if is_static(shard.code.values[shard.code.index[row]])]
        found = self._occurrences(self._dated(part, np.setdiff1d(rows, facts)))
        for row in facts:
            found.setdefault(int(shard.subject[row]), []).insert(0, Occurrence(NO_TIME, NO_TIME, row))
        return found

    def result(self, row: int) -> Result:
        shard = self.shard
        unit = shard.unit.values[shard.unit.index[row]] or unit_in(shard.code.values[shard.code.index[row]])
        if not np.isnan(value := float(shard.value[row])) or self.as_published:
            return Result(value, value, unit)
        if not (bound := _BOUND.fullmatch(shard.text.values[shard.text.index[row]])):
            return Result(nan, nan, unit)
        sign, or_equal, number, written_unit = bound.groups()
        limit = float(number)
        margin = 0 if or_equal else _JUST_PAST * (abs(limit) or 1)
        least, most = (-inf, limit - margin) if sign == "<" else (limit + margin, inf)
        return Result(least, most, unit or written_unit)

    def stays(self, part: str) -> dict[int, list[Stay]]:
        """Each subject's stays in order. For the part `at`, those that are dropped or joined are tallied."""
        admissions = self._stay_rows(self._stay_codes.admission)
        self._count(part, "admissions", admissions)
        self._dated(part, admissions)
        stays, dropped = self._stays
        if part == "at":
            self.tally.dropped.update(dropped)
        return stays

    def discharges(self, part: str) -> dict[int, list[Occurrence]]:
        """The ends of stays. For a subject who has no admission, the discharge events."""
        rows = self._stay_rows(self._stay_codes.discharge)
        found = {} if part == "at" else self._occurrences(rows[self.shard.time[rows] != NO_TIME])
        for subject, stays in self.stays(part).items():
            ended = [stay for stay in stays if stay.end != NO_TIME]
            found[subject] = sorted(Occurrence(stay.end, stay.end, stay.admission.row) for stay in ended)
            self.tally.dropped[Dropped.NO_END] += len(stays) - len(ended) if part == "at" else 0
        return found

    @cached_property
    def _stays(self) -> tuple[dict[int, list[Stay]], list[Dropped]]:
        shard = self.shard
        admissions, discharges = (
            self._stay_rows(codes) for codes in (self._stay_codes.admission, self._stay_codes.discharge)
        )
        stated = next((shard.times(name) for name in _END_COLUMNS if shard.has(name)), None)
        stay_ids = shard.ids("hadm_id", np.concatenate([admissions, discharges]))
        discharges_of = dict(shard.by_subject(discharges[shard.time[discharges] != NO_TIME]))

        def end_of(row: int, candidates: Sequence[int], before: Sequence[Stay]) -> int:
            if stated is not None and stated[row] != NO_TIME:
                return int(stated[row])
            start, stay_id = shard.time[row], stay_ids[row]
            ends = sorted(shard.time[each] for each in candidates if stay_id in (None, stay_ids[each]))
            # One id may cover several stays, as in intensive care, and one may begin as another ends.
            later = [end for end in ends if end >= start]
            if before and before[-1].end == start and stay_id in (None, stay_ids[before[-1].admission.row]):
                later = later[1:] if start in later else later
            if later or stay_id is None:
                return int(min(later, default=NO_TIME))
            # Its only discharge precedes it, unless that is another stay's.
            return int(ends[0]) if ends and not (before and before[-1].end == ends[-1]) else NO_TIME

        found, dropped = dict[int, list[Stay]](), []
        for subject, occurrences in self._occurrences(admissions[shard.time[admissions] != NO_TIME]).items():
            stays = found[subject] = []
            for admission in occurrences:
                start = int(shard.time[admission.row])
                end = end_of(admission.row, list(discharges_of.get(subject, ())), stays)
                if NO_TIME < end <= start:
                    dropped.append(Dropped.NO_LENGTH)
                elif stays and start < stays[-1].end and not self.as_published:
                    stays[-1] = stays[-1]._replace(end=max(stays[-1].end, end))
                    dropped.append(Dropped.OVERLAP)
                else:
                    # A visit whose final type waits for its end is seen from the start as an emergency.
                    held_back = admission.known >= (NEVER if end == NO_TIME else end)
                    stays.append(
                        Stay(admission._replace(known=admission.time) if held_back else admission, start, end)
                    )
        return found, dropped

    def _stay_rows(self, patterns: Sequence[str]) -> Positions:
        if self.as_published:
            return self.shard.rows_with(lambda code: matches(code, patterns))
        return self.shard.rows_with(lambda code: self._dataset.glossary.is_a(code, patterns))

    def _count(self, part: str, name: str, rows: Positions) -> None:
        self.tally.events[part, name] = len(rows)
        self.tally.subjects[part, name] = len(set(self.shard.subject[rows].tolist()))

    def _dated(self, part: str, rows: Positions) -> Positions:
        dated = self.shard.time[rows] != NO_TIME
        if part == "at":
            self.tally.dropped[Dropped.NO_TIME] += int((~dated).sum())
        else:
            self.tally.doubts[f"events of `{part}` have no time, and were passed over"] += int((~dated).sum())
        return np.asarray(rows[dated])

    def _occurrences(self, rows: Positions) -> dict[int, list[Occurrence]]:
        shard, time = self.shard, self._counted_from(rows)
        known = time if self.as_published or shard.stored is None else np.maximum(time, shard.stored[rows])
        found = defaultdict[int, list[Occurrence]](list)
        for place in np.lexsort((known, time)).tolist():
            row = int(rows[place])
            found[int(shard.subject[row])].append(Occurrence(int(time[place]), int(known[place]), row))
        return dict(found)

    def _counted_from(self, rows: Positions) -> NDArray[np.int64]:
        """Read as midnight, an outcome dated the day after a prediction would fall before its window."""
        shard = self.shard
        time = shard.time[rows]
        codes = [shard.code.values[code] for code in shard.code.index[rows]]
        timed = {source_of(code) for code, stamp in zip(codes, time % DAY, strict=True) if stamp}
        # A survey reads every shard, so it is made only if these rows leave the question open.
        date_only = [
            code == DEATH
            or (source_of(code) not in timed and self._dataset.survey.stamping.timed_from(code) == NEVER)
            for code in codes
        ]
        return np.where(date_only, late_if_midnight(time), time)

    @cached_property
    def _charts(self) -> dict[int, Chart]:
        shard = self.shard
        is_birth = np.array([code == BIRTH for code in shard.code.values])[shard.code.index]
        is_death = np.array([code == DEATH for code in shard.code.values])[shard.code.index]
        charts = {}
        for subject, rows in shard.by_subject(np.flatnonzero(shard.time != NO_TIME)):
            time = shard.time[rows]
            births, care = time[is_birth[rows]], time[~is_birth[rows]]
            death = int(late_if_midnight(time[is_death[rows]]).min(initial=NEVER))
            ends = np.array([stay.end for stay in self._stays[0].get(subject, ())], np.int64)
            time = time if self.as_published else np.concatenate([time, ends])
            charts[subject] = Chart(
                birth=int(births.min()) if len(births) else None,
                first_event=int(care.min(initial=NEVER)),
                last_event=int(time.max()),
                death=NEVER if self.as_published else death,
                dead_from=NEVER if self.as_published else _dead_from(death, time),
                periods=() if self.as_published else self._dataset.periods.get(subject, ()),
            )
        return charts


def earliest(time: int) -> int:
    """An event with a date and no time may have come at the start of its day."""
    return time - LAST_SECOND if time % DAY == LAST_SECOND else time


def _dead_from(death: int, times: NDArray[np.int64]) -> int:
    """A death with only a date came no sooner than the last timed event of its day."""
    return int(times[times < death].max(initial=earliest(death)))
