"""ICD-9-CM: CMS's descriptions of the billable diagnoses and procedures, and the CDC's tabular list.

The tabular list adds the chapters, the titles of categories, inclusion terms and excludes notes.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import takewhile

from clinvouch.files.sources import File
from clinvouch.terminology.importers import entries
from clinvouch.terminology.importers.entries import Entry
from clinvouch.terminology.importers.icd9cm_tabular import read_tabular
from clinvouch.terminology.importers.loading import named
from clinvouch.terminology.release import ICD9CM_DESCRIPTIONS, Release
from clinvouch.terminology.staging import FRAGMENT, SUPPLEMENT, Sql, Staged
from clinvouch.terminology.systems import ICD9CM, ICD9CM_TABULAR, dotted_icd9, is_icd9_procedure

_LINE = re.compile(r"(?P<code>[VE]?\d{2,5}) +(?P<title>.+)")
_YEAR_OF_VERSION_0 = 1982
_PROCEDURE_CHAPTERS = {
    "00-00": "Procedures and interventions, not elsewhere classified",
    "01-05": "Operations on the nervous system",
    "06-07": "Operations on the endocrine system",
    "08-16": "Operations on the eye",
    "17-17": "Other miscellaneous diagnostic and therapeutic procedures",
    "18-20": "Operations on the ear",
    "21-29": "Operations on the nose, mouth, and pharynx",
    "30-34": "Operations on the respiratory system",
    "35-39": "Operations on the cardiovascular system",
    "40-41": "Operations on the hemic and lymphatic system",
    "42-54": "Operations on the digestive system",
    "55-59": "Operations on the urinary system",
    "60-64": "Operations on the male genital organs",
    "65-71": "Operations on the female genital organs",
    "72-75": "Obstetrical procedures",
    "76-84": "Operations on the musculoskeletal system",
    "85-86": "Operations on the integumentary system",
    "87-99": "Miscellaneous diagnostic and therapeutic procedures",
}


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    versions = defaultdict(list)
    for file in named(files, r"CMS\d\d_DESC_LONG_(DX|SG).*\.txt"):
        versions[file.basename[3:5]].append(file)
    for version, volumes in versions.items():
        entries.register(sql, _with_hierarchy([entry for file in volumes for entry in _read(file)], {}))
        yield Staged(
            system=ICD9CM,
            version=version,
            date=f"{_YEAR_OF_VERSION_0 + int(version)}-10-01",
            digest=entries.digest(*volumes),
            concepts=entries.CONCEPTS,
            relations=entries.HIERARCHY,
            header={"title": ICD9CM_DESCRIPTIONS} | (FRAGMENT if len(volumes) < 2 else {}),
        )
    for file in named(files, r"Dtab\d\d\.rtf"):
        entries.register(sql, read_tabular(file))
        year = 2000 + int(file.basename[4:6])
        yield Staged(
            system=ICD9CM_TABULAR,
            version=str(year),
            date=f"{year - 1}-10-01",
            digest=entries.digest(file),
            concepts=entries.CONCEPTS,
            relations=entries.HIERARCHY,
            header=SUPPLEMENT,
        )


def parts_to_join(known: Sequence[Release], found: Container[str]) -> tuple[Release, Release] | None:
    """The newest descriptions and tabular list, if there are both and either was just found."""
    by_date = sorted(known, key=lambda release: (release.fingerprint in found, release.date))
    descriptions = [release for release in by_date if release.edition == ICD9CM_DESCRIPTIONS]
    tabulars = [release for release in by_date if release.system == ICD9CM_TABULAR]
    if not descriptions or not tabulars:
        return None
    parts = descriptions[-1], tabulars[-1]
    return parts if any(part.fingerprint in found for part in parts) else None


def stage_joined(sql: Sql, descriptions: Release, tabular: Release) -> Staged:
    codes = descriptions.concepts().select(["code", "display", "billable"]).to_pylist()
    billable = [Entry(**code) for code in codes if code["billable"]]
    notes = tabular.concepts().select(["code", "display", "kind", "synonyms", "excludes"]).to_pylist()
    listed = {note["code"]: Entry(**note, billable=False) for note in notes}
    for link in tabular.relations().to_pylist():
        listed[link["source"]].parent = link["target"]
    entries.register(sql, _with_hierarchy(billable, listed))
    return Staged(
        system=ICD9CM,
        version=descriptions.version,
        date=descriptions.date,
        digest=descriptions.fingerprint + tabular.fingerprint,
        concepts=entries.CONCEPTS,
        relations=entries.HIERARCHY,
        header={} if descriptions.complete else FRAGMENT,
    )


def _read(file: File) -> list[Entry]:
    procedures = "_SG" in file.basename.upper()
    lines = list(entries.matches(file, _LINE))
    if not lines or not lines[-1]["code"].startswith("99" if procedures else "V"):
        raise entries.cut_short(file, "it ends before the last chapter")
    return [Entry(dotted_icd9(line["code"], procedure=procedures), line["title"]) for line in lines]


def _with_hierarchy(billable: Sequence[Entry], tabular: dict[str, Entry]) -> list[Entry]:
    """Add every category above the billable codes, from `tabular` or else named after its codes."""
    listed = {entry.code: entry for entry in billable}
    titles_below = defaultdict(list)
    for entry in billable:
        for prefix in _categories_of(entry.code):
            titles_below[prefix].append(entry.display)
    for code, titles in titles_below.items():
        title = tabular[code].display if code in tabular else _shared_title(titles)
        listed.setdefault(code, Entry(code, title, billable=False))
    for entry in listed.values():
        entry.parent = next(reversed(_categories_of(entry.code)), "")
        entry.kind = "procedure" if is_icd9_procedure(entry.code) else "diagnosis"
        if notes := tabular.get(entry.code):
            entry.synonyms, entry.excludes = notes.synonyms, notes.excludes
            entry.parent = entry.parent or notes.parent
    headings = [entry for entry in tabular.values() if "-" in entry.code]
    return [*listed.values(), *headings, *_procedure_chapters(listed.values())]


def _categories_of(code: str) -> list[str]:
    """Broadest first: 428 and 428.2 for 428.20."""
    category, _, decimals = code.partition(".")
    return [f"{category}.{decimals[:length]}".rstrip(".") for length in range(len(decimals))]


def _procedure_chapters(listed: Iterable[Entry]) -> list[Entry]:
    chapters = {}
    for entry in listed:
        if len(entry.code) == 2:
            span = entry.parent = next(span for span in _PROCEDURE_CHAPTERS if entry.code <= span[-2:])
            chapters[span] = Entry(span, _PROCEDURE_CHAPTERS[span], kind="chapter", billable=False)
    return list(chapters.values())


def _shared_title(titles: Sequence[str]) -> str:
    """How the titles all begin, if that says enough. Otherwise the first, marked as an example."""
    by_position = zip(*(title.split() for title in titles), strict=False)
    shared = [words[0] for words in takewhile(lambda words: len(set(words)) == 1, by_position)]
    if len(shared) > 1 or len(titles) == 1:
        return re.sub(r"( (of|with|and|or|to|due))*,?$", "", " ".join(shared), count=1)
    return f"{titles[0]}, and others"
