"""`clinvouch valueset audit`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators
from rich.console import Console
from rich.table import Column, Table

from clinvouch import terminology, valuesets
from clinvouch.cli.console import Output, console, open_output, print_json, table
from clinvouch.cli.set_files import Layout
from clinvouch.workspace import track

if TYPE_CHECKING:
    from clinvouch.valuesets import Audit
    from clinvouch.valuesets.auditing import Finding

_SHOWN = 20


def audit(
    file: Path,
    /,
    *,
    system: str | None = None,
    layout: Layout = None,
    limit: Annotated[int | None, Parameter(validator=validators.Number(gt=0))] = None,
    usage: Path | None = None,
    format: Literal["table", "json"] | None = None,
    output: Output = None,
) -> None:
    """Rank the codes that a set probably lacks, and name its invalid, retired or stray members.

    Example: `clinvouch valueset audit heart-failure.csv`

    Parameters
    ----------
    file
        One or more sets, in any format that `valueset convert` reads.
    system
        The system of codes for which the file names none.
    limit
        Suggest this many missing codes. By default, those that are likely.
    format
        A readable table, unless --output ends in .json or .jsonl.
    usage
        A MEDS folder or a table of codes and counts: show how many records each code covers.
    """
    sets = list(terminology.read_sets(file, system=system, layout=layout, find_set=valuesets.Library().find))
    counts = valuesets.read_usage(usage) if usage else None
    format = format or ("json" if output and output.suffix in (".json", ".jsonl") else "table")
    with open_output(output) as stream:
        for code_set in track(sets, "Auditing"):
            result = valuesets.audit(code_set, limit=limit, usage=counts)
            if format == "json":
                print_json(stream, result)
            else:
                _show(console(stream), result, limit or _SHOWN, counted=counts is not None)


def _show(screen: Console, result: Audit, shown: int, *, counted: bool) -> None:
    def listed(
        title: str, findings: Sequence[Finding], column: Column, cell: Callable[[Finding], str]
    ) -> Table:
        records = [Column("Records", justify="right")] if counted else []
        rows = table(Column("Code", no_wrap=True), "Display", column, *records, "Why", title=title)
        for each in findings:
            count = [f"{each.records:,}"] if counted else []
            rows.add_row(each.code, each.display, cell(each), *count, each.reason)
        return rows

    screen.print(result.title, style="bold")
    for line in result.reading.lines if result.reading else ():
        screen.print(line)
    suspect = listed("Suspect members", result.suspect, Column("Problem"), lambda each: each.problem)
    screen.print(suspect if result.suspect else "No member is suspect.", "")
    if result.missing:
        score = Column("Score", justify="right")
        cut = f" ({shown} of {len(result.missing):,}; --limit shows more)" * (len(result.missing) > shown)
        title = f"Perhaps missing, best first{cut}"
        screen.print(listed(title, result.missing[:shown], score, lambda each: f"{each.score:.2f}"), "")
    else:
        screen.print("No code is likely to be missing.")
    for notice in result.notices:
        screen.print(notice, style="yellow")
