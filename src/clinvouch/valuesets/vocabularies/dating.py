"""Fitting a draft to a study period: each code gets its dates, and retired codes that belong are added."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinvouch.terminology.codes import Code
from clinvouch.terminology.periods import CodeHistory, Period, Validity, code_dates
from clinvouch.terminology.publishers import how_to_install
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import ICD9CM, ICD10CM, ICD10PCS, system_label
from clinvouch.valuesets.results import Candidate, Status
from clinvouch.valuesets.vocabularies.installed import Installed
from clinvouch.valuesets.vocabularies.listing import Listing, candidate, with_status
from clinvouch.valuesets.vocabularies.successors import Successors

_ICD9_FROZEN = "2011-10-01"
"""From this day to its end, ICD-9-CM lost no code."""


def dated(listing: Listing, period: Period, installed: Installed) -> Listing:
    candidates = _with_retired(listing.candidates, installed.history(ICD10CM))
    dates = code_dates(map(Candidate.as_code, candidates), installed.releases)
    candidates = [_within(each, dates.get(each.as_code()), period) for each in candidates]
    included = [each.as_code() for each in candidates if each.included]
    notices, releases = list(listing.notices), list(listing.releases)
    for system in dict.fromkeys(code.system for code in included):
        own = [dates[code] for code in included if code.system == system and code in dates]
        if not own:
            notices.append(
                f"{system_label(system)} does not date its codes, so the period changed none of them."
            )
        elif system in (ICD10CM, ICD10PCS):
            notices += _year_notices(installed.history(system), period, all(each.is_exact for each in own))
            releases = [*installed.history(system).releases, *releases]
        elif system == ICD9CM and period.start < _ICD9_FROZEN:
            notices.append("ICD-9-CM's last version lacks the codes that were retired before October 2011.")
    counted = listing.recounted(candidates)
    return replace(counted, notices=tuple(notices), releases=tuple(releases))


def _with_retired(candidates: Sequence[Candidate], history: CodeHistory) -> list[Candidate]:
    """A retired ICD-10-CM code belongs as far as the codes that replaced it do."""
    found = {each.as_code(): each for each in candidates}
    included = [each.code for each in candidates if each.included and each.system == ICD10CM]
    successors = Successors(history.current, included)
    for code in history.retired if included else ():
        if (share := successors.share(code.code)) and code.code not in included:
            found[code] = _retired(code, share, history.current)
    return list(found.values())


def _retired(code: Code, share: float, current: Release) -> Candidate:
    row = current.row(code.code[:3])
    category = None if row is None else current.codes_at([row])[0]
    status, extent = (Status.INCLUDED, "All") if share == 1 else (Status.REVIEW, "Only some")
    return candidate(
        code, status, f"{extent} of the codes that replaced it are included", "earlier years", category
    )


def _year_notices(history: CodeHistory, period: Period, are_exact: bool) -> Iterator[str]:
    system = history.current.system
    advice = how_to_install(system, earlier_year=True)
    if missing := history.missing_years(period):
        dates = "" if are_exact else " Where a code came or went in those years, its dates take them all in."
        yield (
            f"{system_label(system)} is not installed for the fiscal years {_spans(missing)}, so codes that "
            f"were valid only then are missing.{dates} {advice}"
        )


def _spans(years: Sequence[int]) -> str:
    starts = [year for year in years if year - 1 not in years]
    ends = [year for year in years if year + 1 not in years]
    return ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))


def _within(each: Candidate, validity: Validity | None, period: Period) -> Candidate:
    if validity:
        standing = "retired" if validity.valid_to and each.system in (ICD10CM, ICD10PCS) else each.standing
        each = replace(each, valid_from=validity.valid_from, valid_to=validity.valid_to, standing=standing)
    if each.status == Status.LEFT_OUT or period.overlaps(each.valid_from, each.valid_to):
        return each
    is_later = (each.valid_from or "") > period.end
    reason = f"Not valid until {each.valid_from}" if is_later else f"Not valid after {each.valid_to}"
    return replace(with_status(each, Status.LEFT_OUT, reason), ruled_out=True)
