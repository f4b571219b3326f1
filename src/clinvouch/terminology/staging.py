"""From an importer's SQL queries to the tables of a release."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from clinvouch.errors import InputError
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import system_label

Sql = duckdb.DuckDBPyConnection

FRAGMENT = {"content": "fragment"}
"""The header of a release that holds only part of its system."""
SUPPLEMENT = {"content": "supplement"}
"""The header of terms or mappings for the codes of another system."""
NO_RELATIONS = "SELECT '' AS source, '' AS kind, '' AS target WHERE false"

_BATCH_ROWS = 1 << 20
_COLUMNS = {
    "display": "code",
    "active": "true",
    "billable": "true",
    "kind": "''",
    "synonyms": "[]::VARCHAR[]",
    "excludes": "[]::VARCHAR[]",
    "definition": "''",
    "designations": "[]::STRUCT(value VARCHAR, language VARCHAR, use_system VARCHAR, use_code VARCHAR)[]",
    "properties": "[]::STRUCT(code VARCHAR, value VARCHAR, type VARCHAR)[]",
}
"""The columns after `code`, each with the value that stands in where an importer gives none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Staged:
    """A release as two queries on the importer's connection."""

    system: str
    version: str
    date: str
    digest: str
    """A hash of everything that was read."""
    concepts: str
    """Selects each `code` once, with any of the other columns of `Release.concepts`."""
    relations: str
    """Selects `source`, `kind` and `target`. A relation to a code outside the release is dropped."""
    header: Mapping[str, Any] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        identity = f"{self.system} {self.version} {self.date} {self.digest}"
        return hashlib.sha256(identity.encode()).hexdigest()[:16]


def connect(spill: Path | None = None) -> Sql:
    """A private database with bounded memory, which downloads nothing."""
    sql = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": "1800MB",
            # Each thread has buffers of its own, which a large machine would multiply past the limit.
            "threads": 4,
            "temp_directory": str(spill or ""),
        }
    )
    return sql.execute("SET enable_progress_bar = false")


def sql_properties(**expressions: str) -> str:
    """SQL for the `properties` column, from an expression for each. An empty one is left out."""
    items = ", ".join(
        f"{{code: '{name}', value: {sql}, type: 'string'}}" for name, sql in expressions.items()
    )
    return f"[item FOR item IN [{items}] IF item.value <> '']"


def build_release(sql: Sql, staged: Staged, *, source: str, folder: Path | None = None) -> Release:
    """Run the queries into `folder`, or into memory."""
    size = _number_concepts(sql, staged)
    tables = {}
    for name, batches in (("concepts", _concept_batches(sql)), ("links", _link_batches(sql, staged))):
        if folder is None:
            tables[name] = pa.Table.from_batches(batches)
        else:
            _write(batches, folder / f"{name}.arrows")
    sql.execute("DROP TABLE staged_concept")
    return Release(
        system=staged.system,
        version=staged.version,
        date=staged.date,
        fingerprint=staged.fingerprint,
        size=size,
        source=source,
        header=staged.header,
        storage=folder or tables,
    )


def _number_concepts(sql: Sql, staged: Staged) -> int:
    given = sql.sql(staged.concepts).columns
    columns = ", ".join(
        f"coalesce({name}, {default}) AS {name}" if name in given else f"{default} AS {name}"
        for name, default in _COLUMNS.items()
    )
    sql.execute(f"""
        CREATE OR REPLACE TABLE staged_concept AS
        SELECT code, {columns} FROM ({staged.concepts}) WHERE code <> '';
        CREATE OR REPLACE TABLE staged_row AS
        SELECT code, (row_number() OVER (ORDER BY code) - 1)::INTEGER AS row FROM staged_concept""")
    name = system_label(staged.system)
    if twice := sql.execute("SELECT code FROM staged_row GROUP BY code HAVING count(*) > 1").fetchone():
        raise InputError(
            f"{name} defines the code {twice[0]!r} twice. Correct the file or download it again."
        )
    if not (size := len(sql.table("staged_row"))):
        raise InputError(f"The files hold no {name} concepts. Import a complete release.")
    return size


def _concept_batches(sql: Sql) -> Iterator[pa.RecordBatch]:
    yield from sql.sql("FROM staged_concept ORDER BY code").to_arrow_reader(_BATCH_ROWS)


def _link_batches(sql: Sql, staged: Staged) -> Iterator[pa.RecordBatch]:
    kinds = sorted(kind for (kind,) in sql.sql(f"SELECT DISTINCT kind FROM ({staged.relations})").fetchall())
    sql.register("staged_kind", pa.table({"kind": pa.array(kinds, pa.string()), "number": range(len(kinds))}))
    links = sql.sql(f"""
        SELECT DISTINCT s.row AS source, number::SMALLINT AS kind, t.row AS target
        FROM ({staged.relations}) r JOIN staged_kind USING (kind)
        JOIN staged_row s ON s.code = r.source JOIN staged_row t ON t.code = r.target
        WHERE s.row <> t.row ORDER BY ALL""").to_arrow_reader(_BATCH_ROWS)
    batches = iter(links)
    first = next(batches, pa.RecordBatch.from_pylist([], links.schema))
    for batch in chain([first], batches):
        kind = pa.DictionaryArray.from_arrays(batch["kind"], pa.array(kinds, pa.string()))
        yield batch.set_column(1, "kind", kind)


def _write(batches: Iterator[pa.RecordBatch], path: Path) -> None:
    first = next(batches)
    with pa.ipc.new_stream(str(path), first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)
