"""Putting a draft's questions, and making the draft that follows from the answers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from clinvouch.terminology.store import Terminologies
from clinvouch.valuesets.explanation import groups_of
from clinvouch.valuesets.guidance.growth import found_near
from clinvouch.valuesets.guidance.guide import Estimate, Guide
from clinvouch.valuesets.guidance.records import Answer, Answered, Prospect
from clinvouch.valuesets.guidance.wording import (
    FOUND_REASON,
    answer_reason,
    inference_reason,
    recall_after_answers,
)
from clinvouch.valuesets.index.arrays import Mask, Rows
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.results import Candidate, Draft, Status, Unanswered
from clinvouch.valuesets.usage import Usage

_FOUND_BY = ("answer",)


@dataclass(frozen=True, eq=False)
class Interview:
    """A draft with the answers so far. Answering gives a new interview, and leaves this one as it is."""

    first: Draft
    view: View
    recall: float
    usage: Usage | None
    guide: Guide
    answers: tuple[Answered, ...] = ()
    notices: tuple[str, ...] = ()

    @classmethod
    def about(cls, draft: Draft, view: View, recall: float, usage: Usage | None = None) -> "Interview":
        prospects = [each.as_prospect() for each in draft.candidates]
        find_release = cache(Terminologies(view.index.workspace).find)
        return cls(draft, view, recall, usage, Guide(prospects, find_release))

    def after(self, answers: Iterable[Answer]) -> "Interview":
        """If one question is answered twice, the later answer takes the place of the earlier."""
        given, interview = {answer.question: answer for answer in answers}, self
        earlier = {each.answer.question: each.answer for each in self.answers}
        if earlier.keys() & given.keys():
            given, interview = earlier | given, self.about(self.first, self.view, self.recall, self.usage)
        for answer in given.values():
            interview = interview._after(answer)
        return interview

    @cached_property
    def estimate(self) -> Estimate:
        return Estimate(self.guide, self.answers, {})

    @cached_property
    def draft(self) -> Draft:
        first = replace(self.first, notices=(*self.first.notices, *self.notices))
        if self.answers:
            included = self.estimate.included()
            first = replace(
                first,
                candidates=self._candidates(included, self.estimate.to_review(included, self.recall)),
                answers=tuple(each.answer for each in self.answers),
                recall=recall_after_answers(self.recall),
            )
        elif all(each.status == Status.LEFT_OUT for each in first.candidates):
            # The draft has found nothing that it would stand by, so no question about it makes sense.
            return first
        else:
            included = self.guide.origins == "drafted"
        return replace(
            first,
            questions=self.estimate.questions(self.usage),
            expected_errors=self.estimate.expected_errors(included),
        )

    def _after(self, answer: Answer) -> "Interview":
        settled = {code for each in self.answers if each.answer.answer != "some" for code in each.codes}
        codes, text = self.guide.covered_by(answer.question, settled)
        if not codes:
            notice = (
                f"The answer to {answer.question} had no effect, as it is about no code that is still open."
            )
            return replace(self, notices=(*self.notices, notice))
        guide = self.guide
        if answer.answer == "yes":
            guide = guide.extended(found_near(self.view, codes, guide))
        return replace(
            self, guide=guide, answers=(*self.answers, Answered(replace(answer, text=text), codes))
        )

    def _candidates(self, included: Mask, to_review: Mask) -> tuple[Candidate, ...]:
        earlier = [*self.first.candidates, *self._found(self.guide.prospects[len(self.first.candidates) :])]
        answer_for = {
            c: each.answer for each in self.answers if each.answer.answer != "some" for c in each.codes
        }
        candidates = []
        for old, code, probability, is_included, is_listed in zip(
            earlier,
            self.guide.codes,
            self.estimate.probabilities.round(4).tolist(),
            included.tolist(),
            to_review.tolist(),
            strict=True,
        ):
            status = Status.INCLUDED if is_included else Status.REVIEW if is_listed else Status.LEFT_OUT
            if answer := answer_for.get(code):
                reason = f"{answer_reason(answer.answer, answer.text, answer.by)} {old.reason}"
            elif is_included != old.included:
                reason = f"{inference_reason(included=is_included)} {old.reason}"
            else:
                reason = old.reason
            unanswered = (
                None if old.sources == _FOUND_BY else Unanswered(old.probability, old.status, old.reason)
            )
            candidates.append(
                replace(
                    old,
                    probability=probability,
                    included=is_included,
                    status=status,
                    reason=reason,
                    unanswered=unanswered,
                )
            )
        return tuple(sorted(candidates, key=lambda each: (not each.included, -each.probability)))

    def _found(self, prospects: list[Prospect]) -> list[Candidate]:
        catalog = self.view.index.catalog
        rows: Rows = np.array(catalog.rows(each.code for each in prospects), int)
        return [
            Candidate(
                system=code.system,
                code=code.code,
                display=code.display,
                probability=probability,
                included=False,
                status=Status.LEFT_OUT,
                sources=_FOUND_BY,
                reason=FOUND_REASON,
                standing=Standing(standing).label,
                group=group,
                records=self.usage.count(code) if self.usage else None,
            )
            for (code, probability, *_), standing, group in zip(
                prospects, catalog.standing[rows].tolist(), groups_of(catalog, rows), strict=True
            )
        ]
