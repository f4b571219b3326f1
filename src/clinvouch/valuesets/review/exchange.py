"""Sets under review as files: importing with an audit, exporting, and reading a reviewer's sheet back."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Literal, TextIO, cast

from clinvouch import valuesets
from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.sources import Source
from clinvouch.terminology import formats
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.terminology.formats.review_sheet import ReviewRow, ReviewSheet
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.formats.writing import FormatName
from clinvouch.terminology.systems import system_label
from clinvouch.valuesets.library import Library
from clinvouch.valuesets.review.placement import vouched_for
from clinvouch.valuesets.review.proposals import propose_import
from clinvouch.valuesets.review.records import Header, Proposal, Review, Row, Suggestion, Version
from clinvouch.valuesets.review.store import Reviews
from clinvouch.workspace import notify, track

MOST_SETS = 50
"""In one file to review."""

Which = int | Literal["draft"]
"""A published version, or the set as it stands."""


@dataclass(frozen=True, slots=True)
class Applied:
    id: str
    decisions: int
    comments: int
    conflicts: int
    """In the set, now."""


def import_for_review(
    reviews: Reviews, source: Source, *, reviewer: str, system: str | None = None
) -> list[str]:
    """Audit each set in a file and put it under review. Returns their ids."""
    workspace = reviews.workspace
    found = formats.read_sets(source, system=system, find_set=Library(workspace).find, workspace=workspace)
    sets = list(islice(found, MOST_SETS + 1))
    if len(sets) > MOST_SETS:
        raise InputError(
            f"{source} holds more than {MOST_SETS} sets. Split it, or add them without review: "
            "`clinvouch library import PATH`."
        )
    proposals = [propose_import(s, valuesets.audit(s, workspace=workspace)) for s in track(sets, "Auditing")]
    return [reviews.start(proposal, reviewer=reviewer) for proposal in proposals]


def members_at(reviews: Reviews, set_id: str, which: Which) -> CodeSet:
    return (
        reviews.read(set_id).code_set()
        if which == "draft"
        else reviews.members(reviews.version(set_id, which))
    )


def export_review(reviews: Reviews, set_id: str, which: Which, format: FormatName, target: IO[bytes]) -> None:
    """The review sheet of a draft also has the codes to review, the reasons and the comments."""
    if format == "xlsx" and which == "draft":
        review = reviews.read(set_id)
        formats.write_review([ReviewSheet(review.code_set(), list(_sheet_rows(review)))], target)
    elif format in ("fhir", "fhir-rules") and which != "draft":
        resource = signed_resource(reviews, reviews.version(set_id, which), rules=format == "fhir-rules")
        formats.write_resources([resource], cast(TextIO, codecs.getwriter("utf-8")(target)))
    else:
        formats.write_sets([members_at(reviews, set_id, which)], format, target, workspace=reviews.workspace)


def signed_resource(reviews: Reviews, version: Version, *, rules: bool = False) -> Resource:
    """An active FHIR ValueSet that says who signed it, when, and against which releases."""
    from clinvouch.terminology.rules import fhir_rules

    members = reviews.members(version)
    releases = "; ".join(f"{system_label(system)} {name}" for system, name in version.releases.items())
    description = f"Signed by {version.reviewer} at {version.time}. Releases: {releases or 'none installed'}."
    compose = fhir_rules(members.codes, workspace=reviews.workspace) if rules else None
    resource = formats.to_fhir(members, description=description, status="active", compose=compose)
    return resource | {"date": version.time}


def apply_sheet(
    reviews: Reviews, source: Source, *, reviewer: str, set_id: str | None = None
) -> list[Applied]:
    """Record what a reviewer changed on each worksheet, in the set that it names or in `set_id`.

    A sheet for a set that is not under review, such as one from `valueset draft`, starts a new review.
    """
    sheets = formats.read_review(source, workspace=reviews.workspace)
    if set_id and len(sheets) > 1:
        raise InputError(f"{source} has {len(sheets)} worksheets. Keep only the one for {set_id}.")
    applied = []
    for sheet in sheets:
        if set_id and _revision_on(sheet) is not None and sheet.header.id != set_id:
            raise InputError(f"{source} was exported from {sheet.header.id}, not {set_id}. Apply it there.")
        try:
            review = reviews.read(set_id or sheet.header.id)
        except NotFoundError:
            if set_id:
                raise
            review = reviews.read(reviews.start(_propose_sheet(reviews, sheet), reviewer=reviewer))
        applied.append(_apply(reviews, review, sheet, reviewer))
    return applied


def _apply(reviews: Reviews, review: Review, sheet: ReviewSheet, reviewer: str) -> Applied:
    # Only what differs from the export is a decision. An untouched row must not undo what was decided since.
    seen = _exported_at(review, sheet)
    exported = reviews.read(review.id, until=seen) if seen else review
    then, now = ({row.as_code(): row for row in state.rows} for state in (exported, review))
    verdicts, comments = {}, {}
    for line in sheet.rows:
        before, current = then.get(line.code), now.get(line.code)
        if line.verdict != _last_on_sheet(before, current, reviewer, seen):
            verdicts[line.code] = line.verdict
        text = line.comment.removeprefix(_comments(before)).strip(" |\n")
        if text and text not in _comments(current):
            comments[line.code] = text
    if verdicts:
        reviews.decide(review.id, verdicts, reviewer=reviewer, seen=seen, how="sheet")
    for code, text in comments.items():
        reviews.comment(review.id, text, reviewer=reviewer, code=code)
    if absent := set(exported.code_set().codes).difference(line.code for line in sheet.rows):
        notify(
            f"Members that are not on the sheet stay in {review.id}: {len(absent):,}. "
            "To remove one, mark it exclude."
        )
    conflicts = sum(row.conflict for row in reviews.read(review.id).rows)
    return Applied(review.id, len(verdicts), len(comments), conflicts)


def _last_on_sheet(exported: Row | None, current: Row | None, reviewer: str, seen: int) -> Verdict | None:
    """What the line said when the reviewer last applied this sheet, or else when it was exported."""
    for decision in current.decisions if current else ():
        if (decision.action, decision.reviewer) == ("sheet", reviewer) and decision.revision > seen:
            return decision.verdict
    return exported.verdict if exported else None


def _revision_on(sheet: ReviewSheet) -> int | None:
    found = re.fullmatch(r"draft-([0-9]{1,9})", sheet.header.version)
    return int(found[1]) if found else None


def _exported_at(review: Review, sheet: ReviewSheet) -> int:
    """0 for a sheet from elsewhere, whose reviewer has seen none of the decisions."""
    if sheet.header.id != review.id:
        return 0
    signed = {str(version.number): version.revision for version in review.versions}
    return _revision_on(sheet) or signed.get(sheet.header.version, 0)


def _propose_sheet(reviews: Reviews, sheet: ReviewSheet) -> Proposal:
    vouched_for(sheet.included.codes, reviews.workspace)
    suggestions = (Suggestion(row.code, row.verdict, row.reason, row.probability) for row in sheet.rows)
    return Proposal(
        Header(title=sheet.header.title, scope=sheet.header.scope, origin="import"), tuple(suggestions)
    )


def _sheet_rows(review: Review) -> Iterator[ReviewRow]:
    for row in sorted(review.rows, key=lambda row: not row.pending):
        if row.verdict != Verdict.EXCLUDE or row.decisions or row.comments:
            yield ReviewRow(row.as_code(), row.verdict, row.probability, row.reason, comment=_comments(row))


def _comments(row: Row | None) -> str:
    return " | ".join(f"{c.reviewer}: {' '.join(c.text.split())}" for c in row.comments) if row else ""
