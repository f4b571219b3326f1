"""The library as matrices. Each row describes one set alone, so that any set can be hidden from a draft."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import Packed
from clinvouch.valuesets.index.arrays import Floats, Rows, Strings

SLOTS = 1 << 18
"""Titles and scopes use words that no code does, so their terms are hashed rather than numbered."""

TRANSPOSED = {
    "holders": "members",
    "term_users": "term_shares",
    "title_users": "title_slots",
    "scope_users": "scope_slots",
    "trigram_users": "trigram_slots",
    "style_users": "style_slots",
}
"""The matrices that have a column for each set, and what each is the transpose of."""


@dataclass(frozen=True)
class Priors:
    ids: Strings
    titles: Strings
    size: Floats
    members: csr_array
    holders: csr_array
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
    title_users: csr_array
    title_term_shares: csr_array
    """`term_shares`, for the terms of each set's title alone."""
    scope_slots: csr_array
    scope_users: csr_array
    trigram_slots: csr_array
    trigram_users: csr_array
    style_slots: csr_array
    """Every term of the title and scope, boilerplate too: sets written alike tend to be built alike."""
    style_users: csr_array

    @classmethod
    def of(cls, **by_set: Any) -> "Priors":
        """From the fields that have a row for each set."""
        return cls(**by_set, **{name: by_set[source].T.tocsr() for name, source in TRANSPOSED.items()})

    def __len__(self) -> int:
        return len(self.ids)


def slots(terms: Iterable[str]) -> Rows:
    return np.array([zlib.crc32(term.encode()) % SLOTS for term in terms], np.int32)


def trigram_slots(title: str) -> Rows:
    words = [f" {word} " for word in re.findall(r"[a-z0-9]+", title.lower())]
    return np.unique(slots(word[at : at + 3] for word in words for at in range(len(word) - 2)))
