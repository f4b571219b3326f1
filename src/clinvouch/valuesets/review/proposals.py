"""The starting points of a review: a draft, an audited file, or an assistant's choice from a draft's pool."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from clinvouch.errors import InputError
from clinvouch.files.json_text import to_json
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.results import Draft, Status
from clinvouch.valuesets.review.records import Header, Proposal, Suggestion

if TYPE_CHECKING:
    from clinvouch.valuesets.auditing import Audit

_VERDICTS = {
    Status.INCLUDED: Verdict.INCLUDE,
    Status.REVIEW: Verdict.UNDECIDED,
    Status.LEFT_OUT: Verdict.EXCLUDE,
}
_STRANGERS_NAMED = 10
_MISSING_TO_REVIEW = 50


def propose_draft(draft: Draft) -> Proposal:
    calls = {"llm": draft.llm.model, "calls": draft.llm.calls} if draft.llm else {}
    header = Header(
        title=draft.title,
        scope=draft.scope,
        systems=draft.systems,
        origin="draft",
        notices=draft.notices,
        promise=f"{draft.recall.covers} {draft.recall.does_not_cover}" if draft.recall else "",
        provenance=to_json({"draft": draft.provenance, **calls}),
    )
    suggestions = (
        Suggestion(c.as_code(), _VERDICTS[c.status], c.reason, c.probability) for c in draft.candidates
    )
    return Proposal(header, tuple(suggestions))


def propose_selection(draft: Draft, chosen: Mapping[Code, str]) -> Proposal:
    """`chosen` gives a reason for each code, and must lie inside the draft's pool.

    What the ranker listed and the assistant passed over is left for a person to review.
    """
    if strangers := sorted(chosen.keys() - {candidate.as_code() for candidate in draft.candidates}):
        named = ", ".join(code.code for code in strangers[:_STRANGERS_NAMED])
        raise InputError(
            f"The selection was refused, and nothing was saved. Codes outside the pool ({len(strangers):,}): "
            f"{named}. Choose only from the pool, or get another pool with a wider title or scope."
        )

    def judged(suggestion: Suggestion) -> Suggestion:
        if suggestion.code in chosen:
            why = chosen[suggestion.code].strip().rstrip(".")
            verdict, remark = Verdict.INCLUDE, f"The assistant includes it{f': {why}' if why else ''}."
        elif suggestion.verdict == Verdict.EXCLUDE:
            return suggestion
        else:
            verdict, remark = Verdict.UNDECIDED, "The assistant left it out."
        return replace(suggestion, verdict=verdict, reason=f"{remark} {suggestion.reason}")

    proposal = propose_draft(draft)
    return Proposal(replace(proposal.header, origin="selection"), tuple(map(judged, proposal.suggestions)))


def propose_import(code_set: CodeSet, audit: Audit) -> Proposal:
    """Every member stays one. The suspect members and the likeliest missing codes are to review."""
    doubts = {Code(finding.system, finding.code): finding.reason for finding in audit.suspect}
    suspect = (
        Suggestion(code, Verdict.INCLUDE, f"Suspect. {doubts[code]}", suspect=True)
        for code in code_set.codes
        if code in doubts
    )
    sound = (
        Suggestion(code, Verdict.INCLUDE, "In the imported file.")
        for code in code_set.codes
        if code not in doubts
    )
    missing = (
        Suggestion(
            Code(finding.system, finding.code, finding.display),
            Verdict.UNDECIDED if rank < _MISSING_TO_REVIEW else Verdict.EXCLUDE,
            f"Perhaps missing. {finding.reason}",
        )
        for rank, finding in enumerate(audit.missing)
    )
    further = len(audit.missing) - _MISSING_TO_REVIEW
    header = Header(
        title=code_set.title,
        scope=code_set.scope,
        origin="import",
        notices=(
            f"Audit of the imported set. Members: {len(code_set.codes):,}. Suspect: {len(doubts):,}. "
            f"Perhaps missing: {min(len(audit.missing), _MISSING_TO_REVIEW)}"
            + (f", and {further:,} less likely among the excluded." if further > 0 else "."),
            *audit.notices,
        ),
        provenance=to_json({name: getattr(code_set, name) for name in ("id", "version", "url", "publisher")}),
    )
    return Proposal(header, (*suspect, *missing, *sound))
