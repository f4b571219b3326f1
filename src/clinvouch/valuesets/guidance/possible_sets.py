"""Judging a question by the value sets that are still possible.

Some hundreds of sets are drawn from the belief. Each would answer a question in its own way, and a good
question parts them into groups that differ in many codes.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import spotrf
from scipy.special import ndtri

from clinvouch.valuesets.guidance.beliefs import Belief
from clinvouch.valuesets.guidance.records import Reply
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows

NEARLY_ALL = 0.9
"""A yes is taken to mean at least this share of a question's codes, and a no at most the rest."""

_DRAWS, _CODES = 512, 160
_CREDENCE_OF_MISFIT = 0.1
_COST_OF_EXCEPTION = 0.3
"""Of a code that a yes or no to its whole group gets wrong."""
_FAVOUR_FOR_DOUBT = 0.6


def true_reply(share: float) -> Reply:
    """The answer of someone who wants this share of a question's codes."""
    return "yes" if share >= NEARLY_ALL else "no" if 1 - share >= NEARLY_ALL else "some"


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


class Groups(NamedTuple):
    """Of open codes."""

    sizes: Floats
    expected: Floats
    """How many of each group's codes are expected to belong."""
    sampled: Floats
    """Groups by the codes of `PossibleSets.rows`: one where the group has the code."""


class PossibleSets:
    """The draws cover a sample of the open codes, `rows`, each of which stands for some of the others."""

    def __init__(self, situation: Situation) -> None:
        chances = situation.probabilities.clip(1e-6, 1 - 1e-6).astype(np.float32)
        self.rows, self._weights = _sample(np.flatnonzero(situation.is_open), chances)
        covariance = situation.belief.covariance(self.rows)
        covariance[np.diag_indices_from(covariance)] += 2e-3
        surprises = spotrf(covariance, lower=True)[0] @ _noise()[: len(self.rows)]
        holds = surprises > -(ndtri(chances[self.rows]) * np.sqrt(covariance.diagonal()))[:, None]
        self._departures = holds.astype(np.float32) - chances[self.rows, None]
        self._sure = chances[situation.is_open].sum() + (situation.sides > 0).sum()
        self._credence = self._weigh(situation, chances)
        self._deviations = self._departures - (self._departures @ self._credence)[:, None]
        self._lengths = self._weights @ np.square(self._deviations)

    def gains(self, groups: Groups) -> Floats:
        """For each group, the variance that its answer would remove from all codes."""
        shares = self._shares(groups)
        yes, no = ((is_so * self._credence) for is_so in (shares >= NEARLY_ALL, shares <= 1 - NEARLY_ALL))
        moved_yes, moved_no = yes @ self._deviations.T, no @ self._deviations.T
        # The deviations sum to zero over all draws, so the third product comes for nothing.
        outcomes = (yes, moved_yes), (no, moved_no), (self._credence - yes - no, -moved_yes - moved_no)
        gains = np.zeros(len(shares), np.float32)
        for draws, moved in outcomes:
            chance = draws.sum(axis=1).clip(0)
            # A draw's likeness to itself would reward a question for setting one odd draw apart.
            gains += (np.square(moved) @ self._weights - np.square(draws) @ self._lengths) / (chance + 2e-3)
        exceptions = groups.sizes * (np.einsum("ij,ij->i", no - yes, shares) + yes.sum(axis=1))
        return np.asarray(gains - _COST_OF_EXCEPTION * exceptions)

    def _shares(self, groups: Groups) -> Floats:
        """The share of each group that each draw holds.

        The expected share is known exactly, so the sample is only asked how far a draw departs from it.
        """
        weights = groups.sampled * self._weights
        weights /= np.maximum(weights.sum(axis=1), 1)[:, None]
        shares = weights @ self._departures + (groups.expected / groups.sizes.clip(1))[:, None]
        return np.asarray(shares.clip(0, 1, out=shares))

    def _weigh(self, situation: Situation, chances: Floats) -> Floats:
        """A draw counts for little if it is empty, or takes a mixed group whole or not at all.

        It counts for more if it is small, since one error then spoils more of it.
        """
        sizes = (self._sure + self._weights @ self._departures).clip(0)
        credence = np.where(sizes > 0.5, 1, 1e-3) / (sizes + self._sure + 1)
        for rows in situation.mixed:
            left = rows[situation.is_open[rows]]
            parts = [len(left)], [chances[left].sum()], [np.isin(self.rows, left, kind="table")]
            (share,) = self._shares(Groups(*(np.array(part, np.float32) for part in parts)))
            share = (share * len(left) + (situation.sides[rows] > 0).sum()) / len(rows)
            credence *= np.where((share > 1 - NEARLY_ALL) & (share < NEARLY_ALL), 1, _CREDENCE_OF_MISFIT)
        return np.asarray(credence / credence.sum(), np.float32)


def _sample(rows: Rows, probabilities: Floats) -> tuple[Rows, Floats]:
    """A systematic sample that favours the doubtful codes, and how many codes each stands for."""
    chances = np.ones(len(rows))
    if len(rows) > _CODES:
        chances = (probabilities * (1 - probabilities))[rows].astype(float) ** _FAVOUR_FOR_DOUBT
        for _ in range(8):
            chances = np.minimum(chances * _CODES / chances.sum(), 1)
    taken = np.diff(np.floor(chances.cumsum() + 0.5), prepend=0) > 0
    return rows[taken], (1 / chances[taken]).astype(np.float32)


@cache
def _noise() -> Floats:
    """Always the same, so that the same answers give the same questions."""
    return np.random.default_rng(0).standard_normal((2 * _CODES, _DRAWS), np.float32)
