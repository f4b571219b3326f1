"""`clinvouch library`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators
from rich.table import Column

from clinvouch import valuesets
from clinvouch.cli.console import Output, TableOrJson, show_list, table
from clinvouch.cli.set_files import Layout
from clinvouch.terminology.systems import system_label
from clinvouch.valuesets.library import Library, LibraryEntry

app = App(name="library", help="Keep the prior value sets that drafts learn from.")
app.command("clinvouch.cli.library_pull:pull", name="pull", help="Download sets from VSAC.")


@app.command(name="import")
def import_(
    path: Path,
    /,
    *more: Path,
    system: str | None = None,
    layout: Layout = None,
    skip_incomplete: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Add value sets to the library: all of them, or none if any is faulty.

    Example: `clinvouch library import heart-failure.json our-sets/`

    Parameters
    ----------
    path
        A file, folder or archive, in any format that `valueset convert` reads.
    more
        Others to import with it.
    system
        The system of codes for which a file names none.
    skip_incomplete
        Leave out, with a notice, each set that is truncated or cannot be expanded.
    """
    change = valuesets.import_sets(path, *more, system=system, layout=layout, skip_incomplete=skip_incomplete)
    print(f"{change.added:,} added, {change.replaced:,} replaced, {change.unchanged:,} already there.")


@app.command(name="list")
def list_(*, format: TableOrJson = "table", output: Output = None) -> None:
    """List the library's sets.

    Example: `clinvouch library list --format json`
    """
    _show(
        Library().entries(), format, output, "The library is empty. Add sets with `clinvouch library import`."
    )


@app.command
def search(
    text: str,
    /,
    *,
    limit: Annotated[int, Parameter(validator=validators.Number(gt=0))] = 20,
    format: TableOrJson = "table",
    output: Output = None,
) -> None:
    """Find sets by what their titles and members mean, best first.

    Example: `clinvouch library search "kidney disease"`

    Parameters
    ----------
    text
        A clinical idea, or a set's id.
    limit
        The most sets to show.
    """
    _show(
        valuesets.search_library(text, limit=limit), format, output, "No set in the library resembles that."
    )


@app.command
def remove(id: str, /, *more: str) -> None:
    """Take sets out of the library.

    Example: `clinvouch library remove heart-failure`

    Parameters
    ----------
    id
        As `library list` shows it.
    more
        Other ids.
    """
    Library().remove([id, *more])


def _show(entries: Sequence[LibraryEntry], format: str, output: Path | None, if_none: str) -> None:
    rows = table("Id", "Title", Column("Codes", justify="right"), "Systems", "Publisher")
    for entry in entries:
        systems = ", ".join(map(system_label, entry.systems))
        rows.add_row(entry.id, entry.title, f"{entry.size:,}", systems, entry.publisher)
    show_list(entries, rows, format, output, if_none)
