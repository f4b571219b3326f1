"""HCPCS Level II, from the fixed-width file in CMS's quarterly download."""

import calendar
import re
from collections.abc import Iterator, Sequence

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology.concepts import VALID_FROM, VALID_TO
from clinvouch.terminology.importers import entries
from clinvouch.terminology.importers.entries import Entry
from clinvouch.terminology.importers.loading import named
from clinvouch.terminology.staging import Sql, Staged
from clinvouch.terminology.systems import HCPCS

_RECORD = re.compile(r"(?P<code>[A-Z]\d{4}|   \w\w)\d{5}(?P<type>[3478])(?P<text>.{1,80})")
_FIRST_RECORDS = {"3": "procedure", "7": "modifier"}
"""Records of the other types continue a long description."""
_SHORT_TITLE, _ADDED, _ENDED = slice(91, 119), slice(268, 276), slice(284, 292)
_MONTHS = {name.upper(): number for number, name in enumerate(calendar.month_abbr)}
_CHAPTERS = {
    "A": "Transport, supplies and radiopharmaceuticals",
    "B": "Enteral and parenteral therapy",
    "C": "Hospital outpatient payment",
    "D": "Dental procedures",
    "E": "Durable medical equipment",
    "G": "Professional services and quality measures",
    "H": "Behavioral health and substance use services",
    "J": "Drugs that are not self-administered",
    "K": "Temporary codes for durable medical equipment",
    "L": "Orthotics and prosthetics",
    "M": "Medical services and quality measures",
    "P": "Pathology and laboratory services",
    "Q": "Temporary codes",
    "R": "Diagnostic radiology services",
    "S": "Temporary codes of private payers",
    "T": "Codes of state Medicaid agencies",
    "U": "Coronavirus tests",
    "V": "Vision, hearing and speech services",
}


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    for file in named(files, r"HCPC.*ANWEB.*\.txt"):
        if not (stated := re.match(r"HCPCS?(20\d\d)_?([A-Z]{3})?", file.basename.upper())):
            raise InputError(f"The name of {file} lacks its year. Import it under the name that CMS gave it.")
        month = f"{stated[1]}-{_MONTHS.get(stated[2], 1):02}"
        listed = _read(file, f"{month}-01")
        used = {entry.parent for entry in listed}
        chapters = [
            Entry(f"chapter-{key}", title, kind="chapter", billable=False) for key, title in _CHAPTERS.items()
        ]
        entries.register(sql, [*listed, *(chapter for chapter in chapters if chapter.code in used)])
        yield Staged(
            system=HCPCS,
            version=month,
            date=f"{month}-01",
            digest=entries.digest(file),
            concepts=entries.CONCEPTS,
            relations=entries.HIERARCHY,
        )


def _read(file: File, date: str) -> list[Entry]:
    listed: list[Entry] = []
    # The records follow some lines of disclaimers.
    for record in filter(None, map(_RECORD.match, entries.read_lines(file))):
        if record["type"] in _FIRST_RECORDS:
            listed.append(_entry(record, date))
        elif listed:
            listed[-1].display += f" {record['text'].strip()}"
    if not listed or not listed[-1].code.startswith("V5"):
        raise entries.cut_short(file, "it ends before the last chapter")
    return listed


def _entry(record: re.Match[str], date: str) -> Entry:
    code, kind, line = record["code"].strip(), _FIRST_RECORDS[record["type"]], record.string
    added, ended = _day(line[_ADDED]), _day(line[_ENDED])
    entry = Entry(code, record["text"].strip(), kind=kind, active=not ended or ended >= date)
    entry.synonyms = list(filter(None, [line[_SHORT_TITLE].strip()]))
    if kind == "modifier":
        entry.billable = False
    else:
        entry.parent = f"chapter-{code[0]}"
    entry.add_property(VALID_FROM, added)
    entry.add_property(VALID_TO, ended)
    return entry


def _day(digits: str) -> str:
    return f"{digits[:4]}-{digits[4:6]}-{digits[6:]}" if digits.isdecimal() else ""
