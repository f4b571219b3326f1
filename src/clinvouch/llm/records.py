"""The record of every call, which is also the cache."""

import json
import sqlite3
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from clinvouch.errors import InputError, NotFoundError
from clinvouch.llm.privacy import Holds
from clinvouch.llm.tokens import Usage
from clinvouch.workspace import Workspace

_MIGRATIONS = [
    """
    CREATE TABLE attempts (
        call TEXT NOT NULL,
        time TEXT NOT NULL,
        model TEXT NOT NULL,
        served_by TEXT,
        endpoint TEXT NOT NULL,
        source TEXT NOT NULL,
        prompt TEXT NOT NULL,
        version INTEGER NOT NULL,
        holds TEXT NOT NULL,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        problem TEXT,
        detail TEXT NOT NULL,
        answer TEXT NOT NULL,
        request TEXT NOT NULL
    ) STRICT;
    CREATE INDEX attempts_by_call ON attempts (call)
    """
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One attempt at a call. A call that was asked again has several."""

    call: str
    time: str
    model: str
    served_by: str | None
    """The exact model, as the server named it."""
    endpoint: str
    source: Literal["live", "batch"]
    prompt: str
    version: int
    holds: Holds
    input_tokens: int
    output_tokens: int
    problem: str | None
    """Why the answer was not used, if it was not."""
    detail: str
    answer: str
    request: dict[str, Any]

    @property
    def usage(self) -> Usage:
        return Usage(1, self.input_tokens, self.output_tokens)


class Records:
    def __init__(self, workspace: Workspace | None = None) -> None:
        self._database = (workspace or Workspace()).database("llm", _MIGRATIONS)

    @property
    def path(self) -> Path:
        return self._database.path

    def add(self, record: Record) -> None:
        row = asdict(record) | {"request": json.dumps(record.request)}
        with self._database.writing() as connection:
            connection.execute(f"INSERT INTO attempts ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)

    def attempts(self, call: str) -> list[Record]:
        """Every attempt at a call, oldest first."""
        return self._select("WHERE call = ? ORDER BY rowid", call)

    def find(self, prefix: str) -> list[Record]:
        """The attempts at the one call whose id starts with `prefix`."""
        with self._database.reading() as connection:
            query = "SELECT DISTINCT call FROM attempts WHERE call >= ?1 AND call < ?1 || 'g' LIMIT 2"
            calls = connection.execute(query, [prefix.strip().lower()]).fetchall()
        if not calls:
            raise NotFoundError(f"{self.path} has no call {prefix!r}. See `clinvouch llm list`.")
        if len(calls) > 1:
            raise InputError(f"Several calls start with {prefix!r}. Give more of the id.")
        return self.attempts(calls[0]["call"])

    def latest(self, limit: int) -> list[Record]:
        return self._select("ORDER BY rowid DESC LIMIT ?", limit)

    def count_patient_data(self) -> int:
        with self._database.reading() as connection:
            query = "SELECT count(*) FROM attempts WHERE holds = ?"
            return int(connection.execute(query, [Holds.PATIENT_DATA]).fetchone()[0])

    def purge(self, *, everything: bool = False) -> int:
        """Erase the attempts that hold patient data, or all of them, and return how many there were."""
        with self._database.writing() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            query = "DELETE FROM attempts WHERE ? OR holds = ?"
            erased = connection.execute(query, [everything, Holds.PATIENT_DATA]).rowcount
        # Copies of deleted text can outlive it, in reorganised pages and in the write-ahead log.
        with self._database.reading() as connection:
            connection.rollback()
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return erased

    def _select(self, clause: str, value: object) -> list[Record]:
        with self._database.reading() as connection:
            return [_record(row) for row in connection.execute(f"SELECT * FROM attempts {clause}", [value])]


def _record(row: sqlite3.Row) -> Record:
    decoded: dict[str, Any] = {"holds": Holds(row["holds"]), "request": json.loads(row["request"])}
    return Record(**dict(row) | decoded)
