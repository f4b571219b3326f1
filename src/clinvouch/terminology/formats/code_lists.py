"""Lists of codes in CSV or Excel: plain ones, OpenCodelists, OMOP code sets and VSAC's exports."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

from clinvouch.errors import InputError
from clinvouch.files.csv_text import write_csv
from clinvouch.files.sheets import Sheet, read_sheets
from clinvouch.files.sources import File
from clinvouch.files.tables import NoHeaderError, Record, Table, header_key, read_tables
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.code_tables import CODE_COLUMNS
from clinvouch.terminology.formats.verdicts import VERDICT_COLUMNS

SET_LABELS = {
    "id": ["Value set id", "OID", "Value set OID", "Set id", "Codelist id"],
    "title": ["Value set title", "Value set name", "Value set", "Codelist name", "Concept set name"],
    "scope": ["Value set scope"],
    "publisher": ["Value set publisher", "Steward"],
    "version": ["Value set version", "Definition version"],
    "url": ["Value set URL"],
}
"""What a set's details are called, as columns or as labelled rows above the header.

A bare "id" or "title" is not among them: in a plain list, those belong to the code.
"""

_COLUMNS = {
    **CODE_COLUMNS,
    **{f"value_set_{name}": labels for name, labels in SET_LABELS.items()},
    "code": [*CODE_COLUMNS["code"], "id"],
    **VERDICT_COLUMNS,
    "probability": [],
    "reason": [],
    "records": [],
    "comment": ["comments", "note", "notes"],
    "concept_id": ["omop concept id"],
    "descendants": ["include descendants"],
    "mapped": ["include mapped"],
}
_VSAC_EXPANSION_TAB = "Expansion List"


@dataclass(frozen=True, slots=True)
class Listing:
    """The rows of one set."""

    header: CodeSet
    table: Table
    records: list[Record]


def read_listings(file: File) -> Iterator[Listing]:
    """One listing for each worksheet, or for each set that a column names."""
    try:
        tables = read_tables(file, _COLUMNS, required=["code"])
    except NoHeaderError:
        if not (tables := _of_concept_ids(file) or _without_header(file)):
            raise
    defaults = {"id": file.stem, "title": file.stem}
    if expansions := [table for table in tables if table.sheet.tab == _VSAC_EXPANSION_TAB]:
        tables, defaults["scope"] = expansions, _vsac_purpose(file)
    for table in tables:
        names = {"id": f"{file.stem}-{table.sheet.tab}", "title": table.sheet.tab} if len(tables) > 1 else {}
        yield from _split(table, defaults | names)


def write_list(sets: Iterable[CodeSet], stream: TextIO) -> None:
    """CSV with one row a member. A set's other details are on its first row only."""
    header = ["system", "code", "display", *(f"value_set_{name}" for name in SET_LABELS)]

    def rows(code_set: CodeSet) -> Iterator[list[str]]:
        cells = [[code.system, code.code, code.display] for code in code_set.codes] or [["", "", ""]]
        yield [*cells[0], *(getattr(code_set, name) for name in SET_LABELS)]
        yield from ([*more, code_set.id, code_set.title, "", "", code_set.version, ""] for more in cells[1:])

    write_csv(stream, header, (row for code_set in sets for row in rows(code_set)))


def _split(table: Table, defaults: dict[str, str]) -> Iterator[Listing]:
    stated = _labelled(table.above)
    if not table.records and not stated:
        raise InputError(f"{table.sheet.place} has a header but no codes. Check that it is the right file.")
    groups: dict[tuple[str, str], list[Record]] = {}
    key = ("", "")
    for record in table.records:
        # People name a set once, in a merged cell or on its first row.
        if name := record["value_set_id"] or record["value_set_title"]:
            key = name, record["value_set_version"]
        groups.setdefault(key, []).append(record)
    for records in groups.values() or [[]]:
        details = stated | {
            name: value for record in records for name in SET_LABELS if (value := record[f"value_set_{name}"])
        }
        if name := details.get("title") or details.get("id", ""):
            details = {"id": name, "title": name} | details
        # A row that only names its set, as that of an empty set does, is no member.
        rows = [r for r in records if any(v for k, v in r.values.items() if not k.startswith("value_set_"))]
        yield Listing(CodeSet(codes=(), **defaults | details), table, rows)


def _labelled(rows: Iterable[list[str]]) -> dict[str, str]:
    values = {header_key(row[0]): str(row[1]) for row in rows if len(row) > 1 and row[1]}
    return {
        name: values[key]
        for name, labels in SET_LABELS.items()
        for key in map(header_key, labels)
        if key in values
    }


def _vsac_purpose(file: File) -> str:
    """In the words of VSAC's other formats."""
    rows = [cells for _, cells in read_sheets(file)[0].rows() if cells[0].startswith("Purpose: ")]
    return ",".join(f"({label.removeprefix('Purpose: ')}: {' '.join(rest).strip()})" for label, *rest in rows)


def _of_concept_ids(file: File) -> list[Table]:
    try:
        return read_tables(file, _COLUMNS, required=["concept_id"])
    except NoHeaderError:
        return []


def _without_header(file: File) -> list[Table]:
    """Bare codes, one a row, each with or without its description."""

    def is_code(cell: str) -> bool:
        return bool(re.fullmatch(r"[\w.+-]*\d[\w.+-]*", cell))

    def table(sheet: Sheet) -> Table | None:
        records = []
        for number, (code, *rest) in sheet.rows():
            if not is_code(code) or any(rest[1:]) or any(map(is_code, rest)):
                return None
            records.append(
                Record(number, f"{sheet.place}, row {number}", {"code": code, "display": "".join(rest)})
            )
        return Table(sheet, [], {"code": ""}, [], records) if records else None

    sheets = read_sheets(file)
    tables = [found for sheet in sheets if (found := table(sheet))]
    return tables[:1] if tables and tables[0].sheet.separator else tables
