"""How likely each code is to belong, given what a person has said about others.

A code belongs if a hidden score is above zero. The draft's probability gives the score's mean, and codes
that share traits share its surprises: a Gaussian process with a probit link. What was said becomes bounds
on the mean scores of groups, which expectation propagation turns into new means and variances.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array, diags_array, hstack
from scipy.special import log_ndtr, ndtr, ndtri

from clinvouch.valuesets.guidance.traits import Sort, Traits
from clinvouch.valuesets.index.arrays import Floats, Rows, matrix_of, row_max

T = dict(  # noqa: C408
    glob=0.01,
    level=0.3,
    cross=0.25,
    own=0.01,
    bw=0.6,
    floor=1e-3,
    scale=1.0,
    shift=0.0,
    c=1.0,
    sn=0.3,
    flat=0.01,
    strata=4,
    BRANCH=0.06,
    CATEGORY=0.08,
    BLOCK=0.04,
    CHAPTER=0.01,
    CODE=0.0,
    QUALIFIER=0.1,
    KIND=0.03,
    SYSTEM=0.02,
    PHRASE=0.02,
    WORD=0.15,
    idf=1.0,
    mass=0.5,
)
_ROUNDS, _STEP = 12, 0.6


class Prior:
    """Each score has a variance of one: `loadings @ loadings.T + diag(own)` is their correlation."""

    def __init__(self, probabilities: Floats, traits: Traits) -> None:
        self.means = ndtri(probabilities.clip(T["floor"], 0.995)) * T["scale"] + T["shift"]
        size = len(self.means)
        has = traits.matrix
        is_wording = np.isin(traits.sorts, [Sort.WORD, Sort.PHRASE])
        # A word counts if it is rare in the pool, and yet parts the likely codes.
        mass = (probabilities + 1e-3) @ has
        parting = mass * (1 - mass / (probabilities + 1e-3).sum()).clip(0.01)
        rarity = np.log1p(size / has.sum(axis=0).clip(1))
        weights = np.where(is_wording, rarity ** T["idf"] * parting ** T["mass"], 1)[has.indices]
        # Each sort of trait gets its share of a code's variance, however many of that sort the code has.
        sorts = traits.sorts[has.indices]
        cells = np.arange(size).repeat(np.diff(has.indptr)) * len(Sort) + sorts
        shares = np.array([T[sort.name] for sort in Sort])[sorts]
        values = weights * np.sqrt(shares / np.bincount(cells, weights**2)[cells])
        # Codes that the ranker scores alike tend to be wrong together, whatever their words.
        levels = np.exp(-0.5 * ((self.means[:, None] - np.arange(-3, 2.6, 0.7)) / T["bw"]) ** 2)
        levels = np.where(levels > 0.1, levels, 0)
        levels /= np.linalg.norm(levels, axis=1, keepdims=True)
        # That holds all the more within a category.
        rows, steps = np.nonzero(levels)
        categories = np.unique(
            row_max(has, np.where(traits.sorts == Sort.CATEGORY, np.arange(has.shape[1]), -1), -1),
            return_inverse=True,
        )[1]
        local = csr_array(
            (levels[rows, steps] * T["cross"] ** 0.5, (rows, categories[rows] * levels.shape[1] + steps))
        )
        general = np.column_stack([np.full(size, T["glob"] ** 0.5), levels * T["level"] ** 0.5])
        loadings = hstack(
            [csr_array((values, has.indices, has.indptr), has.shape), local, csr_array(general)], format="csr"
        )
        variances = loadings.power(2).sum(axis=1) + T["own"]
        self.loadings: csr_array = (diags_array(variances**-0.5) @ loadings).astype(np.float32)
        self.own: Floats = (T["own"] / variances).astype(np.float32)


class Bound(NamedTuple):
    """The codes lean to one side: their mean score times `sign` is above `margin` times their spread."""

    rows: Rows
    sign: int
    margin: float


@dataclass(frozen=True, eq=False)
class Belief:
    prior: Prior
    means: Floats
    explained: Floats
    """The prior's covariance less `explained.T @ explained` is what remains."""

    @property
    def probabilities(self) -> Floats:
        variances = 1 - np.einsum("ij,ij->j", self.explained, self.explained)
        return np.asarray(ndtr(self.means / np.sqrt(variances.clip(1e-3))))

    def covariance(self, rows: Rows) -> Floats:
        loadings, explained = self.prior.loadings[rows], self.explained[:, rows]
        shared = (loadings @ loadings.T).toarray() - explained.T @ explained
        return np.asarray(shared + np.diag(self.prior.own[rows]))


