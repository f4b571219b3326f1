"""What published sets teach about where the Gaussian process errs.

The process does not know that a set has members, so that a run of noes makes the other codes likelier, or
that one word can decide where all else is alike. A small network adds that to its probabilities.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from clinvouch.valuesets.guidance.beliefs import Belief
from clinvouch.valuesets.guidance.traits import Sort, Traits
from clinvouch.valuesets.guidance.weights import Network
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, log_odds, logistic, ratio, row_max


def evidence(
    belief: Belief, traits: Traits, sides: Rows, mixed: Sequence[Rows], origins: Sequence[Mask]
) -> Floats:
    """By code. The first column has the process's own log odds."""
    chances = belief.probabilities.clip(1e-6, 1 - 1e-6)
    is_in, is_out, open_chances = sides > 0, sides < 0, chances * (sides == 0)
    of_pool = np.log1p([open_chances.sum(), 10 * open_chances.max(), is_in.sum(), is_out.sum(), len(mixed)])
    columns = [
        log_odds(chances),
        ndtri(chances),
        belief.prior.means,
        belief.variances,
        *origins,
        *_owed(sides, mixed),
        *_by_traits(traits, is_in, is_out),
        *np.repeat([*of_pool, is_in.any(), belief.prior.means.max()], len(sides)).reshape(-1, len(sides)),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


def corrected(evidence: Floats, network: Network) -> Floats:
    """Evidence is held to the range that the network was fitted on."""
    parts = network.low, network.high, network.hidden, network.biases, network.output
    low, high, hidden, biases, output = (np.array(part, np.float32) for part in parts)
    odds = np.maximum(scaled(evidence, low, high) @ hidden + biases, 0) @ output[:-1] + output[-1]
    return logistic(evidence[:, 0] + odds)


def scaled(evidence: Floats, low: Floats, high: Floats) -> Floats:
    return np.asarray(4 * ratio(evidence.clip(low, high) - low, high - low) - 2)


def _owed(sides: Rows, mixed: Sequence[Rows]) -> Floats:
    """For each side: one over the open codes of the smallest mixed group that still owes a code to it."""
    owed = np.zeros((3, len(sides)))
    for rows in mixed:
        left = rows[sides[rows] == 0]
        for shares, is_owed in zip(owed, (1 not in sides[rows], -1 not in sides[rows], True), strict=True):
            shares[left] = np.maximum(shares[left], is_owed / max(len(left), 1) ** 0.5)
    return owed


def _by_traits(traits: Traits, is_in: Mask, is_out: Mask) -> list[Floats]:
    """For branches and for wordings: how far a code's most telling trait is settled, for and against."""
    sizes = np.diff(traits.by_trait.indptr)
    ins, outs = (traits.by_trait @ side.astype(np.float32) for side in (is_in, is_out))
    is_branch = traits.sorts < Sort.KIND
    return [
        row_max(traits.matrix, np.sqrt(ratio(own, sizes)) * ratio(own, own + other) ** 2 * sort)
        for sort in (is_branch, ~is_branch)
        for own, other in ((ins, outs), (outs, ins))
    ]
