"""Review sheets: exporting a set for a reviewer, and recording what they changed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from clinvouch.errors import InputError
from clinvouch.files.sources import Source
from clinvouch.terminology import formats
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.review_sheet import ReviewRow, ReviewSheet
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.identifiers import own_urn
from clinvouch.valuesets.review.history import History, reviewer_name
from clinvouch.valuesets.review.placement import vouched_for
from clinvouch.valuesets.review.proposals import import_header
from clinvouch.valuesets.review.records import Proposal, Review, Row, Suggestion
from clinvouch.valuesets.review.state import State
from clinvouch.valuesets.review.store import Reviews
from clinvouch.valuesets.review.transaction import Transaction, id_for
from clinvouch.workspace import notify


@dataclass(frozen=True, slots=True)
class Applied:
    id: str
    decisions: int
    comments: int
    conflicts: int
    """In the set, now."""


def sheet_of(review: Review) -> ReviewSheet:
    """The included codes, those to review, and all that a person has touched. The doubtful come first."""
    listed = (row for row in review.rows if row.verdict != Verdict.EXCLUDE or row.decisions or row.comments)
    return ReviewSheet(review.code_set(), [_line(row) for row in sorted(listed, key=lambda r: not r.pending)])


def apply_sheet(
    reviews: Reviews, source: Source, *, reviewer: str, set_id: str | None = None
) -> list[Applied]:
    """Record what a reviewer changed on each worksheet, in the set that it names or in `set_id`.

    A sheet for a set that is not under review, such as one from `valueset draft`, starts a new review.
    All of the file is recorded, or none of it.
    """
    sheets, reviewer = formats.read_review(source, workspace=reviews.workspace), reviewer_name(reviewer)
    if set_id and len(sheets) > 1:
        raise InputError(f"{source} has {len(sheets)} worksheets. Keep only the one for {set_id}.")
    applied = []
    with reviews.writing() as transaction:
        for sheet in sheets:
            own = _set_of(sheet, transaction)
            if set_id and set_id != (own or sheet.header.id) and _is_an_export(sheet, under_review=bool(own)):
                origin = own or sheet.header.id
                raise InputError(f"{source} was exported from {origin}, not {set_id}. Apply it there.")
            if target := set_id or own:
                history = transaction.open(target)
                applied.append(_apply(transaction, history, sheet, reviewer, _exported_at(history, sheet)))
                if not (applied[-1].decisions or applied[-1].comments):
                    notify(f"{target} has all that {source} says already, so nothing was recorded.")
            else:
                history = transaction.start(_as_exported(sheet, transaction), reviewer)
                applied.append(_apply(transaction, history, sheet, reviewer, history.revision))
    return applied


def _set_of(sheet: ReviewSheet, transaction: Transaction) -> str | None:
    """The set that has the sheet's id, or that an earlier copy of it has started."""
    header, titles = sheet.header, transaction.titles()
    ids = [header.id, *transaction.imported_from(header.id)]
    if header.id == header.title:
        ids.append(id_for(header.title))
    return next((id for id in ids if id in titles), None)


def _is_an_export(sheet: ReviewSheet, *, under_review: bool) -> bool:
    signed = sheet.header.url == own_urn(sheet.header.id)
    return signed or bool(_revision_on(sheet)) or (under_review and any(line.exported for line in sheet.rows))


def _apply(
    transaction: Transaction, history: History, sheet: ReviewSheet, reviewer: str, seen: int
) -> Applied:
    now = transaction.state(history)
    then = transaction.state(transaction.open(history.id, until=seen)).rows if seen else {}
    verdicts, comments, passed_over = {}, [], []
    for line in sheet.rows:
        before, row = then.get(line.code), now.rows.get(line.code)
        if not _is_edited(line, before):
            if row and line.verdict != row.verdict and row.decisions:
                passed_over.append(line.code)
        elif _is_news(line, row, reviewer, seen):
            verdicts[line.code] = line.verdict
        if text := _new_comment(line, before, row, reviewer):
            comments.append((line.code, text))

    known = {code: code for code in transaction.known(now, [*verdicts, *(code for code, _ in comments)])}
    if verdicts:
        history.append("sheet", reviewer, marks={known[c]: v for c, v in verdicts.items()}, seen=seen)
    history.append_comments(((known[code], text) for code, text in comments), reviewer)

    after = transaction.state(history)
    _tell(passed_over, "Rows that are as exported were decided otherwise since, and those decisions hold")
    _tell(_reversed(now, after, verdicts), "Earlier verdicts that this sheet reverses")
    on_sheet = {line.code for line in sheet.rows}
    absent = [code for code in now.review.code_set().codes if code not in on_sheet]
    _tell(absent, f"Members that are not on the sheet stay in {history.id}, until one is marked exclude")
    return Applied(history.id, len(verdicts), len(comments), sum(row.conflict for row in after.review.rows))


