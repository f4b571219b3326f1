"""Writing value sets in the format that a file's name suggests."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Literal

from clinvouch.errors import InputError
from clinvouch.terminology.formats.writing import FORMATS, FormatName
from clinvouch.workspace import atomic_file


@contextmanager
def open_export(path: Path | None, format: str) -> Iterator[IO[bytes]]:
    """A binary stream that reaches the file, or standard output, only if the block succeeds."""
    if path:
        with atomic_file(path) as scratch, scratch.open("wb") as target:
            yield target
        return
    if format == "xlsx" and sys.stdout.isatty():
        raise InputError("A workbook cannot be shown in a terminal. Name a file with --output.")
    with TemporaryFile() as held:
        yield held
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)


def format_of(output: Path | None) -> Literal["table"] | FormatName:
    """The format that a file's name suggests."""
    if output and output.name == "valueset-db.json":
        return "valueset-db"
    suffix = output.suffix.lower() if output else ""
    if named := [name for name, format in FORMATS.items() if format.suffix == suffix]:
        return named[0]
    if suffix not in ("", ".txt"):
        raise InputError(
            f"No format goes with {suffix}. Add --format, or end the name in .json, .csv or .xlsx."
        )
    return "table"
