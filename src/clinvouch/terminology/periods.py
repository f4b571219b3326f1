"""A study period, and the days on which each code was valid."""

import calendar
import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import ADDED, DELETED, VALID_FROM, VALID_TO
from clinvouch.terminology.publishers import FIRST_ICD10_YEAR, fiscal_year
from clinvouch.terminology.release import NDC_DIRECTORY, Release
from clinvouch.terminology.systems import HCPCS, ICD9CM, ICD10CM, ICD10PCS

if TYPE_CHECKING:
    import pyarrow as pa

ICD10_START, ICD9_END = "2015-10-01", "2015-09-30"

_DAY = r"(\d{4})(?:-(\d\d)(?!\d)(?:-(\d\d)(?!\d))?)?"
_PERIOD = re.compile(rf"{_DAY}(?:\s*(?:[-\u2013\u2014/:]|\.\.|to|through)\s*{_DAY})?")
_BEFORE_THEIR_YEAR = {"U07.0": "2020-04-01", "U07.1": "2020-04-01"}
"""These took effect half a year before the first order file that lists them."""


@dataclass(frozen=True, slots=True)
class Period:
    start: str
    end: str
    """The first and last day, as YYYY-MM-DD."""

    @classmethod
    def parse(cls, text: str) -> "Period":
        """Years, months or days: `2013-2025`, `2019` or `2015-10-01 to 2020-06`."""
        try:
            if not (match := _PERIOD.fullmatch(text.strip())):
                raise ValueError
            first, last = match.groups()[:3], match.groups()[3:] if match[4] else match.groups()[:3]
            start = datetime.date(int(first[0]), int(first[1] or 1), int(first[2] or 1))
            year, month = int(last[0]), int(last[1] or 12)
            end = datetime.date(year, month, int(last[2] or calendar.monthrange(year, month)[1]))
        except ValueError:
            raise InputError(
                f"{text!r} is not a period. Write it as 2013-2025, or by day as 2015-10-01/2020-06-30."
            ) from None
        if end < start:
            raise InputError(f"The period {text!r} ends before it starts. Put its first year first.")
        if len(text.strip()) == len("2010-12") and not match[4] and int(first[1]) > start.year % 100:
            raise InputError(f"{text!r} may be a month or a span of years. Write both ends in full.")
        return cls(str(start), str(end))

    def __str__(self) -> str:
        return f"{self.start}/{self.end}"

    def overlaps(self, valid_from: str | None, valid_to: str | None) -> bool:
        return (valid_from or "") <= self.end and self.start <= (valid_to or self.end)


@dataclass(frozen=True, slots=True)
class Validity:
    valid_from: str | None
    """None if it is not known."""
    valid_to: str | None
    """None while it is valid."""
    is_exact: bool = True
    """False if it came or went in years that are not installed. The dates then take those years in."""


def code_dates(codes: Iterable[Code], releases: Sequence[Release]) -> dict[Code, Validity]:
    """The dates of those codes that `releases` can date: in the ICD systems, HCPCS and the NDC Directory."""
    by_system = defaultdict(list)
    for code in codes:
        by_system[code.system].append(code)
    dates: dict[Code, Validity] = {}
    for system, own in by_system.items():
        held = tuple(release for release in releases if release.system == system)
        found = _dates(system, [code.code for code in own], held)
        dates |= {code: validity for code, validity in zip(own, found, strict=True) if validity}
    return dates


def _dates(system: str, codes: Sequence[str], releases: tuple[Release, ...]) -> list[Validity | None]:
    if system == ICD9CM:
        return [Validity(None, ICD9_END)] * len(codes)
    if system in (ICD10CM, ICD10PCS) and releases:
        return code_history(releases).validity(codes)
    stating = [release for release in releases if system == HCPCS or release.edition == NDC_DIRECTORY]
    if not stating:
        return [None] * len(codes)
    return [None if row is None else _stated(stating[-1], row) for row in stating[-1].rows(codes)]