def _is_edited(line: ReviewRow, exported: Row | None) -> bool:
    """An untouched row is no decision. Each copy of a sheet has many, which must not undo the other copies.

    A row says how it was exported. Where it does not, the set's history may know.
    """
    if line.exported:
        return line.word != line.exported
    return exported is None or line.verdict != exported.verdict


def _is_news(line: ReviewRow, row: Row | None, reviewer: str, seen: int) -> bool:
    """False for a verdict that the reviewer has given already, so that a sheet can be applied again."""
    if row is None:
        return True
    if line.verdict == Verdict.UNDECIDED and not seen:
        # A blank in a list from elsewhere is no opinion.
        return row.verdict == Verdict.EXCLUDE and not row.decisions
    replaced = [each for each in row.decisions if each.reviewer == reviewer or each.revision <= seen]
    return row.is_suspect or [(each.reviewer, each.verdict) for each in replaced] != [
        (reviewer, line.verdict)
    ]


def _new_comment(line: ReviewRow, exported: Row | None, row: Row | None, reviewer: str) -> str:
    text, earlier = line.comment.strip(), _comments(exported)
    if earlier and text.startswith(earlier):
        text = text.removeprefix(earlier).lstrip(" |\n")
    repeated = row and any((each.reviewer, each.text) == (reviewer, text) for each in row.comments)
    return "" if repeated else text


def _reversed(before: State, after: State, verdicts: Mapping[Code, Verdict]) -> list[Code]:
    decided = (code for code in verdicts if code in before.rows and before.rows[code].decisions)
    return [
        code
        for code in decided
        if before.rows[code].verdict not in (Verdict.UNDECIDED, after.rows[code].verdict)
        and not after.rows[code].conflict
    ]


def _tell(codes: list[Code], what: str) -> None:
    if codes:
        notify(f"{what}: {len(codes):,}, such as {codes[0].code}.")


def _revision_on(sheet: ReviewSheet) -> int | None:
    found = re.fullmatch(r"draft-([0-9]{1,9})", sheet.header.version)
    return int(found[1]) if found else None


def _exported_at(history: History, sheet: ReviewSheet) -> int:
    """The revision that the sheet's reviewer has seen. For a list from elsewhere, that is 0."""
    signed = {str(version.number): version.revision for version in history.versions()}
    revision = _revision_on(sheet) or signed.get(sheet.header.version, 0)
    if sheet.header.id == history.id and 0 < revision <= history.revision:
        return revision
    # A sheet from `valueset draft` showed what the first copy of it to be applied has started the set with.
    return 1 if any(line.exported for line in sheet.rows) else 0


def _as_exported(sheet: ReviewSheet, transaction: Transaction) -> Proposal:
    """The start of a new review. What the reviewer changed on the sheet is then recorded as theirs."""
    vouched_for(sheet.included.codes, transaction.workspace)
    suggestions = []
    for line in map(ReviewRow.as_exported, sheet.rows):
        suggestion = Suggestion(line.code, line.verdict, line.reason, line.probability, line.suspect)
        suggestions.append(replace(suggestion, in_file=line.verdict != Verdict.UNDECIDED))
    return Proposal(import_header(sheet.header), tuple(suggestions))


def _line(row: Row) -> ReviewRow:
    return ReviewRow(
        row.as_code(),
        row.verdict,
        row.probability,
        row.reason,
        comment=_comments(row),
        suspect=row.is_suspect,
    )


def _comments(row: Row | None) -> str:
    return " | ".join(f"{c.reviewer}: {' '.join(c.text.split())}" for c in row.comments) if row else ""
