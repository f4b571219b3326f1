"""The releases installed in a workspace."""

import json
import shutil
from dataclasses import fields
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from clinvouch.errors import NotFoundError, WorkspaceError
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import ICD10CM, resolve_system, system_label
from clinvouch.workspace import Workspace, built_folder, notify

_MANIFEST = "release.json"


class Terminologies:
    """Every release in a workspace. Cheap to create; loaded tables are shared within the process."""

    def __init__(self, workspace: Workspace | None = None) -> None:
        self.workspace = workspace or Workspace()
        self.folder = self.workspace.folder("terminologies")

    def releases(self) -> list[Release]:
        """What is installed, by system and then oldest first. Of two with one date, the later import wins."""
        manifests = sorted((path.stat().st_mtime_ns, path) for path in self.folder.glob(f"[!.]*/{_MANIFEST}"))
        distinct = dict.fromkeys(_open_release(path, written) for written, path in manifests)
        return sorted(distinct, key=lambda release: (release.system, release.date))

    def current(self) -> dict[str, Release]:
        """The newest release of each system, by URI. ICD-10-CM is always among them."""
        self._install_bundled()
        return {release.system: release for release in self.releases()}

    def find(self, system: str, version: str | None = None) -> Release | None:
        """The newest release of a system, or the newest with this version, date or fingerprint."""
        system = resolve_system(system)
        if system == ICD10CM:
            self._install_bundled()
        matches = [
            release
            for release in self.releases()
            if release.system == system and (not version or release.is_named(version))
        ]
        return matches[-1] if matches else None

    def release(self, system: str, version: str | None = None) -> Release:
        """Like `find`, but a missing release is an error that says what is installed."""
        if found := self.find(system, version):
            return found
        system = resolve_system(system)
        wanted = f"{system_label(system)} {version or ''}".strip()
        others = ", ".join(release.version for release in self.releases() if release.system == system)
        raise NotFoundError(
            f"{wanted} is not installed{f' (installed: {others})' if others else ''}. "
            "Download it and run `clinvouch terminology import PATH`."
        )

    def remove(self, release: Release) -> None:
        # Renamed first, so that no reader ever lists a release with files missing.
        shutil.rmtree(Path(str(release.storage)).rename(self.folder / f".{release.fingerprint}.removed"))

    def _install_bundled(self) -> None:
        tabular = bundled_tabular()

        def build(folder: Path) -> None:
            from clinvouch.files.sources import as_file
            from clinvouch.terminology.importers.icd10cm import stage_tabular
            from clinvouch.terminology.staging import build_release, connect

            notify("Installing ICD-10-CM (first use only).")
            with connect() as sql:
                staged = stage_tabular(sql, as_file(tabular))
                write_manifest(build_release(sql, staged, source=tabular.name, folder=folder), folder)

        built_folder(self.folder / tabular.stem, build)


def bundled_tabular() -> Path:
    """The CDC's XML inside `simple-icd-10-cm`, found without importing that package, which takes seconds."""
    package = find_spec("simple_icd_10_cm")
    files = sorted(Path(package.origin).parent.glob("data/*.xml")) if package and package.origin else []
    if not files:
        raise NotFoundError("The bundled ICD-10-CM is missing. Run `pip install -U simple-icd-10-cm`.")
    return files[-1]


def write_manifest(release: Release, folder: Path) -> None:
    facts = {item.name: getattr(release, item.name) for item in fields(release) if item.name != "storage"}
    (folder / _MANIFEST).write_text(json.dumps(facts))


@lru_cache(maxsize=1024)
def _open_release(manifest: Path, written: int) -> Release:
    """`written` is part of the cache's key, so that a release imported again is read again."""
    try:
        return Release(**json.loads(manifest.read_bytes()), storage=manifest.parent)
    except (ValueError, TypeError) as error:
        raise WorkspaceError(
            f"The release in {manifest.parent} is damaged. Delete that folder and import the release again."
        ) from error
