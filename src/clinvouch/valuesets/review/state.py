"""A set as it is at one revision, derived from its history."""

from collections import Counter, OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock

from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.store import Terminologies
from clinvouch.valuesets.guidance.wording import promise_text, recall_after_answers
from clinvouch.valuesets.review.answers import Evidence
from clinvouch.valuesets.review.basis import Basis
from clinvouch.valuesets.review.history import PROPOSALS, History, PackedProposal
from clinvouch.valuesets.review.placement import NOWHERE, places
from clinvouch.valuesets.review.records import Guidance, Review, Row, Summary
from clinvouch.valuesets.review.rows import derive_row
from clinvouch.valuesets.usage import Usage
from clinvouch.workspace import Workspace

_ROWS_KEPT = 150_000


@dataclass(frozen=True, eq=False)
class State:
    review: Review
    rows: Mapping[Code, Row]
    evidence: Evidence

    def guidance(self, usage: Usage | None) -> Guidance:
        if not self.evidence.basis.is_scored:
            return Guidance(self.review.revision)
        estimate = self.evidence.estimate
        included = [self.rows[code].verdict == Verdict.INCLUDE for code in estimate.guide.codes]
        return Guidance(self.review.revision, estimate.questions(usage), estimate.expected_errors(included))

    def changes_since(self, earlier: "State") -> Review:
        """Only the rows that differ, unless one has gone or the order is another proposal's."""
        is_redrafted = earlier.evidence.basis.revision != self.evidence.basis.revision
        if is_redrafted or not earlier.rows.keys() <= self.rows.keys():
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
        evidence, inferences, owned = self.evidence(history), history.inferences(), history.is_owned()
        basis, marks = evidence.basis, evidence.marks
        suggestions = {**basis.suggestions, **evidence.found}
        added = places(
            (code for code in {**suggestions, **marks} if code not in basis.suggestions), self._workspace
        )
        rescored = evidence.rescored()
        rows = {
            code: derive_row(
                code,
                suggestions.get(code),
                marks.get(code, ()),
                basis.places.get(code) or added.get(code, NOWHERE),
                owned=owned,
                inference=inferences.get(code),
                probability=rescored.get(code),
            )
            for code in {**suggestions, **marks}
        }
        header = replace(basis.header, title=history.title())
        if evidence.stored:
            header = replace(header, promise=promise_text(recall_after_answers(header.recall)))
        review = Review(
            id=history.id,
            revision=history.revision,
            header=header,
            drafted_as=basis.header.title,
            answers=tuple(each.answer for each in evidence.stored),
            versions=history.versions(),
            archived=history.is_archived(),
            partial=False,
            rows=tuple(rows.values()),
        )
        return State(review, rows, evidence)

    def evidence(self, history: History) -> Evidence:
        return Evidence(self._basis(history), history.marks(), history.answers())

    def summary(self, history: History) -> Summary:
        basis, marks, owned = (
            Basis(*_proposals(history), self._workspace),
            history.marks(),
            history.is_owned(),
        )
        # Most of a pool is left out and untouched, and no count needs a code's place in its release.
        listed = {code: each for code, each in basis.suggestions.items() if each.verdict != Verdict.EXCLUDE}
        inferences = history.inferences()
        rows = [
            derive_row(
                code,
                listed.get(code),
                marks.get(code, ()),
                NOWHERE,
                owned=owned,
                inference=inferences.get(code),
            )
            for code in {**listed, **inferences, **marks}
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
