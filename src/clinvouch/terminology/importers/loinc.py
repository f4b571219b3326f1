"""LOINC, from the table, hierarchy and replacements of its complete download."""

import re
from collections.abc import Iterator, Sequence

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology.concepts import IS_A, REPLACED_BY
from clinvouch.terminology.importers.loading import COMMAS, Loader, named
from clinvouch.terminology.staging import Sql, Staged, sql_properties
from clinvouch.terminology.systems import LOINC

_PROPERTIES = "component property time_aspct system scale_typ method_typ class classtype status order_obs"
_OPTIONAL = f"{_PROPERTIES} shortname displayname consumer_name definitiondescription versionlastchanged"
_TRIMMED = "SELECT nullif(trim(COLUMNS(*)), '')"

_CONCEPTS = f"""
    SELECT loinc_num AS code, long_common_name AS display, status <> 'DEPRECATED' AS active, class AS kind,
        [name FOR name IN [shortname, displayname, consumer_name] IF name IS NOT NULL] AS synonyms,
        definitiondescription AS definition,
        {sql_properties(**{name.upper(): name for name in _PROPERTIES.split()})} AS properties
    FROM term
    UNION ALL BY NAME
    SELECT code, min(code_text) AS display, false AS billable, 'part' AS kind
    FROM hierarchy WHERE code LIKE 'LP%' GROUP BY code"""
_LINKS = f"""
    SELECT code AS source, '{IS_A}' AS kind, immediate_parent AS target FROM hierarchy
    UNION ALL SELECT loinc, '{REPLACED_BY}', map_to FROM replacement"""


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    # The download has several files called Loinc.csv; the one with every term is the largest.
    if not (tables := named(files, r"Loinc\.csv") or named(files, r"LoincTableCore\.csv")):
        return
    table = max(tables, key=lambda file: file.size)
    hierarchy = named(files, r"ComponentHierarchyBySystem\.csv") or named(
        files, r".*Multi-?Axial_?Hierarchy\.csv"
    )
    if len(hierarchy) > 1:
        raise InputError("There are several LOINC downloads here. Import one at a time.")
    loader = Loader(sql)
    loader.load("term", [table], COMMAS, "loinc_num long_common_name", optional=_OPTIONAL, select=_TRIMMED)
    loader.require_codes(table, "term", "loinc_num", r"\d+-\d")
    loader.load("hierarchy", hierarchy, COMMAS, "code code_text immediate_parent", select=_TRIMMED)
    loader.load("replacement", named(files, r"MapTo\.csv"), COMMAS, "loinc map_to", select=_TRIMMED)
    changes = sql.execute("SELECT DISTINCT versionlastchanged FROM term").fetchall()
    versions = re.findall(r"\d+\.\d+", " ".join(change or "" for (change,) in changes))
    yield Staged(
        system=LOINC,
        version=max(versions, key=lambda version: tuple(map(int, version.split("."))), default=""),
        date="",
        digest=loader.digest,
        concepts=_CONCEPTS,
        relations=_LINKS,
    )
