"""One set's rows in the database, to which they are only ever added."""

import sqlite3
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import starmap
from typing import NamedTuple, get_args

import orjson

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.valuesets.guidance.records import Answer, Answered
from clinvouch.valuesets.review.records import Action, Entry, Header, Origin, Proposal, Suggestion, Version

LONGEST_NAME = 100
LONGEST_NOTE = 10_000
PROPOSALS = get_args(Origin)
_UNDOABLE: tuple[Action, ...] = ("draft", "selection", "decide", "sheet", "answer", "rename")
_UNDONE = "(SELECT undoes FROM entry WHERE id = :id AND undoes IS NOT NULL AND revision <= :until)"
_ANSWER_VERDICTS = {"yes": Verdict.INCLUDE, "no": Verdict.EXCLUDE, "some": Verdict.UNDECIDED}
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


class StoredAnswer(NamedTuple):
    answer: Answer
    revision: int
    title: str
    """Of the draft that asked."""
    codes: tuple[Code, ...]
    found: list[Suggestion]
    """The codes outside the pool that it led to."""


class History:
    """A set as one transaction sees it, up to the revision `until` if that is given."""

    def __init__(
        self, sql: sqlite3.Connection, set_id: str, *, until: int | None = None, new: bool = False
    ) -> None:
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

    def append_comments(self, comments: Iterable[tuple[Code, str]], reviewer: str) -> None:
        for code, text in comments:
            self.append("comment", reviewer, marks={code: None}, note=text)

    def append_proposal(self, proposal: Proposal, reviewer: str) -> None:
        header, suggestions = proposal.header, proposal.suggestions
        self.append(header.origin, reviewer, marks={s.code: s.verdict for s in suggestions if s.in_file})
        row = [self.id, self.revision, orjson.dumps(header), _pack_suggestions(suggestions)]
        self._sql.execute("INSERT INTO proposal VALUES (?, ?, ?, ?)", row)
        self.append_comments(proposal.comments, reviewer)

    def append_answer(
        self, given: Answered, title: str, found: Iterable[Suggestion], seen: int | None
    ) -> None:
        answer = given.answer
        marks = dict.fromkeys(given.codes, _ANSWER_VERDICTS[answer.answer])
        self.append("answer", answer.by, marks=marks, seen=seen, note=answer.text)
        row = [self.id, self.revision, answer.question, answer.answer, title, _pack_suggestions(found)]
        self._sql.execute("INSERT INTO answer VALUES (?, ?, ?, ?, ?, ?)", row)

    def append_inferences(self, changes: Iterable[Suggestion]) -> None:
        """They belong to the last entry, and replace all earlier ones."""
        row = [self.id, self.revision, _pack_suggestions(changes)]
        self._sql.execute("INSERT INTO inference VALUES (?, ?, ?)", row)

    def append_version(self, version: Version, codes: Iterable[Code]) -> None:
        row = [self.id, version.number, version.url, orjson.dumps(asdict(version)), _pack(map(_cells, codes))]
        self._sql.execute("INSERT INTO version VALUES (?, ?, ?, ?, ?)", row)

    def latest(self, *actions: Action) -> int:
        """The revision of the last entry with one of these actions that is not undone, or 0."""
        query = f"""
            SELECT max(revision) FROM entry INDEXED BY entry_action
            WHERE id = :id AND revision <= :until AND {_one_of(actions)} AND revision NOT IN {_UNDONE}
        """
        return int(self._select(query).fetchone()[0] or 0)

    def last_to_undo(self, reviewer: str) -> int | None:
        """The first proposal cannot be undone, as the set would have none."""
        query = f"""
            SELECT max(revision) FROM entry WHERE id = :id AND revision > 1 AND reviewer = :reviewer
            AND {_one_of(_UNDOABLE)} AND revision NOT IN {_UNDONE}
        """
        revision: int | None = self._select(query, reviewer=reviewer_name(reviewer)).fetchone()[0]
        return revision

    def has_changed_since(self, seen: int) -> bool:
        """Comments, signatures and archiving change neither the title nor a verdict."""
        return self.latest(*PROPOSALS, *_UNDOABLE, "undo") > seen

    def is_owned(self) -> bool:
        """Whether a person has vouched for the whole set, by importing or signing it."""
        return bool(self.latest("import", "publish"))

    def is_archived(self) -> bool:
        return self.latest("archive") > self.latest("restore")

    def title(self) -> str:
        """The one that the set was renamed to, or else its proposal's."""
        if renamed := self.latest("rename"):
            query = "SELECT note FROM entry WHERE id = :id AND revision = :revision"
            return str(self._select(query, revision=renamed).fetchone()["note"])
        return self.header(self.latest(*PROPOSALS)).title

    def header(self, revision: int) -> Header:
        query = "SELECT header FROM proposal WHERE id = :id AND revision = :revision"
        return _read_header(self._select(query, revision=revision).fetchone()["header"])

    def members(self, number: int) -> tuple[Code, ...]:
        return read_members(self._sql, self.id, number)

    def proposal(self, revision: int) -> "PackedProposal":
        query = "SELECT revision, header, suggestions FROM proposal WHERE id = :id AND revision = :revision"
        return PackedProposal(*self._select(query, revision=revision).fetchone())

    def answers(self) -> list[StoredAnswer]:
        """Those that are not undone, oldest first."""
        query = f"""
            SELECT question, answer, note, reviewer, revision, title, found
            FROM answer JOIN entry USING (id, revision)
            WHERE id = :id AND revision <= :until AND revision NOT IN {_UNDONE} ORDER BY revision
        """
        return [
            StoredAnswer(
                Answer(*answer), revision, title, self._codes_of(revision), _unpack_suggestions(found)
            )
            for *answer, revision, title, found in self._select(query).fetchall()
        ]

    def inferences(self) -> dict[Code, Suggestion]:
        query = """
            SELECT suggestions FROM inference WHERE id = :id AND revision <= :until
            ORDER BY revision DESC LIMIT 1
        """
        return {each.code: each for (packed,) in self._select(query) for each in _unpack_suggestions(packed)}

    def versions(self) -> tuple[Version, ...]:
        return tuple(each for each in read_versions(self._sql, self.id) if each.revision <= self.revision)

    def marks(self) -> dict[Code, list[Mark]]:
        """Oldest first."""
        query = f"""
            SELECT system, code, display, verdict, reviewer, time, revision, action, seen, note,
                revision IN {_UNDONE}
            FROM mark JOIN entry USING (id, revision) WHERE id = :id AND revision <= :until ORDER BY revision
        """
        found = defaultdict(list)
        for system, code, display, *facts in self._select(query):
            found[Code(system, code, display)].append(Mark(*facts))
        return dict(found)

    def entries(self, limit: int | None = None, before: int | None = None) -> list[Entry]:
        """Newest first."""
        query = """
            SELECT revision, action, reviewer, time, note, undoes FROM entry
            WHERE id = :id AND revision < :before ORDER BY revision DESC LIMIT :limit
        """
        rows = self._select(query, before=before or self.revision + 1, limit=limit or -1).fetchall()
        return [self._entry(row) for row in rows]

    def _entry(self, row: sqlite3.Row) -> Entry:
        query = "SELECT code, verdict FROM mark WHERE id = :id AND revision = :revision"
        marks = self._select(query, revision=row["undoes"] or row["revision"]).fetchall()
        verdicts = dict(Counter(verdict for _, verdict in marks if verdict))
        entry = Entry(**row, verdicts=verdicts, codes=tuple(code for code, _ in marks[:_CODES_NAMED]))
        if entry.action == "answer":
            query = "SELECT answer FROM answer WHERE id = :id AND revision = :revision"
            return replace(entry, answer=self._select(query, revision=entry.revision).fetchone()["answer"])
        if entry.action not in PROPOSALS:
            return entry
        header = self.header(entry.revision)
        return replace(entry, title=header.title, scope=header.scope)

    def _codes_of(self, revision: int) -> tuple[Code, ...]:
        query = "SELECT system, code, display FROM mark WHERE id = :id AND revision = :revision"
        return tuple(starmap(Code, self._select(query, revision=revision)))

    def _select(self, query: str, **values: object) -> sqlite3.Cursor:
        return self._sql.execute(query, {"id": self.id, "until": self.revision, **values})


