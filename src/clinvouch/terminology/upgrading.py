"""What a new release means for a set, and the set that results if the proposals are taken."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.release import Release
from clinvouch.terminology.release_changes import Change, ReleaseChanges
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import resolve_system, system_label
from clinvouch.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Comparison:
    system: str
    since: Release | None
    """None where no earlier release is installed: additions and renamings cannot then be seen."""
    to: Release


@dataclass(frozen=True, slots=True, kw_only=True)
class Upgrade:
    code_set: CodeSet
    compared: tuple[Comparison, ...]
    changes: tuple[Change, ...]
    stale: tuple[Code, ...]
    """Members that were already retired, divided or unknown before, or that a partial release lacks."""
    unchecked: tuple[str, ...]
    """Systems of the set with no release installed."""

    def applied(self, *, drop_retired: bool = False) -> CodeSet:
        """The set with every proposal taken. Retired and split codes stay, as older records hold them."""
        dropped = {c.code for c in self.changes if drop_retired and c.kind in ("retired", "split")}
        renamed = {change.code: change.code for change in self.changes if change.kind == "renamed"}
        kept = (renamed.get(code, code) for code in self.code_set.codes if code not in dropped)
        proposed = (code for change in self.changes for code in change.proposed)
        return replace(self.code_set, codes=tuple(dict.fromkeys([*kept, *proposed])))


def upgrade_sets(
    sets: Iterable[CodeSet],
    *,
    since: Sequence[str] = (),
    to: Sequence[str] = (),
    systems: Iterable[str] = (),
    workspace: Workspace | None = None,
) -> Iterator[Upgrade]:
    """Compare each set with the current releases and the ones before them. Nothing is changed.

    `since` and `to` name other releases, by version, date or fingerprint. `systems` limits the check.
    """
    terminologies = Terminologies(workspace)
    terminologies.install_bundled()
    releases, only = terminologies.releases(), {resolve_system(system) for system in systems}
    for name in (*since, *to):
        if not any(release.is_named(name) for release in releases):
            raise NotFoundError(f"No installed release is called {name!r}. See `clinvouch terminology list`.")

    @cache
    def changes_for(system: str) -> ReleaseChanges | None:
        installed = [release for release in releases if release.system == system]
        return ReleaseChanges(*_pair(installed, since, to)) if installed else None

    for code_set in sets:
        compared, unchecked = [], []
        changes: list[Change] = []
        stale: list[Code] = []
        codes = sorted(code for code in code_set.codes if not only or code.system in only)
        for system, members in groupby(codes, lambda code: code.system):
            if between := changes_for(system):
                found, gone = between.for_members(list(members))
                changes += found
                stale += gone
                compared.append(Comparison(system, between.old, between.new))
            else:
                unchecked.append(system)
        yield Upgrade(
            code_set=code_set,
            compared=tuple(compared),
            changes=tuple(changes),
            stale=tuple(stale),
            unchecked=tuple(unchecked),
        )


def _pair(
    installed: list[Release], since: Sequence[str], to: Sequence[str]
) -> tuple[Release | None, Release]:
    def named(releases: list[Release], names: Sequence[str]) -> list[Release]:
        return [release for release in releases if any(map(release.is_named, names))]

    new = (named(installed, to) or installed)[-1]
    up_to_new = installed[: installed.index(new) + 1]
    # One version can name two releases, a year's first and its update: take the one that misses no change.
    if chosen := named(up_to_new, since):
        return chosen[0], new
    if named(installed, since):
        raise InputError(
            f"The {system_label(new.system)} release to compare from is later than {new}. Swap them."
        )
    # Against a part of a system, all the rest would look new; against a copy of itself, nothing would.
    earlier = [
        r for r in up_to_new if r.complete == new.complete and (r.date, r.version) != (new.date, new.version)
    ]
    return (earlier[-1] if earlier else None), new
