"""For importers that read their files in Python: concepts as a list, ready to stage."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology.concepts import IS_A
from clinvouch.terminology.staging import Sql

CONCEPTS = "FROM entry"
HIERARCHY = f"SELECT code AS source, '{IS_A}' AS kind, parent AS target FROM entry"

_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("code", "display", "parent", "kind", "definition"), pa.string()),
        **dict.fromkeys(("active", "billable"), pa.bool_()),
        **dict.fromkeys(("synonyms", "excludes"), pa.list_(pa.string())),
        "properties": pa.list_(pa.struct(dict.fromkeys(("code", "value", "type"), pa.string()))),
    }
)


@dataclass(slots=True)
class Entry:
    code: str
    display: str
    parent: str = ""
    kind: str = ""
    active: bool = True
    billable: bool = True
    definition: str = ""
    synonyms: list[str] = field(default_factory=list)
    excludes: list[str] = field(default_factory=list)
    properties: list[tuple[str, str, str]] = field(default_factory=list)

    def add_property(self, name: str, value: str) -> None:
        if value:
            self.properties.append((name, value, "string"))


def register(sql: Sql, entries: Iterable[Entry]) -> None:
    """Make them the rows of `CONCEPTS` and `HIERARCHY`."""
    entries = list(entries)
    columns = {name: [getattr(entry, name) for entry in entries] for name in _SCHEMA.names}
    sql.register("entry", pa.table(columns, _SCHEMA))


def read_lines(file: File, encoding: str = "windows-1252") -> list[str]:
    """CMS and the CDC write their text files in Windows-1252."""
    return re.split(r"\r?\n", file.read_bytes().decode(encoding, "replace"))


def matches(file: File, pattern: re.Pattern[str], encoding: str = "windows-1252") -> Iterator[re.Match[str]]:
    """One for each line that is not blank. A line that does not match is an error."""
    for number, line in enumerate(read_lines(file, encoding), 1):
        if match := pattern.fullmatch(line.rstrip()):
            yield match
        elif line.strip():
            raise cut_short(file, f"line {number:,} is not in the publisher's layout")


def cut_short(file: File, cause: str) -> InputError:
    return InputError(
        f"{file} is cut short or was edited ({cause}). Download it again, and import it as it came."
    )


def digest(*files: File) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def nearest_prefix(code: str, known: Container[str]) -> str:
    """The longest code among `known` that begins this one, or nothing."""
    prefixes = (code[:length].rstrip(".") for length in range(len(code) - 1, 0, -1))
    return next((prefix for prefix in prefixes if prefix in known), "")
