"""Running models on ONNX Runtime, and sharing their work among the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from os import cpu_count, getpid
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

T = TypeVar("T")
R = TypeVar("R")


def open_session(model: Path | bytes) -> "InferenceSession":
    """A single-threaded session: whole inputs side by side (see `in_threads`) beat split matrices."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def without_blas_threads() -> AbstractContextManager[object]:
    """BLAS gains little on small matrices, and its threads then spin on the cores that `by_rows` needs."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1, user_api="blas"))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def by_rows(function: Callable[[NDArray[Any]], ArrayLike], table: NDArray[Any], least: int) -> NDArray[Any]:
    """`function(table)`, with the rows shared among the cores so long as each gets `least` of them."""
    shares = min(cpu_count() or 1, len(table) // least)
    if shares < 2:
        return np.asarray(function(table))
    first, *rest = np.array_split(table, shares)
    others = _kept_threads(getpid()).map(function, rest)
    return np.concatenate([function(first), *others])


@cache
def _kept_threads(process: int) -> ThreadPoolExecutor:
    """For jobs too small to start threads for. Each process has its own, as none survives a fork."""
    return ThreadPoolExecutor(cpu_count())


def in_threads(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` on every core, for functions that spend their time outside the interpreter."""
    pool = ThreadPoolExecutor(cpu_count())
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
