"""What a set's answers and decisions say about its other codes.

An answer changes the proposal, and the change is stored, so that a set's members never depend on the version
of Clinvouch that reads it. A decision only scores the other codes again, until the next answer.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.guidance.records import Answer, Answered, Prospect
from clinvouch.valuesets.guidance.wording import answer_reason, inference_reason
from clinvouch.valuesets.review.basis import Basis
from clinvouch.valuesets.review.history import Mark, StoredAnswer
from clinvouch.valuesets.review.records import Suggestion
from clinvouch.valuesets.review.rows import weigh_decisions

if TYPE_CHECKING:
    from clinvouch.valuesets.guidance.guide import Estimate, Guide

_ADDED_PROBABILITY = 0.02
"""Before a person added it, of a code that the draft had not found."""
_SIDES = {frozenset([Verdict.INCLUDE]): True, frozenset([Verdict.EXCLUDE]): False}


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that people have said about a set's codes, at one revision."""

    basis: Basis
    marks: Mapping[Code, Sequence[Mark]]
    stored: Sequence[StoredAnswer]
    """The answers that are not undone, oldest first."""

    @cached_property
    def decided(self) -> dict[Code, bool | None]:
        """None where the decisions conflict, or leave the code to review."""
        decisions = ((code, weigh_decisions(marks)[0]) for code, marks in self.marks.items())
        return {code: _SIDES.get(frozenset(d.verdict for d in some)) for code, some in decisions if some}

    @cached_property
    def found(self) -> dict[Code, Suggestion]:
        """The codes that the answers led to."""
        return {s.code: s for each in self.stored for s in each.found if s.code not in self.basis.suggestions}

    @cached_property
    def guide(self) -> Guide:
        found = [Prospect(code, each.probability or 0, "found") for code, each in self.found.items()]
        answered = (code for each in self.stored for code in each.codes)
        added = [code for code in (*self.decided, *answered) if code not in self.basis.suggestions]
        return self.basis.guide_with(
            (*found, *(Prospect(code, _ADDED_PROBABILITY, "candidate") for code in added))
        )

    @cached_property
    def answered(self) -> list[Answered]:
        return [Answered(each.answer, (*each.codes, *self._covered_anew(each))) for each in self.stored]

    @cached_property
    def estimate(self) -> Estimate:
        return self.guide.estimate(self.answered, self.decided)

    def rescored(self) -> dict[Code, float]:
        """Of the open codes. Rounded, so that a decision does not change every row by a trifle."""
        if not self.basis.is_scored or not (self.stored or self.decided):
            return {}
        estimate = self.estimate
        scored = zip(
            self.guide.codes, estimate.probabilities.round(2).tolist(), estimate.is_open.tolist(), strict=True
        )
        return {code: probability for code, probability, is_open in scored if is_open}

    def covered_by(self, question: str) -> tuple[tuple[Code, ...], str]:
        """The open codes that a question is about, and its words."""
        settled = {code for each in self.answered if each.answer.answer != "some" for code in each.codes}
        return self.guide.covered_by(question, settled | self.decided.keys())

    def inferences(self) -> list[Suggestion]:
        """Where the proposal is to differ, with the reason to put before its own."""
        if not self.stored or not self.basis.is_scored:
            return []
        # Later decisions must not reach the proposal through an undo, which is to restore what was there.
        last = max(self.stored[-1].revision, self.basis.revision)
        marks = {code: [mark for mark in some if mark.revision <= last] for code, some in self.marks.items()}
        return replace(self, marks=marks)._inferences()

    def _inferences(self) -> list[Suggestion]:
        answer_for: dict[Code, Answer] = {
            code: each.answer for each in self.answered if each.answer.answer != "some" for code in each.codes
        }
        included = self.estimate.included()
        to_review = self.estimate.to_review(included, self.basis.header.recall)
        changes = []
        for code, is_included, is_listed in zip(
            self.guide.codes, included.tolist(), to_review.tolist(), strict=True
        ):
            verdict = Verdict.INCLUDE if is_included else Verdict.UNDECIDED if is_listed else Verdict.EXCLUDE
            before = (
                self.basis.suggestions[code].verdict if code in self.basis.suggestions else Verdict.EXCLUDE
            )
            if verdict == before or code in self.decided:
                continue
            if answer := answer_for.get(code):
                reason = answer_reason(answer.answer, answer.text, answer.by)
            else:
                reason = (
                    inference_reason(included=is_included) if Verdict.INCLUDE in (before, verdict) else ""
                )
            changes.append(Suggestion(code, verdict, reason))
        return changes

    def _covered_anew(self, each: StoredAnswer) -> list[Code]:
        """A new draft of the same title, as on a new release, may have more codes that a question means."""
        if each.revision > self.basis.revision or each.title != self.basis.header.title:
            return []
        spoken_for = {
            code
            for code, marks in self.marks.items()
            if any(mark.verdict and mark.revision < self.basis.revision and _is_firm(mark) for mark in marks)
        }
        return list(self.guide.covered_by(each.answer.question, spoken_for | set(each.codes))[0])


def _is_firm(mark: Mark) -> bool:
    return mark.verdict != Verdict.UNDECIDED
