"""Installing and removing releases. An import takes effect whole or not at all."""

import datetime
import secrets
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb
from filelock import FileLock

from clinvouch.errors import InputError, NotFoundError, WorkspaceError
from clinvouch.files.archives import is_archive, open_archive
from clinvouch.files.sources import File
from clinvouch.terminology import tabular_list
from clinvouch.terminology.importers import (
    athena,
    code_system,
    cvx,
    gems,
    hcpcs,
    icd9cm,
    icd10cm_index,
    loinc,
    ndc,
    order_files,
    rxnorm,
    snomed,
)
from clinvouch.terminology.release import Release
from clinvouch.terminology.staging import Sql, Staged, build_release, connect
from clinvouch.terminology.store import OMOP_FOLDER, Terminologies, write_manifest
from clinvouch.workspace import Workspace, notify
from clinvouch.workspace.building import scratch_folder
from clinvouch.workspace.checksums import seal

_IMPORTERS = (
    tabular_list,
    icd10cm_index,
    order_files,
    icd9cm,
    gems,
    hcpcs,
    cvx,
    rxnorm,
    ndc,
    snomed,
    loinc,
    code_system,
)


def import_terminology(
    path: str | Path, *, date: datetime.date | None = None, workspace: Workspace | None = None
) -> list[Release]:
    """Install every release in a download: a zip, a folder or one file. Importing it again changes nothing.

    `date` says when it took effect, where its files do not.
    """
    terminologies, path = Terminologies(workspace), Path(path).expanduser()
    with _scratch(terminologies) as scratch:
        builder = _Builder(terminologies.installed(), scratch)
        builder.read(path, date)
        builder.complete_icd9cm()
        if not builder.found:
            raise InputError(
                f"{path} holds no terminology. Expected a download of ICD-10-CM, ICD-10-PCS, ICD-9-CM, the "
                "GEMs, HCPCS, CVX, RxNorm, the NDC Directory, SNOMED CT, LOINC or Athena, with its files "
                "named as they came, or a FHIR CodeSystem with concepts. For value sets, use `clinvouch "
                "library import`."
            )
        if not builder.new:
            notify(f"{path} is already installed.")
        else:
            builder.folder.rename(terminologies.folder / secrets.token_hex(8))
    return [release for release in terminologies.installed() if release.fingerprint in builder.found]


def remove_terminology(name: str, *, workspace: Workspace | None = None) -> list[Release]:
    """Remove the release with this fingerprint, or all that came from the download of this name."""
    terminologies = Terminologies(workspace)
    with _scratch(terminologies) as scratch:
        doomed = [
            release for release in terminologies.installed() if name in (release.fingerprint, release.source)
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


class _Builder:
    """Builds, in a scratch folder, the releases of one download that are not yet installed."""

    def __init__(self, installed: Sequence[Release], scratch: Path) -> None:
        self.folder, self._spill = scratch / "built", scratch / "spill"
        self.folder.mkdir()
        self._known = {release.fingerprint: release for release in installed}
        self.found: set[str] = set()
        """The fingerprints of all that the download holds."""
        self.new: set[str] = set()

    def read(self, path: Path, date: datetime.date | None) -> None:
        with closing(_downloads(path)) as downloads:
            for files in downloads:
                with connect(spill=self._spill) as sql:
                    for staged in _stage(sql, files, self.folder / OMOP_FOLDER):
                        if date:
                            staged = replace(staged, date=str(date), version=staged.version or str(date))
                        self._build(sql, staged, path.resolve().name)
        if (self.folder / OMOP_FOLDER).exists():
            seal(self.folder / OMOP_FOLDER)

    def complete_icd9cm(self) -> None:
        """Its codes and its tabular list come from two publishers, and are joined once both are here."""
        if not (parts := icd9cm.parts_to_join(list(self._known.values()), self.found)):
            return
        descriptions, tabular = parts
        with connect() as sql:
            self._build(sql, icd9cm.stage_joined(sql, descriptions, tabular), descriptions.source)
        self.found.discard(descriptions.fingerprint)
        if descriptions.fingerprint in self.new:
            self.new.remove(descriptions.fingerprint)
            shutil.rmtree(self.folder / descriptions.fingerprint)

    def _build(self, sql: Sql, staged: Staged, source: str) -> None:
        self.found.add(staged.fingerprint)
        if staged.fingerprint in self._known:
            return
        folder = self.folder / staged.fingerprint
        folder.mkdir()
        self._known[staged.fingerprint] = build_release(sql, staged, source=source, folder=folder)
        write_manifest(self._known[staged.fingerprint], folder)
        seal(folder)
        self.new.add(staged.fingerprint)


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
    for importer in _IMPORTERS:
        yield from importer.stage(sql, files)
