"""Downloading the open vocabularies from their publishers, and installing them."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from clinvouch.errors import InputError, NotFoundError, ServiceError
from clinvouch.files.web_service import WebService
from clinvouch.terminology.importing import import_terminology
from clinvouch.terminology.publishers import Download, Edition, downloads
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.workspace import Workspace, notify

_REQUESTS_A_SECOND = 5


@dataclass(frozen=True, slots=True)
class Fetched:
    releases: tuple[Release, ...]
    """Those that are now installed, whether they were new or not."""
    failures: tuple[str, ...]
    """For each download that installed nothing, the cause and what to do."""


def fetch_terminologies(
    names: Iterable[str] = (), *, mirror: str = "", workspace: Workspace | None = None
) -> Fetched:
    """Download and install open vocabularies: by default all. One that fails does not stop the others.

    Under a `mirror`, the file at `https://HOST/PATH` is looked for at `MIRROR/HOST/PATH`.
    """
    wanted = downloads([names] if isinstance(names, str) else names, datetime.date.today())
    if mirror and not (urlsplit(mirror).scheme in ("http", "https") and urlsplit(mirror).netloc):
        raise InputError(
            f"The mirror {mirror!r} is not a web address. For a folder, use `terminology import`."
        )
    terminologies = Terminologies(workspace)
    folder = terminologies.workspace.folder("downloads")
    releases: list[Release] = []
    failures = []
    with FileLock(folder / ".lock"):
        for download in wanted:
            try:
                releases += _fetch(download, mirror, folder, terminologies)
            except ServiceError as error:
                failures.append(
                    f"{download.label} was not installed. {error} Or download it from {download.page} "
                    "and run `clinvouch terminology import PATH`."
                )
    return Fetched(tuple(dict.fromkeys(releases)), tuple(failures))


def _fetch(download: Download, mirror: str, folder: Path, terminologies: Terminologies) -> list[Release]:
    for edition in download.editions:
        installed = [release for release in terminologies.installed() if release.source == edition.filename]
        if installed and download.is_fixed:
            return installed
        if not _download(edition, mirror, target := folder / edition.filename):
            continue
        if edition is not download.editions[0]:
            notify(
                f"{download.editions[0].filename} was not found, so {edition.filename} is taken. "
                f"See {download.page} for the newest."
            )
        notify(f"Installing {edition.filename}.")
        try:
            return import_terminology(target, workspace=terminologies.workspace)
        except InputError as error:
            cause = str(error).replace(f"{folder}/", "").split(". ")[0]
            raise ServiceError(f"{cause}. Run this command again.") from None
        finally:
            target.unlink()
    raise ServiceError("Its address has changed. Upgrade Clinvouch.")


def _download(edition: Edition, mirror: str, target: Path) -> bool:
    """Whether any of its addresses had the file."""
    for address in edition.addresses:
        url = urlsplit(f"{mirror.rstrip('/')}/{address.removeprefix('https://')}" if mirror else address)
        with WebService(url.netloc, f"{url.scheme}://{url.netloc}", per_second=_REQUESTS_A_SECOND) as service:
            try:
                service.download(url.path, target)
            except NotFoundError:
                continue
        return True
    return False
