"""`clinvouch valueset combine` and `appendix`: commands over several sets."""

from collections import Counter
from pathlib import Path
from typing import Literal

from clinvouch import valuesets
from clinvouch.cli.console import Output
from clinvouch.cli.exports import format_of, open_export
from clinvouch.cli.set_files import Layout
from clinvouch.cli.valueset.convert import put_sets
from clinvouch.errors import InputError
from clinvouch.terminology.combining import Operation, combine_sets
from clinvouch.terminology.formats.writing import FormatName, write_sets
from clinvouch.workspace import notify


def combine(
    operation: Operation,
    file: str,
    /,
    *more: str,
    title: str = "",
    system: str | None = None,
    layout: Layout = None,
    format: Literal["table"] | FormatName | None = None,
    output: Output = None,
) -> None:
    """Make one set from several: their union, their difference or their overlap.

    Example: `clinvouch valueset combine difference diabetes.csv gestational.csv -o cohort.csv`

    Parameters
    ----------
    operation
        The codes in any of the sets, in the first and no other, or in all of them.
    file
        A file, a set under review (ID, ID@2 or ID@draft) or a set in the library.
    more
        The others. A file of several sets counts as their union.
    title
        The title of the result.
    system
        The system of codes for which a file names none.
    format
        A readable table, unless --output ends in .jsonl, .json (FHIR), .csv, .xlsx, .cql or .sql.
    """
    format = format or format_of(output)
    operands = []
    for name in (file, *more):
        sets = [each.code_set for each in valuesets.find_lists(name, system=system, layout=layout)]
        operands.append(sets[0] if len(sets) == 1 else combine_sets("union", sets, title=Path(name).stem))
    result = combine_sets(operation, operands, title=title)
    sizes = ", ".join(f"{operand.title} ({len(operand.codes):,})" for operand in operands)
    notify(f"The {operation} of {sizes} has {len(result.codes):,} codes.")
    put_sets([result], format, output)


def appendix(
    *sets: str,
    title: str = "Code lists",
    usage: Path | None = None,
    system: str | None = None,
    layout: Layout = None,
    format: Literal["html"] | FormatName | None = None,
    output: Output = None,
) -> None:
    """Write a study's lists as one document, with their versions, releases, reviewers and overlaps.

    Example: `clinvouch valueset appendix heart-failure charlson.csv -o appendix.xlsx`

    Parameters
    ----------
    sets
        Files, sets under review (ID, ID@2 or ID@draft) or sets in the library. By default, all under review.
    title
        The title of the document.
    usage
        A MEDS folder or a table of codes and counts: show how many records each code covers.
    system
        The system of codes for which a file names none.
    format
        By default that of the --output file, else html. Formats other than html and xlsx hold only the sets.
    """
    named = format or ("html" if output and output.suffix.lower() in (".html", ".htm") else format_of(output))
    format = "html" if named == "table" else named
    lists = valuesets.find_lists(*sets, system=system, layout=layout)
    members = [each.code_set for each in lists]
    if repeated := [set_id for set_id, count in Counter(s.id for s in members).items() if count > 1]:
        raise InputError(
            f"Two lists have the id {repeated[0]!r}. Name each once, or rename one of the files."
        )
    if drafts := [each.code_set.id for each in lists if each.source == "review" and not each.signed]:
        notify(
            f"These are unsigned drafts: {', '.join(drafts)}. Sign them with `clinvouch valueset publish`."
        )
    with open_export(output, format) as target:
        if format == "html" or format == "xlsx":
            content = valuesets.build_appendix(
                lists, title=title, usage=valuesets.read_usage(usage) if usage else None
            )
            (valuesets.write_appendix_page if format == "html" else valuesets.write_appendix_workbook)(
                content, target
            )
        else:
            write_sets(members, format, target)
