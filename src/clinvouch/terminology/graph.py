"""Directed edges between the rows of a release."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int32]


class Graph:
    """Read-only adjacency lists, safe to share between threads."""

    def __init__(self, sources: Rows, targets: Rows, size: int) -> None:
        order = np.argsort(sources, kind="stable")
        # Python reads single numbers from a memoryview several times faster than from an array.
        self._targets = targets[order].data
        self._starts = np.searchsorted(sources[order], np.arange(size + 1)).data

    def step(self, row: int) -> list[int]:
        return self._targets[self._starts[row] : self._starts[row + 1]].tolist()

    def reach(self, rows: Iterable[int]) -> list[int]:
        return reach(rows, self.step)


def reach(starts: Iterable[int], step: Callable[[int], Iterable[int]]) -> list[int]:
    """`starts`, then all that they lead to, nearest first. A cycle is walked once."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for target in step(node):
            if target not in seen:
                seen.add(target)
                found.append(target)
    return found
