"""Drafting is mostly short array operations, which threads cannot share out; processes can."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_ITEMS_PER_TASK = 40
_WORTH_STARTING = 150


def in_processes(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` on every core if there is enough to do. `function` and `items` must be picklable."""
    if len(items) < _WORTH_STARTING:
        return map(function, items)
    from joblib import Parallel, delayed

    tasks = (items[i : i + _ITEMS_PER_TASK] for i in range(0, len(items), _ITEMS_PER_TASK))
    return chain.from_iterable(
        Parallel(-1, return_as="generator")(delayed(_each)(function, task) for task in tasks)
    )


def _each(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [function(item) for item in items]
