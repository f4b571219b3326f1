"""The labels of an ACES task, as ACES gives them. Every trigger of a shard is followed at once, in arrays."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from clinvouch.errors import InputError
from clinvouch.patients.aces import ANY_EVENT, RECORD_END, RECORD_START, AcesRule, Boundary, Predicate, Window
from clinvouch.patients.clock import NEVER, NO_TIME
from clinvouch.patients.codes import DEATH
from clinvouch.patients.history import Positions
from clinvouch.patients.labelling.attrition import Tally
from clinvouch.patients.shards import Shard

Times = NDArray[np.int64]


class _Moments:
    """A shard's distinct pairs of subject and time, in order, and how often each predicate holds at each."""

    def __init__(self, rule: AcesRule, shard: Shard) -> None:
        self._rule, self._shard = rule, shard
        subject, time = shard.subject, shard.time
        same = subject[1:] == subject[:-1]
        in_order = (subject[1:] >= subject[:-1]).all() and (time[1:] >= time[:-1])[same].all()
        order = np.arange(len(time)) if in_order else np.lexsort((time, subject))
        subject, time = subject[order], time[order]
        is_new = np.r_[True, (subject[1:] != subject[:-1]) | (time[1:] != time[:-1])][: len(time)]
        self._of_row = np.empty(len(time), np.intp)
        self._of_row[order] = np.cumsum(is_new) - 1
        self.subject, self.time = subject[is_new], time[is_new]
        self.counts = cache(self._counts)
        # Ranks are small enough for a subject and a time to share one sortable number.
        self._subjects, subject_rank = np.unique(self.subject, return_inverse=True)
        self._times, time_rank = np.unique(self.time, return_inverse=True)
        self._keys = subject_rank * (len(self._times) + 1) + time_rank

    def before(self, subject: Times, time: Times, *, inclusive: bool) -> Positions:
        """How many moments of the shard come before each subject's time, or at it too if `inclusive`."""
        time_rank = np.searchsorted(self._times, time, "right" if inclusive else "left")
        subject_rank = np.searchsorted(self._subjects, subject)
        return np.searchsorted(self._keys, subject_rank * (len(self._times) + 1) + time_rank)

    def nearest(self, name: str, subject: Times, time: Times, *, forward: bool, inclusive: bool) -> Times:
        """The time of the next or last moment with a predicate; NO_TIME where there is none."""
        found = np.flatnonzero(self.counts(name))
        place = np.searchsorted(found, self.before(subject, time, inclusive=inclusive != forward))
        # The place after the last, and before the first, is one that belongs to no subject.
        moment = np.append(found, [-1])[place if forward else place - 1]
        return np.where((moment >= 0) & (self.subject[moment] == subject), self.time[moment], NO_TIME)

    def between(self, name: str, subject: Times, start: Times, end: Times, window: Window) -> Times:
        total = np.r_[0, np.cumsum(self.counts(name))]
        first = self.before(subject, start, inclusive=not window.start_inclusive)
        last = self.before(subject, end, inclusive=window.end_inclusive)
        return np.asarray(np.maximum(total[last] - total[first], 0))

    def subjects_with(self, predicate: Predicate) -> Times:
        rows = self.rows(predicate)
        return np.asarray(self._shard.subject[rows[self._shard.time[rows] == NO_TIME]])

    def rows(self, predicate: Predicate) -> Positions:
        shard, code = self._shard, predicate.code
        if isinstance(code, str) or code is None:
            rows = shard.rows_with(lambda each: each == code)
        elif code.regex:
            rows = shard.rows_with(lambda each: re.search(code.regex, each) is not None)
        else:
            rows = shard.rows_with(set(code.any).__contains__)
        if predicate.value_min is not None:
            passes = np.greater_equal if predicate.value_min_inclusive else np.greater
            rows = rows[passes(shard.value[rows], np.float32(predicate.value_min))]
        if predicate.value_max is not None:
            passes_max = np.less_equal if predicate.value_max_inclusive else np.less
            rows = rows[passes_max(shard.value[rows], np.float32(predicate.value_max))]
        for column, wanted in (predicate.model_extra or {}).items():
            if not shard.has(column):
                raise InputError(
                    f"A predicate tests the column {column}, which the data lacks. Correct the task."
                )
            rows = rows[np.array([cell == wanted for cell in shard.ids(column, rows).values()], bool)]
        return rows

    def _counts(self, name: str) -> Times:
        dated = self.time != NO_TIME
        if name in (ANY_EVENT, RECORD_START, RECORD_END):
            continues = np.r_[False, (self.subject[1:] == self.subject[:-1]) & dated[:-1]][: len(dated)]
            special = {
                ANY_EVENT: True,
                RECORD_START: ~continues,
                RECORD_END: ~np.r_[continues[1:], False][: len(dated)],
            }
            return np.asarray(dated & special[name], np.int64)
        predicate = self._rule.definitions[name]
        if name in self._rule.static:
            return np.asarray(dated, np.int64)
        if predicate.inputs:
            join = np.logical_and if predicate.expr.startswith("and") else np.logical_or
            return np.asarray(join.reduce([self.counts(each) > 0 for each in predicate.inputs]), np.int64)
        return np.asarray(np.bincount(self._of_row[self.rows(predicate)], minlength=len(dated)) * dated)


