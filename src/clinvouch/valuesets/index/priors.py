"""The library as matrices. Each row describes one set alone, so that any set can be hidden from a draft."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import Packed
from clinvouch.valuesets.index.arrays import Floats, Rows, Strings

SLOTS = 1 << 18
"""Titles and scopes use words that no code does, so their terms are hashed rather than numbered."""


@dataclass(frozen=True)
class Priors:
    ids: Strings
    titles: Strings
    size: Floats
    members: csr_array
    holders: csr_array
    """`members` transposed: the sets that hold each code."""
    system_counts: Floats
    kind_shares: csr_array
    """The share of each kind among a set's codes of that kind's system."""
    term_shares: csr_array
    """The share of a set's displays that use each term."""
    term_users: csr_array

    literal_vectors: Packed
    """Of the titles as they were written."""
    title_vectors: Packed
    scope_vectors: Packed
    centroids: Packed

    title_slots: csr_array
    """The terms of each title, each valued by how much of the set's own displays it accounts for."""
    title_users: csr_array
    scope_users: csr_array
    trigram_users: csr_array
    trigram_counts: Floats
    style_slots: csr_array
    """Every term of the title and scope, boilerplate too: sets written alike tend to be built alike."""
    style_users: csr_array

    def __len__(self) -> int:
        return len(self.ids)


def slots(terms: Iterable[str]) -> Rows:
    return np.array([zlib.crc32(term.encode()) % SLOTS for term in terms], np.int32)


def trigram_slots(title: str) -> Rows:
    letters = f" {re.sub(r'[^a-z0-9]+', ' ', title.lower()).strip()} "
    return np.unique(slots(letters[i : i + 3] for i in range(len(letters) - 2)))