class PackedProposal(NamedTuple):
    """A proposal as it is stored, which is quick to read and serves as the key of a cache."""

    revision: int
    header: bytes
    suggestions: bytes

    def read_header(self) -> Header:
        return _read_header(self.header)

    def read_suggestions(self) -> list[Suggestion]:
        return _unpack_suggestions(self.suggestions)


def read_versions(sql: sqlite3.Connection, id_or_url: str | None) -> tuple[Version, ...]:
    """Those of one set or of all, oldest first."""
    where, values = ("", []) if id_or_url is None else ("WHERE id = ?1 OR url = ?1", [id_or_url])
    rows = sql.execute(f"SELECT facts FROM version {where} ORDER BY id, number", values)
    return tuple(_read_version(facts) for (facts,) in rows)


def read_members(sql: sqlite3.Connection, set_id: str, number: int) -> tuple[Code, ...]:
    (body,) = sql.execute(
        "SELECT codes FROM version WHERE id = ? AND number = ?", [set_id, number]
    ).fetchone()
    return tuple(Code(*cells) for cells in orjson.loads(zlib.decompress(body)))


def read_revisions(sql: sqlite3.Connection) -> dict[str, int]:
    """The last revision of every set."""
    return dict(map(tuple, sql.execute("SELECT id, max(revision) FROM entry GROUP BY id")))


