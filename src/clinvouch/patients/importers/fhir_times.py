"""FHIR's dates and times on one clock."""

import calendar
import re
from collections.abc import Collection
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
_SUMMER_TIME = timedelta(hours=1)


class Clock:
    """With a zone, moves times to it. Without one, keeps them as written, and notes their offsets."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._samples: dict[date, dict[timedelta, datetime]] = {}

    @property
    def is_mixed(self) -> bool:
        """Whether times were kept as written although their offsets are not those of one place."""
        offsets = {offset for day in self._samples.values() for offset in day}
        if len(offsets) > 1 and (timedelta(0) in offsets or max(offsets) - min(offsets) > _SUMMER_TIME):
            return True
        # Two offsets on one day are a change to or from summer time, or else neighbouring zones.
        clashes = [moment for day in self._samples.values() if len(day) > 1 for moment in day.values()]
        return bool(clashes) and not _place_of(clashes)

    @property
    def place(self) -> tzinfo | None:
        """A zone with the offsets of the times that were kept as written, if those are not all the same."""
        moments = [moment for day in self._samples.values() for moment in day.values()]
        return _place_of(moments) if len({moment.utcoffset() for moment in moments}) > 1 else None

    def read(self, text: str | None) -> datetime | None:
        return self._read(text)[0] if text else None

    def timing(self, text: str) -> dict[str, object]:
        """The staged columns for the time of an event."""
        moment, written = self._read(text)
        shift = (
            (moment - written.replace(tzinfo=None)) // timedelta(seconds=1) if written.utcoffset() else None
        )
        return {"time": moment, "zoned": bool(written.tzinfo), "shift": shift}

    def _read(self, text: str) -> tuple[datetime, datetime]:
        """On the clock, and as written. A year, month, day or midnight counts from its last second."""
        if parts := _DATE.fullmatch(text):
            year, month = int(parts[1]), int(parts[2] or 12)
            return _whole_day(date(year, month, int(parts[3] or calendar.monthrange(year, month)[1])))
        moment = written = datetime.fromisoformat(text)
        if written.time() == time.min:
            return _whole_day(written.date())
        if (offset := written.utcoffset()) is not None:
            if self._zone:
                moment = written.astimezone(self._zone)
            else:
                self._samples.setdefault(written.date(), {})[offset] = written
        # A server that keeps UTC gives a date as its local midnight.
        if moment.time() == time.min and not offset:
            return _whole_day(moment.date())
        return moment.replace(tzinfo=None), written

    @staticmethod
    def read_birth(text: str) -> datetime:
        """The start of the year, month or day, since a birth precedes all else."""
        if not (parts := _DATE.match(text)):
            raise ValueError("not a date")
        return datetime(int(parts[1]), int(parts[2] or 1), int(parts[3] or 1))


def _whole_day(day: date) -> tuple[datetime, datetime]:
    return (end := datetime.combine(day, time(23, 59, 59))), end


def _place_of(moments: Collection[datetime]) -> tzinfo | None:
    for zone in map(ZoneInfo, sorted(available_timezones())):
        if all(moment.astimezone(zone).utcoffset() == moment.utcoffset() for moment in moments):
            return zone
    return None
