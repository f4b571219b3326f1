"""How a dataset stamps its events: which midnights are only dates, and which events lack a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from clinvouch.patients.clock import DAY, NEVER, NO_TIME
from clinvouch.patients.codes import BIRTH, DEATH, family_of, is_static, source_of
from clinvouch.patients.shards import Shard

# A birth precedes all else that day. Dates of death come from registries, even where others have a time.
_FIXED = {BIRTH: NO_TIME, DEATH: NEVER}


@dataclass(frozen=True, slots=True)
class Stamping:
    first_timed: dict[str, int]
    """For each source of dated events, when a stamp other than midnight was first known.

    This is a time and not a flag, so that a prediction can ask what the data up to its own moment shows.
    Otherwise one later event could change how the earlier ones are read.
    """
    undated: int
    """Events that have no time and are not static facts."""

    @classmethod
    def of(cls, shard: Shard) -> "Stamping":
        codes, dated = shard.code, shard.time != NO_TIME
        timed = dated & (shard.time % DAY != 0)
        known = shard.time if shard.stored is None else np.maximum(shard.time, shard.stored)
        first = np.full(len(codes.values), NEVER)
        np.minimum.at(first, codes.index, np.where(timed, known, NEVER))
        undated = np.bincount(codes.index[~dated], minlength=len(first))
        used = np.flatnonzero(np.bincount(codes.index, minlength=len(first)) > undated)
        return cls(
            _earliest((source_of(codes.values[code]), int(first[code])) for code in used),
            sum(int(undated[code]) for code in np.flatnonzero(undated) if not is_static(codes.values[code])),
        )

    def merge(self, other: "Stamping") -> "Stamping":
        both = _earliest([*self.first_timed.items(), *other.first_timed.items()])
        return Stamping(both, self.undated + other.undated)

    def timed_from(self, code: str) -> int:
        """Until then, a midnight on this code stands for a date with no time."""
        return _FIXED.get(code) or self.first_timed.get(source_of(code), NEVER)

    @property
    def date_only(self) -> tuple[str, ...]:
        """The families that have only dates, wholly or in part. Single codes would tell of patients."""
        sources = {source: first for source, first in self.first_timed.items() if source not in _FIXED}
        timed = {_family(source) for source, first in sources.items() if first != NEVER}
        dated = Counter(_family(source) for source, first in sources.items() if first == NEVER)
        return tuple(
            f"{name} ({dated[name]:,} of its codes)" if name in timed else name for name in sorted(dated)
        )


def _family(source: str) -> str:
    return source if "//" in source else family_of(source)


def _earliest(times: Iterable[tuple[str, int]]) -> dict[str, int]:
    earliest: dict[str, int] = {}
    for source, time in times:
        earliest[source] = min(time, earliest.get(source, NEVER))
    return earliest
