"""Bringing an index up to date with a few changed sets. The arrays are those that a full build would give."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.release import Release
from clinvouch.valuesets.index import arrays
from clinvouch.valuesets.index.arrays import Mask, Rows, Strings, renumbered
from clinvouch.valuesets.index.build_catalog import Embed, indexed_links
from clinvouch.valuesets.index.build_priors import build_priors
from clinvouch.valuesets.index.catalog import Catalog, Standing
from clinvouch.valuesets.index.entries import Entry, better_display, held_codes, system_entries
from clinvouch.valuesets.index.priors import TRANSPOSED, Priors, slots
from clinvouch.valuesets.index.update_catalog import Numbering, updated_catalog
from clinvouch.valuesets.library import Snapshot
from clinvouch.valuesets.wording.terms import opposite
from clinvouch.workspace.checksums import is_intact


def save_index(catalog: Catalog, priors: Priors, snapshot: Snapshot, folder: Path) -> None:
    """With the digest of each set, by which a later update knows what has changed."""
    arrays.save(catalog, folder, "catalog.")
    arrays.save(priors, folder, "priors.")
    arrays.save(Strings.of(snapshot.digests[id] for id in priors.ids.tolist()), folder, "digests.")


def updated_index(
    earlier: Iterable[Path], releases: Mapping[str, Release], snapshot: Snapshot, embed: Embed
) -> tuple[Catalog, Priors] | None:
    """From the first of these indexes, each of `releases`, that has most of the sets already."""
    for folder in filter(is_intact, earlier):
        with suppress(FileNotFoundError):  # Another command has just retired it.
            priors = arrays.load(Priors, folder, "priors.")
            digests = zip(priors.ids.tolist(), arrays.load(Strings, folder, "digests.").tolist(), strict=True)
            kept = np.array([snapshot.digests.get(id) == digest for id, digest in digests], bool)
            if 2 * kept.sum() < len(priors):
                continue
            catalog = arrays.load(Catalog, folder, "catalog.")
            if updated := _updated(catalog, priors, kept, releases, snapshot, embed):
                return updated
    return None


def _updated(
    old: Catalog,
    priors: Priors,
    kept: Mask,
    releases: Mapping[str, Release],
    snapshot: Snapshot,
    embed: Embed,
) -> tuple[Catalog, Priors] | None:
    """None if a code of a release comes or goes that has links or notes, which only a full build reads."""
    ids = priors.ids.tolist()
    added = [snapshot.read(id) for id in sorted(snapshot.digests.keys() - _chosen(ids, kept))]
    dropped, held = _changed_codes(old, priors, kept, added, snapshot)
    entries = [
        entry
        for uri in sorted(held)
        for entry in system_entries(uri, releases.get(uri), held[uri], only_held=True)
    ]
    if (old.standing[dropped] != Standing.UNCHECKED).any() or _any_linked(entries, releases):
        return None
    catalog = old
    if len(dropped) or entries:
        catalog, numbering = updated_catalog(old, dropped, entries, embed)
        # A set is read again if one of its codes has another name, or a word of its title has become known.
        stems = old.stem_numbers.keys() ^ catalog.stem_numbers.keys()
        stale = [priors.holders[dropped], priors.style_users[slots([*stems, *map(opposite, stems)])]]
        stale_sets = kept & (vstack(stale).sum(axis=0) > 0)
        added, kept = [*added, *map(snapshot.read, _chosen(ids, stale_sets))], kept & ~stale_sets
        priors = _renumbered(priors, numbering, catalog)
    places = {ids[number]: number for number in np.flatnonzero(kept).tolist()}
    places |= {each.id: len(ids) + number for number, each in enumerate(added)}
    order = np.array([places[id] for id in sorted(places)], int)
    return catalog, _merged(priors, build_priors(catalog, added, embed), order)


def _chosen(ids: Sequence[str], mask: Mask) -> list[str]:
    return [ids[number] for number in np.flatnonzero(mask).tolist()]


def _changed_codes(
    catalog: Catalog, priors: Priors, kept: Mask, added: Sequence[CodeSet], snapshot: Snapshot
) -> tuple[Rows, dict[str, dict[str, str]]]:
    """The rows that go or are renamed; and by system and code, the displays of those that come in."""
    from_sets = catalog.standing > Standing.NOT_BILLABLE
    left = np.unique(priors.members[np.flatnonzero(~kept)].indices)
    left = left[from_sets[left]]
    # What a removed set held stays only as the other sets that hold it name it.
    holders = kept & (priors.holders[left].sum(axis=0) > 0)
    staying = held_codes(map(snapshot.read, priors.ids.take(np.flatnonzero(holders))))
    displays = {
        Code(code.system, code.code): staying[code.system].get(code.code) for code in catalog.take(left)
    }
    arriving = [Code(uri, *each) for uri, codes in held_codes(added).items() for each in codes.items()]
    for code, row in zip(arriving, catalog.rows(arriving), strict=True):
        known = displays.get(code, None if row is None else catalog.displays[row])
        displays[code] = better_display(code.display, known or "")

    dropped, held = [], dict[str, dict[str, str]]()
    for (code, display), row in zip(displays.items(), catalog.rows(displays), strict=True):
        named_by_sets = row is not None and catalog.standing[row] == Standing.UNCHECKED
        renamed = named_by_sets and row is not None and display != catalog.displays[row]
        if display is None or renamed:
            dropped.append(row)
        if display is not None and (row is None or renamed):
            held.setdefault(code.system, {})[code.code] = display
    return np.array(dropped, int), held


def _any_linked(entries: Sequence[Entry], releases: Mapping[str, Release]) -> bool:
    retired = [entry for entry in entries if entry.standing != Standing.UNCHECKED]
    for uri in {entry.system for entry in retired}:
        release = releases[uri]
        found = release.rows(entry.code for entry in retired if entry.system == uri)
        rows = [row for row in found if row is not None]
        sources, targets, _ = indexed_links(release)
        if np.isin(sources, rows).any() or np.isin(targets, rows).any():
            return True
    return any(entry.excludes for entry in retired)


def _renumbered(priors: Priors, numbering: Numbering, catalog: Catalog) -> Priors:
    """The same sets over a new catalog. A set that held a code which is gone is no longer right."""
    system_counts = np.zeros((len(priors), len(catalog.systems)), np.float32)
    remaining = numbering.systems >= 0
    system_counts[:, numbering.systems[remaining]] = priors.system_counts[:, remaining]
    return replace(
        priors,
        members=renumbered(priors.members, numbering.rows, len(catalog)),
        system_counts=system_counts,
        kind_shares=renumbered(priors.kind_shares, numbering.kinds, len(catalog.kind_labels)),
        term_shares=renumbered(priors.term_shares, numbering.terms, len(catalog.idf)),
        title_term_shares=renumbered(priors.title_term_shares, numbering.terms, len(catalog.idf)),
    )


def _merged(old: Priors, new: Priors, order: Rows) -> Priors:
    """`order` picks among the sets of `old` followed by those of `new`."""

    def merged(name: str) -> Any:
        first, second = getattr(old, name), getattr(new, name)
        if isinstance(first, Strings):
            return first.merged(second, order)
        if isinstance(first, csr_array):
            return vstack([first, second], "csr")[order]
        return np.concatenate([first, second])[order]

    by_set = {field.name: merged(field.name) for field in fields(Priors) if field.name not in TRANSPOSED}
    return Priors.of(**by_set)
