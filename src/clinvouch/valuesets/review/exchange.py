"""Sets under review as files: importing with an audit, and exporting."""

import codecs
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import IO, Literal, TextIO, cast

from clinvouch import valuesets
from clinvouch.errors import InputError
from clinvouch.files.json_text import to_json
from clinvouch.files.sources import Source
from clinvouch.terminology import formats
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.terminology.formats.json_lines import as_line
from clinvouch.terminology.formats.layout import ListLayout
from clinvouch.terminology.formats.review_sheet import ReviewSheet
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.formats.writing import FormatName
from clinvouch.terminology.systems import system_label
from clinvouch.valuesets.guidance.records import Answer
from clinvouch.valuesets.guidance.wording import intent
from clinvouch.valuesets.library import Library
from clinvouch.valuesets.review.descriptions import misdescribed
from clinvouch.valuesets.review.proposals import propose_import
from clinvouch.valuesets.review.records import Proposal, Review, Version
from clinvouch.valuesets.review.sheets import sheet_of
from clinvouch.valuesets.review.store import Reviews
from clinvouch.valuesets.review.transaction import Transaction
from clinvouch.workspace import Workspace, notify, track

MOST_SETS = 50
"""In one file to review."""

Which = int | Literal["draft"]
"""A published version, or the set as it stands."""


def import_for_review(
    reviews: Reviews,
    source: Source,
    *,
    reviewer: str,
    system: str | None = None,
    layout: ListLayout | None = None,
) -> list[str]:
    """Audit each set in a file and put it under review. Returns their ids.

    A set that was imported before, with the same rows, is not started again.
    """
    workspace = reviews.workspace
    found = formats.read_rows(
        source, system=system, layout=layout, find_set=Library(workspace).find, workspace=workspace
    )
    sets = list(islice(found, MOST_SETS + 1))
    if len(sets) > MOST_SETS:
        raise InputError(
            f"{source} holds more than {MOST_SETS} sets. Split it, or add them without review: "
            "`clinvouch library import PATH`."
        )
    proposals = [_audited(sheet, workspace) for sheet in track(sets, "Auditing")]
    with reviews.writing() as transaction:
        return [
            _imported_before(transaction, sheet) or transaction.start(proposal, reviewer).id
            for sheet, proposal in zip(sets, proposals, strict=True)
        ]


def _audited(sheet: ReviewSheet, workspace: Workspace) -> Proposal:
    members = sheet.included
    audit = valuesets.audit(members, workspace=workspace)
    return propose_import(members, audit, rows=sheet.rows, doubts=misdescribed(members.codes, workspace))


def _imported_before(transaction: Transaction, sheet: ReviewSheet) -> str | None:
    verdicts = {line.code: line.verdict for line in sheet.rows}
    for set_id in transaction.imported_from(sheet.header.id):
        history = transaction.open(set_id)
        marks = history.marks()
        imported = {
            code: Verdict(m.verdict) for code in marks for m in marks[code] if m.revision == 1 and m.verdict
        }
        has_notes = all(
            line.comment in (mark.note for mark in marks.get(line.code, ()))
            for line in sheet.rows
            if line.comment
        )
        if imported == verdicts and has_notes and not history.is_archived():
            notify(f"{sheet.header.title!r} is under review already, as {set_id}. No second set was made.")
            return set_id
    return None


def members_at(reviews: Reviews, set_id: str, which: Which) -> CodeSet:
    return (
        reviews.read(set_id).code_set()
        if which == "draft"
        else reviews.members(reviews.version(set_id, which))
    )


def export_review(reviews: Reviews, set_id: str, which: Which, format: FormatName, target: IO[bytes]) -> None:
    """FHIR, JSON and Excel also give the answers. A draft's sheet has the codes to review and comments."""
    state = reviews.read(set_id) if which == "draft" else reviews.version(set_id, which)
    members, text = members_at(reviews, set_id, which), cast(TextIO, codecs.getwriter("utf-8")(target))
    if format == "xlsx":
        sheet = sheet_of(state) if isinstance(state, Review) else ReviewSheet.of(members)
        formats.write_review([replace(sheet, intent=intent(state.answers))], target)
    elif format in ("fhir", "fhir-rules") and isinstance(state, Version):
        formats.write_resources([signed_resource(reviews, state, rules=format == "fhir-rules")], text)
    elif format == "fhir" and state.answers:
        formats.write_resources([formats.to_fhir(members, description=_intent(state.answers))], text)
    elif format == "json" and state.answers:
        # `valueset draft --from` takes this line as it is, and applies the answers again.
        text.write(to_json(as_line(members) | {"answers": state.answers}) + "\n")
    else:
        formats.write_sets([members], format, target, workspace=reviews.workspace)


def signed_resource(reviews: Reviews, version: Version, *, rules: bool = False) -> Resource:
    """An active FHIR ValueSet that says who signed it, when, and against which releases."""
    from clinvouch.terminology.rules import fhir_rules

    members = reviews.members(version)
    releases = "; ".join(f"{system_label(system)} {name}" for system, name in version.releases.items())
    description = f"Signed by {version.reviewer} at {version.time}. Releases: {releases or 'none installed'}."
    if version.answers:
        description += f" {_intent(version.answers)}"
    compose = fhir_rules(members.codes, workspace=reviews.workspace) if rules else None
    resource = formats.to_fhir(members, description=description, status="active", compose=compose)
    return resource | {"date": version.time}


def _intent(answers: Sequence[Answer]) -> str:
    return f"Intent: {intent(answers)}"
