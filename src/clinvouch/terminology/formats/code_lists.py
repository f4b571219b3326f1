"""Lists of codes in CSV or Excel: plain ones, OpenCodelists, OMOP code sets and VSAC's exports."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TextIO

from clinvouch.errors import InputError
from clinvouch.files.csv_text import write_csv
from clinvouch.files.sheets import read_sheets
from clinvouch.files.sources import File
from clinvouch.files.tables import Record, Table, header_key
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.categories import categorise
from clinvouch.terminology.formats.code_columns import CODE_COLUMNS, CodeTable, ColumnFinder
from clinvouch.terminology.formats.code_tables import Found, TableReader
from clinvouch.terminology.formats.known_codes import KnownCodes
from clinvouch.terminology.formats.layout import ListLayout
from clinvouch.terminology.formats.members import Members
from clinvouch.terminology.formats.mentions import some
from clinvouch.terminology.formats.verdicts import VERDICT_COLUMNS
from clinvouch.workspace import Workspace, notify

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

_SET_COLUMNS = {f"value_set_{name}": labels for name, labels in SET_LABELS.items()}
_COLUMNS = {
    **CODE_COLUMNS,
    **_SET_COLUMNS,
    "code": [*CODE_COLUMNS["code"], "id"],
    **VERDICT_COLUMNS,
    "probability": [],
    "reason": [],
    "records": [],
    "exported": ["as exported"],
    "comment": ["comments", "note", "notes", "remark", "remarks", "rationale"],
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
    rows: list[tuple[Record, Code]]
    """Each code with its row. A row with a pattern comes once for each code that no narrower row names."""


def read_listings(
    file: File, members: Members, workspace: Workspace | None, layout: ListLayout | None = None
) -> Iterator[Listing]:
    """One listing for each worksheet, or for each set or category that a column names."""
    layout, known = layout or ListLayout(), KnownCodes(workspace)
    tables = ColumnFinder(_COLUMNS, layout, known, system_given=bool(members.default_system)).tables(file)
    defaults = {"id": file.stem, "title": file.stem}
    if expansions := [coded for coded in tables if coded.table.sheet.tab == _VSAC_EXPANSION_TAB]:
        tables, defaults["scope"] = expansions, _vsac_purpose(file)
    for coded in tables:
        table = coded.table
        names = {"id": f"{file.stem}-{table.sheet.tab}", "title": table.sheet.tab} if len(tables) > 1 else {}
        parts = list(_by_set(table, defaults | names))
        filled = {record.row: record for record in table.records if _is_member(record, coded)}
        found = TableReader(coded, members, known, subcodes=layout.subcodes).read([*filled.values()])
        # A review sheet, or a table that names its sets, is divided no further.
        named = table.headers.keys() & _SET_COLUMNS or _labelled(table.above)
        if layout.category or (coded.columns and not named):
            parts = [part for whole in parts for part in _by_category(table, *whole, found, layout)]
        for header, listed in parts:
            records = [record for record in listed if record.row in filled]
            rows = _narrowest(records, found)
            if coded.columns and records and not rows:
                raise InputError(f"{records[0].place}: No code matches {header.title!r}. Check its system.")
            yield Listing(header, table, records, rows)


def write_list(sets: Iterable[CodeSet], stream: TextIO) -> None:
    """CSV with one row a member. A set's other details are on its first row only."""
    header = ["system", "code", "display", *(f"value_set_{name}" for name in SET_LABELS)]

    def rows(code_set: CodeSet) -> Iterator[list[str]]:
        cells = [[code.system, code.code, code.display] for code in code_set.codes] or [["", "", ""]]
        yield [*cells[0], *(getattr(code_set, name) for name in SET_LABELS)]
        yield from ([*more, code_set.id, code_set.title, "", "", code_set.version, ""] for more in cells[1:])

    write_csv(stream, header, (row for code_set in sets for row in rows(code_set)))


def _by_set(table: Table, defaults: dict[str, str]) -> Iterator[tuple[CodeSet, list[Record]]]:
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
        yield CodeSet(codes=(), **defaults | details), records


def _is_member(record: Record, coded: CodeTable) -> bool:
    """A row that only names its set or category, as that of an empty set does, is no member."""
    if any(record.cell(column.position) for column in coded.columns):
        return True
    return any(value for name, value in record.values.items() if name not in _SET_COLUMNS)


def _by_category(
    table: Table, whole: CodeSet, records: list[Record], found: Mapping[int, list[Found]], layout: ListLayout
) -> list[tuple[CodeSet, list[Record]]]:
    several = any(len(codes) > 1 for codes in found.values())
    divider, groups = categorise(table, records, layout.category, several_a_row=several)
    # A subheading, a total or a footnote stands in the same column.
    if empty := [name for name, rows in groups.items() if not any(record.row in found for record in rows)]:
        notify(f"{table.sheet.place}: These have no codes, and make no set: {some(list(map(repr, empty)))}.")
        groups = {name: rows for name, rows in groups.items() if name not in empty}
    if len(groups) < 2:
        return [(whole, records)]
    notify(f"{table.sheet.place} is read as {len(groups):,} sets, by {divider}. --category none reads one.")
    parts: dict[str, tuple[CodeSet, list[Record]]] = {}
    for name, rows in groups.items():
        set_id = "-".join([whole.id, *(re.findall(r"[^\W_]+", name.casefold()) or ["other"])])
        set_id += f"-{len(parts) + 1}" if set_id in parts else ""
        parts[set_id] = replace(whole, id=set_id, title=name or f"{whole.title} (no category)"), rows
    return list(parts.values())


def _narrowest(records: list[Record], found: Mapping[int, list[Found]]) -> list[tuple[Record, Code]]:
    """So that a row can exclude I50.1 from another row's I50.x."""
    pairs = [(record, each) for record in records for each in found.get(record.row, ())]
    least: dict[Code, int] = {}
    for _, (code, breadth) in pairs:
        least[code] = min(breadth, least.get(code, breadth))
    return [(record, code) for record, (code, breadth) in pairs if breadth == least[code]]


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
