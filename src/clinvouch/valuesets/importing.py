"""Adding files of value sets to the library."""

from pathlib import Path

from clinvouch.errors import InputError
from clinvouch.terminology.formats import ListLayout, read_sets
from clinvouch.valuesets.index.store import open_index, unsearched
from clinvouch.valuesets.library import Library, LibraryChange, Snapshot, is_earlier, latest_versions
from clinvouch.workspace import Workspace, track


def import_sets(
    path: str | Path,
    *more: str | Path,
    system: str | None = None,
    layout: ListLayout | None = None,
    skip_incomplete: bool = False,
    workspace: Workspace | None = None,
) -> LibraryChange:
    """Add every set in these files, or none of them.

    The index is built before the library changes. Drafts carry on as before if that is interrupted.
    """
    workspace = workspace or Workspace()
    library = Library(workspace)
    paths = map(Path, (path, *more))
    found = read_sets(
        *paths,
        system=system,
        layout=layout,
        skip_incomplete=skip_incomplete,
        find_set=library.find,
        workspace=workspace,
    )
    incoming = latest_versions(code_set.marked() for code_set in track(found, "Reading sets"))
    if not incoming:
        raise InputError("No value set was found, so nothing was imported. Check the path and the format.")
    versions = {entry.id: entry.version for entry in library.entries(s.id for s in incoming)}
    newer = Snapshot.of(s for s in incoming if not is_earlier(s.version, versions.get(s.id, "")))
    open_index(workspace, library.snapshot() | newer, without=unsearched())
    return library.add(incoming)
