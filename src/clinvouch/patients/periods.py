"""Observation periods: the spans in which a patient's care would have been recorded."""

from pathlib import Path
from typing import NamedTuple

from clinvouch.errors import InputError
from clinvouch.patients.clock import DAY, LAST_SECOND, parse_moment, to_ticks
from clinvouch.patients.parquet import read_parquet

PERIODS_FILE = "observation_periods.parquet"


class Period(NamedTuple):
    start: int
    end: int


def read_periods(path: Path) -> dict[int, list[Period]]:
    """Each subject's periods in order, with those that overlap or fall on successive days joined."""
    try:
        rows = sorted(
            (int(row["subject_id"]), *(to_ticks(parse_moment(row[name])) for name in Period._fields))
            for row in (read_parquet(path) if path.is_file() else ())
        )
    except (KeyError, TypeError, ValueError, InputError):
        raise InputError(
            f"{path} must be Parquet with a subject_id, a start and an end in each row."
        ) from None
    found: dict[int, list[Period]] = {}
    for subject, start, stated_end in rows:
        periods = found.setdefault(subject, [])
        end = stated_end if stated_end % DAY else stated_end + LAST_SECOND
        if periods and start // DAY <= periods[-1].end // DAY + 1:
            periods[-1] = Period(periods[-1].start, max(periods[-1].end, end))
        else:
            periods.append(Period(start, end))
    return found
