"""Which of the installed releases vouches for a code, since old records keep their old codes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import HEADING_KINDS
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import NDC, RXNORM

_VALID, _RETIRED, _NOT_BILLABLE = "valid", "retired", "not billable"


class Holding(NamedTuple):
    release: Release
    row: int
    """For an NDC that only RxNorm lists, that of its product."""
    display: str
    standing: str


def find_holdings(codes: Iterable[Code], releases: Sequence[Release]) -> dict[Code, Holding]:
    """The newest release in which records could use each code, or else the newest that has it.

    `releases` have the current one of each system last. G20, which is now a category, is a retired code.
    """
    by_system = defaultdict(list)
    for code in codes:
        by_system[code.system].append(code)
    found: dict[Code, Holding] = {}
    for system, waiting in by_system.items():
        own = [release for release in reversed(releases) if release.system == system]
        for release in own:
            is_superseded = own[0].complete and release.date < own[0].date
            usable = {}
            for code, holding in _held(release, waiting):
                found.setdefault(code, holding)
                if holding.standing == _VALID:
                    is_gone = is_superseded or found[code].standing == _RETIRED
                    usable[code] = holding._replace(standing=_RETIRED) if is_gone else holding
            found |= usable
            waiting = [code for code in waiting if code not in usable]
    packages = [code for code in by_system[NDC] if code not in found]
    rxnorm = next((release for release in reversed(releases) if release.system == RXNORM), None)
    return found | dict(_packages(rxnorm, packages)) if rxnorm and packages else found


def named_releases(releases: Iterable[Release]) -> dict[str, str]:
    """By system, the version and fingerprint of each release, the last one first."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for release in dict.fromkeys(releases):
        names[release.system].insert(0, f"{release.version or release.date} ({release.fingerprint})")
    return {system: ", ".join(each) for system, each in names.items()}


def _held(release: Release, codes: Sequence[Code]) -> Iterator[tuple[Code, Holding]]:
    located = zip(codes, release.rows(code.code for code in codes), strict=True) if codes else ()
    if not (rows := {code: row for code, row in located if row is not None}):
        return
    columns = (release.values(name, [*rows.values()]) for name in ("display", "active", "billable", "kind"))
    for (code, row), display, active, billable, kind in zip(rows.items(), *columns, strict=True):
        if kind not in HEADING_KINDS:
            standing = _RETIRED if not active else _VALID if billable else _NOT_BILLABLE
            yield code, Holding(release, row, display, standing)


def _packages(rxnorm: Release, codes: Sequence[Code]) -> Iterator[tuple[Code, Holding]]:
    import pyarrow as pa
    import pyarrow.compute as pc

    listed = rxnorm.property_values("NDC")
    listed = listed.filter(pc.is_in(listed["value"], pa.array([code.code for code in codes])))
    rows = listed["row"].to_pylist()
    for ndc, row, display in zip(
        listed["value"].to_pylist(), rows, rxnorm.values("display", rows), strict=True
    ):
        yield Code(NDC, ndc), Holding(rxnorm, row, display, _VALID)
