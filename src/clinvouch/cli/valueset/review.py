"""The commands of `clinvouch valueset` that work on the sets under review."""

import getpass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from rich.table import Column

from clinvouch import valuesets
from clinvouch.cli.console import Output, TableOrJson, console, open_output, print_json, show_list, table
from clinvouch.cli.exports import format_of, open_export
from clinvouch.terminology.formats.writing import FormatName
from clinvouch.workspace import notify

Reviewer = Annotated[str | None, Parameter(help="Your name, for the history. By default, your login name.")]


def list(
    text: str = "", /, *, archived: bool = False, format: TableOrJson = "table", output: Output = None
) -> None:
    """List the sets under review, and their published versions.

    Example: `clinvouch valueset list`

    Parameters
    ----------
    text
        Only the sets whose title or id has these words.
    archived
        List the archived sets instead.
    """
    words = text.casefold().split()
    summaries = [
        each
        for each in valuesets.Reviews().summaries()
        if each.archived == archived and all(word in f"{each.title} {each.id}".casefold() for word in words)
    ]
    counts = (Column(name, justify="right") for name in ("Included", "To review", "Conflicts"))
    rows = table("Id", "Title", *counts, "Published", "Last change")
    for each in summaries:
        changed = ", changed since" if each.changed else ""
        published = f"version {each.version}{changed}" if each.version else "no"
        figures = (f"{number:,}" for number in (each.included, each.pending, each.conflicts))
        rows.add_row(each.id, each.title, *figures, published, f"{each.time[:10]} {each.reviewer}")
        for name, count in each.overruled.items():
            notify(f"{each.id}: verdicts of {name} that another reviewer has reversed: {count:,}.")
    advice = "No set is listed. Start one in `clinvouch serve`, or with `clinvouch valueset apply SHEET`."
    show_list(summaries, rows, format, output, advice)


def export(
    id: str,
    /,
    *,
    number: Annotated[int | Literal["draft"] | None, Parameter(name="--at")] = None,
    format: FormatName | None = None,
    output: Output = None,
) -> None:
    """Write a published version of a set, or its draft.

    Example: `clinvouch valueset export heart-failure --at draft --output review.xlsx`

    Parameters
    ----------
    id
        The set, as `valueset list` names it.
    number
        A version number, or draft for the set as it stands. By default, the latest version if there is one.
    format
        By default, that of the --output file's suffix, else CSV.
    """
    reviews = valuesets.Reviews()
    which = len(reviews.versions(id)) or "draft" if number is None else number
    named = format or format_of(output)
    format = "csv" if named == "table" else named
    with open_export(output, format) as target:
        valuesets.export_review(reviews, id, which, format, target)
    notify(
        f"Exported the unsigned draft of {id}." if which == "draft" else f"Exported version {which} of {id}."
    )


def apply(file: Path, /, *, to: str | None = None, reviewer: Reviewer = None) -> None:
    """Record the decisions and comments on an edited review sheet.

    Example: `clinvouch valueset apply review.xlsx --reviewer "A. Reviewer"`

    Parameters
    ----------
    file
        A sheet from `valueset export` or `valueset draft`, or any list with code and decision columns.
    to
        The set to apply it to. By default, the one that the sheet names, which is started if it is new.
    """
    for done in valuesets.apply_sheet(
        valuesets.Reviews(), file, reviewer=reviewer or getpass.getuser(), set_id=to
    ):
        settle = f" Conflicts to settle before publishing: {done.conflicts:,}." if done.conflicts else ""
        print(f"{done.id}. Decisions recorded: {done.decisions:,}. Comments: {done.comments:,}.{settle}")


def rename(id: str, title: str, /, *, reviewer: Reviewer = None) -> None:
    """Change a set's title. Its id and its codes stay as they are.

    Example: `clinvouch valueset rename hypertension "HTN registry 2027"`

    Parameters
    ----------
    id
        The set, as `valueset list` names it.
    title
        The new title.
    """
    reviews = valuesets.Reviews()
    reviews.rename(id, title, reviewer=reviewer or getpass.getuser())
    print(f"{id} is now called {reviews.read(id).header.title!r}.")


def undo(id: str, /, *, reviewer: Reviewer = None) -> None:
    """Withdraw your last decision, answer, sheet, new draft or renaming in a set.

    Example: `clinvouch valueset undo heart-failure`

    Parameters
    ----------
    id
        The set, as `valueset list` names it.
    """
    print(valuesets.Reviews().undo(id, reviewer=reviewer or getpass.getuser()))


def publish(
    id: str,
    /,
    *,
    reviewer: Reviewer = None,
    note: str = "",
    accept_pending: Annotated[bool, Parameter(negative=())] = False,
    format: TableOrJson = "table",
) -> None:
    """Sign a set's included codes as its next version, and add it to the library.

    Example: `clinvouch valueset publish heart-failure --reviewer "A. Reviewer"`

    Parameters
    ----------
    id
        The set, as `valueset list` names it.
    note
        What changed, and why.
    accept_pending
        Publish although codes are still to review: undecided codes stay out, and suspect members stay in.
    """
    version = valuesets.Reviews().publish(
        id, reviewer=reviewer or getpass.getuser(), note=note, accept_pending=accept_pending
    )
    with open_output(None) as out:
        if format == "json":
            print_json(out, version)
        else:
            signed = f"signed by {version.reviewer} at {version.time}"
            console(out).print(f"{id} version {version.number}, {signed}. Codes: {version.size:,}.")


def history(id: str, /, *, format: TableOrJson = "table", output: Output = None) -> None:
    """Show who did what to a set, newest first.

    Example: `clinvouch valueset history heart-failure`

    Parameters
    ----------
    id
        The set, as `valueset list` names it.
    """
    entries = valuesets.Reviews().history(id)
    revision = Column("Revision", justify="right")
    rows = table(revision, "Time", "Reviewer", "Action", "Verdicts", "First codes", "Note")
    for each in entries:
        verdicts = ", ".join(f"{verdict} {count:,}" for verdict, count in each.verdicts.items())
        codes = " ".join(each.codes)
        scope = f"Scope: {each.scope}" if each.scope else ""
        note = f"{each.note} {each.answer or ''}" if each.title is None else f"Title: {each.title}. {scope}"
        rows.add_row(str(each.revision), each.time, each.reviewer, each.action, verdicts, codes, note)
    show_list(entries, rows, format, output)
