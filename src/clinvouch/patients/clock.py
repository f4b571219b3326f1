"""Times as whole microseconds on the dataset's own wall clock, which has no zone."""

from datetime import date, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from clinvouch.errors import InputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 365 * DAY + DAY // 4
LAST_SECOND = DAY - SECOND
"""23:59:59, from which an event with a date and no time counts."""

NO_TIME = -(2**62)
"""Stands for a null time, and sorts before every real one."""
NEVER = 2**62

_EPOCH = datetime(1970, 1, 1)


def micros(span: timedelta) -> int:
    return span // timedelta(microseconds=1)


def to_ticks(moment: datetime) -> int:
    return micros(moment - _EPOCH)


def to_datetime(ticks: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(ticks))


def end_of_day(ticks: int) -> int:
    return ticks - ticks % DAY + LAST_SECOND


def late_if_midnight(times: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(times % DAY == 0, times + LAST_SECOND, times)


def parse_moment(moment: datetime | date | str) -> datetime:
    """A prediction time. A date alone is the start of that day, which sees the least."""
    try:
        parsed = datetime.fromisoformat(str(moment).strip().replace("/", "-"))
    except ValueError:
        raise InputError("Write the prediction time as YYYY-MM-DD HH:MM, such as 2180-05-06 23:59.") from None
    if parsed.tzinfo:
        raise InputError(
            "MEDS times have no zone. Give the prediction time on the dataset's clock, without one."
        )
    return parsed
