"""Finding the questions whose answers would settle the most.

Some hundreds of possible value sets are drawn from the belief. Each would answer a question in its own way,
and a good question parts them into groups that differ in many codes.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky

from clinvouch.valuesets.guidance.beliefs import Belief
from clinvouch.valuesets.guidance.rules import FOUND, RULED_OUT, Rule
from clinvouch.valuesets.guidance.traits import Sort, Traits
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, top

NEARLY_ALL = 0.9
"""A yes is taken to mean this share of a question's codes, and a no at most the rest."""

C = dict(  # noqa: C408
    M=220,
    S=192,
    imp=0.1,
    gamma=0.0,
    cw=0.3,
    atoms=150,
    top=6,
    sec=30,
    singles=25,
    cp=0.85,
    ent=0.0,
    pw=0.5,
    direct=0.0,
    least=4,
    neg=1,
    span=1,
)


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
    """Draws of the set. In a large pool they cover a sample of the open codes, which stand for the rest."""

    def __init__(self, situation: Situation) -> None:
        self.rows, self.weights = _sample(np.flatnonzero(situation.is_open), situation.probabilities)
        chances = situation.probabilities[self.rows]
        self.doubt = (self.weights * chances * (1 - chances)).astype(np.float32)

        covariance = situation.belief.covariance(self.rows) + np.float32(1e-3) * np.eye(
            len(self.rows), dtype=np.float32
        )
        surprises = (
            cholesky(covariance, lower=True, check_finite=False) @ _noise()[: len(self.rows), : C["S"]]
        )
        from scipy.special import ndtri

        holds = (surprises + (ndtri(chances) * np.sqrt(covariance.diagonal()))[:, None] > 0).astype(
            np.float32
        )
        self._members = holds * self.weights[:, None]
        self._credence = self._weigh(situation)
        deviations = holds - (holds @ self._credence)[:, None]
        self._likeness = (deviations * self.weights[:, None]).T @ deviations
        # A draw's likeness to itself would reward a question for setting one odd draw apart.
        self._self_likeness = self._likeness.diagonal()

    def gains(self, groups: Floats) -> Floats:
        """For each group of the sample, how much variance its answer would remove, summed over codes."""
        sizes, members = (groups @ self.weights)[:, None], groups @ self._members
        yes = (members >= NEARLY_ALL * sizes - 1e-4) * self._credence
        no = (members <= (1 - NEARLY_ALL) * sizes + 1e-4) * self._credence
        like_yes, like_no = yes @ self._likeness, no @ self._likeness
        gains, entropy = np.zeros((2, len(groups)), np.float32)
        for draws, likeness in (
            (yes, like_yes),
            (no, like_no),
            (self._credence - yes - no, -like_yes - like_no),
        ):
            chance = draws.sum(axis=1).clip(0) + 1e-3
            gains += ((draws * likeness).sum(axis=1) - draws**2 @ self._self_likeness) / chance
            entropy -= chance * np.log(chance)
        gains = gains * (1 - C["direct"]) + C["direct"] * (groups @ self.doubt) * (yes + no).sum(axis=1)
        exceptions = (no * members + yes * (sizes - members)).sum(axis=1)
        return np.asarray(gains * entropy.clip(0.01) ** C["ent"] - C["cw"] * exceptions)

    def _weigh(self, situation: Situation) -> Floats:
        """A draw counts for little if it is empty, or takes a mixed group whole or not at all."""
        sizes = self._members.sum(axis=0) + (situation.sides > 0).sum()
        credence = np.where(sizes > 0, 1, 1e-3)
        for rows in situation.mixed:
            sampled, sides = np.isin(self.rows, rows), situation.sides[rows]
            whole = max(self.weights[sampled].sum() + (sides != 0).sum(), 1)
            share = (self._members[sampled].sum(axis=0) + (sides > 0).sum()) / whole
            credence *= np.where((share > 1 - NEARLY_ALL) & (share < NEARLY_ALL), 1, C["imp"])
        credence /= (sizes + sizes.mean() + 1e-3) ** C["gamma"]
        return np.asarray(credence / credence.sum(), np.float32)


