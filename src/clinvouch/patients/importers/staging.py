"""The rows that every importer produces, and how they become a MEDS dataset."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from importlib.metadata import version
from math import ceil
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from clinvouch.errors import InputError
from clinvouch.files.csv_text import write_csv
from clinvouch.patients.codes import BIRTH
from clinvouch.patients.periods import PERIODS_FILE
from clinvouch.terminology.staging import Sql
from clinvouch.workspace import track

STAGED = pa.schema(
    {
        "subject": pa.string(),
        "time": pa.timestamp("us"),
        "code": pa.string(),
        "numeric_value": pa.float32(),
        "text_value": pa.string(),
        "unit": pa.string(),
        "end": pa.timestamp("us"),
        "storetime": pa.timestamp("us"),
        "zoned": pa.bool_(),
        "shift": pa.int32(),
        "visit": pa.string(),
        "recorded": pa.string(),
        "description": pa.string(),
        "parent_code": pa.string(),
        "concept_id": pa.int64(),
        "source_table": pa.string(),
        "source_id": pa.string(),
        "place": pa.string(),
        "problem": pa.string(),
    }
)
"""The table `staged`. `subject` is the source's id, and a row with a `problem` is reported and not used.

`zoned` says that the time was written with an offset. If that was not UTC's, `shift` is the seconds by which
the time was moved. A row waits for the end of the `visit` that it names. `recorded` is `billed` for a
row that is written after its visit, `unknown` for one that may have been, and otherwise null.
"""

UNUSED_ROWS = "metadata/unused_rows.csv"
_EVENTS_PER_SHARD = 2_000_000
_MEDS_VERSION = "0.4.1"


class Staged(NamedTuple):
    not_read: dict[str, int | None]
    """The tables or resource types that hold no events, with the number of resources."""
    clock: tzinfo | None
    """The zone that the staged times are in, if that is known."""


@dataclass(frozen=True, slots=True)
class Unused:
    source_table: str
    reason: str
    rows: int


@dataclass(frozen=True, slots=True)
class ImportReport:
    source: str
    subjects: int
    events: int
    unused: tuple[Unused, ...]
    """Each of these rows is listed in metadata/unused_rows.csv."""
    not_read: dict[str, int | None]
    """The tables or resource types that hold no events, with the number of resources."""


def create_tables(sql: Sql) -> None:
    """`staged`; `people`, by the source's ids; their observation `periods`; and each concept's `lineage`."""
    sql.register("no_rows", STAGED.empty_table())
    sql.execute("""
        CREATE TABLE staged AS FROM no_rows;
        CREATE TABLE people (subject VARCHAR);
        CREATE TABLE periods (subject VARCHAR, start TIMESTAMP, "end" TIMESTAMP);
        CREATE TABLE lineage (concept_id BIGINT, name VARCHAR, is_itself BOOLEAN)
    """)


def write_meds(sql: Sql, folder: Path, source: str, not_read: dict[str, int | None]) -> ImportReport:
    (folder / "metadata").mkdir()
    _one_description_of_each_person(sql)
    _number_subjects(sql)
    sql.execute("""
        CREATE VIEW judged AS SELECT * REPLACE (coalesce(
            problem, CASE WHEN subject_id IS NULL THEN 'its patient is not in the source' END
        ) AS problem) FROM staged LEFT JOIN subjects USING (subject);
        CREATE VIEW usable AS FROM judged WHERE problem IS NULL;
        CREATE VIEW unused AS FROM judged WHERE problem IS NOT NULL
    """)
    subjects, events = sql.execute("SELECT count(DISTINCT subject_id), count(*) FROM usable").fetchall()[0]
    query = "SELECT source_table, problem, count(*) FROM unused GROUP BY ALL ORDER BY ALL"
    unused = tuple(Unused(*row) for row in sql.execute(query).fetchall())
    if not events:
        causes = (
            "; ".join(f"{each.source_table}: {each.reason}" for each in unused[:5]) or "it has no patients"
        )
        raise InputError(f"No row of the source could be used ({causes}). Check that the export is complete.")
    _write_shards(sql, folder / "data", ceil(events / _EVENTS_PER_SHARD))
    _write_metadata(sql, folder / "metadata", source)
    rows = sql.execute("SELECT source_table, source_id, place, problem FROM unused ORDER BY ALL")
    with (folder / UNUSED_ROWS).open("w", encoding="utf-8", newline="") as out:
        write_csv(out, ["source_table", "source_id", "place", "reason"], iter(rows.fetchone, None))
    return ImportReport(source, subjects, events, unused, not_read)


def _one_description_of_each_person(sql: Sql) -> None:
    """Two people under one id would share a record, so that is refused. A mere repeat is only listed."""
    traits = f"problem IS NULL AND (code = '{BIRTH}' OR time IS NULL)"
    doubled = sql.execute(f"""
        SELECT count(DISTINCT subject) FROM (
            SELECT subject FROM staged WHERE {traits}
            GROUP BY subject, split_part(code, '/', 1) HAVING count(DISTINCT (code, time)) > 1
        )
    """).fetchall()[0][0]
    if doubled:
        raise InputError(
            f"{doubled:,} patient id(s) are listed twice, with another birth, sex, race or ethnicity. "
            "Keep one row for each patient, and import again."
        )
    sql.execute(f"""
        UPDATE staged SET problem = 'it repeats another patient' WHERE rowid IN (
            SELECT rowid FROM staged WHERE {traits}
            QUALIFY row_number() OVER (PARTITION BY subject, code ORDER BY rowid) > 1
        )
    """)


def _number_subjects(sql: Sql) -> None:
    """Whole numbers stay. Other ids are hashed, so that a patient keeps theirs in the next export."""
    sql.execute("""
        CREATE TABLE subjects AS SELECT DISTINCT subject, CASE
            WHEN try_cast(subject AS BIGINT)::VARCHAR = subject THEN subject::BIGINT
            ELSE ('0x' || sha256(subject)[:13])::BIGINT END AS subject_id
        FROM people WHERE subject IS NOT NULL
    """)
    if sql.execute("SELECT 1 FROM subjects GROUP BY subject_id HAVING count(*) > 1").fetchall():
        raise InputError("Two patients' ids give the same number. Give the patients whole numbers as ids.")


def _write_shards(sql: Sql, folder: Path, count: int) -> None:
    folder.mkdir()
    for shard in track(range(count), "Writing"):
        events = sql.sql(f"""
            SELECT subject_id, time, code, numeric_value, text_value, unit, "end", storetime,
                source_table, source_id
            FROM usable WHERE hash(subject_id) % {count} = {shard}
            ORDER BY subject_id, time NULLS FIRST, code <> '{BIRTH}', code,
                source_table, source_id, numeric_value
        """).to_arrow_table()
        if len(events):
            text = events["text_value"].cast(pa.large_string())
            pq.write_table(
                events.set_column(4, "text_value", text), folder / f"{shard}.parquet", compression="zstd"
            )


def _write_metadata(sql: Sql, folder: Path, source: str) -> None:
    # The first wording of a code: a later one, such as "sepsis, fatal", would reach every earlier history.
    codes = sql.sql("""
        WITH described AS (
            SELECT code, arg_min(description, (greatest(time, storetime), description)) AS description,
                list_sort(list(DISTINCT parent_code) FILTER (parent_code IS NOT NULL)) AS parent_codes
            FROM usable GROUP BY code
        ), related AS (
            SELECT code, list_sort(list(DISTINCT name) FILTER (is_itself)) AS concept_codes,
                list_sort(list(DISTINCT name) FILTER (NOT is_itself)) AS ancestor_codes
            FROM (SELECT DISTINCT code, concept_id FROM usable) JOIN lineage USING (concept_id)
            WHERE name <> code GROUP BY code
        )
        FROM described LEFT JOIN related USING (code) ORDER BY code
    """)
    pq.write_table(codes.to_arrow_table(), folder / "codes.parquet")
    query = 'SELECT subject_id, start, "end" FROM periods JOIN subjects USING (subject) ORDER BY ALL'
    if len(periods := sql.sql(query).to_arrow_table()):
        pq.write_table(periods, folder / PERIODS_FILE)
    ids = sql.sql("SELECT subject_id, subject AS source_id FROM subjects ORDER BY subject_id")
    pq.write_table(ids.to_arrow_table(), folder / "subject_ids.parquet")
    about = {
        "dataset_name": f"{source} import",
        "etl_name": "clinvouch",
        "etl_version": version("clinvouch"),
        "meds_version": _MEDS_VERSION,
        "created_at": datetime.now(UTC).isoformat(),
        "raw_source_id_columns": ["source_table", "source_id"],
        "other_extension_columns": ["unit", "end", "storetime"],
    }
    (folder / "dataset.json").write_text(json.dumps(about, indent=2))