def read_imports(sql: sqlite3.Connection, file_id: str) -> list[str]:
    rows = sql.execute("SELECT id, header FROM proposal WHERE revision = 1 ORDER BY id")
    headers = {set_id: _read_header(header) for set_id, header in rows}
    return [
        set_id
        for set_id, header in headers.items()
        if header.origin == "import" and orjson.loads(header.provenance or "{}").get("id") == file_id
    ]


def read_titles(sql: sqlite3.Connection) -> dict[str, str]:
    return {set_id: History(sql, set_id).title() for set_id in read_revisions(sql)}


def reviewer_name(text: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(
            f"The history names who decided. Give a name of 1 to {LONGEST_NAME} plain characters."
        )
    return name


def _read_version(packed: bytes) -> Version:
    fields = orjson.loads(packed)
    return Version(**fields | {"answers": tuple(Answer(**each) for each in fields.get("answers", ()))})


def _read_header(packed: bytes) -> Header:
    fields = orjson.loads(packed)
    return Header(
        **fields | {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    )


def _one_of(actions: Iterable[str]) -> str:
    return f"action IN ({', '.join(map(repr, actions))})"


def _pack_suggestions(suggestions: Iterable[Suggestion]) -> bytes:
    return _pack(
        (*_cells(s.code), s.verdict, s.reason, s.probability, s.suspect, s.ruled_out, s.held_by)
        for s in suggestions
    )


def _unpack_suggestions(packed: bytes) -> list[Suggestion]:
    return [
        Suggestion(Code(system, code, display), Verdict(verdict), *rest)
        for system, code, display, verdict, *rest in orjson.loads(zlib.decompress(packed))
    ]


def _cells(code: Code) -> tuple[str, str, str]:
    return code.system, code.code, code.display


def _pack(rows: Iterable[tuple[object, ...]]) -> bytes:
    return zlib.compress(orjson.dumps(list(rows)), 1)
