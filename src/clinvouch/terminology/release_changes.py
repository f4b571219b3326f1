"""The differences between two releases of a system, as they bear on a list of codes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import pyarrow.compute as pc

from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import HEADING_KINDS, REPLACED_BY
from clinvouch.terminology.graph import Graph, reach
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import ICD10CM, RXNORM

_SHARE_TO_REVIEW = 1 / 3
"""A new code is worth a look when the set holds at least this share of its older neighbours."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    kind: Literal["retired", "split", "renamed", "added"]
    code: Code
    """The member, under its new name if it has one; or the new code."""
    reason: str
    proposed: tuple[Code, ...] = ()
    """Codes to add so that the set means what it did."""
    to_review: tuple[Code, ...] = ()
    """Codes that may belong, which only a person can decide."""


class _Former(NamedTuple):
    display: str
    billable: bool


class ReleaseChanges:
    """Rows are those of the new release. What is worked out for one list is kept for the next."""

    def __init__(self, old: Release | None, new: Release) -> None:
        self.old, self.new = old, new
        concepts = new.concepts()
        self._active = concepts["active"].to_numpy()
        self._billable = concepts["billable"].to_numpy()
        self._neighbours: dict[int, dict[int, str]] = {}

    def for_members(self, members: Sequence[Code]) -> tuple[list[Change], list[Code]]:
        """The changes, and the members that are out of date for some other reason than this release."""
        rows = self.new.rows(code.code for code in members)
        held = {row for row in rows if row is not None}
        before = self._before(members)
        names = dict(zip(held, self.new.codes_at(list(held)), strict=True))
        changes: list[Change] = []
        stale = []
        for code, row in zip(members, rows, strict=True):
            was = before.get(code)
            if row is None or not self._active[row]:
                if was or (self.old is None and (self.new.complete or row is not None)):
                    known_as = was.display if was else "" if row is None else names[row].display
                    changes.append(self._retired(replace(code, display=code.display or known_as), row, held))
                else:
                    stale.append(code)
                continue
            if was and was.display.casefold() != names[row].display.casefold():
                changes.append(Change(kind="renamed", code=names[row], reason=f'was "{was.display}"'))
            parts = [] if self._billable[row] else self._usable_below(row)
            # A category beside any of its own codes is the author's choice, unless it was a code itself.
            if not held.issuperset(parts) and ((was and was.billable) or held.isdisjoint(parts)):
                if was and not was.billable:
                    stale.append(code)
                else:
                    reason, absent = f"divided into {len(parts)} billable codes", self._codes(parts, held)
                    changes.append(Change(kind="split", code=names[row], reason=reason, proposed=absent))
        offered = {code for change in changes for code in change.proposed}
        has_headers = not all(was.billable for was in before.values())
        changes += (change for change in self._added(held, has_headers) if change.code not in offered)
        return changes, stale

    def _before(self, members: Sequence[Code]) -> dict[Code, _Former]:
        """The members that were active in the old release."""
        if self.old is None:
            return {}
        found = zip(members, self.old.rows(code.code for code in members), strict=True)
        rows = {code: row for code, row in found if row is not None}
        cells = (self.old.values(column, list(rows.values())) for column in ("active", "display", "billable"))
        return {
            code: _Former(name, billable)
            for code, active, name, billable in zip(rows, *cells, strict=True)
            if active
        }

    def _retired(self, code: Code, row: int | None, held: set[int]) -> Change:
        if row is None:
            nearby = self._codes(self._near_deleted(code.code), held)
            return Change(kind="retired", code=code, reason=f"not in {self.new}", to_review=nearby)
        chain = reach([row], lambda step: () if self._active[step] else self._replaced_by.step(step))
        successors = [step for step in chain if self._active[step]]
        absent = self._codes(successors, held)
        if len(successors) == 1:
            reason = f"inactive, replaced by {self.new.values('code', successors)[0]}"
            return Change(kind="retired", code=code, reason=reason, proposed=absent)
        reason = f"inactive, with {len(successors) or 'no'} possible successors"
        return Change(kind="retired", code=code, reason=reason, to_review=absent)

    def _near_deleted(self, code: str) -> list[int]:
        """ICD-10-CM names no successors; they are usually under what is left of the code."""
        stems = (code[:length] for length in range(len(code) - 1, 2, -1) if self.new.system == ICD10CM)
        stem = next((row for row in map(self.new.row, stems) if row is not None), None)
        below = [] if stem is None else self._usable_below(stem)
        return [row for row in below if row in self._fresh] or below

    def _added(self, held: set[int], has_headers: bool) -> Iterator[Change]:
        if not self._fresh:
            return
        kinds = set(self.new.values("kind", list(held)))
        best: dict[int, tuple[float, str]] = {}
        for parent in sorted(self._fresh_under.keys() & self.new.broader.reach(held)):
            for row in self._fresh_under[parent]:
                # RxNorm files brands, generics and forms together, and a set holds only some of those kinds.
                kind = self._fresh[row] if self.new.system == RXNORM else None
                if row not in held and (has_headers or self._billable[row]) and kind in {None, *kinds}:
                    share, reason = self._coverage(parent, kind, held)
                    if share >= _SHARE_TO_REVIEW or parent in held:
                        best[row] = max(best.get(row, (0, "")), (share, reason))
        for row, (share, reason) in sorted(best.items()):
            (code,) = self.new.codes_at([row])
            proposed, to_review = ((code,), ()) if share == 1 else ((), (code,))
            yield Change(kind="added", code=code, reason=reason, proposed=proposed, to_review=to_review)

    def _coverage(self, parent: int, kind: str | None, held: set[int]) -> tuple[float, str]:
        """The share of the older codes under `parent` that the set holds, and that in words."""
        if parent not in self._neighbours:
            rows = [row for row in self._usable_below(parent) if row != parent and row not in self._fresh]
            self._neighbours[parent] = dict(zip(rows, self.new.values("kind", rows), strict=True))
        older = self._neighbours[parent]
        if kind:
            older = {row: its_kind for row, its_kind in older.items() if its_kind == kind}
        name = self.new.values("code", [parent])[0]
        if not older:
            return float(parent in held), f"new under {name}, which the set holds"
        count = len(older.keys() & held)
        reason = f"new under {name}, where the set holds {count} of {len(older)} older codes"
        return count / len(older), reason

    def _usable_below(self, row: int) -> list[int]:
        below = self.new.narrower.reach([row])
        return [step for step in below if self._active[step] and self._billable[step]]

    def _codes(self, rows: list[int], held: set[int]) -> tuple[Code, ...]:
        return tuple(self.new.codes_at(sorted(set(rows) - held)))

    @cached_property
    def _replaced_by(self) -> Graph:
        return self.new.graph([REPLACED_BY])

    @cached_property
    def _fresh(self) -> dict[int, str]:
        """The kind of each code that is active now and was not before."""
        if self.old is None:
            return {}
        old, new = self.old.concepts(), self.new.concepts()
        existed = pc.is_in(new["code"], old["code"].filter(old["active"]))
        rows = (self._active & ~existed.to_numpy()).nonzero()[0].tolist()
        return dict(zip(rows, self.new.values("kind", rows), strict=True))

    @cached_property
    def _fresh_under(self) -> dict[int, list[int]]:
        """For an older concept, the new codes whose way up reaches it through new concepts only."""

        def upward_if_fresh(row: int) -> list[int]:
            return self.new.broader.step(row) if row in self._fresh else []

        under = defaultdict(list)
        for row in (row for row, kind in self._fresh.items() if kind not in HEADING_KINDS):
            for parent in reach([row], upward_if_fresh):
                if parent not in self._fresh:
                    under[parent].append(row)
        return under
