"""ICD-10-CM and ICD-10-PCS, from CMS's order files: every code of a fiscal year, with its titles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinvouch.errors import InputError
from clinvouch.files.sources import File, as_file
from clinvouch.terminology import store, tabular_list
from clinvouch.terminology.concepts import ADDED, DELETED, HEADING_KINDS, IS_A
from clinvouch.terminology.importers import entries, icd10pcs
from clinvouch.terminology.importers.entries import Entry
from clinvouch.terminology.importers.loading import named
from clinvouch.terminology.release import ORDER_FILE
from clinvouch.terminology.staging import Sql, Staged
from clinvouch.terminology.systems import ICD10CM, ICD10PCS, normalize_code

_LINE = re.compile(r"\d{5} (?P<code>[0-9A-Z ]{7}) (?P<billable>[01]) .{60} (?P<title>.+)")
_CHANGE = re.compile(
    r"(?P<action>Add|Delete): +(?:(?P<billable>[01]) )?(?P<code>[0-9A-Z ]{7}) .{60} (?P<title>.+)"
)
_LAST_LETTERS = {ICD10CM: ("U", "Z"), ICD10PCS: ("X",)}


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    for file in named(files, r"icd10(cm|pcs)[-_]order(?!.*addenda).*\.txt"):
        beside = [other for other in files if other.name.rpartition("/")[0] == file.name.rpartition("/")[0]]
        yield _stage_year(sql, file, named(beside, r".*order[-_]addenda.*\.txt"))


def _stage_year(sql: Sql, file: File, addenda: Sequence[File]) -> Staged:
    system = ICD10PCS if "pcs" in file.basename.lower() else ICD10CM
    if not (stated := re.search(r"20\d\d", file.basename)):
        raise InputError(f"The name of {file} lacks its year. Import it under the name that CMS gave it.")
    year, listed = int(stated[0]), _read(file, system)
    for changes in addenda:
        _mark_changes(listed, changes, system, year)
    entries.register(sql, icd10pcs.with_axes(listed) if system == ICD10PCS else _with_hierarchy(listed))
    april = re.search(r"\bapr(il)?[\W_\d]", "/".join(file.name.split("/")[-3:]), re.IGNORECASE)
    staged = Staged(
        system=system,
        version=str(year),
        date=f"{year}-04-01" if april else f"{year - 1}-10-01",
        digest=entries.digest(file, *addenda),
        concepts=entries.CONCEPTS,
        relations=entries.HIERARCHY,
        header={"title": ORDER_FILE},
    )
    return _with_bundled_notes(sql, staged) if system == ICD10CM else staged


def _read(file: File, system: str) -> dict[str, Entry]:
    lines = list(entries.matches(file, _LINE))
    if not lines or not lines[-1]["code"].startswith(_LAST_LETTERS[system]):
        raise entries.cut_short(file, "it ends before the last chapter")
    listed = (
        Entry(normalize_code(system, line["code"]), line["title"], billable=line["billable"] == "1")
        for line in lines
    )
    return {entry.code: entry for entry in listed}


def _mark_changes(listed: dict[str, Entry], addenda: File, system: str, year: int) -> None:
    """Note which codes became or ceased to be billable, which tells what the year before held."""
    lines = entries.read_lines(addenda)
    # The addenda of an April update compare it with October of the same fiscal year.
    if not any(re.search(rf"codes in .*{year - 1}", line) for line in lines):
        return
    for change in filter(None, (_CHANGE.fullmatch(line.rstrip()) for line in lines)):
        code = normalize_code(system, change["code"])
        if change["billable"] == "0" or (system == ICD10PCS and len(code) < 7):
            continue
        entry = listed.setdefault(code, Entry(code, change["title"], active=False))
        entry.add_property(ADDED if change["action"] == "Add" else DELETED, str(year))


def _with_hierarchy(listed: dict[str, Entry]) -> list[Entry]:
    for entry in listed.values():
        entry.parent = entries.nearest_prefix(entry.code, listed)
        entry.kind = {3: "category", 8: "seventh-character"}.get(len(entry.code), "subcategory")
    return list(listed.values())


def _with_bundled_notes(sql: Sql, staged: Staged) -> Staged:
    """An order file has no chapters, terms or notes. One that displaces the bundled release keeps its."""
    tabular = store.bundled_tabular()
    # The name of the bundled file saves parsing it for each of the earlier years.
    if int(staged.version) < max(map(int, re.findall(r"20\d\d", tabular.name)), default=0):
        return staged
    bundled = tabular_list.stage_tabular(sql, as_file(tabular))
    if staged.date < bundled.date:
        return staged
    concepts = f"""
        SELECT entry.* EXCLUDE (synonyms, excludes, properties), old.synonyms, old.excludes, entry.properties
        FROM entry LEFT JOIN ({bundled.concepts}) old USING (code)
        UNION ALL BY NAME
        SELECT code, display, kind, billable, synonyms, excludes FROM ({bundled.concepts})
        WHERE kind IN {HEADING_KINDS}"""
    relations = f"""
        {staged.relations}
        UNION ALL SELECT source, kind, target FROM ({bundled.relations})
        WHERE kind <> '{IS_A}' OR contains(target, '-')
        UNION ALL SELECT entry.code, '{IS_A}', max(block.code) FROM entry JOIN ({bundled.concepts}) block
        ON block.kind = 'block' AND entry.code BETWEEN block.code[:3] AND block.code[-3:]
        WHERE entry.kind = 'category' AND entry.code NOT IN (SELECT code FROM ({bundled.concepts}))
        GROUP BY entry.code"""
    return replace(staged, concepts=concepts, relations=relations, digest=staged.digest + bundled.digest)
