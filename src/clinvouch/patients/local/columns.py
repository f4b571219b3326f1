"""The columns that a model keeps of a block, and how it scales them. All is learned from training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from clinvouch.patients.local.features import Block

_AS_LIST = PlainSerializer(lambda array: array.tolist())
Numbers = Annotated[NDArray[np.float64], PlainValidator(lambda cells: np.array(cells, float)), _AS_LIST]
Keys = Annotated[NDArray[np.int64], PlainValidator(lambda cells: np.array(cells, np.int64)), _AS_LIST]

MEASURED = {"summary", "trajectories", "windows", "vectors"}
"""Blocks whose columns each have their own unit, and in which an absent key is unknown rather than zero."""

_MOST_COLUMNS = {"trajectories": 300, "windows": 900, "recency": 2000, "counts": 2000}
# Thousands of statistics of the same few tests would drown the rest of a small cohort's features.
_PATIENTS_PER_WINDOW_COLUMN = 4
_OUTLIER_SHARE = 0.01


@dataclass(frozen=True, slots=True)
class Columns:
    keys: Keys
    measured: bool
    low: Numbers
    high: Numbers
    centre: Numbers
    scale: Numbers

    @classmethod
    def learn(cls, name: str, blocks: Sequence[Block], subjects: NDArray[np.int64]) -> "Columns":
        most = _MOST_COLUMNS.get(name)
        if name == "windows":
            most = min(_MOST_COLUMNS[name], len(np.unique(subjects)) // _PATIENTS_PER_WINDOW_COLUMN)
        keys, measured = _common_keys(blocks, subjects, most), name in MEASURED
        table = _table(keys, measured, blocks)
        low, high = (
            np.nanquantile(table, [_OUTLIER_SHARE, 1 - _OUTLIER_SHARE], axis=0).reshape(2, -1)
            if measured
            else (table.min(axis=0), table.max(axis=0))
        )
        table = np.clip(table, low, high)
        spread = np.nanstd(table, axis=0)
        # Columns that share a unit keep their relative size: a rare code must not match a common one.
        scale = spread if measured else np.ones_like(spread)
        numbers = (low, high, np.nanmean(table, axis=0), np.where(scale > 1e-9, scale, 1))
        return cls(keys, measured, *(array.astype(float) for array in numbers))

    def raw(self, blocks: Sequence[Block]) -> NDArray[np.float32]:
        return _table(self.keys, self.measured, blocks)

    def scaled(self, blocks: Sequence[Block]) -> NDArray[np.float64]:
        """Centred, with the mean for what is unknown."""
        return np.nan_to_num((np.clip(self.raw(blocks), self.low, self.high) - self.centre) / self.scale)

    def for_keys(self, by_column: NDArray[Any], keys: NDArray[np.int64]) -> NDArray[np.float64]:
        """Look up a number for each key; 0 for a key that has no column."""
        found, places = _locate(self.keys, keys)
        numbers = np.zeros(len(keys))
        numbers[found] = by_column[places]
        return numbers


def _common_keys(blocks: Sequence[Block], subjects: NDArray[np.int64], most: int | None) -> NDArray[np.int64]:
    """The keys that most patients have, in ascending order. What only one has would identify them."""
    of_subject: dict[int, list[NDArray[np.int64]]] = {}
    for subject, block in zip(subjects.tolist(), blocks, strict=True):
        of_subject.setdefault(subject, []).append(block.keys[np.isfinite(block.values)])
    each_once = [np.unique(np.concatenate(keys)) for keys in of_subject.values()]
    keys, patients = np.unique(np.concatenate(each_once), return_counts=True)
    commonest = np.argsort(-patients, kind="stable")[:most]
    return np.sort(keys[commonest[patients[commonest] > 1]])


def _table(keys: NDArray[np.int64], measured: bool, blocks: Sequence[Block]) -> NDArray[np.float32]:
    table = np.full((len(blocks), len(keys)), np.nan if measured else 0, np.float32)
    for row, block in zip(table, blocks, strict=True):
        found, places = _locate(keys, block.keys)
        row[places] = block.values[found]
    return table


def _locate(known: NDArray[np.int64], keys: NDArray[np.int64]) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    places = np.searchsorted(known, keys)
    found = np.append(known, [-1])[places] == keys
    return found, places[found]
