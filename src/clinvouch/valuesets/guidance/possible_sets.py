"""Judging a question by the value sets that are still possible.

Some hundreds of sets are drawn from the belief. Each would answer a question in its own way, and a good
question parts them into groups that differ in many codes.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky
from scipy.special import ndtri

from clinvouch.valuesets.guidance.beliefs import Belief
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows

NEARLY_ALL = 0.9
"""A yes is taken to mean at least this share of a question's codes, and a no at most the rest."""

_DRAWS = 192
_CODES_DRAWN = 200
_MISFIT_CREDENCE = 0.1
_EXCEPTION_COST = 0.6
"""Of each code that a yes or no would settle wrongly, in units of variance."""
_LARGE_SET_DISCOUNT = 0.0


class Situation(NamedTuple):
    """Each array follows the pool."""

    belief: Belief
    probabilities: Floats
    sides: Rows
    """1 for a code that a person has included, -1 for one excluded, and 0 for the others."""
    is_open: Mask
    """Neither answered for nor decided."""
    mixed: Sequence[Rows]
    """The groups of which some belong."""


class PossibleSets:
    """The draws cover a sample of the open codes, each of which stands for `weights` of them."""

    def __init__(self, situation: Situation) -> None:
        self._chances = situation.probabilities.clip(1e-6, 1 - 1e-6).astype(np.float32)
        self.rows, self._weights = _sample(np.flatnonzero(situation.is_open), self._chances)
        chances = self._chances[self.rows]

        covariance = situation.belief.covariance(self.rows)
        covariance[np.diag_indices_from(covariance)] += 1e-3
        surprises = cholesky(covariance, lower=True, check_finite=False) @ _noise()[: len(self.rows), :_DRAWS]
        self._holds = surprises > -(ndtri(chances) * np.sqrt(covariance.diagonal()))[:, None]
        self._credence = self._weigh(situation)
        deviations = self._holds - (self._holds @ self._credence)[:, None]
        self._likeness = (deviations * self._weights[:, None]).T @ deviations

    def gains(self, groups: Mask) -> Floats:
        """For each group of the pool's codes, the variance that its answer would remove from all codes."""
        sizes, shares = self._shares(groups)
        yes = (shares >= NEARLY_ALL) * self._credence
        no = (shares <= 1 - NEARLY_ALL) * self._credence
        like_yes, like_no = yes @ self._likeness, no @ self._likeness
        # The deviations sum to zero over all draws, so the third product comes for nothing.
        outcomes = (yes, like_yes), (no, like_no), (self._credence - yes - no, -like_yes - like_no)
        gains = np.zeros(len(groups), np.float32)
        for draws, likeness in outcomes:
            # A draw's likeness to itself would reward a question for setting one odd draw apart.
            agreement = (draws * likeness).sum(axis=1) - draws**2 @ self._likeness.diagonal()
            gains += agreement / (draws.sum(axis=1).clip(0) + 1e-3)
        exceptions = sizes * (no * shares + yes * (1 - shares)).sum(axis=1)
        return np.asarray(gains - _EXCEPTION_COST * exceptions)

    def _shares(self, groups: Mask) -> tuple[Floats, Floats]:
        """Each group's size, and the share of it that each draw holds.

        The expected share is known exactly, so the sample is only asked how far a draw departs from it.
        """
        whole = groups.astype(np.float32)
        sizes, sampled = whole.sum(axis=1).clip(1), whole[:, self.rows] * self._weights
        departures = (
            sampled @ (self._holds - self._chances[self.rows, None]) / sampled.sum(axis=1)[:, None].clip(1)
        )
        return sizes, ((whole @ self._chances / sizes)[:, None] + departures).clip(0, 1)

    def _weigh(self, situation: Situation) -> Floats:
        """A draw counts for little if it is empty, or takes a mixed group whole or not at all."""
        sizes = self._weights @ self._holds + (situation.sides > 0).sum()
        credence = np.where(sizes > 0, 1, 1e-3)
        for rows in situation.mixed:
            group = np.zeros((1, len(self._chances)), bool)
            group[0, rows] = situation.is_open[rows]
            (size,), (share,) = self._shares(group)
            share = (share * size + (situation.sides[rows] > 0).sum()) / len(rows)
            credence *= np.where((share > 1 - NEARLY_ALL) & (share < NEARLY_ALL), 1, _MISFIT_CREDENCE)
        credence /= (sizes + sizes.mean() + 1e-3) ** _LARGE_SET_DISCOUNT
        return np.asarray(credence / credence.sum(), np.float32)


def _sample(rows: Rows, probabilities: Floats) -> tuple[Rows, Floats]:
    """A systematic sample that favours the likely codes, and how many codes each stands for."""
    chances = np.ones(len(rows))
    if len(rows) > _CODES_DRAWN:
        chances = probabilities[rows].astype(float) ** 0.7
        for _ in range(8):
            chances = np.minimum(chances * _CODES_DRAWN / chances.sum(), 1)
    taken = np.diff(np.floor(chances.cumsum() + 0.5), prepend=0) > 0
    return rows[taken], (1 / chances[taken]).astype(np.float32)


@cache
def _noise() -> Floats:
    """Always the same, so that the same answers give the same questions."""
    return np.random.default_rng(0).standard_normal((2 * _CODES_DRAWN, 2 * _DRAWS), np.float32)
