"""Features: named columns of numbers, with a row for each code or set."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from clinvouch.valuesets.index.arrays import Floats, Rows

Features = dict[str, ArrayLike]
"""A value for each row, or one for all rows. A name that starts with `held_` can only raise a score and one
that starts with `missed_` can only lower it: in a benchmark a code that no other set holds is probably the
target's, which is false for real users, so absence from the library must never be rewarded."""

_ROWS_PER_BLOCK = 4000


def as_table(features: Features, rows: int) -> Floats:
    table = np.empty((len(features), rows), np.float32)
    for column, values in zip(table, features.values(), strict=True):
        column[:] = values
    return np.ascontiguousarray(table.T)


def in_blocks(describe: Callable[[Rows], Features], rows: Rows) -> Features:
    """`describe(rows)`, a block at a time, so that its working arrays stay small."""
    if len(rows) <= _ROWS_PER_BLOCK:
        return describe(rows)
    columns: dict[str, Floats] = {}
    for start in range(0, len(rows), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        for name, values in describe(rows[block]).items():
            if name not in columns:
                columns[name] = np.empty(len(rows), np.float32)
            columns[name][block] = values
    return dict(columns)
