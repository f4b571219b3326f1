"""ICD-10-CM, from the tabular XML that the CDC publishes."""

import hashlib
import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.files.xml_text import Element, read_xml
from clinvouch.terminology.concepts import CODING_NOTES, IS_A
from clinvouch.terminology.staging import Sql, Staged
from clinvouch.terminology.systems import ICD10CM

_APRIL = re.compile(r"apr(il)?[\W_\d]*20\d\d|20\d\d[\W_]*(apr|04-?01)", re.IGNORECASE)

_SCHEMA = pa.schema(
    {
        "code": pa.string(),
        "parent": pa.string(),
        "display": pa.string(),
        "billable": pa.bool_(),
        "kind": pa.string(),
        "synonyms": pa.list_(pa.string()),
        "excludes": pa.list_(pa.string()),
    }
)
_NOTE_COLUMNS = {
    "includes": "synonyms",
    "inclusionTerm": "synonyms",
    "excludes1": "excludes",
    "excludes2": "excludes",
}
_NOTE_SCHEMA = pa.schema(dict.fromkeys(("source", "kind", "first", "last"), pa.string()))
_NOTE_KINDS = dict(zip(("codeFirst", "useAdditionalCode", "codeAlso"), CODING_NOTES, strict=True))
_CODE = r"[A-Z]\d[\dA-Z](?:\.[\dA-Z]+)?"
_CITED = re.compile(rf"({_CODE})(?:[.-]*-({_CODE}))?")
# The tabular states this in prose only: a brain injury that ends in death has no later encounter.
_ENCOUNTER_AFTER_DEATH = re.compile(r"S06\...[78][DS]")

_Row = dict[str, object]


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    for file in files:
        if file.suffix == ".xml" and "<ICD10CM.tabular" in file.opening():
            yield stage_tabular(sql, file)


def stage_tabular(sql: Sql, file: File) -> Staged:
    root = read_xml(file)
    year = (root.findtext("version") or "").strip()
    if not re.fullmatch(r"\d{4}", year):
        raise InputError(f"{file} does not state its year. Download the tabular XML from the CDC again.")
    rows: list[_Row] = []
    for chapter in root.iterchildren("chapter"):
        _add_chapter(rows, chapter)
    sql.register("tabular", pa.Table.from_pylist(rows, _SCHEMA))
    sql.register("coding_note", pa.Table.from_pylist(list(_coding_notes(root)), _NOTE_SCHEMA))
    # A fiscal year starts in October. Its April update differs from it only in the name of the file.
    april = _APRIL.search(file.name)
    return Staged(
        system=ICD10CM,
        version=year,
        date=f"{year}-04-01" if april else f"{int(year) - 1}-10-01",
        digest=hashlib.sha256(file.read_bytes()).hexdigest(),
        concepts="FROM tabular",
        relations=f"""
            SELECT code AS source, '{IS_A}' AS kind, parent AS target FROM tabular
            UNION ALL
            SELECT source, note.kind, code FROM coding_note note JOIN tabular
            ON code BETWEEN first AND last AND len(code) = len(first)""",
    )


def _coding_notes(root: Element) -> Iterator[_Row]:
    """Each code or range that a code's notes cite in brackets, as in "heart failure (I50.-)"."""
    for notes in root.iter(*_NOTE_KINDS):
        owner = notes.getparent()
        if owner is None or owner.tag != "diag":
            continue
        source, kind = _tidy(owner.findtext("name")), _NOTE_KINDS[str(notes.tag)]
        brackets = re.findall(r"\((.*?)\)", " ".join(_tidy(note.text) for note in notes))
        for first, last in _CITED.findall(" ".join(brackets)):
            yield {"source": source, "kind": kind, "first": first, "last": last or first}


def _add_chapter(rows: list[_Row], chapter: Element) -> None:
    code = f"chapter-{_tidy(chapter.findtext('name'))}"
    rows.append(_row(chapter, code, None, "chapter"))
    # Blocks of blocks, such as C00-C96, appear as empty sections before the ones that they span.
    spans: list[str] = []
    for section in chapter.iterchildren("section"):
        # Always a range, so that the block B20-B20 is not taken for its one category, B20.
        first, _, last = section.get("id", "").partition("-")
        last = last or first
        block = f"{first}-{last}"
        spans = [span for span in spans if span[:3] <= first and last <= span[4:]]
        rows.append(_row(section, block, spans[-1] if spans else code, "block"))
        categories = section.findall("diag")
        if not categories:
            spans.append(block)
        for category in categories:
            _add_code(rows, category, block, {})


def _add_code(rows: list[_Row], diag: Element, parent: str, sevenths: dict[str, str]) -> None:
    code = _tidy(diag.findtext("name"))
    if own := diag.findall("sevenChrDef/extension"):
        sevenths = {extension.get("char", ""): _tidy(extension.text) for extension in own}
    children = diag.findall("diag")
    row = _row(diag, code, parent, "category" if len(code) == 3 else "subcategory")
    rows.append(row | {"billable": not children and not sevenths})
    for child in children:
        _add_code(rows, child, code, sevenths)
    if not children:
        stem = f"{code[:3]}.{code[4:]:X<3}"
        rows.extend(
            {
                "code": stem + character,
                "parent": code,
                "display": f"{row['display']}, {meaning}",
                "billable": True,
                "kind": "seventh-character",
            }
            for character, meaning in sevenths.items()
            if not _ENCOUNTER_AFTER_DEATH.fullmatch(stem + character)
        )


def _row(element: Element, code: str, parent: str | None, kind: str) -> _Row:
    notes: dict[str, list[str]] = {"synonyms": [], "excludes": []}
    for group in element.iterchildren(*_NOTE_COLUMNS):
        notes[_NOTE_COLUMNS[str(group.tag)]] += filter(None, (_tidy(note.text) for note in group))
    display = _tidy(element.findtext("desc"))
    return {"code": code, "parent": parent, "display": display, "billable": False, "kind": kind, **notes}


def _tidy(text: str | None) -> str:
    return " ".join((text or "").split())
