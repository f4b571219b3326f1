"""The prior value sets that a workspace keeps."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import starmap
from sqlite3 import Row

import orjson

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.identifiers import version_order
from clinvouch.valuesets.review.handover import hand_over
from clinvouch.workspace import Workspace

_MIGRATIONS = [
    """
    CREATE TABLE value_set (
        id TEXT PRIMARY KEY, digest TEXT NOT NULL, title TEXT NOT NULL, publisher TEXT NOT NULL,
        version TEXT NOT NULL, url TEXT NOT NULL, size INTEGER NOT NULL, systems TEXT NOT NULL,
        scope TEXT NOT NULL, codes BLOB NOT NULL
    );
    CREATE INDEX value_set_digest ON value_set (digest)
    """
]


@dataclass(frozen=True, slots=True)
class LibraryEntry:
    """A stored set without its members."""

    id: str
    title: str
    publisher: str
    version: str
    url: str
    size: int
    systems: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LibraryChange:
    added: int
    replaced: int
    unchanged: int
    """Sets that the library already held, as they are or in a later version."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Sets as they stood at one moment. Unpacking all of a large library's members takes seconds."""

    digests: Mapping[str, str]
    """By id."""
    read: Callable[[str], CodeSet]

    @classmethod
    def of(cls, sets: Iterable[CodeSet]) -> "Snapshot":
        by_id = {code_set.id: code_set for code_set in sets}
        return cls({id: _digest(each, _members(each)) for id, each in by_id.items()}, by_id.__getitem__)

    def __or__(self, newer: "Snapshot") -> "Snapshot":
        return Snapshot(
            {**self.digests, **newer.digests}, lambda id: (newer if id in newer.digests else self).read(id)
        )

    @property
    def revision(self) -> str:
        """Changes whenever any set does; the order of the sets does not matter."""
        return _combine(self.digests.values())


class Library:
    def __init__(self, workspace: Workspace | None = None) -> None:
        workspace = workspace or Workspace()
        self._database = workspace.database("library", _MIGRATIONS)
        hand_over(workspace, self.add)

    def revision(self) -> str:
        """Equal to `self.snapshot().revision`, without reading the members."""
        with self._database.reading() as sql:
            (digests,) = sql.execute("SELECT group_concat(digest, ' ') FROM value_set").fetchone()
        return _combine((digests or "").split())

    def entries(self, ids: Iterable[str] | None = None) -> list[LibraryEntry]:
        """Of every set, or of those among `ids`."""
        some = "" if ids is None else "WHERE id IN (SELECT value FROM json_each(:ids))"
        with self._database.reading() as sql:
            rows = sql.execute(
                f"SELECT id, title, publisher, version, url, size, systems FROM value_set {some} ORDER BY id",
                {"ids": orjson.dumps(list(ids or ())).decode()},
            )
            return [
                LibraryEntry(id, title, publisher, version, url, size, tuple(orjson.loads(systems)))
                for id, title, publisher, version, url, size, systems in rows
            ]

    def sets(self) -> Iterator[CodeSet]:
        with self._database.reading() as sql:
            yield from map(_code_set, sql.execute("SELECT * FROM value_set ORDER BY id"))

    def snapshot(self) -> Snapshot:
        with self._database.reading() as sql:
            rows = {row["id"]: row for row in sql.execute("SELECT * FROM value_set")}
        return Snapshot({id: row["digest"] for id, row in rows.items()}, lambda id: _code_set(rows[id]))

    def find(self, id_or_url: str) -> CodeSet | None:
        with self._database.reading() as sql:
            row = sql.execute(
                "SELECT * FROM value_set WHERE ?1 IN (id, nullif(url, ''))", [id_or_url]
            ).fetchone()
        return _code_set(row) if row else None

    def add(self, sets: Iterable[CodeSet]) -> LibraryChange:
        """Store all of `sets` or none. A set replaces the one with its id, unless that is a later version."""
        incoming = latest_versions(sets)
        rows = [_row(code_set) for code_set in incoming]
        with self._database.writing() as sql:
            held = {row["id"]: row for row in sql.execute("SELECT id, digest, version FROM value_set")}
            changed = [
                row
                for row in rows
                if (old := held.get(str(row["id"]))) is None
                or (old["digest"] != row["digest"] and not is_earlier(str(row["version"]), old["version"]))
            ]
            sql.executemany(
                "REPLACE INTO value_set VALUES "
                "(:id, :digest, :title, :publisher, :version, :url, :size, :systems, :scope, :codes)",
                changed,
            )
        added = sum(row["id"] not in held for row in changed)
        return LibraryChange(added, len(changed) - added, len(rows) - len(changed))

    def remove(self, ids: Iterable[str]) -> None:
        with self._database.writing() as sql:
            for set_id in dict.fromkeys(ids):
                if not sql.execute("DELETE FROM value_set WHERE id = ?", [set_id]).rowcount:
                    raise NotFoundError(f"The library has no set {set_id!r}. See `clinvouch library list`.")


def latest_versions(sets: Iterable[CodeSet]) -> list[CodeSet]:
    """One set for each id. Two that differ under one id and version are an error, as either may be meant."""
    latest: dict[str, CodeSet] = {}
    for code_set in sets:
        other = latest.setdefault(code_set.id, code_set)
        if other is code_set:
            continue
        if is_earlier(other.version, code_set.version):
            latest[code_set.id] = code_set
        elif not is_earlier(code_set.version, other.version) and set(other.codes) != set(code_set.codes):
            raise InputError(
                f"Two different sets have the id {code_set.id!r} ({other.title!r} and "
                f"{code_set.title!r}). Give each its own id. Nothing was imported."
            )
    return list(latest.values())


def is_earlier(version: str, other: str) -> bool:
    """A missing version is neither earlier nor later."""
    return bool(version and other) and version_order(version) < version_order(other)


def _combine(digests: Iterable[str]) -> str:
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()[:16]


def _members(code_set: CodeSet) -> bytes:
    return orjson.dumps([(code.system, code.code, code.display) for code in code_set.codes])


def _digest(code_set: CodeSet, members: bytes) -> str:
    facts = [code_set.id, code_set.title, code_set.scope, code_set.publisher, code_set.version, code_set.url]
    return hashlib.sha256(orjson.dumps(facts) + members).hexdigest()[:16]


def _row(code_set: CodeSet) -> dict[str, object]:
    members = _members(code_set)
    return {
        **{name: getattr(code_set, name) for name in ("id", "title", "publisher", "version", "url", "scope")},
        "digest": _digest(code_set, members),
        "size": len(code_set.codes),
        "systems": orjson.dumps(sorted({code.system for code in code_set.codes})).decode(),
        "codes": zlib.compress(members, 1),
    }


def _code_set(row: Row) -> CodeSet:
    return CodeSet(
        codes=tuple(starmap(Code, orjson.loads(zlib.decompress(row["codes"])))),
        **{name: row[name] for name in ("id", "title", "publisher", "version", "url", "scope")},
    )
