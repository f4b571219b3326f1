"""Estimating, counting and capping tokens."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Condition

from clinvouch.llm.failures import Waiting

_TOKEN = re.compile(rb"[A-Z]?[a-z]{1,4}|[A-Z]{1,2}|[^ ]| (?=[ \d])")
_SHORTEST_ANSWER = 256


def estimate_tokens(text: str) -> int:
    """A count that needs no tokenizer, and is a little high for most text.

    One token for every four letters of a word or two capitals, and for each digit, mark, line break
    and byte outside ASCII. Lines add up: joining them costs their own counts and one for each break.
    """
    return _TOKEN.subn(b"", text.encode(errors="replace"))[1]


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens as the provider counted them, or estimated where it gave no count."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )


@dataclass(frozen=True, slots=True)
class Totals:
    """What a client has done so far."""

    spent: Usage = Usage()
    """Calls made now or read from batch results, unusable answers included."""
    cached: Usage = Usage()
    pending: Usage = Usage()
    """Requests that a dry run or a batch round did not send."""
    capped_requests: int = 0
    postponed_requests: int = 0
    """Requests that a full batch file left for the next round."""
    rejected_results: int = 0
    """Batch results that held an error or an invalid answer."""
    failed_inputs: int = 0
    waiting_inputs: int = 0


class Meter:
    """Keeps the totals, and holds spending under the cap however many calls are in flight."""

    def __init__(self, cap: int | None) -> None:
        self.totals = Totals()
        self._cap = cap
        self._charged = 0
        self._reserved = 0
        self._changed = Condition()

    def add(self, **amounts: Usage | int) -> None:
        with self._changed:
            sums = {name: getattr(self.totals, name) + amount for name, amount in amounts.items()}
            self.totals = replace(self.totals, **sums)

    def charge(self, tokens: int) -> None:
        with self._changed:
            self._charged += tokens

    @contextmanager
    def reserve(self, input_tokens: int, output_limit: int) -> Iterator[int]:
        """Set aside the most that a call can cost, and yield the output limit that the cap allows."""
        with self._changed:
            if (cap := self._cap) is not None:
                most = input_tokens + output_limit
                self._changed.wait_for(
                    lambda: not self._reserved or self._charged + self._reserved + most <= cap
                )
                left = cap - self._charged - self._reserved - input_tokens
                if left < min(output_limit, _SHORTEST_ANSWER):
                    self.add(capped_requests=1)
                    raise Waiting(f"The cap of {cap:,} tokens is reached.")
                output_limit = min(output_limit, left)
            self._reserved += input_tokens + output_limit
        try:
            yield output_limit
        finally:
            with self._changed:
                self._reserved -= input_tokens + output_limit
                self._changed.notify_all()
