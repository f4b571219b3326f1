"""A set as it is at one revision, derived from its history."""

from collections import Counter, OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from threading import Lock

from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.store import Terminologies
from clinvouch.valuesets.review.history import PROPOSALS, History, PackedProposal
from clinvouch.valuesets.review.placement import NOWHERE, Place, places
from clinvouch.valuesets.review.records import Review, Row, Summary
from clinvouch.valuesets.review.rows import derive_row
from clinvouch.workspace import Workspace

_ROWS_KEPT = 150_000


class Basis:
    """A proposal, with the doubts of the audit if the set began as an imported file."""

    def __init__(self, latest: PackedProposal, first: PackedProposal, workspace: Workspace) -> None:
        self.header, self.workspace = latest.read_header(), workspace
        self.suggestions = {each.code: each for each in latest.read_suggestions()}
        if first != latest and first.read_header().origin == "import":
            self.suggestions |= {each.code: each for each in first.read_suggestions() if each.suspect}

    @cached_property
    def places(self) -> dict[Code, Place]:
        return places(self.suggestions, self.workspace)


@dataclass(frozen=True, eq=False)
class State:
    review: Review
    rows: Mapping[Code, Row]

    def changes_since(self, earlier: "State") -> Review:
        """Only the rows that differ, unless one has gone or the order is another proposal's."""
        same_proposal = replace(earlier.review.header, title="") == replace(self.review.header, title="")
        if not same_proposal or not earlier.rows.keys() <= self.rows.keys():
            return self.review
        changed = tuple(row for code, row in self.rows.items() if row != earlier.rows.get(code))
        return replace(self.review, partial=True, rows=changed)


class States:
    """Derives states, and keeps the latest few. What a revision stands for never changes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._kept: OrderedDict[object, State] = OrderedDict()
        self._lock = Lock()
        self._basis_under = lru_cache(16)(lambda releases, latest, first: Basis(latest, first, workspace))

    def at(self, history: History) -> State:
        """For a revision that is committed."""
        key = (self._releases(), history.id, history.revision)
        state = self._kept.get(key) or self.derive(history)
        with self._lock:
            self._kept[key] = state
            self._kept.move_to_end(key)
            while len(self._kept) > 2 and sum(len(s.rows) + 1000 for s in self._kept.values()) > _ROWS_KEPT:
                self._kept.popitem(last=False)
        return state

    def derive(self, history: History) -> State:
        """Keeps nothing, so the revision may yet be rolled back."""
        basis, marks, owned = self._basis(history), history.marks(), history.is_owned()
        added = places((code for code in marks if code not in basis.suggestions), self._workspace)
        rows = {
            code: derive_row(
                code,
                basis.suggestions.get(code),
                marks.get(code, ()),
                basis.places.get(code) or added.get(code, NOWHERE),
                owned=owned,
            )
            for code in {**basis.suggestions, **marks}
        }
        review = Review(
            id=history.id,
            revision=history.revision,
            header=replace(basis.header, title=history.title()),
            drafted_as=basis.header.title,
            versions=history.versions(),
            archived=history.is_archived(),
            partial=False,
            rows=tuple(rows.values()),
        )
        return State(review, rows)

    def summary(self, history: History) -> Summary:
        basis, marks, owned = (
            Basis(*_proposals(history), self._workspace),
            history.marks(),
            history.is_owned(),
        )
        # Most of a pool is left out and untouched, and no count needs a code's place in its release.
        listed = {code: each for code, each in basis.suggestions.items() if each.verdict != Verdict.EXCLUDE}
        rows = [
            derive_row(code, listed.get(code), marks.get(code, ()), NOWHERE, owned=owned)
            for code in {**listed, **marks}
        ]
        members = tuple(sorted(row.as_code() for row in rows if row.verdict == Verdict.INCLUDE))
        version, (last,) = len(history.versions()), history.entries(limit=1)
        return Summary(
            id=history.id,
            title=history.title(),
            included=len(members),
            pending=sum(row.pending for row in rows),
            conflicts=sum(row.conflict for row in rows),
            overruled=dict(Counter(decision.reviewer for row in rows for decision in row.overruled)),
            version=version or None,
            changed=bool(version) and members != history.members(version),
            archived=history.is_archived(),
            reviewer=last.reviewer,
            time=last.time,
        )

    def _basis(self, history: History) -> Basis:
        # The releases are part of the key, so that codes are placed again when one is installed.
        return self._basis_under(self._releases(), *_proposals(history))

    def _releases(self) -> object:
        return tuple(Terminologies(self._workspace).releases())


def _proposals(history: History) -> tuple[PackedProposal, PackedProposal]:
    return history.proposal(history.latest(*PROPOSALS)), history.proposal(history.latest("import") or 1)
