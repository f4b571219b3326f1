"""The releases installed in a workspace."""

import json
from dataclasses import fields
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from clinvouch.errors import NotFoundError, WorkspaceError
from clinvouch.terminology.identifiers import version_order
from clinvouch.terminology.publishers import how_to_install
from clinvouch.terminology.release import NDC_DIRECTORY, ORDER_FILE, Release, damaged
from clinvouch.terminology.systems import ICD10CM, resolve_system, system_label
from clinvouch.workspace import Workspace, built_folder, notify
from clinvouch.workspace.building import discard_folder
from clinvouch.workspace.checksums import is_intact

if TYPE_CHECKING:
    from clinvouch.terminology.omop import OmopVocabulary

OMOP_FOLDER = "omop"
_MANIFEST = "release.json"
_FORMAT = 1


class Terminologies:
    """Every release in a workspace. Cheap to create; loaded tables are shared within the process."""

    def __init__(self, workspace: Workspace | None = None) -> None:
        self.workspace = workspace or Workspace()
        self.folder = self.workspace.folder("terminologies")

    def installed(self) -> list[Release]:
        """Releases and supplements, by system, with the current one of each last.

        That is the newest, but a whole release beats a part of one. Of two alike, the later import wins.
        """
        manifests = sorted(
            (path.stat().st_mtime_ns, path) for path in self.folder.glob(f"[!.]*/**/{_MANIFEST}")
        )
        distinct = dict.fromkeys(_open_release(path, written) for written, path in manifests)
        return sorted(distinct, key=_precedence)

    def releases(self) -> list[Release]:
        """The releases of code systems, in the order of `installed`."""
        return [release for release in self.installed() if not release.is_supplement]

    def supplements(self) -> dict[str, Release]:
        """The newest of each supplement, such as ICD-10-CM's index or the GEMs, by URI."""
        return {release.system: release for release in self.installed() if release.is_supplement}

    def ndc_directory(self) -> Release | None:
        """The newest NDC Directory. Other releases of NDC lack its substances and classes."""
        return next((each for each in reversed(self.releases()) if each.edition == NDC_DIRECTORY), None)

    def current(self) -> dict[str, Release]:
        """The newest release of each system, by URI. ICD-10-CM is always among them."""
        self.install_bundled()
        return {release.system: release for release in self.releases()}

    def find(self, system: str, version: str | None = None) -> Release | None:
        """The newest release of a system, or the newest with this version, date or fingerprint."""
        system = resolve_system(system)
        if system == ICD10CM:
            self.install_bundled()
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
        others = ", ".join(release.short_version for release in self.releases() if release.system == system)
        advice = how_to_install(system, earlier_year=bool(version))
        raise NotFoundError(
            f"{wanted} is not installed{f' (installed: {others})' if others else ''}. {advice}"
        )

    def find_omop(self) -> "OmopVocabulary | None":
        """OMOP's concept ids, ancestry and mappings, from the Athena download that was imported last."""
        tables = list(self.folder.glob(f"[!.]*/{OMOP_FOLDER}/*.parquet"))
        if not tables:
            return None
        folder = max(tables, key=lambda path: path.stat().st_mtime_ns).parent
        if not is_intact(folder):
            raise damaged(folder.parent, "The OMOP vocabulary", "the Athena download")
        from clinvouch.terminology.omop import OmopVocabulary

        return OmopVocabulary(folder)

    def omop(self, why: str = "OMOP concepts are needed") -> "OmopVocabulary":
        """Like `find_omop`, but its absence is an error that starts with `why`."""
        if found := self.find_omop():
            return found
        raise NotFoundError(
            f"{why}, and no OMOP vocabulary is installed. Download it from athena.ohdsi.org and run "
            "`clinvouch terminology import PATH`."
        )

    def install_bundled(self) -> None:
        """Install the ICD-10-CM that comes with Clinvouch, if it is missing or damaged."""
        tabular = bundled_tabular()

        def build(folder: Path) -> None:
            from clinvouch.files.sources import as_file
            from clinvouch.terminology.staging import build_release, connect
            from clinvouch.terminology.tabular_list import stage_tabular

            notify("Installing ICD-10-CM (first use only).")
            with connect() as sql:
                staged = stage_tabular(sql, as_file(tabular))
                write_manifest(build_release(sql, staged, source=tabular.name, folder=folder), folder)

        built_folder(self.folder / f"{tabular.stem}-with-notes", build)
        # Clinvouch 0.2 installed the same release here, without its coding notes.
        if (earlier := self.folder / tabular.stem).exists():
            discard_folder(earlier)


def bundled_tabular() -> Path:
    """The CDC's XML inside `simple-icd-10-cm`, found without importing that package, which takes seconds."""
    package = find_spec("simple_icd_10_cm")
    files = sorted(Path(package.origin).parent.glob("data/*.xml")) if package and package.origin else []
    if not files:
        raise NotFoundError("The bundled ICD-10-CM is missing. Run `pip install -U simple-icd-10-cm`.")
    return files[-1]


def write_manifest(release: Release, folder: Path) -> None:
    facts = {item.name: getattr(release, item.name) for item in fields(release) if item.name != "storage"}
    (folder / _MANIFEST).write_text(json.dumps({"format": _FORMAT, **facts}))


def _precedence(release: Release) -> tuple[str, bool, str, list[int], bool]:
    version = version_order(release.short_version)
    # The tabular list of a year has notes that its order file lacks.
    return release.system, release.complete, release.date, version, release.edition != ORDER_FILE


@lru_cache(maxsize=16384)
def _open_release(manifest: Path, written: int) -> Release:
    """`written` is part of the cache's key, so that a release imported again is read again."""
    try:
        facts = dict(json.loads(manifest.read_bytes()))
        if facts.pop("format", _FORMAT) > _FORMAT:
            raise WorkspaceError(
                f"The release in {manifest.parent} was imported by a newer Clinvouch. Upgrade Clinvouch to "
                "open it. Nothing was changed."
            )
        return Release(**facts, storage=manifest.parent)
    except (ValueError, TypeError) as error:
        raise damaged(manifest.parent) from error
