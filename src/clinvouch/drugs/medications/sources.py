"""Where lists come from. A table or a FHIR Bundle is written out as a note, so that one reader serves all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from clinvouch.drugs.medications.bundles import bundle_as_note
from clinvouch.errors import InputError
from clinvouch.files.json_text import read_json_values
from clinvouch.files.sources import File, Source, as_file
from clinvouch.files.tables import NoHeaderError, Record, header_key, is_json, read_records, read_tables
from clinvouch.workspace import Workspace

_NOTES = {"id": (), "text": ("note",)}
_DIRECTIONS = {
    "strength": (),
    "dose": ("dosage", "amount"),
    "dose in mg": ("dose mg", "strength mg", "mg"),
    "unit": ("units", "dose unit"),
    "form": ("dosage form", "formulation"),
    "route": (),
    "frequency": ("freq", "schedule", "how often", "when"),
    "directions": ("sig", "instructions"),
}
_PATIENT = {
    "Age": (),
    "Sex": ("gender",),
    "Weight": ("weight kg", "wt"),
    "eGFR": ("gfr",),
    "CrCl": ("creatinine clearance",),
    "Allergies": ("allergy",),
    "Diagnoses": ("diagnosis", "conditions", "problems", "history", "pmh"),
}
_ORDERS = {
    "id": ("patient", "patient id", "subject", "mrn"),
    "drug": (
        "medication",
        "medicine",
        "med",
        "drug name",
        "medication name",
        "generic name",
        "product",
        "name",
    ),
    **_DIRECTIONS,
    "use": ("indication", "reason", "for", "purpose"),
    "status": ("action",),
    "remark": ("notes", "note", "comment", "comments"),
    **_PATIENT,
}
_CELL_BREAK = re.compile(r"[,;\t|]")
_RULE = re.compile(r"[-:|+ ]+")


@dataclass(frozen=True, slots=True)
class MedicationList:
    id: str
    text: str


def read_medication_lists(source: Source, *, workspace: Workspace | None = None) -> list[MedicationList]:
    """The lists in a file: rows of `id` and `text`, a row for each drug, FHIR Bundles, or one note."""
    file = as_file(source)
    if file.suffix in (".txt", ".md"):
        return [MedicationList("1", file.read_text())]
    if is_json(file) and '"resourceType"' in file.read_text().replace('\\"', ""):
        bundles = enumerate((value for _, value in read_json_values(file)), 1)
        return [
            MedicationList(str(number), bundle_as_note(each, workspace or Workspace()))
            for number, each in bundles
        ]
    try:
        return _from_rows_of_drugs(file)
    except InputError:
        try:
            rows = read_records(file, _NOTES, ["text"])
        except NoHeaderError as error:
            raise InputError(f"{error} Or give a row for each drug, under the header `medication`.") from None
    return [MedicationList(row["id"] or str(number), row["text"]) for number, row in enumerate(rows, 1)]


def as_note(text: str, workspace: Workspace) -> str:
    """`text` itself, unless it is a FHIR Bundle or holds a table with a header."""
    if text.lstrip().startswith("{") and '"resourceType"' in text:
        values = [value for _, value in read_json_values(_as_file("The Bundle", text))]
        return bundle_as_note(values[0] if len(values) == 1 else None, workspace)
    lines = text.splitlines()
    for at, line in enumerate(lines):
        if separator := _separator_of_header(line):
            block = list(takewhile(lambda row: separator in row, lines[at:]))
            table = "\n".join(row for row in block if not _RULE.fullmatch(row))
            try:
                rows = read_records(_as_file("The table", table), _ORDERS, ["drug"])
            except InputError:
                # Rows that do not fit their header are still read, as lines.
                return "\n".join([*lines[:at], "Medications:", *lines[at + 1 :]])
            rest = as_note("\n".join(lines[at + len(block) :]), workspace)
            return "\n".join([*lines[:at], _note_of(rows), "", rest]).strip()
    return text


def _from_rows_of_drugs(file: File) -> list[MedicationList]:
    if is_json(file):
        above, rows = "", read_records(file, _ORDERS, ["drug"])
    else:
        tables = read_tables(file, _ORDERS | {"text": ()}, ["drug"])
        if any("text" in table.headers for table in tables):
            raise NoHeaderError
        above = "".join(f"{' '.join(filter(None, cells))}\n" for table in tables for cells in table.above)
        rows = [row for table in tables for row in table.records]
    patients: dict[str, list[Record]] = {}
    id = "1"
    for row in rows:
        # A patient's name is often written on the first of their rows alone.
        patients.setdefault(id := row["id"] or id, []).append(row)
    return [MedicationList(id, above + _note_of(own)) for id, own in patients.items()]


def _separator_of_header(line: str) -> str:
    cells = {header_key(cell) for cell in _CELL_BREAK.split(line)}
    columns = {name for name, others in _ORDERS.items() if cells & set(map(header_key, (name, *others)))}
    separator = _CELL_BREAK.search(line)
    return (
        separator[0]
        if separator and "drug" in columns and not columns.isdisjoint([*_DIRECTIONS, "use"])
        else ""
    )


def _note_of(rows: Sequence[Record]) -> str:
    facts = [
        f"{name}: {value}{' kg' if name == 'Weight' and value[-1].isdigit() else ''}"
        for name in _PATIENT
        for value in dict.fromkeys(filter(None, (row[name] for row in rows)))
    ]
    return "\n".join([*facts, "Medications:", *filter(None, map(_line_of, rows))])


def _line_of(row: Record) -> str:
    directions = (
        f"{row[name]} mg" if name == "dose in mg" and row[name] else row[name] for name in _DIRECTIONS
    )
    use = row["use"] and f"for {row['use']}"
    status = "discontinued" if row["status"].lower() in ("stop", "discontinue", "hold") else row["status"]
    remarks = (f"({remark})" for remark in (status, row["remark"]) if remark)
    line = " ".join(" ".join([row["drug"], *directions, use, *remarks]).split())
    return line and f"- {line}"


def _as_file(name: str, text: str) -> File:
    return File.from_bytes(name, text.encode(errors="replace"))
