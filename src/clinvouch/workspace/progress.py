"""Progress and notices from library code to whichever interface is listening."""

import logging
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Listener:
    """Ignores progress and logs notices. Interfaces subclass it to show them."""

    def track(self, items: Iterable[T], description: str, total: int | None) -> Iterable[T]:
        return items

    def notify(self, message: str) -> None:
        logging.getLogger("clinvouch").warning(message)


_DEFAULT = Listener()
_listener = ContextVar("listener", default=_DEFAULT)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `items`, reporting progress."""
    return _listener.get().track(items, description, len(items) if isinstance(items, Sized) else total)


def notify(message: str) -> None:
    """Tell the user something that is not part of the result."""
    _listener.get().notify(message)
