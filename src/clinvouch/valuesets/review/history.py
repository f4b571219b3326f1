"""One set's rows in the database, to which they are only ever added."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import NamedTuple

import orjson

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.review.records import Action, Entry, Header, Proposal, Suggestion, Version

LONGEST_NAME = 100
LONGEST_NOTE = 10_000

_APPEND_ONLY = "".join(
    f"CREATE TRIGGER no_{change}_of_{table} BEFORE {change} ON {table} "
    "BEGIN SELECT raise(ABORT, 'the history is append-only'); END;"
    for table in ("entry", "mark", "proposal", "version")
    for change in ("update", "delete")
)
MIGRATIONS = [
    f"""
    CREATE TABLE entry (
        id TEXT NOT NULL, revision INTEGER NOT NULL, action TEXT NOT NULL, reviewer TEXT NOT NULL,
        time TEXT NOT NULL, seen INTEGER NOT NULL, note TEXT NOT NULL, undoes INTEGER,
        PRIMARY KEY (id, revision)
    ) WITHOUT ROWID;
    CREATE INDEX entry_undoes ON entry (id, undoes) WHERE undoes IS NOT NULL;
    CREATE INDEX entry_action ON entry (id, action);
    CREATE TABLE mark (
        id TEXT NOT NULL, revision INTEGER NOT NULL, system TEXT NOT NULL, code TEXT NOT NULL,
        display TEXT NOT NULL, verdict TEXT,
        PRIMARY KEY (id, revision, system, code), FOREIGN KEY (id, revision) REFERENCES entry
    ) WITHOUT ROWID;
    CREATE INDEX mark_code ON mark (id, code);
    CREATE TABLE proposal (
        id TEXT NOT NULL, revision INTEGER NOT NULL, header BLOB NOT NULL, suggestions BLOB NOT NULL,
        PRIMARY KEY (id, revision), FOREIGN KEY (id, revision) REFERENCES entry
    );
    CREATE TABLE version (
        id TEXT NOT NULL, number INTEGER NOT NULL, url TEXT NOT NULL,
        facts BLOB NOT NULL, codes BLOB NOT NULL,
        PRIMARY KEY (id, number)
    );
    CREATE INDEX version_url ON version (url);
    {_APPEND_ONLY[:-1]}
    """
]
_CODES_NAMED = 6


class Mark(NamedTuple):
    """An entry as it bears on one code. Without a verdict, it is a comment."""

    verdict: str | None
    reviewer: str
    time: str
    revision: int
    action: Action
    seen: int
    note: str
    undone: bool


class History:
    """A set as one transaction sees it, up to the revision `until` if that is given."""

    def __init__(self, sql: Connection, set_id: str, *, until: int | None = None, new: bool = False) -> None:
        self._sql, self.id = sql, set_id
        (last,) = sql.execute("SELECT max(revision) FROM entry WHERE id = ?", [set_id]).fetchone()
        if last is None and not new:
            raise NotFoundError(f"No value set {set_id!r} is under review. See `clinvouch valueset list`.")
        self.revision: int = last or 0
        if until is not None:
            self.check_seen(until)
            self.revision = until

    def check_seen(self, seen: int) -> None:
        if not 0 <= seen <= self.revision:
            raise InputError(f"{self.id} has no revision {seen}; its last is {self.revision}. Read it again.")

    def append(
        self,
        action: Action,
        reviewer: str,
        *,
        marks: Mapping[Code, Verdict | None] | None = None,
        seen: int | None = None,
        note: str = "",
        undoes: int | None = None,
    ) -> str:
        """Add an entry, and return its time."""
        seen = self.revision if seen is None else seen
        self.check_seen(seen)
        if len(note) > LONGEST_NOTE:
            raise InputError(
                f"The text has {len(note):,} characters; the limit is {LONGEST_NOTE:,}. Shorten it."
            )
        self.revision += 1
        key, time = (self.id, self.revision), datetime.now(UTC).isoformat("T", "seconds")
        entry = (*key, action, reviewer_name(reviewer), time, seen, note.strip(), undoes)
        self._sql.execute("INSERT INTO entry VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entry)
        rows = ((*key, c.system, c.code, c.display, verdict) for c, verdict in (marks or {}).items())
        self._sql.executemany("INSERT INTO mark VALUES (?, ?, ?, ?, ?, ?)", rows)
        return time

    def append_proposal(self, proposal: Proposal, reviewer: str) -> None:
        header, suggestions = proposal.header, proposal.suggestions
        # A file's members were chosen by its author, so no later draft may drop them.
        members = {s.code: s.verdict for s in suggestions if s.verdict != Verdict.UNDECIDED}
        self.append(header.origin, reviewer, marks=members if header.origin == "import" else None)
        body = _pack((*_cells(s.code), s.verdict, s.reason, s.probability, s.suspect) for s in suggestions)
        row = [self.id, self.revision, orjson.dumps(header), body]
        self._sql.execute("INSERT INTO proposal VALUES (?, ?, ?, ?)", row)

    def append_version(self, version: Version, codes: Iterable[Code]) -> None:
        row = [self.id, version.number, version.url, orjson.dumps(asdict(version)), _pack(map(_cells, codes))]
        self._sql.execute("INSERT INTO version VALUES (?, ?, ?, ?, ?)", row)

    def latest(self, *actions: Action) -> int:
        """The revision of the last entry with one of these actions, or 0."""
        query = f"""
            SELECT max(revision) FROM entry INDEXED BY entry_action
            WHERE id = ? AND revision <= ? AND action IN ({", ".join("?" * len(actions))})
        """
        return int(self._sql.execute(query, [self.id, self.revision, *actions]).fetchone()[0] or 0)

    def last_to_undo(self, reviewer: str) -> int | None:
        query = """
            SELECT max(revision) FROM entry WHERE id = ?1 AND action IN ('decide', 'sheet') AND reviewer = ?2
            AND revision NOT IN (SELECT undoes FROM entry WHERE id = ?1 AND undoes IS NOT NULL)
        """
        revision: int | None = self._sql.execute(query, [self.id, reviewer_name(reviewer)]).fetchone()[0]
        return revision

    def touched_after(self, revision: int) -> set[str]:
        """The codes that later entries, or the entries that they undo, are about."""
        query = """
            SELECT code FROM mark WHERE id = ?1
            AND revision IN (SELECT coalesce(undoes, revision) FROM entry WHERE id = ?1 AND revision > ?2)
        """
        return {code for (code,) in self._sql.execute(query, [self.id, revision])}

    def marks(self, codes: Collection[str] | None = None) -> dict[Code, list[Mark]]:
        """Oldest first, for every code or for these."""
        some = "" if codes is None else "AND code IN (SELECT value FROM json_each(:codes))"
        query = f"""
            SELECT system, code, display, verdict, reviewer, time, revision, action, seen, note, revision IN
                (SELECT undoes FROM entry WHERE id = :id AND undoes IS NOT NULL AND revision <= :until)
            FROM mark {"" if codes is None else "INDEXED BY mark_code"} JOIN entry USING (id, revision)
            WHERE id = :id AND revision <= :until {some} ORDER BY revision
        """
        values = {"id": self.id, "until": self.revision, "codes": orjson.dumps(list(codes or ())).decode()}
        found = defaultdict(list)
        for system, code, display, *facts in self._sql.execute(query, values):
            found[Code(system, code, display)].append(Mark(*facts))
        return dict(found)

    def entries(self, limit: int | None = None, before: int | None = None) -> list[Entry]:
        """Newest first."""
        query = """
            SELECT revision, action, reviewer, time, note, undoes FROM entry
            WHERE id = ? AND revision < ? ORDER BY revision DESC LIMIT ?
        """
        entries = []
        for row in self._sql.execute(query, [self.id, before or self.revision + 1, limit or -1]).fetchall():
            key = [self.id, row["undoes"] or row["revision"]]
            marks = self._sql.execute(
                "SELECT code, verdict FROM mark WHERE id = ? AND revision = ?", key
            ).fetchall()
            verdicts = dict(Counter(verdict for _, verdict in marks if verdict))
            entries.append(
                Entry(**row, verdicts=verdicts, codes=tuple(code for code, _ in marks[:_CODES_NAMED]))
            )
        return entries


def read_proposal(sql: Connection, set_id: str, revision: int) -> Proposal:
    query = "SELECT header, suggestions FROM proposal WHERE id = ? AND revision = ?"
    header, body = sql.execute(query, [set_id, revision]).fetchone()
    fields = orjson.loads(header)
    fields |= {name: tuple(fields[name]) for name in ("systems", "notices")}
    suggestions = (
        Suggestion(Code(system, code, display), Verdict(verdict), *rest)
        for system, code, display, verdict, *rest in orjson.loads(zlib.decompress(body))
    )
    return Proposal(Header(**fields), tuple(suggestions))


def read_versions(sql: Connection, id_or_url: str | None) -> tuple[Version, ...]:
    """Those of one set or of all, oldest first."""
    where, values = ("", []) if id_or_url is None else ("WHERE id = ?1 OR url = ?1", [id_or_url])
    rows = sql.execute(f"SELECT facts FROM version {where} ORDER BY id, number", values)
    return tuple(Version(**orjson.loads(facts)) for (facts,) in rows)


def read_members(sql: Connection, set_id: str, number: int) -> tuple[Code, ...]:
    (body,) = sql.execute(
        "SELECT codes FROM version WHERE id = ? AND number = ?", [set_id, number]
    ).fetchone()
    return tuple(Code(*cells) for cells in orjson.loads(zlib.decompress(body)))


def read_revisions(sql: Connection) -> dict[str, int]:
    """The last revision of every set."""
    return dict(map(tuple, sql.execute("SELECT id, max(revision) FROM entry GROUP BY id")))


def reviewer_name(text: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(
            f"The history names who decided. Give a name of 1 to {LONGEST_NAME} plain characters."
        )
    return name


def _cells(code: Code) -> tuple[str, str, str]:
    return code.system, code.code, code.display


def _pack(rows: Iterable[tuple[object, ...]]) -> bytes:
    return zlib.compress(orjson.dumps(list(rows)), 1)
