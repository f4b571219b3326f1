"""Bringing an index up to date with a few changed sets. The arrays are those that a full build would give."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from clinvouch.terminology.codes import CodeSet
from clinvouch.valuesets.index import arrays
from clinvouch.valuesets.index.arrays import Rows, Strings
from clinvouch.valuesets.index.build_catalog import Embed, held_codes
from clinvouch.valuesets.index.build_priors import build_priors
from clinvouch.valuesets.index.catalog import Catalog, Standing
from clinvouch.valuesets.index.priors import Priors
from clinvouch.valuesets.library import Snapshot
from clinvouch.workspace.checksums import is_intact

_FROM_SETS = (Standing.UNCHECKED, Standing.RETIRED, Standing.HEADING)
"""Such a code may be in the catalog only because a set holds it."""
_BY_COLUMN = ("holders", "_users")
"""How the names end of those matrices that have a column for each set, and not a row."""


def save_index(catalog: Catalog, priors: Priors, snapshot: Snapshot, folder: Path) -> None:
    """With the digest of each set, by which a later update knows what has changed."""
    arrays.save(catalog, folder, "catalog.")
    arrays.save(priors, folder, "priors.")
    arrays.save(Strings.of(snapshot.digests[id] for id in priors.ids.tolist()), folder, "digests.")


def updated_index(earlier: Iterable[Path], snapshot: Snapshot, embed: Embed) -> tuple[Catalog, Priors] | None:
    """From the first of these indexes, each of the same releases, whose catalog `snapshot` leaves alone."""
    for folder in filter(is_intact, earlier):
        with suppress(FileNotFoundError):  # Another command has just retired it.
            catalog = arrays.load(Catalog, folder, "catalog.")
            digests = arrays.load(Strings, folder, "digests.").tolist()
            priors = _updated_priors(
                catalog, arrays.load(Priors, folder, "priors."), digests, snapshot, embed
            )
            if priors is not None:
                return catalog, priors
    return None


def _updated_priors(
    catalog: Catalog, priors: Priors, digests: Sequence[str], snapshot: Snapshot, embed: Embed
) -> Priors | None:
    ids = priors.ids.tolist()
    kept = {id: n for n, id in enumerate(ids) if snapshot.digests.get(id) == digests[n]}
    added = [snapshot.read(id) for id in sorted(snapshot.digests.keys() - kept.keys())]
    if not _catalog_stands(catalog, priors, kept.values(), added, snapshot):
        return None
    places = kept | {each.id: len(ids) + n for n, each in enumerate(added)}
    order = np.array([places[id] for id in sorted(places)], int)
    fresh = build_priors(catalog, added, embed)
    names = (field.name for field in fields(Priors))
    return Priors(**{n: _merged(n, getattr(priors, n), getattr(fresh, n), order) for n in names})


def _catalog_stands(
    catalog: Catalog, priors: Priors, kept: Collection[int], added: Sequence[CodeSet], snapshot: Snapshot
) -> bool:
    """Whether the sets bring no new code, and leave each of their own codes held and named as it was."""
    arriving = catalog.rows({code for each in added for code in each.codes})
    if None in arriving:
        return False
    staying = np.isin(np.arange(len(priors)), list(kept))
    touched = np.union1d(np.array(arriving, int), priors.members[np.flatnonzero(~staying)].indices)
    touched = touched[np.isin(catalog.standing[touched], _FROM_SETS)]
    holders = np.unique(priors.holders[touched].indices)
    ids = [*priors.ids.take(holders[staying[holders]]), *(each.id for each in added)]
    held = held_codes(map(snapshot.read, sorted(ids)))
    return all(
        code.code in held[code.system]
        and (standing != Standing.UNCHECKED or held[code.system][code.code] == code.display)
        for code, standing in zip(catalog.take(touched), catalog.standing[touched], strict=True)
    )


def _merged(name: str, old: Any, new: Any, order: Rows) -> Any:
    if isinstance(old, Strings):
        texts = old.tolist() + new.tolist()
        return Strings.of(texts[n] for n in order)
    if name.endswith(_BY_COLUMN):
        return vstack([old.T.tocsr(), new.T.tocsr()])[order].T.tocsr()
    return (vstack if isinstance(old, csr_array) else np.concatenate)([old, new])[order]
