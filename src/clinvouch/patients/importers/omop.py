"""OMOP CDM 5.3 and 5.4 to staged rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from clinvouch.files.sources import File
from clinvouch.patients.codes import BIRTH, DEATH
from clinvouch.patients.importers import omop_concepts as concepts
from clinvouch.patients.importers.omop_cells import define_cell_readers
from clinvouch.patients.importers.omop_files import TableFile, table_of
from clinvouch.patients.importers.staging import Staged
from clinvouch.patients.importers.waiting import NOT_YET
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
    """It holds diagnoses or procedures, whose source codes value sets name."""

    @property
    def columns(self) -> str:
        """Those that are read where the table has them."""
        times = " ".join(f"{name}_date {name}_datetime" for name in (self.start, self.end) if name)
        own = " ".join(
            f"{self.prefix}_{name}" for name in ("source_concept_id", "source_value", "type_concept_id")
        )
        return (
            f"{self.table}_id {times} {own} visit_occurrence_id condition_status_concept_id value_as_number "
            "value_as_string value_as_concept_id value_source_value unit_concept_id unit_source_value "
            "operator_concept_id"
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
    # The vocabulary sends some diagnoses to other tables, such as Z79.4 to `observation`.
    coded = "true" if domain.billing_codes else "source.code LIKE 'ICD%'"
    by_source = f"{coded} AND source.id < {concepts.FIRST_LOCAL_CONCEPT}"
    standard = f"coalesce(standard.code, 'OMOP/' || number({prefix}_concept_id))"
    unmapped = f"'{domain.table.upper()}//' || {prefix}_source_value"
    code = f"CASE WHEN {by_source} THEN source.code ELSE coalesce({standard}, source.code, {unmapped}) END"
    # A ward inside a stay must not count as another stay.
    is_ward = domain.table == "visit_detail"
    return f"""
        time, zoned, shift,
        {end} AS "end",
        '{"VISIT_DETAIL//" if is_ward else ""}' || {code} AS code,
        CASE WHEN {by_source} THEN source.name ELSE coalesce(standard.name, source.name) END AS description,
        CASE WHEN {by_source} AND source.code <> {standard} THEN {standard} END AS parent_code,
        {"NULL" if is_ward else f"number({prefix}_concept_id)"} AS concept_id,
        {_VALUES},
        {"" if prefix.startswith("visit") else _waiting(prefix, coded)}
        whole({domain.table}_id) AS source_id,
        coalesce(undated,
            CASE WHEN {code} IS NULL THEN 'it has no concept and no source value' END) AS problem
        FROM (SELECT *, {_BOUND} AS bound FROM {_timed(domain.start)})
        LEFT JOIN concept AS standard ON standard.id = number({prefix}_concept_id)
        LEFT JOIN concept AS source ON source.id = number({prefix}_source_concept_id)
        LEFT JOIN concept AS answer ON answer.id = number(value_as_concept_id)
        LEFT JOIN concept AS unit ON unit.id = number(unit_concept_id)
    """


# "<7.0" is not 7.0, so it is kept as text.
_BOUND = f"""coalesce(
    (MAP {concepts.OPERATORS})[number(operator_concept_id)],
    nullif(regexp_extract(value_source_value, '^[<>]=?'), '')
) || amount(value_as_number)"""
_VALUES = """
    CASE WHEN bound IS NULL THEN amount(value_as_number) END AS numeric_value,
    coalesce(unit.bare, unit_source_value) AS unit,
    CASE WHEN bound IS NOT NULL THEN concat_ws(' ', bound, coalesce(unit.bare, unit_source_value))
    ELSE coalesce(value_as_string, answer.name,
        CASE WHEN numeric_value IS NULL THEN coalesce(value_as_number, value_source_value) END
    ) END AS text_value
