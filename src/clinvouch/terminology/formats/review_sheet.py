"""An Excel sheet on which a reviewer decides about codes, and that is read back as decisions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any

from clinvouch.errors import InputError
from clinvouch.files.sources import Source, as_file
from clinvouch.files.tables import Record
from clinvouch.files.workbook_writing import new_workbook, put_row, tab_name
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.code_lists import SET_LABELS, Listing, read_listings
from clinvouch.terminology.formats.fields import located
from clinvouch.terminology.formats.layout import NO_CATEGORIES, ListLayout
from clinvouch.terminology.formats.members import Members
from clinvouch.terminology.formats.verdicts import Verdict, row_verdict
from clinvouch.workspace import Workspace

_WIDTHS = {
    "Decision": 20,
    "Code": 20,
    "Display": 70,
    "Probability": 13,
    "Records": 11,
    "Reason": 50,
    "Comment": 40,
    "System": 38,
    "As exported": 0,
}
_LONGEST_CELL = 16_000
_SUSPECT = "suspect"
_AS_ONE_SET = ListLayout(category=NO_CATEGORIES)
_SHADES = {Verdict.INCLUDE: "#DDF0DD", Verdict.UNDECIDED: "#FFF2CC", _SUSPECT: "#FFE0CC"}


@dataclass(frozen=True, slots=True)
class ReviewRow:
    code: Code
    verdict: Verdict
    probability: float | None = None
    reason: str = ""
    records: int | None = None
    """How many of the site's records have this code."""
    comment: str = ""
    suspect: bool = False
    """A member that is doubted. A reviewer confirms it by changing the word to include."""
    exported: str = ""
    """The `word` that the row had when the sheet was made, if the sheet says."""

    @property
    def word(self) -> str:
        """For the decision column."""
        return _SUSPECT if self.suspect else str(self.verdict)

    def as_exported(self) -> "ReviewRow":
        if self.exported == _SUSPECT:
            return replace(self, verdict=Verdict.INCLUDE, suspect=True)
        return replace(self, verdict=Verdict(self.exported), suspect=False) if self.exported else self


@dataclass(frozen=True, slots=True)
class ReviewSheet:
    header: CodeSet
    """The set's id, title and other details. Its `codes` play no part."""
    rows: Sequence[ReviewRow]
    intent: str = ""
    """The author's answers about the set, to be shown above the rows."""

    @classmethod
    def of(cls, code_set: CodeSet) -> "ReviewSheet":
        """Every member, included."""
        return cls(code_set, [ReviewRow(code, Verdict.INCLUDE) for code in code_set.codes])

    @property
    def included(self) -> CodeSet:
        return replace(self.header, codes=tuple(r.code for r in self.rows if r.verdict == Verdict.INCLUDE))


def read_review(
    source: Source, *, system: str | None = None, workspace: Workspace | None = None
) -> list[ReviewSheet]:
    """The decisions in an edited workbook, or in any CSV or Excel list with a decision column."""
    listings = list(read_listings(as_file(source), Members(system), workspace, _AS_ONE_SET))
    for listing in listings:
        if not {"code", "decision"} <= listing.table.headers.keys():
            raise InputError(
                f'{listing.table.sheet.place} needs "code" and "decision" columns. Export it again.'
            )
    return [read_decisions(listing) for listing in listings]


def read_decisions(listing: Listing) -> ReviewSheet:
    """Without a decision column, every row is included."""
    rows: dict[Code, ReviewRow] = {}
    for record, code in listing.rows:
        with located(record.place):
            row = _row(record, code, decided="decision" in listing.table.headers)
            if rows.setdefault(code, row).verdict != row.verdict:
                raise InputError(f"An earlier row decides otherwise about {code.code}. Remove one of them.")
    return ReviewSheet(listing.header, list(rows.values()))


def _row(record: Record, code: Code, *, decided: bool) -> ReviewRow:
    suspect = record["decision"].casefold() == _SUSPECT
    verdict = row_verdict(record["decision"] if decided and not suspect else None, record["excluded"])
    # The cell names its code, since a reviewer may add a row by copying another.
    exported = next(
        (word for word in (*Verdict, _SUSPECT) if record["exported"] == f"{word} {code.code}"), ""
    )
    # The figures only inform the reviewer, so one that was overwritten must not cost the decisions.
    probability = (
        float(record["probability"]) if re.fullmatch(r"[01](\.\d+)?", record["probability"]) else None
    )
    count = int(record["records"]) if re.fullmatch(r"\d{1,18}", record["records"]) else None
    return ReviewRow(
        code, verdict, probability, record["reason"], count, record["comment"], suspect, str(exported)
    )


def write_review(sheets: Iterable[ReviewSheet], target: IO[bytes]) -> None:
    """A workbook with one worksheet for each set."""
    with new_workbook(target) as book:
        for number, sheet in enumerate(sheets, 1):
            _write_sheet(book, book.add_worksheet(tab_name(number, sheet.header.title)), sheet)


def _write_sheet(book: Any, page: Any, sheet: ReviewSheet) -> None:
    # The text format also protects codes that the reviewer types in.
    as_text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
    numbers = {"Probability": "0.00", "Records": "#,##0"}
    for column, (name, width) in enumerate(_WIDTHS.items()):
        style = book.add_format({"num_format": numbers[name]}) if name in numbers else as_text
        page.set_column(column, column, width or None, style, {"hidden": not width})

    details = [
        (labels[0], value) for name, labels in SET_LABELS.items() if (value := getattr(sheet.header, name))
    ]
    if sheet.intent:
        details.append(("Value set intent", sheet.intent[:_LONGEST_CELL]))
    for row, detail in enumerate(details):
        put_row(page, row, detail)
    top = len(details) + 1
    put_row(page, top, _WIDTHS, bold)
    for row, line in enumerate(sheet.rows, top + 1):
        code = line.code
        figures = line.probability, line.records
        notes = line.reason, line.comment, code.system, f"{line.word} {code.code}"
        put_row(page, row, (line.word, code.code, code.display, *figures, *notes))

    last = top + max(len(sheet.rows), 1)
    page.freeze_panes(top + 1, 2)
    page.autofilter(top, 0, last, len(_WIDTHS) - 1)
    page.data_validation(top + 1, 0, last, 0, {"validate": "list", "source": list(map(str, Verdict))})
    for verdict, shade in _SHADES.items():
        rule = {"type": "cell", "criteria": "==", "value": f'"{verdict}"'}
        page.conditional_format(top + 1, 0, last, 0, rule | {"format": book.add_format({"bg_color": shade})})
