"""The tables of an OMOP export, as batches of text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import PurePosixPath
from typing import IO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from clinvouch.errors import InputError
from clinvouch.files import limits
from clinvouch.files.sources import File
from clinvouch.workspace import notify

_TEXT = (".csv", ".tsv", ".txt")
_PART = re.compile(r"part[-_].*|\d+|data([-_]\d+)?")
_DECORATION = re.compile(r"^(\w+\.|\d\w?_)|[_.-]?\d+$")
_BLOCK_BYTES = 8 * limits.MIB


def table_of(file: File) -> str | None:
    """`measurement` for MEASUREMENT.csv.gz, measurement_002.csv or measurement/part-0.parquet."""
    if file.suffix not in (*_TEXT, ".parquet"):
        return None
    name = file.stem.lower().removesuffix(".snappy")
    if _PART.fullmatch(name):
        name = PurePosixPath(file.name).parent.stem.lower()
    return _DECORATION.sub("", name)


class TableFile:
    """One file's wanted columns, as text. A column that the file lacks is null."""

    def __init__(self, file: File, columns: Sequence[str], required: Sequence[str]) -> None:
        self._file, self._columns, self._required = file, list(dict.fromkeys(columns)), required
        self._lines_read = 0
        self.malformed: list[int | None] = []
        """The numbers of the rows with too many or too few cells."""

    def __iter__(self) -> Iterator[pa.Table]:
        with self._naming_the_file():
            for batch in self._parquet() if self._file.suffix == ".parquet" else self._text():
                cells = {
                    name.lower(): pc.utf8_trim_whitespace(batch[name].cast(pa.string()))
                    for name in batch.schema.names
                }
                yield pa.table(
                    {name: cells.get(name, pa.nulls(len(batch), pa.string())) for name in self._columns}
                )

    def _parquet(self) -> Iterator[pa.RecordBatch]:
        with self._file.open_stored() as stream, pq.ParquetFile(stream) as parquet:
            names = parquet.schema_arrow.names
            self._require([name.lower() for name in names])
            yield from parquet.iter_batches(columns=[name for name in names if name.lower() in self._columns])

    def _text(self) -> Iterator[pa.RecordBatch]:
        with self._file.open() as stream:
            if not cast(BufferedReader, stream).peek(1):
                notify(f"{self._file} is empty.")
                return
            separator, names = self._header(stream)
            self._require(names)
            if not cast(BufferedReader, stream).peek(1):
                return
            wanted = [name for name in self._columns if name in names]
            yield from pyarrow.csv.open_csv(
                stream,
                # Under this name of UTF-8 Arrow checks every byte, and so never hands `_skip` a broken row.
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=_BLOCK_BYTES, use_threads=False, encoding="utf-8-sig"
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    # Athena's vocabulary files have tabs, and quotation marks that mean nothing.
                    quote_char=False if separator == "\t" and "concept_name" in names else '"',
                    newlines_in_values=True,
                    invalid_row_handler=self._skip,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.string()),
                    include_columns=wanted,
                    null_values=["", "NULL", "null", "NA", "NaN", "\\N"],
                    strings_can_be_null=True,
                ),
            )

    def _header(self, stream: IO[bytes]) -> tuple[str, list[str]]:
        """The separator and the names in the first line that has a required one, below any titles."""
        while self._lines_read <= limits.ROWS_ABOVE_HEADER:
            self._lines_read += 1
            line = stream.readline(limits.MIB).decode("utf-8-sig").strip()
            if "\r" in line:
                raise InputError(f"{self._file} ends its lines with CR alone. Save it with LF or CRLF.")
            separator = max(",\t;|", key=line.count)
            names = [name.strip('" ').lower() for name in line.split(separator)]
            if not set(self._required).isdisjoint(names):
                break
        return separator, names

    def _skip(self, row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip():
            self.malformed.append(row.number and row.number + self._lines_read)
        return "skip"

    def _require(self, names: Sequence[str]) -> None:
        if missing := [name for name in self._required if name not in names]:
            raise InputError(
                f"{self._file} lacks the column {', '.join(missing)}. A header row must name its columns."
            )

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, UnicodeDecodeError):
            # The library's own message quotes the row.
            raise InputError(
                f"{self._file} is damaged, or is not Parquet or UTF-8 text. Export it again."
            ) from None