def best_first(situation: Situation, traits: Traits, found: Mask, ruled_out: Mask) -> Iterator[Rule | int]:
    """Rules, and the rows of single codes. Only a rule that says so covers what the request rules out."""
    sets = PossibleSets(situation)
    names, has = list(traits.columns), traits.matrix[sets.rows]
    doubt = sets.doubt @ has
    columns = top(doubt, C["atoms"])
    columns = columns[np.argsort(traits.sorts[columns], kind="stable")]
    held = has[:, columns].toarray().T
    columns, held = (each[_distinct(held)] for each in (columns, held))
    allowed = ~ruled_out[sets.rows]

    alone = sets.gains(held * allowed)
    broadest = top(doubt[columns], C["sec"]).tolist()
    firsts = list(dict.fromkeys([*top(alone, C["top"]).tolist(), *broadest[: C["top"]]]))
    rules = [Rule((names[column],)) for column in columns]
    pairs, groups = [], [*held * allowed]
    sorts = traits.sorts[columns]
    for first in firsts:
        for second in (each for each in broadest if sorts[each] >= Sort.KIND):
            one, other = rules[first].having, rules[second].having
            pairs.append(Rule(one + other))
            groups.append(groups[first] * held[second])
            if C["neg"] > 1 or (C["neg"] and sorts[second] == Sort.KIND):
                pairs.append(Rule(one, other))
                groups.append(groups[first] * (1 - held[second]))
    for origin, holds in ((FOUND, found[sets.rows]), (RULED_OUT, ~allowed)):
        for first in top(held @ (sets.doubt * holds), C["sec"]).tolist() * bool(holds.any()):
            pairs.append(Rule((*rules[first].having, origin)))
            groups.append(held[first] * holds)

    singles = top(sets.doubt / sets.weights, C["singles"])
    table = np.concatenate(
        [
            np.eye(len(sets.rows), dtype=np.float32)[singles] / sets.weights,
            np.reshape(groups, (-1, len(sets.rows))),
        ]
    )
    options: list[Rule | int] = [*sets.rows[singles].tolist(), *rules, *pairs]
    kept = _distinct(table)
    kept = kept[table[kept] @ sets.doubt > 0]
    kept = kept[(kept < len(singles) + len(rules)) | (table[kept].sum(axis=1) >= C["least"])]
    # Of two questions that are about as good, the plainer one is asked.
    gains = sets.gains(table[kept]) * np.where(kept < len(singles) + len(rules), 1, C["cp"])
    return (options[at] for at in kept[np.argsort(-gains, kind="stable")].tolist())


def _sample(rows: Rows, probabilities: Floats) -> tuple[Rows, Floats]:
    """A systematic sample that favours the likely codes, and how many codes each stands for."""
    chances = np.ones(len(rows))
    if len(rows) > C["M"]:
        chances = probabilities[rows] ** C["pw"] + 1e-4
        for _ in range(8):
            chances = np.minimum(chances * C["M"] / chances.sum(), 1)
    taken = np.diff(np.floor(chances.cumsum() + 0.5), prepend=0) > 0
    return rows[taken], (1 / chances[taken]).astype(np.float32)


def _distinct(groups: Floats) -> Rows:
    """The first of each set of equal rows, in order."""
    fingerprints = np.ascontiguousarray(np.packbits(groups > 0, axis=1))
    return np.sort(np.unique(fingerprints.view(f"V{fingerprints.shape[1]}").ravel(), return_index=True)[1])


@cache
def _noise() -> Floats:
    """Always the same, so that the same answers give the same questions."""
    return np.random.default_rng(0).standard_normal((512, 512), np.float32)
