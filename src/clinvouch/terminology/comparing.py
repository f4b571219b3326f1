"""What differs between two sets, grouped by hierarchy."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD9CM, ICD10, ICD10CM
from clinvouch.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class DiffGroup:
    system: str
    parent: Code | None
    """The ICD category or the shared parent; None for codes that no installed hierarchy places."""
    added: tuple[Code, ...]
    removed: tuple[Code, ...]
    kept: int
    """How many codes under the same parent are in both sets."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SetDiff:
    added: tuple[Code, ...]
    removed: tuple[Code, ...]
    kept: int
    groups: tuple[DiffGroup, ...]


def diff_sets(before: CodeSet, after: CodeSet, *, workspace: Workspace | None = None) -> SetDiff:
    """The members that `after` adds and removes. Displays do not count; a missing one is looked up."""
    terminologies = Terminologies(workspace)
    old, new = set(before.codes), set(after.codes)
    groups: list[DiffGroup] = []
    for system, changed in groupby(sorted(old ^ new), lambda code: code.system):
        release = terminologies.find(system)
        kept = [code for code in old & new if code.system == system]
        groups += _groups(system, release, [_named(code, release) for code in changed], kept, new)
    return SetDiff(
        added=tuple(sorted(code for group in groups for code in group.added)),
        removed=tuple(sorted(code for group in groups for code in group.removed)),
        kept=len(old & new),
        groups=tuple(groups),
    )


def _groups(
    system: str, release: Release | None, changed: list[Code], kept: list[Code], new: set[Code]
) -> list[DiffGroup]:
    parents = {code: _parents(code, release) for code in changed}
    changes_under = Counter(parent for options in parents.values() for parent in options)
    kept_under = Counter(parent for code in kept for parent in _parents(code, release))
    grouped = defaultdict(list)
    for code, options in parents.items():
        # Of several parents, the one that gathers the most changes makes the fewest groups.
        grouped[max(options, key=changes_under.__getitem__)].append(code)
    return [
        DiffGroup(
            system=system,
            parent=parent,
            added=tuple(code for code in codes if code in new),
            removed=tuple(code for code in codes if code not in new),
            kept=kept_under[parent],
        )
        for parent, codes in sorted(grouped.items(), key=lambda item: (item[0] is None, item[0]))
    ]


def _parents(code: Code, release: Release | None) -> list[Code] | list[None]:
    if code.system in (ICD10CM, ICD10, ICD9CM):
        # The category is in the code itself, so this places retired codes too.
        return [_named(Code(code.system, code.code.partition(".")[0]), release)]
    if release is None or (row := release.row(code.code)) is None:
        return [None]
    return release.codes_at(release.broader.step(row)) or [None]


def _named(code: Code, release: Release | None) -> Code:
    if code.display or release is None or (row := release.row(code.code)) is None:
        return code
    return Code(code.system, code.code, release.values("display", [row])[0])
