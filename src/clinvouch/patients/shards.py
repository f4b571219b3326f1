"""One MEDS data file as arrays."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from clinvouch.errors import InputError
from clinvouch.patients.clock import NEVER, NO_TIME, late_if_midnight, to_ticks
from clinvouch.patients.codes import BILLING_CODES, DISCHARGES, matches
from clinvouch.patients.parquet import UNREADABLE

STORAGE_COLUMNS = ("storetime", "store_time", "stored_time", "storage_time", "stored_at", "recorded_time")
"""Names for the time at which a row was stored, and so could first be read."""

_EXACT = (pa.int64(), pa.large_string())
_EARLIEST, _LATEST = to_ticks(datetime(2, 1, 1)), to_ticks(datetime(9999, 1, 1))


@dataclass(frozen=True, slots=True)
class Texts:
    """A column of text: each distinct value once, and each row's place among them. Null is empty."""

    values: list[str]
    index: NDArray[np.intp]


class Shard:
    """Reads a column when it is first asked for. Rows may be in any order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as stream:
            try:
                file = pq.ParquetFile(stream)
                self._schema, self._length = file.schema_arrow, file.metadata.num_rows
            except UNREADABLE:
                raise InputError(f"{path} is not a Parquet file, or is cut short. Copy it again.") from None
        # MEDS 0.3.0 still said `patient_id`.
        self._subject_column = "subject_id" if self.has("subject_id") else "patient_id"
        if missing := {self._subject_column, "time", "code"} - set(self._schema.names):
            names = ", ".join(sorted(missing)).replace("patient_id", "subject_id")
            raise InputError(f"{path} lacks the columns {names}, so it is not MEDS 0.3 or 0.4. Convert it.")

    @cached_property
    def subject(self) -> NDArray[np.int64]:
        column = self._read(self._subject_column, pa.int64())
        self._refuse_nulls(self._subject_column, column)
        return np.asarray(column)

    @cached_property
    def time(self) -> NDArray[np.int64]:
        return self.times("time")

    @cached_property
    def stored(self) -> NDArray[np.int64] | None:
        """When each row was stored, if the shard says. A midnight is taken as a date."""
        found = [
            late_if_midnight(self.times(name, not_yet=NEVER)) for name in STORAGE_COLUMNS if self.has(name)
        ]
        if not found and self.has("hadm_id"):
            return self._billed()
        return np.maximum.reduce(found) if found else None

    def _billed(self) -> NDArray[np.int64] | None:
        """Where no time of storage is given, a stay's billing codes wait for its discharge."""
        billed = self.rows_with(lambda code: matches(code, BILLING_CODES))
        discharges = self.rows_with(lambda code: matches(code, DISCHARGES))
        if not len(billed) or not len(discharges):
            return None
        stay = self.ids("hadm_id", np.concatenate([billed, discharges]))
        ends = {(self.subject[row], stay[row]): self.time[row] for row in discharges}
        stored = np.full(self._length, NO_TIME)
        stored[billed] = [
            ends.get((self.subject[row], stay[row]), NEVER) if stay[row] else NO_TIME for row in billed
        ]
        return stored

    def rows_with(self, wanted: Callable[[str], bool]) -> NDArray[np.intp]:
        """The rows whose code is wanted."""
        return np.flatnonzero(np.array([wanted(code) for code in self.code.values])[self.code.index])

    @cached_property
    def value(self) -> NDArray[np.float32]:
        if not self.has("numeric_value"):
            return np.full(self._length, np.nan, np.float32)
        values = np.asarray(self._read("numeric_value", pa.float32()))
        return np.where(np.isfinite(values), values, np.float32(np.nan))

    @cached_property
    def code(self) -> Texts:
        return self.texts("code")

    @cached_property
    def text(self) -> Texts:
        return self.texts("text_value")

    @cached_property
    def unit(self) -> Texts:
        return self.texts("unit")

    def has(self, name: str) -> bool:
        return name in self._schema.names

    def ids(self, name: str, rows: NDArray[np.intp]) -> dict[int, str | None]:
        """A few values of a column of numbers or text, by row."""
        if not self.has(name):
            return dict.fromkeys(rows.tolist())
        cells = self._cast(name, self._column(name).take(rows), pa.large_string())
        return dict(zip(rows.tolist(), cells.to_pylist(), strict=True))

    def times(self, name: str, *, not_yet: int = NO_TIME) -> NDArray[np.int64]:
        kind = self._schema.field(name).type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or getattr(kind, "tz", None):
            raise InputError(
                f"The column {name} of {self.path} is {kind}, but MEDS times are timestamps without a zone. "
                "Convert it to local time and drop the zone."
            )
        ticks = np.asarray(self._read(name, pa.timestamp("us"))).view(np.int64)
        # Databases write "unknown" as the year 1, and "not yet" as the year 9999 or as infinity.
        return np.where(ticks < _EARLIEST, NO_TIME, np.where(ticks < _LATEST, ticks, not_yet))

    def texts(self, name: str) -> Texts:
        if not self.has(name):
            return Texts([""], np.zeros(self._length, np.intp))
        kind = self._schema.field(name).type
        if pa.types.is_dictionary(kind) or kind in (pa.string(), pa.large_string()):
            column = self._column(name, read_dictionary=[name])
        else:
            column = self._read(name, pa.large_string())
        if not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()
        if name == "code":
            self._refuse_nulls(name, column)
        whole = column.unify_dictionaries().combine_chunks()
        values = [*whole.dictionary.to_pylist(), ""]
        index = np.asarray(whole.indices)
        if whole.null_count:
            index = np.nan_to_num(index, nan=len(values) - 1)
        return Texts(values, index.astype(np.intp))

    def subjects(self) -> NDArray[np.int64]:
        return np.unique(self.subject[_starts(self.subject)])

    def by_subject(self, rows: NDArray[np.intp]) -> Iterator[tuple[int, NDArray[np.intp]]]:
        """`rows`, grouped by subject in ascending order."""
        rows = rows[np.argsort(self.subject[rows], kind="stable")]
        starts = _starts(self.subject[rows])
        return zip(self.subject[rows[starts]].tolist(), np.split(rows, starts[1:]), strict=False)

    def _column(self, name: str, **options: Any) -> pa.ChunkedArray:
        with suppress(*UNREADABLE), pq.ParquetFile(self.path, **options) as file:
            column = file.read([name]).column(0)
            column.validate(full=True)
            if len(column) == self._length:
                return column
        raise InputError(f"The column {name} of {self.path} is damaged. Copy the file again.")

    def _read(self, name: str, kind: pa.DataType) -> pa.ChunkedArray:
        return self._cast(name, self._column(name), kind)

    def _cast(self, name: str, column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
        try:
            return column if column.type == kind else column.cast(kind, safe=kind in _EXACT)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            # Arrow's own message quotes the value.
            raise InputError(
                f"The column {name} of {self.path} is {column.type}. Store it as {kind}."
            ) from None

    def _refuse_nulls(self, name: str, column: pa.ChunkedArray) -> None:
        if column.null_count:
            raise InputError(f"{column.null_count} rows of {self.path} have no {name}. Fill or remove them.")


def _starts(values: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.r_[len(values) > 0, values[1:] != values[:-1]])
