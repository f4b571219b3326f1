"""CQL declarations, and the files from which a code service resolves them."""

from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from clinvouch.files.json_text import to_json
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.fields import Json, child, children, text
from clinvouch.terminology.formats.members import Members
from clinvouch.terminology.identifiers import canonical_url, reference_key


def is_valueset_db(document: Json) -> bool:
    """Whether it maps sets to versions, and versions to their codes."""
    return bool(document) and all(
        isinstance(versions, dict)
        and all(
            isinstance(entry, list) or (isinstance(entry, dict) and "codes" in entry)
            for entry in versions.values()
        )
        for versions in document.values()
    )


def read_valueset_db(document: Json, members: Members) -> Iterator[CodeSet]:
    for key in document:
        for version, entry in sorted(child(document, key).items()):
            # cql-execution's own code service has the list of codes in place of the entry.
            entry = entry if isinstance(entry, dict) else {"codes": entry}
            identifier = text(entry, "id") or key
            codes = members.from_json(children(entry, "codes"))
            yield CodeSet(
                id=identifier, title=text(entry, "title") or identifier, version=version, codes=codes
            )


def write_valueset_db(sets: Iterable[CodeSet], stream: TextIO, *, bare: bool = False) -> None:
    """For cql-exec-vsac, or with `bare` for cql-execution's `CodeService`. Neither reads the other's."""
    database: dict[str, dict[str, Any]] = {}
    for code_set in sets:
        key = reference_key(canonical_url(code_set))
        entry = {
            "oid": key,
            "version": code_set.version,
            "id": code_set.id,
            "title": code_set.title,
            "codes": code_set.codes,
        }
        database.setdefault(key, {})[code_set.version] = code_set.codes if bare else entry
    stream.write(to_json(database, indent=True) + "\n")


def write_cql(sets: Iterable[CodeSet], stream: TextIO) -> None:
    stream.write("// For the members, export the same sets in the format cql-codes or valueset-db.\n")
    taken: set[str] = set()
    for code_set in sets:
        # Titles are not unique, and a library's identifiers must be.
        name = f"{code_set.title} ({len(taken) + 1})" if code_set.title in taken else code_set.title
        taken.add(name)
        version = f" version {_string(code_set.version)}" if code_set.version else ""
        # JSON's escapes are all valid in CQL.
        stream.write(
            f"valueset {to_json(name)}: {_string(reference_key(canonical_url(code_set)))}{version}\n"
        )


def _string(value: str) -> str:
    return "'" + to_json(value)[1:-1].replace("'", r"\'") + "'"
