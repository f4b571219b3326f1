"""How likely each code is to belong, given what a person has said about others.

What was said becomes bounds on the hidden scores of a few codes, which expectation propagation turns into
new means and variances for all: a Gaussian process with a probit link.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import log_ndtr, ndtr, ndtri

from clinvouch.valuesets.guidance.prior import Prior
from clinvouch.valuesets.index.arrays import Floats, Rows, spread

_NOISE, _NOISE_OF_SPREAD = 0.01, 0.3
_ROUNDS, _STEP = 8, 0.6
_CANDIDATES, _AVERAGED = 48, 12


class Bound(NamedTuple):
    """The codes lean to one side: their mean score times `sign` is above `margin` times their spread."""

    rows: Rows
    sign: int
    margin: float = 0


@dataclass(frozen=True, eq=False)
class Belief:
    prior: Prior
    means: Floats
    explained: Floats
    """The prior's covariance less `explained @ explained.T` is what remains."""

    @cached_property
    def variances(self) -> Floats:
        return np.asarray((1 - np.einsum("ij,ij->i", self.explained, self.explained)).clip(1e-3))

    @property
    def probabilities(self) -> Floats:
        return np.asarray(ndtr(self.means / np.sqrt(self.variances)))

    def covariance(self, rows: Rows) -> Floats:
        return np.asarray(self.prior.among(rows) - self.explained[rows] @ self.explained[rows].T)


def all_on_one_side(prior: Prior, rows: Rows, sign: int, most: int) -> list[Bound]:
    """A few codes speak for the group: those that surprise most, given the ones chosen before them."""
    if len(rows) > most:
        rows = spread(rows[np.argsort(prior.means[rows], kind="stable")], max(_CANDIDATES, 2 * most))
        likeness, nearest, chosen = prior.among(rows), np.zeros(len(rows)), []
        surprise = -log_ndtr(sign * prior.means[rows])
        for _ in range(most):
            chosen.append(int((surprise * (1 - nearest)).argmax()))
            nearest = np.maximum(nearest, likeness[chosen[-1]])
        rows = rows[chosen]
    return [Bound(row, sign) for row in rows[:, None]]


def at_least(count: int, prior: Prior, rows: Rows, sign: int) -> Bound:
    """The margin is where that many of a normal sample are expected to lie beyond zero."""
    margin = float(ndtri((min(count, len(rows)) - 0.375) / (len(rows) + 0.25)))
    return Bound(spread(rows[np.argsort(prior.means[rows], kind="stable")], _AVERAGED), sign, margin)


def infer(prior: Prior, bounds: Sequence[Bound]) -> Belief:
    if not bounds:
        return Belief(prior, prior.means, np.zeros((len(prior.means), 0), np.float32))
    rows, places = np.unique(np.concatenate([bound.rows for bound in bounds]), return_inverse=True)
    sizes = np.array([len(bound.rows) for bound in bounds])
    averaging = np.zeros((len(bounds), len(rows)), np.float32)
    averaging[np.arange(len(bounds)).repeat(sizes), places] = 1 / sizes.repeat(sizes)
    leaning = averaging * np.array([bound.sign for bound in bounds], np.float32)[:, None]
    with_codes = prior.with_all(rows) @ leaning.T
    among = (leaning @ with_codes[rows]).astype(float)

    means = leaning @ prior.means[rows]
    spreads = np.sqrt((averaging @ prior.means[rows] ** 2 - means**2 + 1 - among.diagonal()).clip(0))
    slack = means - spreads * np.array([bound.margin for bound in bounds])
    shift, whitening = propagate(among, slack, (_NOISE_OF_SPREAD * spreads) ** 2 + _NOISE)
    explained = with_codes @ whitening.T.astype(np.float32)
    return Belief(prior, prior.means + with_codes @ shift.astype(np.float32), explained)


def propagate(covariance: Floats, slack: Floats, noise: Floats | float) -> tuple[Floats, Floats]:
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
        precisions += _STEP * ((1 / tilted_variances - 1 / cavity_variances).clip(1e-9) - precisions)
        pulls += _STEP * (tilted_means / tilted_variances - cavity_means / cavity_variances - pulls)

        roots = np.sqrt(precisions)
        factor = dpotrf(np.eye(len(roots)) + roots[:, None] * covariance * roots, lower=True)[0]
        whitening = dtrtri(factor, lower=True)[0] * roots
        explained = whitening @ covariance
        shift = pulls - whitening.T @ (explained @ pulls)
        means, variances = covariance @ shift, covariance.diagonal() - (explained**2).sum(axis=0)
    return shift, whitening
