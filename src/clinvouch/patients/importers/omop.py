"""OMOP CDM 5.3 and 5.4 to staged rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from clinvouch.files.sources import File
from clinvouch.patients.codes import BIRTH, DEATH
from clinvouch.patients.importers.omop_cells import define_cell_readers
from clinvouch.patients.importers.omop_files import TableFile, table_of
from clinvouch.terminology.staging import Sql
from clinvouch.workspace import notify, track


@dataclass(frozen=True, slots=True)
class _Domain:
    table: str
    prefix: str
    """Of its concept and source columns."""
    start: str
    """Its date and datetime columns, without those words."""
    end: str = ""
    billing_codes: bool = False
    """Its source codes are billing codes, which value sets name."""

    @property
    def columns(self) -> str:
        """Those that are read where the table has them."""
        times = " ".join(f"{name}_date {name}_datetime" for name in (self.start, self.end) if name)
        own = " ".join(
            f"{self.prefix}_{name}" for name in ("source_concept_id", "source_value", "type_concept_id")
        )
        return (
            f"{self.table}_id {times} {own} visit_occurrence_id condition_status_concept_id value_as_number "
            "value_as_string value_as_concept_id value_source_value unit_concept_id unit_source_value"
        )


_DOMAINS = (
    _Domain("visit_occurrence", "visit", "visit_start", "visit_end"),
    _Domain("visit_detail", "visit_detail", "visit_detail_start", "visit_detail_end"),
    _Domain("condition_occurrence", "condition", "condition_start", "condition_end", billing_codes=True),
    _Domain("procedure_occurrence", "procedure", "procedure", "procedure_end", billing_codes=True),
    _Domain("drug_exposure", "drug", "drug_exposure_start", "drug_exposure_end"),
    _Domain("device_exposure", "device", "device_exposure_start", "device_exposure_end"),
    _Domain("measurement", "measurement", "measurement"),
    _Domain("observation", "observation", "observation"),
    _Domain("specimen", "specimen", "specimen"),
)

# Type concepts for claims, billing records and discharge records, ending with the retired inpatient ones.
_CODED_AT_DISCHARGE = (
    32810,
    32812,
    32821,
    32823,
    32824,
    *range(32844, 32847),
    *range(32853, 32856),
    *range(38000183, 38000215),
    *range(38000248, 38000266),
)
# Statuses: a discharge diagnosis, a primary one, a secondary one, and the final diagnosis of CDM 5.3.
_DISCHARGE_DIAGNOSES = (32896, 32903, 32909, 4230359)
_FIRST_LOCAL_CONCEPT = 2_000_000_000

# Exports often leave out the vocabulary, and stays cannot be found without these.
_VISITS = """
    (9201, 'Visit/IP', 'IP', 'Inpatient Visit'),
    (9202, 'Visit/OP', 'OP', 'Outpatient Visit'),
    (9203, 'Visit/ER', 'ER', 'Emergency Room Visit'),
    (262, 'Visit/ERIP', 'ERIP', 'Emergency Room and Inpatient Visit')
"""

_BIRTHS = f"""
    coalesce(clock(birth_datetime), try(make_date(
        number(year_of_birth), coalesce(number(month_of_birth), 1), coalesce(number(day_of_birth), 1)
    ))) AS time,
    '{BIRTH}' AS code, CASE WHEN time IS NULL THEN 'it has no date of birth' END AS problem FROM batch
"""
_SEXES = """
    'GENDER/' || CASE number(gender_concept_id)
        WHEN 8507 THEN 'M' WHEN 8532 THEN 'F' ELSE CASE
            WHEN lower(gender_source_value) IN ('m', 'male', 'f', 'female') THEN upper(gender_source_value[1])
        END END AS code
    FROM batch WHERE code IS NOT NULL
"""


def _timed(start: str) -> str:
    """The batch, with each row's time read from the columns whose names begin with `start`."""
    text = f"coalesce({start}_datetime, {start}_date)"
    return f"""(
        SELECT *, CASE WHEN zoned THEN shift({text}) END AS shift, CASE
            WHEN {text} IS NULL THEN 'it has no date'
            WHEN time IS NULL THEN 'its date is not written YYYY-MM-DD' END AS undated
        FROM (SELECT *, is_zoned({text}, time) AS zoned
            FROM (SELECT *, either({start}_datetime, {start}_date) AS time FROM batch))
    )"""


_DEATHS = f"time, zoned, shift, '{DEATH}' AS code, undated AS problem FROM {_timed('death')}"


def _trait(name: str) -> str:
    concept = f"number({name}_concept_id)"
    return f"""
        '{name.upper()}/' || {concept} AS code, name AS description
        FROM batch LEFT JOIN concept ON id = {concept} WHERE {concept} > 0
    """


