"""Seeing to it that a signed version reaches the library, although they are two databases.

Publishing leaves a note before it signs, and opening the library acts on the notes that it finds. So a
version is in the library before anything can read it there, wherever its publisher was killed.
"""

from collections.abc import Callable
from contextlib import suppress

from clinvouch.errors import WorkspaceError
from clinvouch.terminology.codes import CodeSet
from clinvouch.valuesets.review.history import read_members, read_versions
from clinvouch.valuesets.review.records import Version
from clinvouch.valuesets.review.schema import MIGRATIONS
from clinvouch.workspace import Workspace

_FOLDER = "publishing"


def announce(workspace: Workspace, version: Version) -> None:
    (workspace.folder(_FOLDER) / f"{version.id}.{version.number}").touch()


def hand_over(workspace: Workspace, add: Callable[[list[CodeSet]], object]) -> None:
    """A note whose version is not there yet is left: its signature may be on the way."""
    for note in sorted((workspace.root / _FOLDER).glob("*.*")):
        with workspace.database("reviews", MIGRATIONS).reading() as sql:
            signed = [
                version.code_set(read_members(sql, version.id, version.number))
                for version in read_versions(sql, note.stem)
                if note.suffix == f".{version.number}"
            ]
        if signed:
            # A library that cannot be written to can still be read, and the note stays for a later try.
            with suppress(WorkspaceError):
                add(signed)
                note.unlink(missing_ok=True)
