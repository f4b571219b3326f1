"""What jobs call. Functions and parts must be picklable."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from clinvouch.parallel.inputs import Inputs

if TYPE_CHECKING:
    from clinvouch.parallel.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")

# Fixed, so that a run cuts the same parts as the one that it resumes.
_ITEMS_PER_PART = 25
_WORTH_STARTING = 150


def map_parts(
    function: Callable[[T], R], parts: Sequence[T], cluster: "Cluster | None", *, inputs: Inputs
) -> Iterator[R]:
    """`map` over parts that are, or name, patient data: on `cluster` if there is one, else right here."""
    if cluster is None:
        return map(function, parts)
    return cluster.map(function, parts, inputs=inputs, patient_data=True)


def map_items(
    function: Callable[[Sequence[T]], Iterable[R]],
    items: Sequence[T],
    cluster: "Cluster | None",
    *,
    inputs: Inputs,
) -> Iterator[R]:
    """`function(items)`, for items that do not depend on each other and are not patients' records."""
    if cluster is None:
        return iter(function(items))
    parts = cluster.map(partial(_listed, function), _cut(items), inputs=inputs, patient_data=False)
    return chain.from_iterable(parts)


def in_processes(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` on every core if there is enough to do, for work that holds the interpreter's lock."""
    if len(items) < _WORTH_STARTING:
        return map(function, items)
    from joblib import Parallel, delayed

    tasks = (delayed(_listed)(partial(map, function), part) for part in _cut(items))
    return chain.from_iterable(Parallel(-1, return_as="generator")(tasks))


def _cut(items: Sequence[T]) -> list[Sequence[T]]:
    return [items[start : start + _ITEMS_PER_PART] for start in range(0, len(items), _ITEMS_PER_PART)]


def _listed(function: Callable[[Sequence[T]], Iterable[R]], items: Sequence[T]) -> list[R]:
    return list(function(items))
