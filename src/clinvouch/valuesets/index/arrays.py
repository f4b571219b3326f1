"""Arrays that are mapped from disk, so that opening an index reads next to nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

Rows = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

NO_ROWS: Rows = np.empty(0, np.int32)

T = TypeVar("T")

_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


@dataclass(frozen=True, slots=True)
class Strings:
    blob: NDArray[np.uint8]
    offsets: Rows

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Strings":
        encoded = [text.encode() for text in texts]
        return cls(np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> str:
        return self.blob[self.offsets[row] : self.offsets[row + 1]].tobytes().decode()

    def take(self, rows: Rows) -> list[str]:
        blob, spans = (
            self.blob.data,
            zip(self.offsets[rows].tolist(), self.offsets[rows + 1].tolist(), strict=True),
        )
        return [str(blob[start:end], "utf-8") for start, end in spans]

    def tolist(self) -> list[str]:
        return self.take(np.arange(len(self)))

    def merged(self, more: "Strings", order: Rows) -> "Strings":
        """The texts at `order` among these followed by `more`. Quick if most keep their neighbours."""
        blob = np.concatenate([self.blob, more.blob])
        offsets = np.concatenate([self.offsets, self.offsets[-1] + more.offsets[1:]])
        runs = np.split(order, np.flatnonzero(np.diff(order) != 1) + 1)
        pieces = [blob[offsets[run[0]] : offsets[run[-1] + 1]] for run in runs if len(run)]
        lengths = np.diff(offsets)[order]
        return Strings(np.concatenate([blob[:0], *pieces]), np.concatenate([[0], lengths.cumsum()]))


def save(record: Any, folder: Path, prefix: str = "") -> None:
    """Write a dataclass of arrays, sparse matrices and other such dataclasses."""
    sparse = isinstance(record, csr_array)
    for name in _SPARSE_PARTS if sparse else [field.name for field in fields(record)]:
        value = getattr(record, name)
        if isinstance(value, csr_array) or is_dataclass(value):
            save(value, folder, f"{prefix}{name}.")
        else:
            np.save(folder / f"{prefix}{name}.npy", value)


def load(kind: type[T], folder: Path, prefix: str = "") -> T:
    def read(name: str, hint: Any) -> Any:
        if hint is csr_array:
            *parts, shape = (read(f"{name}.{part}", None) for part in _SPARSE_PARTS)
            return csr_array(tuple(parts), shape=tuple(shape))
        if isinstance(hint, type) and is_dataclass(hint):
            return load(hint, folder, f"{prefix}{name}.")
        return np.asarray(np.load(folder / f"{prefix}{name}.npy", mmap_mode="r"))

    return kind(**{name: read(name, hint) for name, hint in get_type_hints(kind).items()})


def matrix_of(rows: Sequence[Sequence[int]] | Sequence[Rows], width: int) -> csr_array:
    """A matrix of ones with these columns in each row, kept in the order given."""
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    if len(rows) and isinstance(rows[0], np.ndarray):
        columns = np.concatenate(rows, dtype=np.int32, casting="unsafe")
    else:
        columns = np.fromiter(chain.from_iterable(rows), np.int32, starts[-1])
    return csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), width))


def links_of(sources: ArrayLike, targets: ArrayLike, shape: tuple[int, int]) -> csr_array:
    """A matrix with a one for each distinct (source, target)."""
    ends = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    links = csr_array((np.ones(len(ends[0]), np.float32), ends), shape=shape)
    links.data[:] = 1
    return links


def columns_in(matrix: csr_array, row: int) -> Rows:
    return np.asarray(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]])


def first_columns(matrix: csr_array) -> Rows:
    """The first column of each row, or -1 if it has none."""
    first = np.full(matrix.shape[0], -1)
    filled = np.diff(matrix.indptr) > 0
    first[filled] = matrix.indices[matrix.indptr[:-1][filled]]
    return first


def renumbered(matrix: csr_array, numbers: Rows, width: int) -> csr_array:
    """The matrix with column `c` moved to `numbers[c]`. Rows with a negative number are not to be used."""
    return csr_array((matrix.data, numbers.clip(0)[matrix.indices], matrix.indptr), (matrix.shape[0], width))


def stretches(starts: Rows, chosen: Rows) -> tuple[Rows, Rows]:
    """Where each chosen stretch begins in the second array, and all the positions in those stretches."""
    lengths = starts[chosen + 1] - starts[chosen]
    begins = np.concatenate([[0], lengths.cumsum()])
    return begins, np.arange(begins[-1]) + (starts[chosen] - begins[:-1]).repeat(lengths)


def segment_max(starts: Rows, values: Floats | Mask, empty: float = 0) -> Floats:
    """The largest of `values` (along their first axis) from each start to the next."""
    result = np.full((len(starts) - 1, *values.shape[1:]), empty, np.float32)
    filled = starts[1:] > starts[:-1]
    result[filled] = np.maximum.reduceat(values, starts[:-1][filled], axis=0)
    return result


def row_max(matrix: csr_array, of_column: Floats, empty: float = 0) -> Floats:
    """For each row, the largest value among the columns that it holds."""
    return segment_max(matrix.indptr, of_column[matrix.indices], empty)


def row_sums(matrix: csr_array, of_entry: Floats | Mask) -> Floats:
    """For each row, the sum of the values of its entries."""
    entries = csr_array((of_entry.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
    return np.asarray(entries.sum(axis=1))


def group_max(groups: Rows, values: Floats) -> Floats:
    """For each value, the largest in its group."""
    best = np.full(groups.max(initial=0) + 1, -np.inf, np.float32)
    np.maximum.at(best, groups, values)
    return best[groups]


def top(scores: Floats, count: int) -> Rows:
    """The positions of the highest scores, best first."""
    best = np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    return np.asarray(best[np.lexsort((best, -scores[best]))])


def spread(rows: Rows, most: int) -> Rows:
    """At most this many of `rows`, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, most).astype(int)] if len(rows) > most else rows


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part / whole`, and zero where there is no whole."""
    return np.asarray(np.divide(part, np.maximum(whole, 1e-9)), np.float32)


def logistic(odds: ArrayLike) -> Floats:
    with np.errstate(over="ignore"):  # Infinity gives the right answer, zero.
        return np.asarray(1 / (1 + np.exp(np.negative(odds))))


def log_odds(probabilities: Floats) -> Floats:
    clipped = probabilities.astype(np.float64).clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))
