"""`clinvouch valueset convert`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from rich.table import Column

from clinvouch.cli.console import Output, console, open_output, table
from clinvouch.cli.exports import format_of, open_export
from clinvouch.cli.set_files import Layout, in_library
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.writing import FormatName, write_sets
from clinvouch.terminology.systems import system_label


def convert(
    file: Path,
    /,
    *more: Path,
    format: Literal["table"] | FormatName | None = None,
    system: str | None = None,
    layout: Layout = None,
    skip_incomplete: Annotated[bool, Parameter(negative=())] = False,
    output: Output = None,
) -> None:
    """Read value sets in any supported format, and show them or write them in another.

    Example: `clinvouch valueset convert diabetes.csv --format fhir -o diabetes.json`

    Parameters
    ----------
    file
        A file, folder or archive of value sets.
    more
        Others to read with it, such as the parts of a grouper.
    format
        A readable table, unless --output ends in .jsonl, .json (FHIR), .csv, .xlsx, .cql or .sql.
    system
        The system of codes for which the file names none.
    skip_incomplete
        Leave out, with a notice, each set that is truncated or cannot be expanded.
    """
    from clinvouch.terminology.formats.reading import read_sets

    format = format or format_of(output)
    sets = list(
        read_sets(
            file, *more, system=system, layout=layout, skip_incomplete=skip_incomplete, find_set=in_library
        )
    )
    put_sets(sets, format, output)


def put_sets(sets: list[CodeSet], format: Literal["table"] | FormatName, output: Path | None) -> None:
    if format == "table":
        _show(sets, output)
    else:
        with open_export(output, format) as target:
            write_sets(sets, format, target)


def _show(sets: list[CodeSet], output: Path | None) -> None:
    with open_output(output) as stream:
        screen = console(stream)
        for code_set in sets:
            names = dict.fromkeys(filter(None, [code_set.title, code_set.id, code_set.version]))
            screen.print(
                f"{' | '.join(names)} | codes: {len(code_set.codes):,}", style="bold", soft_wrap=True
            )
            rows = table("System", Column("Code", no_wrap=True), "Display")
            rows.among_many = len(sets) > 1
            for code in code_set.codes:
                rows.add_row(system_label(code.system), code.code, code.display)
            screen.print(rows, "")
