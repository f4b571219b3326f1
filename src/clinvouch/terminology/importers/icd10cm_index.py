"""ICD-10-CM's Alphabetic Index, its external cause index, and its tables of drugs and of neoplasms.

Each becomes a supplement, in which a code's synonyms are the entries that lead to it. An entry keeps the
index's form: its levels parted by semicolons, a level's other spellings by commas, and the words that change
nothing in brackets, as in "Failure, failed; heart (acute) (senile); left".
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.files.xml_text import Element, read_xml
from clinvouch.terminology import systems
from clinvouch.terminology.importers import entries
from clinvouch.terminology.staging import NO_RELATIONS, SUPPLEMENT, Sql, Staged

_CODE = re.compile(r"[A-Z]\d[\dA-Z](?:\.[\dA-Z]+)?")
_TABLES = {"Substance": systems.ICD10CM_DRUG_TABLE, "Neoplasm": systems.ICD10CM_NEOPLASM_TABLE}

_Path = tuple[str, ...]


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    for file in files:
        if file.suffix == ".xml" and "<ICD10CM.index" in file.opening():
            yield _stage_index(sql, file)


def _stage_index(sql: Sql, file: File) -> Staged:
    root = read_xml(file)
    year = (root.findtext("version") or "").strip()
    if not re.fullmatch(r"\d{4}", year):
        raise InputError(f"{file} does not state its year. Download the index from the CDC again.")
    system = _system(root)
    terms = [each for main in root.iterfind("letter/mainTerm") for each in _terms(main, ())]
    # A cross-reference names each level by its first spelling.
    codes_at = {tuple(map(_first_spelling, path)): _codes(term) for path, term in terms}
    leading_to: defaultdict[str, list[str]] = defaultdict(list)
    for path, term in terms:
        # Every site lies under the one word "Neoplasm", which each code's own name says better.
        levels = path[1:] or path if system == systems.ICD10CM_NEOPLASM_TABLE else path
        referred = tuple(map(_first_spelling, (term.findtext("see") or "").split(",")))
        for code in _codes(term) or codes_at.get(referred, []):
            leading_to[code].append("; ".join(levels))
    entries.register(sql, (entries.Entry(code, code, synonyms=names) for code, names in leading_to.items()))
    return Staged(
        system=system,
        version=year,
        date=f"{int(year) - 1}-10-01",
        digest=entries.digest(file),
        concepts=entries.CONCEPTS,
        relations=NO_RELATIONS,
        header=SUPPLEMENT,
    )


def _system(root: Element) -> str:
    if table := _TABLES.get((root.findtext("indexHeading/head") or "").strip()):
        return table
    is_of_causes = "external cause" in (root.findtext("title") or "").lower()
    return systems.ICD10CM_CAUSE_INDEX if is_of_causes else systems.ICD10CM_INDEX


def _terms(term: Element, above: _Path) -> Iterator[tuple[_Path, Element]]:
    title = term.find("title")
    words = " ".join(map(str, title.itertext())) if title is not None else ""
    path = (*above, " ".join(words.split()))
    yield path, term
    for below in term.iterchildren("term"):
        yield from _terms(below, path)


def _codes(term: Element) -> list[str]:
    cells = term.iterchildren("code", "manif", "cell", "subcat", "seecat")
    return [code[0] for cell in cells if (code := _CODE.match((cell.text or "").strip()))]


def _first_spelling(level: str) -> str:
    return re.split(r"[,(]", level)[0].strip().lower()
