"""The workspace's documents, and the names by which they are found.

A question reads only the labels of the drugs that it names, so its cost does not grow with the store.
"""

import hashlib
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import orjson

from clinvouch.drugs.documents import Document, Kind, Product, Row, Section, Topic
from clinvouch.drugs.products import product_brands, product_ingredients, product_names, product_salt
from clinvouch.errors import NotFoundError
from clinvouch.terminology.drug_names import base_name, name_words
from clinvouch.workspace import Workspace

_MIGRATIONS = [
    """
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, title TEXT NOT NULL,
        version INTEGER, date TEXT, digest TEXT NOT NULL,
        ingredients TEXT NOT NULL, form TEXT NOT NULL, product BLOB
    );
    CREATE TABLE bodies (
        number INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE, body BLOB NOT NULL
    );
    CREATE TABLE names (
        name TEXT NOT NULL, role TEXT NOT NULL,
        number INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        PRIMARY KEY (name, role, number)
    ) WITHOUT ROWID;
    CREATE INDEX names_by_document ON names (number);
    CREATE TABLE classes (
        member TEXT NOT NULL, class TEXT NOT NULL,
        number INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        PRIMARY KEY (member, class, number)
    ) WITHOUT ROWID;
    CREATE INDEX classes_by_document ON classes (number);
    CREATE VIRTUAL TABLE other_texts USING fts5(title, text)
    """,
    "DROP TABLE classes",
]
_DOCUMENTS_PER_COMMIT = 200
_OTHER_DOCUMENTS = 5


@dataclass(frozen=True, slots=True)
class Entry:
    """A stored document, without its text."""

    id: str
    kind: Kind
    title: str
    version: int | None
    date: str | None
    digest: str
    product: Product | None


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self._database = workspace.database("drugs", _MIGRATIONS)

    def add(self, documents: Iterable[Document]) -> Iterator[Literal["added", "updated", "unchanged"]]:
        """Store each document unless a newer version is there, and say what became of it."""
        remaining = iter(documents)
        while batch := list(islice(remaining, _DOCUMENTS_PER_COMMIT)):
            with self._database.writing() as connection:
                outcomes = [_add(connection, document) for document in batch]
            yield from outcomes

    def remove(self, id: str) -> None:
        with self._database.writing() as connection:
            if not _remove(connection, id):
                raise _not_stored(id)

    def read(self, id: str) -> Document:
        rows = self._rows("SELECT * FROM documents JOIN bodies USING (number) WHERE id = ?", id)
        if not rows:
            raise _not_stored(id)
        entry, (text, sections, spans) = _entry(rows[0]), orjson.loads(zlib.decompress(rows[0]["body"]))
        return Document(
            id=entry.id,
            kind=entry.kind,
            title=entry.title,
            version=entry.version,
            date=entry.date,
            product=entry.product,
            text=text,
            sections=tuple(Section(**section | {"topic": Topic(section["topic"])}) for section in sections),
            rows=tuple(Row(**span) for span in spans),
        )

    def entries(self) -> list[Entry]:
        return [
            _entry(row) for row in self._rows("SELECT * FROM documents ORDER BY title COLLATE NOCASE, id")
        ]

    def revision(self) -> str:
        """Changes whenever any document does."""
        digests = self._rows("SELECT digest FROM documents ORDER BY id")
        return hashlib.sha256("".join(row[0] for row in digests).encode()).hexdigest()[:16]

    def is_empty(self) -> bool:
        return not self._rows("SELECT 1 FROM documents LIMIT 1")

    def names(self) -> list[str]:
        """Every name of a stored label, in lower case."""
        return [row[0] for row in self._rows("SELECT DISTINCT name FROM names")]

    def labels_named(self, names: Collection[str]) -> list[Entry]:
        """The newest label of each distinct product that has one of these names, newest first."""
        query = """
            SELECT *, max(coalesce(date, '') || id) AS newest FROM names JOIN documents USING (number)
            WHERE name IN (SELECT value FROM json_each(?))
            GROUP BY name, ingredients, form ORDER BY newest DESC
        """
        return list(dict.fromkeys(map(_entry, self._rows(query, orjson.dumps(list(names)).decode()))))

    def others(self, names: Collection[str], words: Collection[str]) -> list[Entry]:
        """The site documents and abstracts that have one of `names`, those richest in `words` first."""

        def any_of(texts: Iterable[str]) -> str:
            return " OR ".join(f'"{" ".join(name_words(text))}"' for text in texts)

        query = """
            SELECT documents.* FROM other_texts JOIN documents ON number = other_texts.rowid
            WHERE other_texts MATCH ? ORDER BY kind = 'abstract', rank LIMIT ?
        """
        wanted = f"({any_of(names)}) AND ({any_of([*names, *words])})"
        return [_entry(row) for row in self._rows(query, wanted, _OTHER_DOCUMENTS)] if names else []

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._database.reading() as connection:
            return connection.execute(query, values).fetchall()


