"""Which of a phrase's terms each code states, in its own names or through those above it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinvouch.valuesets.index.arrays import Mask, Rows, columns_in, row_sums
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.matching.clauses import Listing, listings
from clinvouch.valuesets.matching.names import Bits, CodeNames, Mentions
from clinvouch.valuesets.wording.lexicon import equivalents
from clinvouch.valuesets.wording.words import idle_terms


@dataclass(frozen=True, eq=False)
class Statements:
    """Each array follows `rows`."""

    rows: Rows
    mentions: Mentions
    suggested: Bits
    """By any name of the code or of an ancestor."""
    stated: Bits
    """Less what an ancestor only lists: its synonyms are mostly its kinds, and hold for no one code below."""
    close: Bits
    """Suggested, less what its block lists, as "Injuries to the hip and thigh" does for a femur's shaft."""
    displayed: Bits
    """By the code's own display."""
    of_other_item: Bits
    """Not suggested, being in another item of an ancestor's name than the one that the code is."""

    def states(self, bits: int) -> Mask:
        return np.asarray(self.stated & np.uint32(bits) == bits)

    def suggests(self, bits: int) -> Mask:
        return np.asarray(self.suggested & np.uint32(bits) == bits)

    def displays(self, bits: int) -> Mask:
        return np.asarray(self.displayed & np.uint32(bits) == bits)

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
    listed, lost, doubtful = _listed_apart(names, found, nodes)
    # What an ancestor says outside any list holds for all below it, whatever lists come between.
    firm = _passed_down(displayed & ~listed, parent, np.full_like(listed, found.every_term))
    lost, doubtful = lost & ~firm, doubtful & ~firm
    suggested = _passed_down(own, parent, ~lost)
    is_heading = catalog.standing[nodes] == Standing.HEADING
    is_block = is_heading & np.isin(nodes, names.parent[nodes[~is_heading]])
    close = _passed_down(own & ~(listed * is_block), parent, ~lost)

    is_plain = names.is_leaf[mentioned] | found.is_exact
    plain = displayed | _best_synonyms(nodes, displayed, mentioned[is_plain], bits[is_plain])
    stated = _passed_down(plain, parent, ~doubtful)

    # Where a code has several parents, as in SNOMED CT, it is all that each of them says.
    for node in np.flatnonzero(np.diff(catalog.parents.indptr)[nodes] > 1):
        above = nodes.searchsorted(columns_in(catalog.ancestors, nodes[node]))
        suggested[node] |= np.bitwise_or.reduce(own[above])
        close[node] = suggested[node]
        stated[node] |= np.bitwise_or.reduce(plain[above])
    at = nodes.searchsorted(rows)
    of_other_item = _passed_down(lost, parent, ~own) & ~suggested
    return Statements(rows, found, suggested[at], stated[at], close[at], displayed[at], of_other_item[at])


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


def _listed_apart(names: CodeNames, found: Mentions, nodes: Rows) -> tuple[Bits, Bits, Bits]:
    """By node: the terms in a list of its name, those of its parent's that it lacks, and those that it may.

    Under "Atrial fibrillation and flutter", "Atrial flutter" is one item, and so is not the other. A code
    that repeats no item may be either.
    """
    in_list, lost, doubtful = np.zeros((3, len(nodes)), np.uint32)
    parents = names.parent[nodes]
    from_parent = np.where(parents >= 0, found.displayed[parents], 0) & ~found.displayed[nodes]
    for parent in np.unique(parents[(parents >= 0) & (found.displayed[parents] > 0)]).tolist():
        for listed in listings(names.catalog.displays[parent]):
            said = np.array([found.bits_in(listed.shared + item) for item in listed.items], np.uint32)
            if apart := np.bitwise_or.reduce(said) & ~np.bitwise_and.reduce(said):
                in_list[nodes.searchsorted(parent)] |= apart
                at = np.flatnonzero((parents == parent) & (from_parent > 0))
                if not len(at):
                    continue
                is_item, may_be_item = _repeats(names, listed, nodes[at])
                doubtful[at] |= apart & ~np.bitwise_or.reduce(is_item * said, axis=1)
                held = np.bitwise_or.reduce(may_be_item * said, axis=1)
                lost[at] |= (apart & ~held) * may_be_item.any(axis=1)
    return in_list, lost, doubtful


def _repeats(names: CodeNames, listed: Listing, rows: Rows) -> tuple[Mask, Mask]:
    """Codes by items: whether it has the word beside the conjunction, or else any word of the item."""
    used = names.catalog.display_terms(rows)

    def have(words: Sequence[str]) -> Mask:
        numbers = names.catalog.term_numbers(other for word in words for other in equivalents(word))
        return row_sums(used, np.isin(used.indices, numbers)) > 0

    counts = Counter(term for item in listed.items for term in item)
    own = [[term for term in item if counts[term] == 1 and term not in idle_terms()] for item in listed.items]
    nearest = np.stack([have(own[0][-1:]), *(have(each[:1]) for each in own[1:])], axis=1)
    return nearest, np.where(nearest.any(axis=1, keepdims=True), nearest, np.stack([*map(have, own)], axis=1))
