"""Small Parquet files, read and written whole."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clinvouch.errors import InputError
from clinvouch.workspace import atomic_file

UNREADABLE = (pa.ArrowException, OSError, ValueError, OverflowError, KeyError)
"""What Arrow raises for a damaged file, or a cell that Python cannot hold. Its message may quote the cell."""


def read_parquet(path: Path, columns: Sequence[str] | None = None) -> list[dict[str, Any]]:
    """The rows, with those of `columns` that the file has."""
    with path.open("rb") as stream:
        try:
            with pq.ParquetFile(stream) as file:
                return list(file.read(columns).to_pylist())
        except UNREADABLE:
            raise InputError(f"{path} is not a Parquet file, or is damaged. Write it again.") from None


def write_parquet(table: pa.Table, path: Path) -> None:
    """Only its owner can read the file."""
    with atomic_file(path, private=True) as scratch:
        pq.write_table(table, scratch)
