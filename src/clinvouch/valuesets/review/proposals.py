"""The starting points of a review: a draft, an audited file, or an assistant's choice from a draft's pool."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from clinvouch.errors import InputError
from clinvouch.files.json_text import to_json
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.review_sheet import ReviewRow, ReviewSheet
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.guidance.wording import intent, promise_text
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
_FILE_SAYS = {
    Verdict.INCLUDE: "In the imported file.",
    Verdict.UNDECIDED: "The imported file leaves it undecided.",
    Verdict.EXCLUDE: "The imported file excludes it.",
}


def propose_draft(draft: Draft) -> Proposal:
    """The draft as it was before its answers, and those answers, so that each can be undone."""
    if not draft.answers:
        return _as_it_is(draft)
    earlier = (
        replace(each, probability=first.probability, status=first.status, reason=first.reason)
        for each in draft.candidates
        if (first := each.unanswered)
    )
    return replace(_as_it_is(replace(draft, candidates=tuple(earlier))), answers=draft.answers)


def _as_it_is(draft: Draft) -> Proposal:
    calls = {"llm": draft.llm.model, "calls": draft.llm.calls} if draft.llm else {}
    header = Header(
        title=draft.title,
        scope=draft.scope,
        systems=draft.systems,
        origin="draft",
        notices=draft.notices,
        reading=draft.reading.lines,
        promise=promise_text(draft.recall),
        provenance=to_json({"draft": draft.provenance, **calls}),
    )
    suggestions = (
        Suggestion(
            c.as_code(),
            _VERDICTS[c.status],
            c.reason,
            c.probability,
            ruled_out=c.ruled_out,
            held_by=c.held_by,
        )
        for c in draft.candidates
    )
    return Proposal(
        replace(header, recall=draft.recall.target) if draft.recall else header, tuple(suggestions)
    )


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

    proposal = _as_it_is(draft)
    answers = [f"The assistant's answers: {intent(draft.answers)}"] * bool(draft.answers)
    header = replace(proposal.header, origin="selection", notices=(*draft.notices, *answers))
    return Proposal(header, tuple(map(judged, proposal.suggestions)))


def propose_import(
    code_set: CodeSet,
    audit: Audit,
    *,
    rows: Sequence[ReviewRow] = (),
    doubts: Mapping[Code, str] | None = None,
) -> Proposal:
    """Every member stays one. The suspect members and the likely missing codes are to review.

    `rows` are those of the file, with its notes and the codes that it does not include. `doubts` adds to
    the audit's reasons for suspecting a member.
    """
    rows = rows or ReviewSheet.of(code_set).rows
    reasons = defaultdict(list)
    for finding in audit.suspect:
        reasons[Code(finding.system, finding.code)].append(finding.reason)
    for code, reason in (doubts or {}).items():
        reasons[code].append(reason)

    def stated(row: ReviewRow) -> Suggestion:
        suspect = row.code in reasons
        reason = " ".join(["Suspect.", *reasons[row.code]]) if suspect else _FILE_SAYS[row.verdict]
        return Suggestion(row.code, row.verdict, reason, suspect=suspect, in_file=True)

    listed = {row.code for row in rows}
    missing = [
        Suggestion(code, Verdict.UNDECIDED, f"Perhaps missing. {finding.reason}")
        for finding in audit.missing
        if (code := Code(finding.system, finding.code, finding.display)) not in listed
    ]
    summary = (
        f"Audit of the imported set. Members: {len(code_set.codes):,}. Suspect: {len(reasons):,}. "
        f"Perhaps missing: {len(missing):,}."
    )
    return Proposal(
        replace(import_header(code_set), notices=(summary, *audit.notices)),
        (*map(stated, rows), *missing),
        tuple((row.code, row.comment) for row in rows if row.comment),
    )


def import_header(code_set: CodeSet) -> Header:
    details = {name: getattr(code_set, name) for name in ("id", "version", "url", "publisher")}
    return Header(title=code_set.title, scope=code_set.scope, origin="import", provenance=to_json(details))