def aces_labels(rule: AcesRule, shard: Shard, tally: Tally) -> Iterator[tuple[int, int, int | None]]:
    """Subject, prediction time and class."""
    moments = _Moments(rule, shard)
    for part, name in rule.uses:
        counts = moments.counts(name)
        tally.events[part, name] = int(counts.sum())
        tally.subjects[part, name] = len(np.unique(moments.subject[counts > 0]))
    triggers = np.flatnonzero(moments.counts(rule.trigger))
    subject, times = moments.subject[triggers], {"trigger": moments.time[triggers]}
    kept, at, classes = np.ones(len(triggers), bool), times["trigger"], None

    def require(passes: NDArray[np.bool_], without: str) -> None:
        tally.dropped[without] += int((kept & ~passes).sum())
        np.logical_and(kept, passes, out=kept)

    for name in rule.static:
        require(
            np.isin(subject, moments.subjects_with(rule.definitions[name])), f"patients who are not {name}"
        )
    for name, window in rule.ordered_windows:
        for side, boundary in window.boundaries:
            is_inner = boundary.origin in ("start", "end")
            origin = times[f"{name}.{boundary.origin}" if is_inner else boundary.origin]
            inclusive = is_inner and (window.start_inclusive if side == "start" else window.end_inclusive)
            times[f"{name}.{side}"] = time = _follow(moments, boundary, subject, origin, inclusive)
            require(time != NO_TIME, f"triggers whose window `{name}` has no {side}")
        start, end = times[f"{name}.start"], times[f"{name}.end"]
        for predicate, (least, most) in window.has.items():
            count = moments.between(predicate, subject, start, end, window)
            require(count >= (least or 0), f"triggers with too few of {predicate} in `{name}`")
            require(
                count <= (NEVER if most is None else most),
                f"triggers with too many of {predicate} in `{name}`",
            )
        if window.index_timestamp:
            at = times[f"{name}.{window.index_timestamp}"]
        if window.label:
            classes = (moments.between(window.label, subject, start, end, window) > 0).astype(int)
            last = moments.time[moments.before(subject, np.full(len(end), NEVER), inclusive=True) - 1]
            unfollowed = (classes == 0) & (last < end)
    if classes is not None:
        tally.doubts["negatives have a record that ends before their window does. ACES keeps them"] += int(
            (unfollowed & kept).sum()
        )
    for name, window in rule.windows.items():
        if window.is_indexed_otherwise_by_aces:
            tally.doubts[
                f"labels are at the {window.index_timestamp} of `{name}`, as the file says. "
                "ACES 0.7 puts them at its other end"
            ] += int(kept.sum())
    deaths = shard.rows_with(DEATH.__eq__)
    died = dict(zip(shard.subject[deaths].tolist(), shard.time[deaths].tolist(), strict=True))
    values = [None] * int(kept.sum()) if classes is None else classes[kept].tolist()
    for row in zip(subject[kept].tolist(), at[kept].tolist(), values, strict=True):
        tally.doubts["labels are for times after death. ACES keeps them"] += (
            NO_TIME < died.get(row[0], NEVER) <= row[1]
        )
        yield row


def _follow(moments: _Moments, boundary: Boundary, subject: Times, origin: Times, inclusive: bool) -> Times:
    if boundary.event:
        return moments.nearest(boundary.event, subject, origin, forward=boundary.forward, inclusive=inclusive)
    return origin + boundary.offset