def read_document(id: str, *, workspace: Workspace | None = None) -> Document:
    """A stored document. An `Evidence` names it, and its offsets index the document's `text`."""
    return Store(workspace or Workspace()).read(id)


def list_documents(*, workspace: Workspace | None = None) -> list[Entry]:
    return Store(workspace or Workspace()).entries()


def remove_document(id: str, *, workspace: Workspace | None = None) -> None:
    Store(workspace or Workspace()).remove(id)


def _add(connection: sqlite3.Connection, document: Document) -> Literal["added", "updated", "unchanged"]:
    body = orjson.dumps([document.text, document.sections, document.rows])
    digest = hashlib.sha256(
        body + orjson.dumps([document.version, document.product, document.date])
    ).hexdigest()[:24]
    stored = connection.execute("SELECT * FROM documents WHERE id = ?", [document.id]).fetchone()
    if stored:
        older = (document.version or 0, document.date or "") < (stored["version"] or 0, stored["date"] or "")
        if older or stored["digest"] == digest:
            return "unchanged"
        _remove(connection, document.id)
    product = document.product
    described = (
        ("+".join(product_ingredients(product)), _form(product), orjson.dumps(product))
        if product
        else ("", "", None)
    )
    number = connection.execute(
        "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [document.id, document.kind, document.title, document.version, document.date, digest, *described],
    ).lastrowid
    connection.execute("INSERT INTO bodies VALUES (?, ?)", [number, zlib.compress(body, 1)])
    if product:
        connection.executemany(
            "INSERT INTO names VALUES (?, ?, ?)", [(*name, number) for name in product_names(product)]
        )
    else:
        query = "INSERT INTO other_texts (rowid, title, text) VALUES (?, ?, ?)"
        headings = " ".join([document.title, *(section.title for section in document.sections)])
        connection.execute(query, [number, headings, document.text])
    return "updated" if stored else "added"


def _remove(connection: sqlite3.Connection, id: str) -> bool:
    connection.execute(
        "DELETE FROM other_texts WHERE rowid = (SELECT number FROM documents WHERE id = ?)", [id]
    )
    return connection.execute("DELETE FROM documents WHERE id = ?", [id]).rowcount > 0


def _form(product: Product) -> str:
    """Equal for labels that one can stand for: those of one product from different packagers."""
    brands = [] if product.over_the_counter else sorted(map(base_name, product_brands(product)))
    salt = product_salt(product).split()
    return repr((sorted(product.routes), product.extended_release, product.over_the_counter, salt, brands))


def _entry(row: sqlite3.Row) -> Entry:
    product = None
    if row["product"]:
        fields: dict[str, Any] = orjson.loads(row["product"])
        fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
        product = Product(**fields)
    return Entry(
        row["id"], Kind(row["kind"]), row["title"], row["version"], row["date"], row["digest"], product
    )


def _not_stored(id: str) -> NotFoundError:
    return NotFoundError(f"No document {id!r} is stored. See `clinvouch drugs list`.")
