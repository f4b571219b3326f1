"""How a job says what it reads."""

from collections.abc import Callable

Inputs = Callable[[], object]
"""Describes what a function reads from disk. A worker must get the same description as the command does,
and a part that an earlier run finished is reused only if the description has not changed."""
