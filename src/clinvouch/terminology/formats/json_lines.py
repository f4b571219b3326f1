"""Clinvouch's own format: one JSON object a set."""

from collections.abc import Iterable
from typing import TextIO

from clinvouch.files.json_text import to_json
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.fields import Json, children, flag, text
from clinvouch.terminology.formats.members import Members

DETAILS = ("scope", "publisher", "version", "url")


def read_line(line: Json, members: Members, default_id: str) -> CodeSet:
    """A set, or the included candidates of a draft."""
    if "codes" in line:
        items = children(line, "codes")
    else:
        items = [candidate for candidate in children(line, "candidates") if flag(candidate, "included")]
    identifier = text(line, "id") or text(line, "title") or default_id
    details = {key: text(line, key) for key in DETAILS}
    return CodeSet(
        id=identifier, title=text(line, "title") or identifier, codes=members.from_json(items), **details
    )


def write_lines(sets: Iterable[CodeSet], stream: TextIO) -> None:
    for code_set in sets:
        stream.write(to_json(as_line(code_set)) + "\n")


def as_line(code_set: CodeSet) -> dict[str, object]:
    details = {key: value for key in DETAILS if (value := getattr(code_set, key))}
    return {"id": code_set.id, "title": code_set.title, **details, "codes": code_set.codes}
