"""SNOMED CT, from the RF2 files of an edition."""

from collections.abc import Iterator, Sequence

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology.concepts import IS_A, MEMBER_OF, REPLACED_BY
from clinvouch.terminology.importers.loading import TABS, Loader, named
from clinvouch.terminology.staging import FRAGMENT, Sql, Staged
from clinvouch.terminology.systems import SNOMED
from clinvouch.workspace import notify

_ROOT = "138875005"
_IS_A = "116680003"
_FULL_NAME = "900000000000003001"
_SYNONYM = "900000000000013009"
_PREFERRED = "900000000000548007"
_US_ENGLISH = "900000000000509007"
_CORE_MODULE = "900000000000207008"
_EXTENSION_CONCEPT = "10"
"""The digits before the last in the id of a concept that is not the International Edition's."""
_EDITION_MODULES = {
    "731000124108": "US",
    "83821000000107": "UK",
    "32506021000036107": "AU",
    "20611000087101": "CA",
}
_SUCCESSOR_SETS = {
    "900000000000526001": "replaced by",
    "900000000000527005": "same as",
    "900000000000523009": "possibly equivalent to",
    "900000000000530003": "alternative",
    "1186921001": "possibly replaced by",
    "1186924009": "partially equivalent to",
}

_TAG = r"' \(([^()]+)\)$'"
_NAMES = f"""
    CREATE OR REPLACE TABLE name AS
    WITH term AS (
        SELECT *,
            id IN (SELECT referencedcomponentid FROM preference WHERE refsetid = '{_US_ENGLISH}') AS in_us,
            id IN (SELECT referencedcomponentid FROM preference) AS preferred
        FROM description),
    chosen AS (
        SELECT conceptid AS code,
            first(term ORDER BY languagecode <> 'en', NOT in_us, term)
                FILTER (typeid = '{_FULL_NAME}') AS full,
            first(term ORDER BY NOT in_us, term) FILTER (typeid = '{_SYNONYM}' AND preferred) AS short,
            list(DISTINCT term ORDER BY term) FILTER (typeid = '{_SYNONYM}') AS terms
        FROM term GROUP BY conceptid)
    SELECT *, coalesce(short, regexp_replace(chosen.full, {_TAG}, ''), terms[1]) AS display FROM chosen"""
_CONCEPTS = f"""
    SELECT id AS code, display, active = '1' AS active, regexp_extract(name.full, {_TAG}, 1) AS kind,
        [term FOR term IN terms IF term <> display] AS synonyms, definition,
        [{{value: term, language: 'en', use_system: '{SNOMED}', use_code: '{_FULL_NAME}'}}
            FOR term IN [name.full] IF term IS NOT NULL] AS designations
    FROM concept LEFT JOIN name ON id = name.code
    LEFT JOIN (SELECT conceptid, min(term) AS definition FROM definition GROUP BY ALL) ON id = conceptid"""
_LINKS = f"""
    SELECT sourceid AS source, destinationid AS target,
        CASE typeid WHEN '{_IS_A}' THEN '{IS_A}' ELSE coalesce(lower(display), typeid) END AS kind
    FROM relationship LEFT JOIN name ON typeid = code
    UNION ALL SELECT referencedcomponentid, targetcomponentid, '{REPLACED_BY}' FROM association
    UNION ALL SELECT referencedcomponentid, refsetid, '{MEMBER_OF}' FROM membership"""


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    if not named(files, r"sct2_Concept_.*\.txt"):
        return
    loader = Loader(sql)
    _load(loader, files)
    sql.execute(_NAMES)
    ((day, modules, has_root),) = sql.execute(
        f"SELECT max(effectivetime), list(DISTINCT moduleid), bool_or(id = '{_ROOT}') FROM concept"
    ).fetchall()
    if not has_root:
        notify(
            "These files lack SNOMED CT's root. If they are an extension, put its edition in the same folder."
        )
    module = _edition(modules or [], named(files, r"sct2_Concept_.*"))
    # The files are named for the day of release, on which no concept need have changed.
    day = max([day or "", *(file.stem[-8:] for file in named(files, r"sct2_Concept_.*_\d{8}\.txt"))])
    yield Staged(
        system=SNOMED,
        version=f"{SNOMED}/{module}/version/{day}",
        date=f"{day[:4]}-{day[4:6]}-{day[6:]}",
        digest=loader.digest,
        concepts=_CONCEPTS,
        relations=_LINKS,
        header={} if has_root else FRAGMENT,
    )


def _edition(modules: Sequence[str], concept_files: Sequence[File]) -> str:
    """The module that names the edition. An extension's ids hold its namespace, as do its files' names."""
    extensions = sorted((module for module in modules if module[-3:-1] == _EXTENSION_CONCEPT), key=int)
    own = [module for module in extensions if any(module[-10:-3] in file.basename for file in concept_files)]
    known = [module for module in _EDITION_MODULES if module in (own or extensions)]
    return [*known, *own, *extensions, _CORE_MODULE][0]


def _load(loader: Loader, files: Sequence[File]) -> None:
    def load(table: str, found: list[File], columns: str, where: str = "active = '1'") -> None:
        # Only the latest row of a component holds, be the others its history or another module's.
        loader.load(table, found, TABS, f"id effectivetime active {columns}")
        loader.sql.execute(f"""CREATE OR REPLACE TABLE {table} AS FROM {table}
            QUALIFY row_number() OVER (PARTITION BY id ORDER BY effectivetime DESC) = 1 AND {where}""")

    concepts, descriptions = _state(files, "sct2_Concept_"), _state(files, "sct2_Description_")
    # The inferred relationships are the published hierarchy. Some test releases have only stated ones.
    relationships = _state(files, "sct2_Relationship_") or _state(files, "sct2_StatedRelationship_")
    if not (concepts and descriptions and relationships):
        raise InputError(
            "A SNOMED CT release needs its Snapshot or Full files of concepts, descriptions and "
            "relationships; Delta files hold only changes. Import the whole download."
        )
    load("concept", concepts, "moduleid", "true")
    loader.require_codes(concepts[0], "concept", "id", r"\d+")
    load("description", descriptions, "conceptid languagecode typeid term")
    load("definition", _state(files, "sct2_TextDefinition_"), "conceptid term")
    load("relationship", relationships, "sourceid destinationid typeid")
    member = "refsetid referencedcomponentid"
    load("membership", _state(files, "der2_Refset_.*Simple"), member)
    preferred = f"active = '1' AND acceptabilityid = '{_PREFERRED}'"
    load("preference", _state(files, "der2_cRefset_.*Language"), f"{member} acceptabilityid", preferred)
    successor = f"active = '1' AND refsetid IN {tuple(_SUCCESSOR_SETS)}"
    load("association", _state(files, "der2_cRefset_.*Association"), f"{member} targetcomponentid", successor)


def _state(files: Sequence[File], prefix: str) -> list[File]:
    """The files of one kind that give the whole state: snapshots, or failing them the full history."""
    found = [file for file in named(files, rf"{prefix}.*\.txt") if "delta" not in file.basename.lower()]
    return named(found, ".*Snapshot.*") or found
