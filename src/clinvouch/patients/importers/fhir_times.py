"""FHIR's dates and times on one clock."""

import calendar
import re
from datetime import datetime, time, timedelta, tzinfo

_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
_SUMMER_TIME = timedelta(hours=1)


class Clock:
    """With a zone, moves times to it. Without one, keeps them as written, and notes their offsets."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone, self._offsets = zone, set[timedelta]()

    @property
    def is_mixed(self) -> bool:
        """Whether times were kept as written although their offsets are not those of one place."""
        offsets = self._offsets
        return len(offsets) > 1 and (timedelta(0) in offsets or max(offsets) - min(offsets) > _SUMMER_TIME)

    def read(self, text: str | None) -> datetime | None:
        """A year, month or day counts from its last second, as does a time of exactly midnight."""
        if not text:
            return None
        if date := _DATE.fullmatch(text):
            year, month = int(date[1]), int(date[2] or 12)
            return datetime(year, month, int(date[3] or calendar.monthrange(year, month)[1]), 23, 59, 59)
        moment = datetime.fromisoformat(text)
        if moment.time() == time.min:
            return self.read(moment.date().isoformat())
        if (offset := moment.utcoffset()) is not None:
            if self._zone:
                moment = moment.astimezone(self._zone)
            else:
                self._offsets.add(offset)
        return moment.replace(tzinfo=None)

    @staticmethod
    def read_birth(text: str) -> datetime:
        """The start of the year, month or day, since a birth precedes all else."""
        if not (date := _DATE.match(text)):
            raise ValueError("not a date")
        return datetime(int(date[1]), int(date[2] or 1), int(date[3] or 1))
