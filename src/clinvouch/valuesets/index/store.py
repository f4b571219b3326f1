"""Finding, building and retiring index folders. A folder is named by everything that went into it."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.resources import files
from pathlib import Path

from clinvouch.search.embedder import Embedder, load_embedder
from clinvouch.search.vectors import embed_names
from clinvouch.terminology import systems
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.valuesets.index import arrays
from clinvouch.valuesets.index.catalog import Catalog
from clinvouch.valuesets.index.embedding import drafting_embedder
from clinvouch.valuesets.index.priors import Priors
from clinvouch.valuesets.library import Library, Snapshot
from clinvouch.workspace import Workspace, built_folder, notify
from clinvouch.workspace.building import discard_folder
from clinvouch.workspace.checksums import sealed_at

_LARGEST_RELEASE = 2_000_000
_NOT_FOR_VALUE_SETS = (systems.NDC, systems.omop_system(""))
"""These are most of an Athena download. NDCs are reached through their drugs, and no draft wants OMOP's."""

BY_KIND = frozenset({systems.CVX, systems.HCPCS, systems.ICD9CM, systems.ICD10PCS, systems.RXNORM})
"""The open vocabularies of drugs, procedures and old codes, which are searched only when one is wanted."""

_FORMAT = 10
"""Raised whenever the same inputs would give other arrays."""
_FOLDERS_KEPT = 5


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


def open_index(
    workspace: Workspace, sets: Sequence[CodeSet] | Snapshot | None = None, *, without: Collection[str] = ()
) -> Index:
    """The index over the current releases and `sets`, by default the library. Built if there is none.

    The releases of the systems in `without` are left out.
    """
    if sets is not None:
        snapshot = sets if isinstance(sets, Snapshot) else Snapshot.of(sets)
        return _open(workspace, without, snapshot.revision, lambda: snapshot)
    library = Library(workspace)
    while True:
        revision = library.revision()
        with suppress(_LibraryChangedError):
            return _open(workspace, without, revision, partial(_snapshot_at, library, revision))


def unsearched(wanted: Iterable[str] = ()) -> frozenset[str]:
    """The systems to leave out of an index for `wanted`, so that installing them changes no other draft."""
    return BY_KIND if BY_KIND.isdisjoint(wanted) else frozenset()


class _LibraryChangedError(Exception):
    """Another command wrote to the library while its index was about to be built."""


def _snapshot_at(library: Library, revision: str) -> Snapshot:
    if (snapshot := library.snapshot()).revision != revision:
        raise _LibraryChangedError
    return snapshot


def _open(
    workspace: Workspace, without: Collection[str], revision: str, read_snapshot: Callable[[], Snapshot]
) -> Index:
    embedder = drafting_embedder(workspace)
    installed = [r for r in Terminologies(workspace).current().values() if r.system not in without]
    releases = tuple(
        r for r in installed if r.size <= _LARGEST_RELEASE and not r.system.startswith(_NOT_FOR_VALUE_SETS)
    )
    inputs = [_FORMAT, _lexicon_digest(), embedder.fingerprint, *(r.fingerprint for r in releases)]
    basis = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    folder = workspace.folder("indexes", "drafting") / f"{basis}-{revision}"
    embed = partial(embed_names, workspace, embedder)
    by_system = {release.system: release for release in releases}

    def build(scratch: Path) -> None:
        from clinvouch.valuesets.index.update import save_index, updated_index

        snapshot, earlier = read_snapshot(), _by_last_use(folder.parent, f"{basis}-*")
        catalog, priors = updated_index(earlier, by_system, snapshot, embed) or from_nothing(snapshot)
        save_index(catalog, priors, snapshot, scratch)
        _retire_old_folders(folder.parent)

    def from_nothing(snapshot: Snapshot) -> tuple[Catalog, Priors]:
        from clinvouch.valuesets.index.build_catalog import build_catalog
        from clinvouch.valuesets.index.build_priors import build_priors

        sets = list(map(snapshot.read, sorted(snapshot.digests)))
        sources = [*map(str, releases), *[f"{len(sets):,} library sets"] * bool(sets)]
        notify(f"Indexing {', '.join(sources)}. This is done once.")
        if skipped := [str(r) for r in installed if r not in releases and r.system != systems.NDC]:
            notify(f"Drafts do not search {', '.join(skipped)}.")
        catalog = build_catalog(by_system, sets, embed)
        return catalog, build_priors(catalog, sets, embed)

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


def _by_last_use(parent: Path, pattern: str) -> list[Path]:
    return sorted(parent.glob(pattern), key=lambda folder: -folder.stat().st_mtime)


def _retire_old_folders(parent: Path) -> None:
    for folder in _by_last_use(parent, "[!.]*")[_FOLDERS_KEPT - 1 :]:
        discard_folder(folder)


@lru_cache(maxsize=1)
def _lexicon_digest() -> str:
    folders = files("clinvouch.valuesets.wording"), files("clinvouch.text") / "data"
    lists = [file for folder in folders for file in sorted(folder.iterdir(), key=lambda file: file.name)]
    return hashlib.sha256(
        b"".join(f.read_bytes() for f in lists if f.name.endswith((".txt", ".toml")))
    ).hexdigest()