"""


def _waiting(prefix: str, coded: str) -> str:
    """`coded` says whether a row is a diagnosis or procedure."""
    kind = f"coalesce(number({prefix}_type_concept_id), 0)"
    return f"""
        CASE
            WHEN {kind} IN {concepts.BILLED}
                OR number(condition_status_concept_id) IN {concepts.DISCHARGE_DIAGNOSES} THEN 'billed'
            WHEN {coded} AND {kind} NOT IN {concepts.RECORDED_AT_THE_TIME} THEN 'unknown'
        END AS recorded,
        CASE WHEN recorded IS NOT NULL THEN whole(visit_occurrence_id) END AS visit,
    """


# That an emergency will end in admission is not known when it begins, and the CDM does not say when it was.
_EMERGENCIES = f"""
    UPDATE staged SET storetime = coalesce("end", {NOT_YET})
        WHERE concept_id = {concepts.EMERGENCY_THEN_INPATIENT};
    INSERT INTO staged BY NAME SELECT
        subject, time, zoned, shift, concept.code, name AS description, id AS concept_id,
        source_table, source_id
    FROM staged JOIN concept ON id = {concepts.EMERGENCY}
    WHERE concept_id = {concepts.EMERGENCY_THEN_INPATIENT} AND problem IS NULL
"""


def is_omop(files: Sequence[File]) -> bool:
    return any(table_of(file) == "person" for file in files)


def stage_omop(sql: Sql, files: Sequence[File], zone: ZoneInfo | None) -> Staged:
    define_cell_readers(sql, zone)
    stager = _Stager(sql, files)
    stager.concepts()
    stager.people()
    stager.deaths()
    for domain in _DOMAINS:
        stager.events(domain)
    sql.execute(_EMERGENCIES)
    stager.periods()
    stager.ancestry()
    _notify_of_long_visits(sql)
    return Staged(dict.fromkeys(sorted(stager.unread)), zone)


def _notify_of_long_visits(sql: Sql) -> None:
    """Some sources code a whole stay by where it began, such as an emergency or observation room."""
    kinds = sql.execute(f"""
        SELECT code, count(*) AS visits FROM staged
        WHERE source_table = 'visit_occurrence' AND problem IS NULL AND "end" > time + INTERVAL 2 DAY
            AND coalesce(concept_id, 0) NOT IN (
                SELECT id FROM above
                WHERE ancestor IN ({concepts.INPATIENT}, {concepts.EMERGENCY_THEN_INPATIENT})
            )
        GROUP BY code ORDER BY visits DESC, code LIMIT 5
    """).fetchall()
    if kinds:
        notify(
            "Some visits last over 2 days but are of no inpatient kind, so they are not stays: "
            f"{', '.join(f'{visits:,} of {code}' for code, visits in kinds)}. To count them, list their "
            "codes with Visit/IP and Visit/ERIP under a task's `stays: {admission: [...]}`."
        )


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
        self._sql.execute("CREATE TABLE listed (id INTEGER, code VARCHAR, bare VARCHAR, name VARCHAR)")
        self._sql.executemany("INSERT INTO listed VALUES (?, ?, ?, ?)", concepts.VISITS)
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

    def periods(self) -> None:
        start, end = "observation_period_start_date", "observation_period_end_date"
        for place in self._batches("observation_period", f"person_id {start} {end}", "observation_period_id"):
            self._sql.execute(f"""
                CREATE OR REPLACE VIEW spans AS
                    SELECT *, clock({start})::DATE AS first_day, clock({end})::DATE AS last_day FROM batch;
                INSERT INTO periods SELECT whole(person_id), first_day, last_day + TIME '23:59:59'
                    FROM spans WHERE first_day <= last_day
            """)
            problem = "whole(observation_period_id) AS source_id, 'its dates give no period' AS problem"
            self._insert(
                "observation_period", place, f"{problem} FROM spans WHERE (first_day <= last_day) IS NOT true"
            )

    def ancestry(self) -> None:
        """Fill `lineage` for the concepts that the events use. The whole table is very large."""
        self._sql.execute(f"""
            CREATE TABLE used AS SELECT DISTINCT concept_id AS id FROM staged WHERE concept_id IS NOT NULL;
            CREATE TABLE above AS SELECT id, id AS ancestor FROM used;
            INSERT INTO above SELECT id, {concepts.INPATIENT}
                FROM used WHERE id IN {concepts.KINDS_OF_INPATIENT}
        """)
        for _ in self._batches("concept_ancestor", "ancestor_concept_id descendant_concept_id"):
            self._sql.execute("""
                INSERT INTO above SELECT id, number(ancestor_concept_id)
                FROM batch JOIN used ON id = number(descendant_concept_id)
            """)
        self._sql.execute("""
            INSERT INTO lineage SELECT above.id, unnest(['OMOP/' || ancestor, code]), above.id = ancestor
            FROM above LEFT JOIN concept ON concept.id = ancestor
        """)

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
