"""An OHDSI Athena download: a release for each vocabulary, and OMOP's own tables beside them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology.concepts import IS_A
from clinvouch.terminology.importers.athena_names import BRAND_RELATIONS, RELATION_KINDS, TERM_TYPES
from clinvouch.terminology.importers.loading import COMMAS, TABS, Loader, named
from clinvouch.terminology.staging import Sql, Staged, sql_properties
from clinvouch.terminology.systems import ICD9CM, ICD10, ICD10CM, LOINC, RXNORM, omop_system
from clinvouch.workspace import notify, track

_ENGLISH = "4180186"
_MIRRORS = ("Subsumes", "Mapped from", "Concept replaces", "Concept same_as from", "Concept poss_eq from")
"""Relationships that only repeat another one backwards."""

_CONCEPT_COLUMNS = (
    "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept concept_code "
    "valid_start_date invalid_reason"
)
_SELECT_CONCEPTS = """
    SELECT concept_id::INTEGER AS concept_id, coalesce(vocabulary_id, '') AS vocabulary,
        coalesce(concept_code, '') AS code, coalesce(concept_name, '') AS name,
        coalesce(domain_id, '') AS domain, coalesce(concept_class_id, '') AS concept_class,
        coalesce(standard_concept, '') AS standard, coalesce(invalid_reason, '') AS invalid_reason,
        replace(valid_start_date, '-', '') AS start"""


def stage(sql: Sql, files: Sequence[File], omop_folder: Path) -> Iterator[Staged]:
    if not (concepts := _table_files(files, "CONCEPT")):
        return
    if len(concepts) > 1 or omop_folder.exists():
        raise InputError("There are several Athena downloads here. Import one at a time.")
    download = _Download(sql, files)
    omop_folder.mkdir()
    download.load_concepts(omop_folder)
    download.load_ancestry(omop_folder)
    download.load_relations(omop_folder)
    versions = download.load_names()
    systems = sql.execute("""
        SELECT system, number, max(start) FILTER (start <= strftime(today(), '%Y%m%d')),
            list(DISTINCT vocabulary ORDER BY vocabulary)
        FROM concept JOIN system USING (vocabulary) WHERE code <> '' GROUP BY ALL
        HAVING bool_or(domain NOT IN ('Metadata', 'Type Concept')) ORDER BY system""").fetchall()
    for system, number, day, vocabularies in track(systems, "Building releases"):
        # LOINC's own files carry no date, so all of its releases are ordered by version alone.
        date = f"{day[:4]}-{day[4:6]}-{day[6:8]}" if day and system != LOINC else ""
        yield Staged(
            system=system,
            version=versions.get(vocabularies[0]) or date,
            date=date,
            digest=download.digest,
            concepts=_concepts(system, number),
            relations=_relations(system, number),
        )


def _table_files(files: Sequence[File], name: str) -> list[File]:
    return named(files, rf"{name}\.(csv|tsv|txt)")


def _concepts(system: str, number: int) -> str:
    kind = (
        f"coalesce(MAP {TERM_TYPES}[concept_class], concept_class)" if system == RXNORM else "concept_class"
    )
    properties = {"domain": "domain", "standard": "standard"} | ({"TTY": kind} if system == RXNORM else {})
    # LOINC's parts and groups organise its terms, and are never reported themselves.
    selectable = "NOT regexp_matches(code, '^L[PG]')" if system == LOINC else "true"
    return f"""
        SELECT code, nullif(name, '') AS display, invalid_reason = '' AS active, {kind} AS kind, synonyms,
            NOT regexp_matches(concept_class, 'nonbill|Hierarchy') AND {selectable} AS billable,
            {sql_properties(**properties)} AS properties
        FROM concept SEMI JOIN (FROM member WHERE number = {number}) USING (concept_id)
        LEFT JOIN synonym USING (concept_id)"""


def _relations(system: str, number: int) -> str:
    members = f"(FROM member WHERE number = {number})"
    links = f"""
        SELECT s.code AS source, kind, t.code AS target FROM (FROM inner_relation WHERE number = {number}) r
        JOIN {members} s ON r.source = s.concept_id JOIN {members} t ON r.target = t.concept_id"""
    if system not in (ICD10CM, ICD10, ICD9CM):
        return links
    # OMOP links an ICD code to every one of its ancestors; the parent is the longest of them.
    return f"""FROM ({links})
        QUALIFY kind <> '{IS_A}' OR length(target) = max(length(target)) OVER (PARTITION BY source, kind)"""


class _Download(Loader):
    def __init__(self, sql: Sql, files: Sequence[File]) -> None:
        super().__init__(sql)
        self._files = files

    def load_concepts(self, folder: Path) -> None:
        self._load("concept", "CONCEPT", _CONCEPT_COLUMNS, _SELECT_CONCEPTS)
        # CPT comes apart and without names, until Athena's script has fetched them and added it to the rest.
        self._load("cpt", "CONCEPT_CPT4", _CONCEPT_COLUMNS, _SELECT_CONCEPTS)
        nameless = self.sql.execute("INSERT INTO concept FROM cpt ANTI JOIN concept USING (concept_id)")
        if nameless.fetchall() != [(0,)]:
            notify("The CPT codes have no names yet. Run cpt.sh in the download, then import it again.")
        vocabularies = self.sql.sql("SELECT DISTINCT vocabulary FROM concept").to_arrow_table()["vocabulary"]
        uris = pa.array(map(omop_system, vocabularies.to_pylist()), pa.string())
        # Each system gets a number, which is far cheaper than its URI to carry through large joins.
        numbered = {"vocabulary": vocabularies, "system": uris, "number": uris.dictionary_encode().indices}
        self.sql.register("system", pa.table(numbered))
        self._export("FROM concept JOIN system USING (vocabulary)", folder / "concept.parquet")
        # A few of OMOP's own vocabularies give one code to several concepts; a release keeps one.
        self.sql.execute("""
            CREATE TABLE member AS
            SELECT number, code,
                coalesce(min(concept_id) FILTER (invalid_reason = ''), min(concept_id)) AS concept_id
            FROM concept JOIN system USING (vocabulary) GROUP BY ALL""")

    def load_ancestry(self, folder: Path) -> None:
        columns = "ancestor_concept_id descendant_concept_id min_levels_of_separation"
        select = """
            SELECT ancestor_concept_id::INTEGER AS ancestor, descendant_concept_id::INTEGER AS descendant,
                min_levels_of_separation::INTEGER <= 1 AND ancestor <> descendant AS direct"""
        if self._load("ancestry", "CONCEPT_ANCESTOR", columns, select):
            self._export("FROM ancestry", folder / "ancestry.parquet")
        self.sql.execute("DROP TABLE ancestry")

    def load_relations(self, folder: Path) -> None:
        """Relations within a system go to its release, and those across systems to OMOP's mappings."""
        columns = "concept_id_1 concept_id_2 relationship_id invalid_reason"
        select = f"""
            SELECT concept_id_1::INTEGER AS source, relationship_id AS kind, concept_id_2::INTEGER AS target
            WHERE invalid_reason IS NULL AND relationship_id NOT IN {_MIRRORS} AND source <> target"""
        if not self._load("relation", "CONCEPT_RELATIONSHIP", columns, select):
            raise InputError("CONCEPT_RELATIONSHIP.csv is missing. Import the whole Athena download.")
        placed = """(
            SELECT r.*, s.number, s.number = t.number AS inside FROM relation r
            LEFT JOIN member s ON source = s.concept_id LEFT JOIN member t ON target = t.concept_id)"""
        across = f"SELECT source, kind, target FROM {placed} WHERE NOT inside OR kind = 'Maps to'"
        self._export(across, folder / "mapping.parquet")
        renamed = {"kind": list(RELATION_KINDS), "own_name": list(RELATION_KINDS.values())}
        self.sql.register("renamed", pa.table(renamed))
        self.sql.execute(f"""
            CREATE TABLE inner_relation AS SELECT number, source, coalesce(own_name, kind) AS kind, target
            FROM {placed} LEFT JOIN renamed USING (kind) WHERE inside;
            DROP TABLE relation""")
        ingredients = "(SELECT concept_id FROM concept WHERE concept_class LIKE '%Ingredient%')"
        has_ingredient = f"source IN {ingredients} OR target IN {ingredients}"
        for name, (of_ingredient, of_product) in BRAND_RELATIONS.items():
            self.sql.execute(f"""
                UPDATE inner_relation SET kind = if({has_ingredient}, '{of_ingredient}', '{of_product}')
                WHERE kind = '{name}'""")

    def load_names(self) -> dict[str, str]:
        """Load the synonyms, and return the version of each vocabulary."""
        select = f"""SELECT concept_id::INTEGER AS concept_id, concept_synonym_name AS synonym
            WHERE language_concept_id = '{_ENGLISH}'"""
        self._load(
            "synonym", "CONCEPT_SYNONYM", "concept_id concept_synonym_name language_concept_id", select
        )
        self.sql.execute("""CREATE OR REPLACE TABLE synonym AS
            SELECT concept_id, list_sort(list(synonym)) AS synonyms
            FROM synonym JOIN concept USING (concept_id) WHERE synonym <> name GROUP BY concept_id""")
        self._load("vocabulary", "VOCABULARY", "vocabulary_id vocabulary_version", "SELECT *")
        return dict(self.sql.execute("FROM vocabulary").fetchall())

    def _load(self, table: str, name: str, columns: str, select: str) -> bool:
        found = _table_files(self._files, name)
        # Athena separates by tabs and never quotes; an export from a database is ordinary CSV.
        layout = TABS if found and b"\t" in found[0].head(40) else COMMAS
        self.load(table, found, layout, columns, select=select)
        return bool(found)

    def _export(self, query: str, path: Path) -> None:
        self.sql.sql(query).write_parquet(str(path), compression="zstd")
