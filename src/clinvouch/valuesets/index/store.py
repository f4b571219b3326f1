"""Finding, building and retiring index folders. A folder is named by everything that went into it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.resources import files
from pathlib import Path

from clinvouch.search.embedder import Embedder, load_embedder
from clinvouch.search.vectors import embed_once
from clinvouch.terminology import systems
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.valuesets.index import arrays
from clinvouch.valuesets.index.catalog import Catalog
from clinvouch.valuesets.index.priors import Priors
from clinvouch.valuesets.library import Library, revision_of
from clinvouch.workspace import Workspace, built_folder, notify
from clinvouch.workspace.building import discard_folder
from clinvouch.workspace.checksums import sealed_at

_LARGEST_RELEASE = 2_000_000
_NOT_FOR_VALUE_SETS = (systems.NDC, systems.omop_system(""))
"""Package codes and OMOP's own vocabularies are most of an Athena download, and would take hours to embed."""

_FORMAT = 3
"""Raised whenever the same inputs would give other arrays."""
_FOLDERS_KEPT = 3


@dataclass(frozen=True, eq=False)
class Index:
    catalog: Catalog
    priors: Priors
    embedder: Embedder
    releases: tuple[Release, ...]
    library_revision: str
    workspace: Workspace
    folder: Path

    def __reduce__(self) -> tuple[object, ...]:
        # Another process maps the same files rather than receive a copy of them.
        return _load, (
            self.workspace.root,
            self.folder,
            sealed_at(self.folder),
            self.embedder.name,
            self.releases,
            self.library_revision,
        )


def open_index(workspace: Workspace, sets: Sequence[CodeSet] | None = None) -> Index:
    """The index over the current releases and `sets`, by default the library. Built if there is none."""
    if sets is not None:
        return _open(workspace, revision_of(sets), lambda: sets)
    library = Library(workspace)
    while True:
        try:
            return _open(workspace, revision := library.revision(), partial(_sets_at, library, revision))
        except _LibraryChangedError:
            continue


class _LibraryChangedError(Exception):
    """Another command wrote to the library while its index was about to be built."""


def _sets_at(library: Library, revision: str) -> Sequence[CodeSet]:
    sets = list(library.sets())
    if library.revision() != revision:
        raise _LibraryChangedError
    return sets


def _open(workspace: Workspace, revision: str, read_sets: Callable[[], Sequence[CodeSet]]) -> Index:
    embedder = load_embedder(workspace)
    installed = Terminologies(workspace).current().values()
    releases = tuple(
        r for r in installed if r.size <= _LARGEST_RELEASE and not r.system.startswith(_NOT_FOR_VALUE_SETS)
    )
    inputs = [_FORMAT, _lexicon_digest(), embedder.fingerprint, revision, *(r.fingerprint for r in releases)]
    folder = workspace.folder("indexes", "drafting") / hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]

    def build(scratch: Path) -> None:
        from clinvouch.valuesets.index.build_catalog import build_catalog
        from clinvouch.valuesets.index.build_priors import build_priors

        sets = sorted(read_sets(), key=lambda code_set: code_set.id)
        sources = [*map(str, releases), *[f"{len(sets):,} library sets"] * bool(sets)]
        notify(f"Indexing {', '.join(sources)}. This is done once, and resumes if it is interrupted.")
        if skipped := [str(release) for release in installed if release not in releases]:
            notify(f"Drafts do not search {', '.join(skipped)}.")
        embed = partial(embed_once, workspace, embedder)
        catalog = build_catalog({release.system: release for release in releases}, sets, embed)
        arrays.save(catalog, scratch, "catalog.")
        arrays.save(build_priors(catalog, sets, embed), scratch, "priors.")
        _retire_old_folders(folder.parent)

    built_folder(folder, build)
    return _load(workspace.root, folder, sealed_at(folder), embedder.name, releases, revision)


@lru_cache(maxsize=_FOLDERS_KEPT)
def _load(
    root: Path, folder: Path, sealed: int, embedder: str, releases: tuple[Release, ...], revision: str
) -> Index:
    """`sealed` is part of the cache's key, so that an index that was rebuilt is mapped again."""
    workspace = Workspace(root)
    catalog, priors = arrays.load(Catalog, folder, "catalog."), arrays.load(Priors, folder, "priors.")
    folder.touch()
    return Index(catalog, priors, load_embedder(workspace, embedder), releases, revision, workspace, folder)


def _retire_old_folders(parent: Path) -> None:
    by_last_use = sorted(parent.glob("[!.]*"), key=lambda folder: -folder.stat().st_mtime)
    for folder in by_last_use[_FOLDERS_KEPT - 1 :]:
        discard_folder(folder)


@lru_cache(maxsize=1)
def _lexicon_digest() -> str:
    lists = sorted(files("clinvouch.valuesets.wording").iterdir(), key=lambda file: file.name)
    return hashlib.sha256(b"".join(f.read_bytes() for f in lists if f.name.endswith(".txt"))).hexdigest()
