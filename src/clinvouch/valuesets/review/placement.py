"""What the installed releases say about the codes under review."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.concepts import HEADING_KINDS
from clinvouch.terminology.holdings import Holding, find_holdings, named_releases
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD10CM, normalize_code, resolve_system, system_label
from clinvouch.valuesets.library import Library
from clinvouch.valuesets.review.records import Branch
from clinvouch.valuesets.validity import invalidity, some_of
from clinvouch.workspace import Workspace


class Place(NamedTuple):
    display: str = ""
    standing: str = "unchecked"
    path: tuple[Branch, ...] = ()


NOWHERE = Place()


def spelled(code: Code) -> Code:
    """The code under its system's URI, as that system writes it."""
    system = resolve_system(code.system)
    if not (text := normalize_code(system, code.code)):
        raise InputError("A code is empty. Fill it in.")
    return Code(system, text, code.display)


def places(codes: Iterable[Code], workspace: Workspace) -> dict[Code, Place]:
    """The place of each code that a release holds."""

    def path_to(release: Release, row: int) -> tuple[Branch, ...]:
        parents = release.broader.step(row)
        return path_through(release, parents[0]) if parents else ()

    @cache
    def path_through(release: Release, parent: int) -> tuple[Branch, ...]:
        if release.values("kind", [parent])[0] in HEADING_KINDS:
            return ()
        (code,) = release.codes_at([parent])
        # Only ICD's hierarchy is a shallow tree. In the others, one parent is all that helps a reader.
        above = path_to(release, parent) if release.system == ICD10CM else ()
        return (*above, Branch(code.code, code.display))

    return {
        code: Place(
            display, standing, (path_to if release.system == code.system else path_through)(release, row)
        )
        for code, (release, row, display, standing) in _holdings(codes, workspace).items()
    }


def vouched_for(codes: Collection[Code], workspace: Workspace) -> list[Code]:
    """The codes with their official displays. One that every release and the library lack is refused."""
    found = places(codes, workspace)
    lacking = (code for code in codes if code not in found)
    strangers = {
        code for release, some in by_release(lacking, workspace) if release.complete for code in some
    }
    for code_set in Library(workspace).sets() if strangers else ():
        strangers.difference_update(code_set.codes)
        if not strangers:
            break
    if strangers:
        first = min(strangers)
        more = f" or {len(strangers) - 1:,} of the others" if len(strangers) > 1 else ""
        fault = invalidity(first, Terminologies(workspace).releases())
        heirs = f" The nearest are {some_of(fault.successors)}." if fault and fault.successors else ""
        raise InputError(
            f"{system_label(first.system)} has no code {first.code!r}{more}, so nothing was saved.{heirs} If "
            "the code is retired and not mistyped, install its year with `clinvouch terminology import PATH`."
        )
    return [Code(c.system, c.code, found.get(c, NOWHERE).display or c.display) for c in codes]


def branch_members(branch: Code, workspace: Workspace) -> list[Code]:
    """A code and all below it in its release, whether or not a draft found them."""
    release = Terminologies(workspace).release(branch.system)
    if (row := release.row(branch.code)) is None:
        raise InputError(f"{release} has no code {branch.code!r}. Decide its codes one by one.")
    rows = release.narrower.reach([row])
    kinds = release.values("kind", rows)
    return release.codes_at([row for row, kind in zip(rows, kinds, strict=True) if kind not in HEADING_KINDS])


def release_names(codes: Collection[Code], workspace: Workspace) -> dict[str, str]:
    """The current release of each system, and any other that vouches for one of the codes."""
    used = {release for release, _ in by_release(codes, workspace)}
    used |= {holding.release for holding in _holdings(codes, workspace).values()}
    return named_releases(filter(used.__contains__, Terminologies(workspace).releases()))


def by_release(codes: Iterable[Code], workspace: Workspace) -> Iterator[tuple[Release, list[Code]]]:
    by_system = defaultdict(list)
    for code in codes:
        by_system[code.system].append(code)
    for system, some in by_system.items():
        if release := Terminologies(workspace).find(system):
            yield release, some


def _holdings(codes: Iterable[Code], workspace: Workspace) -> dict[Code, Holding]:
    terminologies, codes = Terminologies(workspace), list(codes)
    if any(code.system == ICD10CM for code in codes):
        terminologies.install_bundled()
    return find_holdings(codes, terminologies.releases())
