"""SQLite with numbered migrations, safe to use from several threads and processes."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from clinvouch.errors import WorkspaceError

_BUSY_SECONDS = 120


class Database:
    """A database file whose schema is the first `user_version` scripts of `migrations`.

    A released migration is never edited: a change of schema appends a script. In a read-only workspace
    the file is read as it is, and one that is missing or older is brought up to date in memory.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path, self._migrations = path, migrations
        self._is_read_only = not all(os.access(p, os.W_OK) for p in (path.parent, path) if p.exists())
        with self._connect() as connection:
            is_behind = bool(self._scripts_due(connection))
        if is_behind:
            with FileLock(path.with_suffix(".lock")), self._connect() as connection:
                connection.execute("PRAGMA journal_mode = WAL")
                self._migrate(connection)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the data, which blocks no writer."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends, and leaves no trace if the block fails."""
        if self._is_read_only:
            raise WorkspaceError(
                f"{self.path} is read-only, so nothing was saved. Make the workspace writable, or copy it "
                "and set CLINVOUCH_HOME to the copy."
            )
        with self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(self._open_to_read() if self._is_read_only else self._open()) as connection:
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

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.touch(mode=0o600)
        return sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)

    def _open_to_read(self) -> sqlite3.Connection:
        # SQLite would make a log beside the file, unless it is told that the file cannot change.
        mode = "mode=ro" if Path(f"{self.path}-wal").exists() else "immutable=1"
        address = f"{self.path.as_uri()}?{mode}" if self.path.exists() else ":memory:"
        connection = sqlite3.connect(address, isolation_level=None, uri=True)
        if not self._scripts_due(connection):
            return connection
        with closing(connection):
            connection.backup(copy := sqlite3.connect(":memory:", isolation_level=None))
        self._migrate(copy)
        return copy

    def _scripts_due(self, connection: sqlite3.Connection) -> list[tuple[int, str]]:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(self._migrations):
            raise WorkspaceError(
                f"{self.path} was written by a newer Clinvouch (format {version}; this one reads up to "
                f"{len(self._migrations)}). Upgrade Clinvouch to open it. Nothing was changed."
            )
        return list(enumerate(self._migrations[version:], start=version + 1))

    def _migrate(self, connection: sqlite3.Connection) -> None:
        for number, script in self._scripts_due(connection):
            connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
