"""`clinvouch valueset diff` and `upgrade`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console
from rich.table import Column

from clinvouch import terminology
from clinvouch.cli.console import Output, TableOrJson, console, open_output, print_json, table
from clinvouch.cli.exports import format_of, open_export
from clinvouch.cli.set_files import Layout, read_named
from clinvouch.errors import InputError, NotFoundError
from clinvouch.terminology import Code, CodeSet, Release, system_label
from clinvouch.workspace import notify, track

if TYPE_CHECKING:
    from clinvouch.terminology import SetDiff, Upgrade

CHANGES_FOUND = 10
"""The exit code of `--check`, apart from those of failures."""

Flag = Annotated[bool, Parameter(negative=())]
Repeated = Annotated[Sequence[str], Parameter(consume_multiple=False)]


def diff(
    before: str,
    after: str,
    /,
    *,
    system: str | None = None,
    layout: Layout = None,
    check: Flag = False,
    format: TableOrJson = "table",
    output: Output = None,
) -> int:
    """Show the codes that differ between two sets or two versions of one, grouped by hierarchy.

    Example: `clinvouch valueset diff diabetes-2024.json diabetes-2026.csv`

    Parameters
    ----------
    before
        A file in any supported format, or the id of a set in the library.
    after
        The same. If the files hold several sets, they are paired by id, or else by title.
    system
        The system of codes for which a file names none.
    check
        Exit with 10 if the members differ.
    """
    pairs = _pairs(read_named(before, system, layout), read_named(after, system, layout))
    results = [(old, new, terminology.diff_sets(old, new)) for old, new in pairs]
    with open_output(output) as stream:
        for old, new, difference in results:
            if format == "json":
                print_json(stream, {"before": _names(old), "after": _names(new), **asdict(difference)})
            else:
                _show_diff(console(stream), old, new, difference)
    return CHANGES_FOUND if check and any(difference.groups for *_, difference in results) else 0


def upgrade(
    file: str | None = None,
    /,
    *,
    library: Flag = False,
    since: Repeated = (),
    to: Repeated = (),
    system: Repeated = (),
    layout: Layout = None,
    check: Flag = False,
    write: Path | None = None,
    drop_retired: Flag = False,
    format: TableOrJson = "table",
    output: Output = None,
) -> int:
    """Show what a new release adds, retires, splits or renames in a set, with proposals. Changes nothing.

    Example: `clinvouch valueset upgrade diabetes.json --since 2024 --write diabetes-new.json`

    Parameters
    ----------
    file
        A file in any supported format, or the id of a set in the library.
    library
        Check every set in the library instead.
    since
        The release that the set was written for; by default, the one before. May be repeated.
    to
        The release to move to; by default, the current one.
    system
        Check only this system; may be repeated. Given once, it also applies to codes that name none.
    check
        Exit with 10 if anything changed, and fail if a system could not be checked.
    write
        Save the sets with the proposals taken, as .json (FHIR), .jsonl, .csv, .xlsx, .cql or .sql.
    drop_retired
        Leave retired and split codes out of --write. Older records hold them, so they stay by default.
    """
    from clinvouch.valuesets.library import Library

    if (file is not None) == library:
        raise InputError("Name one file to check, or give --library.")
    if drop_retired and not write:
        raise InputError("--drop-retired changes only the saved sets. Name a file for them with --write.")
    default_system = system[0] if len(system) == 1 else None
    sets = Library().sets() if file is None else read_named(file, default_system, layout)
    results = list(terminology.upgrade_sets(track(sets, "Checking sets"), since=since, to=to, systems=system))
    if library and not results:
        raise NotFoundError("The library is empty. Add sets with `clinvouch library import`.")
    _report_coverage(results, strict=check)
    if write:
        _write((result.applied(drop_retired=drop_retired) for result in results), write)
    changed = [result for result in results if result.changes]
    with open_output(output) as stream:
        if format == "json":
            for result in results:
                print_json(stream, _upgrade_json(result))
        else:
            for result in changed if library else results:
                _show_upgrade(console(stream), result)
            if len(results) > 1 or library:
                console(stream).print(f"Sets with changes: {len(changed):,} of {len(results):,}")
    return CHANGES_FOUND if check and changed else 0


def _write(sets: Iterable[CodeSet], path: Path) -> None:
    if (format := format_of(path)) == "table":
        raise InputError(
            f"Cannot tell the format of {path}. End it in .json, .jsonl, .csv, .xlsx, .cql or .sql."
        )
    with open_export(path, format) as target:
        terminology.write_sets(sets, format, target)


def _pairs(before: list[CodeSet], after: list[CodeSet]) -> list[tuple[CodeSet, CodeSet]]:
    """A set that is on one side only is compared with an empty one."""
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    old, new = ({code_set.id: code_set for code_set in side} for side in (before, after))
    if old.keys().isdisjoint(new):
        # The id of a table's category starts with the name of its file.
        old, new = ({code_set.title: code_set for code_set in side} for side in (before, after))
    if len(old) < len(before) or len(new) < len(after) or old.keys().isdisjoint(new):
        raise InputError(
            "Several sets are paired by id or title, and these repeat or never match. Give one set each."
        )
    empty = {key: replace(code_set, codes=(), version="(absent)") for key, code_set in (old | new).items()}
    return [(old.get(key, absent), new.get(key, absent)) for key, absent in empty.items()]


def _report_coverage(results: list["Upgrade"], *, strict: bool) -> None:
    """Say what could not be seen, so that silence is never taken for a clean result."""
    compared = dict.fromkeys(comparison for result in results for comparison in result.compared)
    if unchecked := sorted({system_label(system) for result in results for system in result.unchecked}):
        names = ", ".join(unchecked[:8]) + (f" and {len(unchecked) - 8} more" if len(unchecked) > 8 else "")
        message = f"No release of {names} is installed, so those codes cannot be checked."
        if strict or not compared:
            raise NotFoundError(
                f"{message} Run `clinvouch terminology import`, or name others with --system."
            )
        notify(message)
    if not compared:
        raise NotFoundError("There are no codes to check. Name a set that has some, or leave out --system.")
    for comparison in compared:
        new = comparison.to
        if old := comparison.since:
            notify(f"Comparing {_dated(old)} with {_dated(new)}.")
        else:
            notify(f"Checking against {new}. To see additions and renamings too, import an earlier release.")


def _dated(release: Release) -> str:
    return f"{release} (of {release.date})" if release.date else str(release)


def _names(code_set: CodeSet) -> dict[str, str]:
    return {"id": code_set.id, "title": code_set.title, "version": code_set.version}


def _upgrade_json(result: "Upgrade") -> dict[str, object]:
    releases = [
        {"system": c.system, "since": c.since and c.since.version, "to": c.to.version}
        for c in result.compared
    ]
    findings = {"changes": result.changes, "stale": result.stale, "unchecked": result.unchecked}
    return {**_names(result.code_set), "releases": releases, **findings}


def _label(code_set: CodeSet) -> str:
    return f"{code_set.title} {code_set.version}".strip()


def _show_diff(screen: Console, old: CodeSet, new: CodeSet, difference: "SetDiff") -> None:
    counts = (
        f"{len(difference.added):,} added, {len(difference.removed):,} removed, {difference.kept:,} in both"
    )
    screen.print(f"{_label(old)} -> {_label(new)}: {counts}", style="bold", soft_wrap=True)
    for group in difference.groups:
        parent = f" {group.parent.code} {group.parent.display}".rstrip() if group.parent else ""
        screen.print(f"\n{system_label(group.system)}{parent} ({group.kept:,} in both)", soft_wrap=True)
        lines = [(code, "+", "green") for code in group.added] + [
            (code, "-", "red") for code in group.removed
        ]
        width = max(len(code.code) for code, *_ in lines)
        for code, sign, colour in sorted(lines):
            screen.print(
                f"  {sign} {code.code:<{width}}  {code.display}".rstrip(), style=colour, soft_wrap=True
            )


def _show_upgrade(screen: Console, result: "Upgrade") -> None:
    counts = ", ".join(f"{n:,} {kind}" for kind, n in Counter(c.kind for c in result.changes).items())
    screen.print(f"{_label(result.code_set)}: {counts or 'no changes'}", style="bold", soft_wrap=True)
    if result.changes:
        rows = table("Change", "System", Column("Code", no_wrap=True), "Display", "Why", "Proposal")
        for change in result.changes:
            code = change.code
            offers = (("add", change.proposed), ("review", change.to_review))
            proposal = "; ".join(
                verb if codes == (code,) else f"{verb} {_some(codes)}" for verb, codes in offers if codes
            )
            rows.add_row(
                change.kind, system_label(code.system), code.code, code.display, change.reason, proposal
            )
        screen.print(rows, "")
    if result.stale:
        screen.print(f"Retired, divided or unknown, but not by this release: {_some(result.stale)}")


def _some(codes: Sequence[Code], shown: int = 8) -> str:
    rest = f" and {len(codes) - shown:,} more" if len(codes) > shown else ""
    return ", ".join(code.code for code in codes[:shown]) + rest
