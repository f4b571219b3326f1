"""The rows of any table of codes: which columns are which, and which code each row means."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from clinvouch.errors import InputError
from clinvouch.files.tables import Record, Table, header_key
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.code_shapes import ICD10_SHAPE, is_loinc_code, is_snomed_id, ruin
from clinvouch.terminology.formats.fields import located
from clinvouch.terminology.formats.meds_codes import system_named
from clinvouch.terminology.formats.members import Members
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import (
    CPT,
    CTV3,
    CVX,
    DMD,
    HCPCS,
    ICD9CM,
    ICD10,
    ICD10CM,
    ICD10PCS,
    LOINC,
    NDC,
    RXNORM,
    SNOMED,
    omop_system,
    system_label,
)
from clinvouch.workspace import Workspace, notify

_NAMES_IN_HEADERS = {
    ICD10CM: ("icd10cm",),
    ICD10PCS: ("icd10pcs",),
    ICD9CM: ("icd9cm", "icd9"),
    SNOMED: ("snomed", "snomedct", "sct", "snomed concept", "snomedct concept"),
    LOINC: ("loinc",),
    RXNORM: ("rxnorm", "rxcui"),
    CPT: ("cpt", "cpt4"),
    HCPCS: ("hcpcs",),
    CVX: ("cvx",),
    NDC: ("ndc",),
    DMD: ("dmd",),
    CTV3: ("ctv3",),
    # "ICD-10" means ICD-10-CM in the United States and the WHO's edition elsewhere, so the codes decide.
    "": ("icd10", "icd"),
}
_SYSTEM_BY_HEADER = {
    header_key(name + ending): system
    for system, names in _NAMES_IN_HEADERS.items()
    for name in names
    for ending in ("code", "codes", "id", "num", "")
}

CODE_COLUMNS = {
    "code": [
        "concept code",
        "codes",
        "code value",
        *_SYSTEM_BY_HEADER,
        "diagnosis code",
        "dx code",
        "procedure code",
    ],
    "system": ["code system oid", "system uri", "code system", "coding system", "terminology", "code type"],
    "vocabulary": ["vocabulary id"],
    "display": [
        *("display name", "concept name", "term", "description", "code description", "long description"),
        *("preferred term", "ctv3 preferred term desc", "long common name", "dmd name"),
        *("label", "name", "desc"),
    ],
}

_ROWS_REPORTED = 10


def read_codes(
    table: Table, records: Sequence[Record], members: Members, workspace: Workspace | None
) -> list[Code]:
    """The code of each record. Cells that cannot be trusted are reported together, by row."""
    _refuse_parallel_code_columns(table)
    us_release = cache(lambda: Terminologies(workspace).release(ICD10CM))
    default = members.default_system or _SYSTEM_BY_HEADER.get(header_key(table.headers["code"]), "")
    systems = [_stated_system(record, members) or default for record in records]
    problems = [
        f"row {record.row}: {problem}"
        for record, system in zip(records, systems, strict=True)
        if (problem := _problem(record, system, us_release))
    ]
    if problems:
        more = f"; and {len(problems) - _ROWS_REPORTED} more" if len(problems) > _ROWS_REPORTED else ""
        raise InputError(
            f"{table.sheet.place}, {'; '.join(problems[:_ROWS_REPORTED])}{more}. Take the codes from their "
            "source again, one a row, into a column that is formatted as text."
        )
    if unstated := [record for record, system in zip(records, systems, strict=True) if not system]:
        inferred = iter(_infer_systems(table, unstated, us_release))
        systems = [system or next(inferred) for system in systems]
    return [members.code(system, r["code"], r["display"]) for r, system in zip(records, systems, strict=True)]


def _refuse_parallel_code_columns(table: Table) -> None:
    """A sheet with a column for each system would lose all but one of them."""
    named = [title for title in table.titles if header_key(title) in _SYSTEM_BY_HEADER]
    if table.headers["code"] in named and len({_SYSTEM_BY_HEADER[header_key(title)] for title in named}) > 1:
        raise InputError(
            f"{table.sheet.place} has several columns of codes ({', '.join(named)}). "
            'Put the codes in one column called "code", with a "system" column beside it.'
        )


def _stated_system(record: Record, members: Members) -> str:
    if record["system"]:
        with located(record.place):
            return members.system(record["system"])
    if record["vocabulary"]:
        # OMOP has many vocabularies that nothing else has a name for.
        return system_named(record["vocabulary"]) or omop_system(record["vocabulary"])
    return ""


def _problem(record: Record, system: str, us_release: Callable[[], Release]) -> str | None:
    code = record["code"]
    if not code:
        return "the code is missing"
    # VSAC counts a block such as I20-I25 as a member. Typed by hand, the same text means a range.
    if system == ICD10CM and re.fullmatch(r"\w{3}-\w{3}", code) and re.match(r"http|\d\.", record["system"]):
        return None
    # E11.x is how people write a category with everything under it, but J09.X is a real code.
    if system in ("", ICD10CM) and re.fullmatch(r"\w{3}\.\d*[xX]+", code) and code not in us_release():
        return f"{code!r} is a pattern, not a single code"
    reason = ruin(code, system)
    return reason and f"{code!r} {reason}"


def _infer_systems(table: Table, records: Sequence[Record], us_release: Callable[[], Release]) -> list[str]:
    """Only where a check digit or the shape leaves little doubt, and never silently."""
    # OpenCodelists is British: its ICD-10 is the WHO's, in four characters at most and without dots.
    british = [header_key(title) for title in table.titles[:2]] == ["code", "term"]
    icd10 = ICD10 if british and all(re.fullmatch(r"\w{3,4}", r["code"]) for r in records) else ICD10CM

    def system_of(record: Record) -> str:
        code = record["code"]
        if is_snomed_id(code):
            return SNOMED
        if is_loinc_code(code):
            return LOINC
        # HCPCS codes, and ICD-9-CM's V codes, have the shape of ICD-10 too.
        doubtful = icd10 == ICD10CM and re.fullmatch(r"[A-Z]\d{4}|V[\d.]+", code.upper())
        if ICD10_SHAPE.fullmatch(code) and (not doubtful or code in us_release()):
            return icd10
        raise InputError(
            f"{record.place}: The system of {code!r} cannot be told from the code. "
            'Add a "system" column, or name the system with --system.'
        )

    systems = list(map(system_of, records))
    labels = " and ".join(map(system_label, dict.fromkeys(systems)))
    notify(f"{table.sheet.place} names no code system, and was read as {labels}. --system names another.")
    return systems