def _events(domain: _Domain) -> str:
    prefix = domain.prefix
    end = f"either({domain.end}_datetime, {domain.end}_date)" if domain.end else "NULL"
    by_source = f"source.id < {_FIRST_LOCAL_CONCEPT}" if domain.billing_codes else "false"
    standard = f"coalesce(standard.code, 'OMOP/' || number({prefix}_concept_id))"
    unmapped = f"'{domain.table.upper()}//' || {prefix}_source_value"
    code = f"CASE WHEN {by_source} THEN source.code ELSE coalesce({standard}, source.code, {unmapped}) END"
    # A ward inside a stay must not count as another stay.
    kind = "VISIT_DETAIL//" if domain.table == "visit_detail" else ""
    at_discharge = f"""
        number({prefix}_type_concept_id) IN {_CODED_AT_DISCHARGE}
        OR number(condition_status_concept_id) IN {_DISCHARGE_DIAGNOSES}
    """
    return f"""
        time, zoned, shift,
        {end} AS "end",
        '{kind}' || {code} AS code,
        CASE WHEN {by_source} THEN source.name ELSE coalesce(standard.name, source.name) END AS description,
        CASE WHEN {by_source} AND source.code <> {standard} THEN {standard} END AS parent_code,
        amount(value_as_number) AS numeric_value,
        coalesce(value_as_string, answer.name,
            CASE WHEN numeric_value IS NULL THEN coalesce(value_as_number, value_source_value) END
        ) AS text_value,
        coalesce(unit.bare, unit_source_value) AS unit,
        {"false" if prefix.startswith("visit") else at_discharge} AS billed,
        CASE WHEN billed THEN whole(visit_occurrence_id) END AS visit,
        whole({domain.table}_id) AS source_id,
        coalesce(undated,
            CASE WHEN {code} IS NULL THEN 'it has no concept and no source value' END) AS problem
        FROM {_timed(domain.start)}
        LEFT JOIN concept AS standard ON standard.id = number({prefix}_concept_id)
        LEFT JOIN concept AS source ON source.id = number({prefix}_source_concept_id)
        LEFT JOIN concept AS answer ON answer.id = number(value_as_concept_id)
        LEFT JOIN concept AS unit ON unit.id = number(unit_concept_id)
    """


def is_omop(files: Sequence[File]) -> bool:
    return any(table_of(file) == "person" for file in files)


def stage_omop(sql: Sql, files: Sequence[File], zone: ZoneInfo | None) -> dict[str, int | None]:
    """Fill `staged` and `people`, and return the tables that were not read."""
    define_cell_readers(sql, zone)
    stager = _Stager(sql, files)
    stager.concepts()
    stager.people()
    stager.deaths()
    for domain in _DOMAINS:
        stager.events(domain)
    return dict.fromkeys(sorted(stager.unread))


class _Stager:
    def __init__(self, sql: Sql, files: Sequence[File]) -> None:
        self._sql = sql
        self.unread: dict[str, list[File]] = {}
        for file in files:
            if table := table_of(file):
                self.unread.setdefault(table, []).append(file)

    def concepts(self) -> None:
        if "concept" not in self.unread:
            notify("The export has no concept table, so codes are OMOP/CONCEPT_ID. Add it to name them.")
        self._sql.execute(f"CREATE TABLE listed AS FROM (VALUES {_VISITS}) AS t(id, code, bare, name)")
        for _ in self._batches("concept", "concept_id vocabulary_id concept_code concept_name"):
            self._sql.execute("""
                INSERT INTO listed SELECT try_cast(concept_id AS INTEGER),
                    vocabulary_id || '/' || concept_code, concept_code, concept_name FROM batch
            """)
        self._sql.execute("""
            CREATE TABLE concept AS
                SELECT DISTINCT ON (id) * FROM listed WHERE code IS NOT NULL AND id <> 0 ORDER BY id, code;
            DROP TABLE listed
        """)

    def people(self) -> None:
        optional = (
            "birth_datetime month_of_birth day_of_birth gender_concept_id gender_source_value "
            "race_concept_id ethnicity_concept_id"
        )
        for place in self._batches("person", "person_id year_of_birth", optional):
            self._sql.execute("INSERT INTO people SELECT whole(person_id) FROM batch")
            for query in (_BIRTHS, _SEXES, _trait("race"), _trait("ethnicity")):
                self._insert("person", place, f"person_id AS source_id, {query}")

    def deaths(self) -> None:
        for place in self._batches("death", "person_id", "death_date death_datetime"):
            self._insert("death", place, f"person_id AS source_id, {_DEATHS}")

    def events(self, domain: _Domain) -> None:
        for place in self._batches(domain.table, f"person_id {domain.prefix}_concept_id", domain.columns):
            self._insert(domain.table, place, _events(domain))

    def _insert(self, table: str, place: str, query: str) -> None:
        origin = "whole(person_id) AS subject, ? AS source_table, ? AS place"
        self._sql.execute(f"INSERT INTO staged BY NAME SELECT {origin}, {query}", [table, place])

    def _batches(self, table: str, required: str, optional: str = "") -> Iterator[str]:
        """Register each batch of a table in turn as `batch`, and give the name of its file."""
        for file in self.unread.pop(table, []):
            batches = TableFile(file, f"{required} {optional}".split(), required.split())
            for batch in track(batches, f"Reading {file.basename}"):
                self._sql.register("text_batch", batch)
                self._sql.execute(
                    "CREATE OR REPLACE VIEW batch AS FROM text_batch WHERE concat(*COLUMNS(*)) <> ''"
                )
                yield file.basename
            self._sql.execute(
                "INSERT INTO staged BY NAME SELECT ? AS source_table, unnest(?::VARCHAR[]) AS place, "
                "'it has too many or too few cells' AS problem",
                [table, [f"{file.basename}, row {number}" for number in batches.malformed]],
            )
