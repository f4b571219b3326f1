"""Installing and removing releases. An import takes effect whole or not at all."""

import datetime
import secrets
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb
from filelock import FileLock

from clinvouch.errors import InputError, NotFoundError, WorkspaceError
from clinvouch.files.archives import is_archive, open_archive
from clinvouch.files.sources import File
from clinvouch.terminology.importers import athena, code_system, icd10cm, loinc, rxnorm, snomed
from clinvouch.terminology.release import Release
from clinvouch.terminology.staging import Sql, Staged, build_release, connect
from clinvouch.terminology.store import OMOP_FOLDER, Terminologies, write_manifest
from clinvouch.workspace import Workspace, notify
from clinvouch.workspace.building import scratch_folder
from clinvouch.workspace.checksums import seal


def import_terminology(
    path: str | Path, *, date: datetime.date | None = None, workspace: Workspace | None = None
) -> list[Release]:
    """Install every release in a download: a zip, a folder or one file. Importing it again changes nothing.

    `date` says when it took effect, where its files do not.
    """
    terminologies, path = Terminologies(workspace), Path(path).expanduser()
    with _scratch(terminologies) as scratch:
        installed = {release.fingerprint for release in terminologies.releases()}
        fingerprints = _build(path, date, installed, scratch)
        if not fingerprints:
            raise InputError(
                f"{path} holds no terminology. Expected ICD-10-CM's tabular XML, RxNorm's RXNCONSO.RRF, "
                "SNOMED CT's RF2 files, LOINC's Loinc.csv, Athena's CONCEPT.csv or a FHIR CodeSystem with "
                "concepts. For value sets, use `clinvouch library import`."
            )
        if fingerprints <= installed:
            notify(f"{path} is already installed.")
        else:
            (scratch / "built").rename(terminologies.folder / secrets.token_hex(8))
    return [release for release in terminologies.releases() if release.fingerprint in fingerprints]


def remove_terminology(name: str, *, workspace: Workspace | None = None) -> list[Release]:
    """Remove the release with this fingerprint, or all that came from the download of this name."""
    terminologies = Terminologies(workspace)
    with _scratch(terminologies) as scratch:
        doomed = [
            release for release in terminologies.releases() if name in (release.fingerprint, release.source)
        ]
        folders = [Path(str(release.storage)) for release in doomed]
        if not doomed:
            raise NotFoundError(
                f"No release has the fingerprint or source {name!r}. See `clinvouch terminology list`."
            )
        if any(folder.parent == terminologies.folder for folder in folders):
            raise InputError(
                "The bundled ICD-10-CM cannot be removed. A newer release takes its place once imported."
            )
        # Moved before they are deleted, so that no reader ever lists a release with files missing.
        for folder in folders:
            folder.rename(scratch / folder.name)
            if all(other.name == OMOP_FOLDER for other in folder.parent.iterdir()):
                folder.parent.rename(scratch / folder.parent.name)
    return doomed


@contextmanager
def _scratch(terminologies: Terminologies) -> Iterator[Path]:
    """A hidden folder for one writer at a time, who also clears up after any that was killed."""
    folder = terminologies.folder
    with FileLock(folder / ".scratch.lock"), scratch_folder(folder / ".scratch") as scratch:
        try:
            yield scratch
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            raise WorkspaceError(
                f"The import ran out of room ({str(error).splitlines()[0]}). Free some disk space in "
                f"{folder} and try again. Nothing was installed."
            ) from error


def _build(path: Path, date: datetime.date | None, installed: set[str], scratch: Path) -> set[str]:
    """Build the releases that are not installed, and return the fingerprints of all that were found."""
    found: set[str] = set()
    built, source = scratch / "built", path.resolve().name
    built.mkdir()
    with closing(_downloads(path)) as downloads:
        for files in downloads:
            with connect(spill=scratch / "spill") as sql:
                for staged in _stage(sql, files, built / OMOP_FOLDER):
                    if date:
                        staged = replace(staged, date=str(date), version=staged.version or str(date))
                    if staged.fingerprint not in installed and staged.fingerprint not in found:
                        folder = built / staged.fingerprint
                        folder.mkdir()
                        write_manifest(build_release(sql, staged, source=source, folder=folder), folder)
                        seal(folder)
                    found.add(staged.fingerprint)
    if (built / OMOP_FOLDER).exists():
        seal(built / OMOP_FOLDER)
    return found


def _downloads(path: Path) -> Generator[list[File], None, None]:
    """The files at `path`, then those of each archive among them that has not been unpacked there."""
    with open_archive(path) as files:
        yield files
        names = {file.basename for file in files}
        for archive in filter(is_archive, files):
            with open_archive(archive) as members:
                if names.issuperset(member.basename for member in members):
                    notify(f"Passed over {archive}, since its files lie unpacked beside it.")
                else:
                    yield members


def _stage(sql: Sql, files: Sequence[File], omop_folder: Path) -> Iterator[Staged]:
    yield from athena.stage(sql, files, omop_folder)
    for stage in (icd10cm.stage, rxnorm.stage, snomed.stage, loinc.stage, code_system.stage):
        yield from stage(sql, files)
