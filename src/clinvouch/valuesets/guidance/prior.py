"""What is expected of a pool before any answer: each code's hidden score, and how the scores move together.

A code belongs if its score is above zero. The draft's probability gives the score's mean. Two scores are
correlated by `exp(-distance)`, where the distance adds up the aspects in which the two codes differ.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.special import ndtri

from clinvouch.valuesets.guidance.traits import Sort, Traits
from clinvouch.valuesets.guidance.weights import Weights
from clinvouch.valuesets.index.arrays import Floats, Rows, matrix_of

_SORTS = (Sort.CATEGORY, Sort.BLOCK, Sort.CHAPTER, Sort.KIND, Sort.SYSTEM, Sort.QUALIFIER)


def mean_inputs(probabilities: Floats) -> Floats:
    scores = _scores(probabilities)
    pool = [1, np.log(probabilities.sum() + 0.01) / 3, probabilities.max()]
    return np.column_stack([scores, np.maximum(scores + 1.5, 0), np.tile(pool, (len(scores), 1))])


def aspects(
    probabilities: Floats, traits: Traits, meanings: Floats, held_by: Sequence[Sequence[str]]
) -> dict[str, Floats | csr_array]:
    """In each aspect, every code is a point. `held_by` names the library sets that hold each code."""
    shares = (probabilities + 1e-6) / (probabilities + 1e-6).sum()
    # Meanings are compared on the scale of the likely codes, which in a narrow set all mean much the same.
    spread = 1 - np.square(shares.astype(np.float32) @ meanings).sum()
    holders = _holders(probabilities, held_by)
    return {
        **{sort.name.lower(): _unit_rows(traits.matrix[:, traits.sorts == sort]) for sort in _SORTS},
        "meaning": meanings / np.float32(np.sqrt(spread + 0.03)),
        "score": _scores(probabilities)[:, None],
        "probability": probabilities[:, None],
        "holders": holders,
        "mix_of_holders": _unit_rows(holders),
    }


class Prior:
    """Each score has a variance of one."""

    def __init__(self, probabilities: Floats, points: Mapping[str, Floats | csr_array], weights: Weights):
        self.means: Floats = mean_inputs(probabilities) @ weights.mean
        self._own = weights.own
        scaled = [each * weights.distance[name] ** 0.5 for name, each in points.items()]
        self._sparse = hstack([s for s in scaled if isinstance(s, csr_array)], "csr", np.float32)
        self._dense = np.hstack([s for s in scaled if isinstance(s, np.ndarray)], dtype=np.float32)
        self._halves = (self._sparse.power(2).sum(axis=1) + np.square(self._dense).sum(axis=1)) / 2

    def among(self, rows: Rows) -> Floats:
        """The covariances of these codes, which must be distinct, with each other."""
        sparse, dense = self._sparse[rows], self._dense[rows]
        shared = self._shared(sparse @ sparse.T.toarray() + dense @ dense.T, rows, rows)
        np.fill_diagonal(shared, 1)
        return shared

    def with_all(self, rows: Rows) -> Floats:
        """The covariances of every code (rows) with these (columns)."""
        products = self._sparse @ self._sparse[rows].T.toarray() + self._dense @ self._dense[rows].T
        shared = self._shared(products, slice(None), rows)
        shared[rows, np.arange(len(rows))] = 1
        return shared

    def _shared(self, products: Floats, rows: Rows | slice, columns: Rows) -> Floats:
        products -= self._halves[rows, None]
        products -= self._halves[columns] - np.float32(np.log1p(-self._own))
        # Numbers too small for a float's full precision slow every product that they enter.
        return np.asarray(np.exp(products.clip(-12, out=products), out=products))


def _scores(probabilities: Floats) -> Floats:
    return np.asarray(ndtri(probabilities.clip(2e-4, 0.995)))


def _holders(probabilities: Floats, held_by: Sequence[Sequence[str]]) -> csr_array:
    """Codes by library sets. A set counts by how far it overlaps the likely codes."""
    numbers: dict[str, int] = {}
    rows = [[numbers.setdefault(name, len(numbers)) for name in names] for names in held_by]
    holds = matrix_of(rows, len(numbers))
    overlap = probabilities @ holds / np.sqrt(holds.sum(axis=0) * (probabilities.sum() + 0.01))
    return csr_array(holds @ diags_array(overlap / max(np.linalg.norm(overlap), 0.3)))


def _unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1)).clip(1e-9)
    return csr_array(
        (matrix.data / lengths.repeat(np.diff(matrix.indptr)), matrix.indices, matrix.indptr), matrix.shape
    )
