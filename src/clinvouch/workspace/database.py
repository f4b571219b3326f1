"""SQLite with numbered migrations, safe to use from several threads and processes."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from clinvouch.errors import WorkspaceError

_BUSY_SECONDS = 120


class Database:
    """A database file whose schema is the first `user_version` scripts of `migrations`.

    A released migration is never edited: a change of schema appends a script.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        if self._version() != len(migrations):
            with FileLock(path.with_suffix(".lock")):
                self._migrate(migrations)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the data, which blocks no writer."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends, and leaves no trace if the block fails."""
        with self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self.path.touch(mode=0o600)
        try:
            with closing(
                sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            ) as connection:
                connection.row_factory = sqlite3.Row
                connection.execute("PRAGMA foreign_keys = ON")
                connection.execute("PRAGMA synchronous = FULL")
                yield connection
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise WorkspaceError(
                f"Cannot use {self.path}: {error}. Free some disk space or wait for other commands to end; "
                "if the file is damaged, restore it from a backup."
            ) from error

    def _version(self) -> int:
        with self._connect() as connection:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self, migrations: Sequence[str]) -> None:
        version = self._version()
        if version > len(migrations):
            raise WorkspaceError(
                f"{self.path} was written by a newer Clinvouch (format {version}; this one reads up to "
                f"{len(migrations)}). Upgrade Clinvouch to open it. Nothing was changed."
            )
        with self._connect() as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            for number, script in enumerate(migrations[version:], start=version + 1):
                connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
