"""Signing a set's included codes as its next version."""

from collections.abc import Sequence

from clinvouch.errors import InputError
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.identifiers import own_urn
from clinvouch.valuesets.review.handover import announce
from clinvouch.valuesets.review.history import History, reviewer_name
from clinvouch.valuesets.review.placement import release_names
from clinvouch.valuesets.review.records import ConflictError, Review, Row, Version
from clinvouch.workspace import Workspace, notify

_CODES_NAMED = 5


def sign(
    history: History, review: Review, workspace: Workspace, reviewer: str, note: str, *, accept_pending: bool
) -> Version:
    """The new version, or the last one if nothing has changed since."""
    _check_ready(review, accept_pending)
    members = review.code_set()
    releases = release_names(members.codes, workspace)
    for last in review.versions[-1:]:
        signed = (last.title, last.scope, last.releases, last.answers, history.members(last.number))
        if signed == (members.title, members.scope, releases, review.answers, members.codes):
            notify(f"Nothing has changed since version {last.number}, so no new version was made.")
            announce(workspace, last)
            return last

    if suspects := _suspects(review):
        notify(f"Signed although they are suspect: {_named(suspects)}.")
    if disputed := [row for row in review.rows if row.overruled]:
        notify(f"Signed with one reviewer's verdict reversed by another's: {_named(disputed)}.")
    # The signature is the decision for each member that had none, so no later draft can drop it.
    included = (row for row in review.rows if row.verdict == Verdict.INCLUDE)
    marks = {row.as_code(): row.verdict for row in included if row.pending or not row.decisions}
    time = history.append("publish", reviewer, marks=marks, note=note)
    version = Version(
        id=review.id,
        number=len(review.versions) + 1,
        revision=history.revision,
        title=members.title,
        scope=members.scope,
        url=own_urn(review.id),
        size=len(members.codes),
        reviewer=reviewer_name(reviewer),
        time=time,
        note=note.strip(),
        releases=releases,
        answers=review.answers,
    )
    history.append_version(version, members.codes)
    announce(workspace, version)
    return version


def _check_ready(review: Review, accept_pending: bool) -> None:
    if review.archived:
        raise InputError(f"{review.id} is archived. Restore it in the workbench, then publish.")
    if conflicts := [row for row in review.rows if row.conflict]:
        raise ConflictError(f"Reviewers disagree about {_named(conflicts)}. Decide each again, then publish.")
    if (pending := sum(row.pending for row in review.rows)) and not accept_pending:
        suspects = f" Suspect: {_named(_suspects(review))}." if _suspects(review) else ""
        raise InputError(
            f"Codes still to review: {pending:,}.{suspects} Decide them, or accept them as they are "
            "(--accept-pending): undecided codes stay out, and suspect members stay in."
        )
    if all(row.verdict != Verdict.INCLUDE for row in review.rows):
        raise InputError("No code is included, so there is nothing to publish. Include at least one.")


def _suspects(review: Review) -> list[Row]:
    return [row for row in review.rows if row.is_suspect]


def _named(rows: Sequence[Row]) -> str:
    more = f" and {len(rows) - _CODES_NAMED:,} more" if len(rows) > _CODES_NAMED else ""
    return ", ".join(row.code for row in rows[:_CODES_NAMED]) + more