def all_on_one_side(prior: Prior, rows: Rows, sign: int, parts: int) -> list[Bound]:
    """The surprising codes are bounded apart from the others, since they teach more."""
    ordered = rows[np.argsort(prior.means[rows], kind="stable")]
    return [Bound(part, sign, T["c"]) for part in np.array_split(ordered, parts) if len(part)]


def at_least(count: int, rows: Rows, sign: int) -> Bound:
    """The margin is where that many of a normal sample are expected to lie beyond zero."""
    return Bound(rows, sign, float(ndtri((min(count, len(rows)) - 0.375) / (len(rows) + 0.25))))


def infer(prior: Prior, bounds: Sequence[Bound]) -> Belief:
    size = len(prior.means)
    if not bounds:
        return Belief(prior, prior.means, np.zeros((0, size), np.float32))
    signs = np.array([bound.sign for bound in bounds])
    averaging = matrix_of([bound.rows for bound in bounds], size)
    averaging = diags_array(1 / averaging.sum(axis=1)) @ averaging
    leaning = (diags_array(signs, dtype=np.float32) @ averaging).astype(np.float32)
    with_codes = prior.loadings @ (leaning @ prior.loadings).T.toarray() + (leaning * prior.own).T.toarray()
    among = (leaning @ with_codes).astype(float)

    means = leaning @ prior.means
    spreads = np.sqrt((averaging @ prior.means**2 - means**2 + 1 - among.diagonal()).clip(0))
    slack = means - spreads * np.array([bound.margin for bound in bounds])
    shift, whitening = _propagate(among, slack, noise=(T["sn"] * spreads) ** 2 + T["flat"])
    return Belief(prior, prior.means + with_codes @ shift, whitening.astype(np.float32) @ with_codes.T)


def _propagate(covariance: Floats, slack: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Expectation propagation for `x + slack + noise > 0`, with all sites updated at once.

    Returns `shift` and `whitening`: the posterior of `x` has the mean `covariance @ shift`, and the
    covariance `covariance - (whitening @ covariance).T @ (whitening @ covariance)`.
    See Rasmussen and Williams, Gaussian Processes for Machine Learning, section 3.6.
    """
    precisions, pulls, means = np.zeros((3, len(slack)))
    variances = covariance.diagonal()
    for _ in range(_ROUNDS):
        cavity_variances = 1 / (1 / variances - precisions)
        cavity_means = cavity_variances * (means / variances - pulls)
        scale = np.sqrt(cavity_variances + noise)
        z = (cavity_means + slack) / scale
        hazard = np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        tilted_means = cavity_means + cavity_variances * hazard / scale
        tilted_variances = cavity_variances - cavity_variances**2 * hazard * (z + hazard) / scale**2
        precisions += _STEP * ((1 / tilted_variances - 1 / cavity_variances).clip(0) - precisions)
        pulls += _STEP * (tilted_means / tilted_variances - cavity_means / cavity_variances - pulls)

        roots = np.sqrt(precisions)
        factor = cholesky(
            np.eye(len(roots)) + roots[:, None] * covariance * roots, lower=True, check_finite=False
        )
        whitening = solve_triangular(factor, np.diag(roots), lower=True, check_finite=False)
        explained = whitening @ covariance
        shift = pulls - whitening.T @ (explained @ pulls)
        means, variances = covariance @ shift, covariance.diagonal() - (explained**2).sum(axis=0)
    return shift, whitening
