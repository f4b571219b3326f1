"""Which of a phrase's terms each code states, in its own names or through those above it."""

from dataclasses import dataclass

import numpy as np

from clinvouch.valuesets.index.arrays import Mask, Rows, columns_in
from clinvouch.valuesets.matching.names import IS_LIST, Bits, CodeNames, Mentions


@dataclass(frozen=True, eq=False)
class Statements:
    """Each array follows `rows`."""

    rows: Rows
    mentions: Mentions
    suggested: Bits
    """By any name of the code or of an ancestor."""
    stated: Bits
    """Less what an ancestor only lists: its synonyms are mostly its kinds, and hold for no one code below."""
    displayed: Bits
    """By the code's own display."""
    of_other_item: Bits
    """Not suggested, being in another item of an ancestor's name than the one that the code is."""

    def states(self, bits: int) -> Mask:
        return np.asarray(self.stated & np.uint32(bits) == bits)

    def suggests(self, bits: int) -> Mask:
        return np.asarray(self.suggested & np.uint32(bits) == bits)

    @property
    def whole(self) -> Mask:
        return self.states(self.mentions.every_term) & bool(self.mentions.terms)


def statements(names: CodeNames, found: Mentions, rows: Rows) -> Statements:
    """`rows` is sorted."""
    catalog = names.catalog
    nodes = np.union1d(rows, catalog.ancestors[rows].indices)
    parent = np.where(names.parent[nodes] >= 0, nodes.searchsorted(names.parent[nodes]), -1)
    displayed = found.displayed[nodes]
    mentioned, bits = found.rows, found.bits
    own = displayed | _best_synonyms(nodes, displayed, mentioned, bits)
    lost = _other_items(names, found, nodes, own)
    suggested = _passed_down(own, parent, ~lost)

    is_plain = names.is_leaf[mentioned] | found.is_exact
    plain = displayed | _best_synonyms(nodes, displayed, mentioned[is_plain], bits[is_plain])
    plain[names.is_listing_heading[nodes] & ~np.isin(nodes, mentioned[found.is_exact])] = 0
    stated = _passed_down(plain, parent, ~_other_items(names, found, nodes, plain))

    # Where a code has several parents, as in SNOMED CT, it is all that each of them says.
    for node in np.flatnonzero(np.diff(catalog.parents.indptr)[nodes] > 1):
        above = nodes.searchsorted(columns_in(catalog.ancestors, nodes[node]))
        suggested[node] |= np.bitwise_or.reduce(own[above])
        stated[node] |= np.bitwise_or.reduce(plain[above])
    at = nodes.searchsorted(rows)
    of_other_item = _passed_down(lost, parent, ~own) & ~suggested
    return Statements(rows, found, suggested[at], stated[at], displayed[at], of_other_item[at])


def _passed_down(own: Bits, parent: Rows, accepted: Bits) -> Bits:
    """Each node's own bits, and those of its parent that it accepts."""
    held = own
    while ((passed := own | np.where(parent >= 0, held[parent], 0) & accepted) != held).any():
        held = passed
    return held


def _best_synonyms(nodes: Rows, displayed: Bits, rows: Rows, bits: Bits) -> Bits:
    """One name for each code, since words from two of its synonyms make no statement together."""
    among = np.isin(rows, nodes, kind="table")
    at, bits = nodes.searchsorted(rows[among]), bits[among]
    worst_first = np.argsort(np.bitwise_count(bits | displayed[at]), kind="stable")
    best = np.zeros(len(nodes), np.uint32)
    best[at[worst_first]] = bits[worst_first]
    return best


def _other_items(names: CodeNames, found: Mentions, nodes: Rows, own: Bits) -> Bits:
    """By node, the terms of its parent's name that belong to another item of that name.

    "Atrial flutter" lies under "Atrial fibrillation and flutter", and does not state fibrillation: it repeats
    a word of the parent's that a sibling with "fibrillation" does without.
    """
    catalog, lost = names.catalog, np.zeros(len(nodes), np.uint32)
    parents = names.parent[nodes]
    from_parent = np.where(parents >= 0, found.displayed[parents], 0) & ~own

    def words(row: int) -> set[int]:
        return set(columns_in(catalog.name_terms, catalog.name_starts[row]).tolist())

    for parent in np.unique(parents[from_parent > 0]).tolist():
        if not IS_LIST.search(catalog.displays[parent]):
            continue
        siblings = columns_in(catalog.children, parent)
        said = found.displayed[siblings]
        listed = words(parent) - set(names.padding.tolist())
        repeated = [
            (bits, words(row) & listed) for row, bits in zip(siblings[said > 0], said[said > 0], strict=True)
        ]
        for node in np.flatnonzero((parents == parent) & (from_parent > 0)):
            ours = words(nodes[node]) & listed
            for bits, theirs in repeated:
                lost[node] |= bits & from_parent[node] if ours - theirs else 0
    return lost
