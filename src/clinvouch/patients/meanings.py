"""Vectors for concepts. Each distinct text is embedded once, however many events and patients share it."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from clinvouch.patients.history import Concept
from clinvouch.search.embedder import Embedder, Vectors, load_embedder
from clinvouch.workspace import Workspace

_MOST_TEXTS, _MOST_QUERIES = 200_000, 200
_LETTERS = re.compile(r"[^\W\d_]{3}")


class Meanings:
    """Holds vectors in memory only, as the texts come from patients' records."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.width = embedder.embed([]).shape[1]
        self._vectors: dict[str, Vectors] = {}
        self._cosines: dict[str, dict[str, float]] = {}

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """One row for each text; zeros for a text that has no word."""
        known = self._learn(texts)
        return np.array([known[text] for text in texts], np.float32).reshape(-1, self.width)

    def prepare(self, concepts: Iterable[Concept]) -> None:
        """Embed many concepts in one go, which keeps every core busy."""
        self._learn({text for concept in concepts for text in (concept.term.meaning, concept.text.lower())})

    def _learn(self, texts: Iterable[str]) -> dict[str, Vectors]:
        if len(self._vectors) > _MOST_TEXTS:
            self._vectors, self._cosines = {}, {}
        known = self._vectors
        if new := {text for text in texts if text not in known}:
            worded = [text for text in new if _LETTERS.search(text)]
            vectors = dict(zip(worded, self.embedder.embed(worded), strict=True))
            known.update({text: vectors.get(text, np.zeros(self.width, np.float32)) for text in new})
        return known

    def cosines(self, texts: Sequence[str], query: str) -> NDArray[np.float64]:
        if len(self._cosines) > _MOST_QUERIES:
            self._cosines = {}
        known = self._cosines.setdefault(query, {})
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            # Not a matrix product, whose last digits can depend on which other rows are in it.
            products = self.vectors(new) * self.vectors([query])
            known.update(zip(new, products.sum(axis=1).tolist(), strict=True))
        return np.array([known[text] for text in texts])

    def similarity(self, concepts: Sequence[Concept], query: str) -> NDArray[np.float64]:
        """How near each concept is to a query: by its name or by its text value, whichever is nearer."""
        by_name = self.cosines([concept.term.meaning for concept in concepts], query)
        return np.maximum(by_name, self.cosines([concept.text.lower() for concept in concepts], query))


_loaded: dict[str, Meanings] = {}


def load_meanings(workspace: Workspace) -> Meanings:
    embedder = load_embedder(workspace)
    if embedder.fingerprint not in _loaded:
        _loaded[embedder.fingerprint] = Meanings(embedder)
    return _loaded[embedder.fingerprint]