def _stated(release: Release, row: int) -> Validity:
    stated = {item["code"]: item["value"] for item in release.values("properties", [row])[0]}
    return Validity(stated.get(VALID_FROM), stated.get(VALID_TO))


@lru_cache(maxsize=4)
def code_history(releases: tuple[Release, ...]) -> "CodeHistory":
    return CodeHistory(releases)


class CodeHistory:
    """What the releases of one system say of each fiscal year. The last of them is the current one."""

    def __init__(self, releases: Sequence[Release]) -> None:
        self.current = releases[-1]
        self.releases = [release for release in releases if release.complete and len(release.date) == 10]

    def validity(self, codes: Sequence[str]) -> list[Validity | None]:
        """None for a code that was never billable."""
        import pyarrow as pa
        import pyarrow.compute as pc

        asked, years = pa.array(codes, pa.string()), list(self._billable)
        by_year = [pc.is_in(asked, self._billable[year]).to_pylist() for year in years]
        return [_validity(code, years, valid) for code, *valid in zip(codes, *by_year, strict=True)]

    def missing_years(self, period: Period) -> list[int]:
        """The fiscal years of the period of which nothing is known, up to the newest that is."""
        first, last = (fiscal_year(datetime.date.fromisoformat(day)) for day in (period.start, period.end))
        years = range(max(first, FIRST_ICD10_YEAR), min(last, max(self._billable, default=0)) + 1)
        return [year for year in years if year not in self._billable]

    @cached_property
    def retired(self) -> list[Code]:
        """The codes that were once billable and no longer are, with their last titles."""
        import pyarrow.compute as pc

        now = _billable(self.current)
        titles: dict[str, str] = {}
        for release in self.releases:
            concepts = release.concepts().select(["code", "display"])
            was = pc.or_(
                pc.is_in(concepts["code"], _billable(release)),
                pc.is_in(concepts["code"], _marked(release, DELETED)),
            )
            gone = concepts.filter(pc.and_not(was, pc.is_in(concepts["code"], now)))
            titles |= dict(zip(*gone.to_pydict().values(), strict=True))
        return [Code(self.current.system, code, titles[code]) for code in sorted(titles)]

    @cached_property
    def _billable(self) -> dict[int, "pa.Array"]:
        """By fiscal year, in order. A release that lists its changes also tells the year before it."""
        import pyarrow as pa
        import pyarrow.compute as pc

        stated: dict[int, list[pa.Array]] = {}
        derived = {}
        for release in self.releases:
            year, codes = fiscal_year(datetime.date.fromisoformat(release.date)), _billable(release)
            stated.setdefault(year, []).append(codes)
            added, deleted = _marked(release, ADDED), _marked(release, DELETED)
            if len(added) or len(deleted):
                derived[year - 1] = [codes.filter(pc.invert(pc.is_in(codes, added))), deleted]
        return {
            year: pa.concat_arrays(parts)
            for year, parts in sorted((derived | stated).items())
            if year >= FIRST_ICD10_YEAR
        }


def _billable(release: Release) -> "pa.Array":
    import pyarrow.compute as pc

    concepts = release.concepts()
    return concepts["code"].filter(pc.and_(concepts["active"], concepts["billable"])).combine_chunks()


def _marked(release: Release, change: str) -> "pa.Array":
    return release.concepts()["code"].take(release.property_values(change)["row"]).combine_chunks()


def _validity(code: str, years: Sequence[int], valid: Sequence[bool]) -> Validity | None:
    if not (own := [at for at, is_valid in enumerate(valid) if is_valid]):
        return None
    first, last = own[0], own[-1]
    earliest = years[first - 1] + 1 if first else FIRST_ICD10_YEAR
    latest = years[last + 1] - 1 if last + 1 < len(years) else None
    start = min(f"{earliest - 1}-10-01", _BEFORE_THEIR_YEAR.get(code, "9"))
    is_exact = earliest == years[first] and latest in (None, years[last])
    return Validity(start, f"{latest}-09-30" if latest else None, is_exact)
