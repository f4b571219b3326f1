"""Delimited files into database tables, a block at a time, straight from their archive."""

import csv
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import duckdb
import pyarrow as pa
import pyarrow.csv

from clinvouch.errors import InputError
from clinvouch.files import limits
from clinvouch.files.sources import File
from clinvouch.terminology.staging import Sql
from clinvouch.workspace import track

_BLOCK_BYTES = 16 * limits.MIB
_AS_IT_CAME = "Import the download as it came, without saving it from a spreadsheet."


@dataclass(frozen=True, slots=True)
class Layout:
    delimiter: str
    quoted: bool = False
    columns: tuple[str, ...] = ()
    """For a file without a header."""
    encoding: str = "utf-8"


TABS = Layout("\t")
COMMAS = Layout(",", quoted=True)


def named(files: Iterable[File], pattern: str) -> list[File]:
    return [file for file in files if re.fullmatch(pattern, file.basename, re.IGNORECASE)]


class Loader:
    """Loads the files of one download, and hashes all that it reads."""

    def __init__(self, sql: Sql) -> None:
        self.sql = sql
        self._hash = hashlib.sha256()

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def load(
        self,
        table: str,
        files: Sequence[File],
        layout: Layout,
        columns: str,
        *,
        optional: str = "",
        select: str = "SELECT *",
    ) -> None:
        """Create `table` from `FROM rows {select}`, where `rows` holds the named columns as text.

        Names are separated by spaces. An empty cell is NULL. With no files, the table is empty.
        """
        required, wanted = columns.split(), f"{columns} {optional}".split()
        self.sql.register("rows", pa.schema(dict.fromkeys(wanted, pa.string())).empty_table())
        self.sql.execute(f"CREATE OR REPLACE TABLE {table} AS FROM rows {select}")
        for file in files:
            try:
                for block in self._parse(file, layout, required, wanted):
                    self.sql.register("rows", block)
                    self.sql.execute(f"INSERT INTO {table} FROM rows {select}")
            except (pa.ArrowInvalid, duckdb.ConversionException, UnicodeDecodeError, csv.Error) as error:
                cause = str(error).splitlines()[0][:200]
                raise InputError(f"{file} is cut short or was edited ({cause}). {_AS_IT_CAME}") from None
        self.sql.unregister("rows")

    def require_codes(self, file: File, table: str, column: str, shape: str) -> None:
        """A spreadsheet turns codes into dates and rounded numbers, which would pass for concepts."""
        query = f"SELECT {column} FROM {table} WHERE NOT regexp_full_match({column}, ?)"
        if odd := self.sql.execute(query, [shape]).fetchone():
            raise InputError(f"{file} has {odd[0]!r} in place of a code. {_AS_IT_CAME}")

    def _parse(
        self, file: File, layout: Layout, required: list[str], wanted: list[str]
    ) -> Iterator[pa.Table]:
        with file.open() as stream:
            names = list(layout.columns) or _header(stream, layout)
            if absent := [name for name in required if name not in names]:
                raise InputError(f"{file} lacks the column {', '.join(absent)}. {_AS_IT_CAME}")
            blocks = track(_blocks(stream, layout), f"Reading {file.basename}", file.size // _BLOCK_BYTES + 1)
            for block in blocks:
                self._hash.update(block)
                if layout.encoding != "utf-8":
                    block = block.decode(layout.encoding, "replace").encode()
                yield pyarrow.csv.read_csv(
                    pa.BufferReader(block),
                    pyarrow.csv.ReadOptions(column_names=names, block_size=4 * limits.MIB),
                    pyarrow.csv.ParseOptions(
                        delimiter=layout.delimiter,
                        quote_char=layout.quoted and '"',
                        newlines_in_values=layout.quoted,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(wanted, pa.string()),
                        include_columns=wanted,
                        include_missing_columns=True,
                        null_values=[""],
                        strings_can_be_null=True,
                    ),
                )


def _header(stream: IO[bytes], layout: Layout) -> list[str]:
    line = stream.readline(limits.MIB).decode("utf-8-sig")
    return [name.strip().lower() for name in next(csv.reader([line], delimiter=layout.delimiter))]


def _blocks(stream: IO[bytes], layout: Layout) -> Iterator[bytes]:
    """Runs of whole rows."""
    while block := stream.read(_BLOCK_BYTES):
        parts = [block, stream.readline(limits.MIB)]
        # After an odd number of quotes, the line break is inside a cell.
        quotes = sum(part.count(b'"') for part in parts) if layout.quoted else 0
        while quotes % 2 and len(parts) < 10_000:
            parts.append(stream.readline(64 * 1024))
            quotes += parts[-1].count(b'"')
        yield b"".join(parts)
