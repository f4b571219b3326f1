"""JSON and JSON Lines, in and out."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import orjson

from clinvouch.errors import InputError
from clinvouch.files.sources import File, Source, as_file


def read_json(source: Source) -> Any:
    """One JSON document."""
    file = as_file(source)
    return _parse(file.read_text(), file, 1)


def read_json_values(source: Source) -> Iterator[tuple[str, Any]]:
    """The lines of JSON Lines, the items of a top-level array, or a lone document.

    Each value comes with its place, for messages: `sets.jsonl, line 3`. JSON Lines are streamed.
    """
    file = as_file(source)
    for index, (place, value) in enumerate(_documents(file)):
        if index == 0 and isinstance(value, list):
            yield from ((f"{file}, item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield place, value


def _documents(file: File) -> Iterator[tuple[str, Any]]:
    lines = ((number, line) for number, line in enumerate(file.lines(), 1) if not line.isspace())
    for index, (number, line) in enumerate(lines):
        try:
            value = _parse(line.rstrip(), file, number)
        except InputError:
            # A document that is laid out over several lines has no whole value on its first.
            if index > 0:
                raise
            yield str(file), read_json(file)
            return
        yield f"{file}, line {number}", value


def _parse(text: str, file: File, first_line: int) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"{file}, line {first_line + error.lineno - 1}, column {error.colno} is not valid JSON "
            f"({error.msg}). Correct it, or export the file again."
        ) from None


def to_json(value: object, *, indent: bool = False) -> str:
    """JSON, on one line by default. Dataclasses become objects, NumPy values numbers, and NaN null."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | (orjson.OPT_INDENT_2 if indent else 0)
    return orjson.dumps(value, default=_plain, option=options).decode()


def _plain(value: object) -> object:
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(type(value).__name__)
