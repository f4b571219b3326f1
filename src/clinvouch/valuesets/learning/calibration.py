"""Fitting a ranker's policy on sets that its trees never saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.optimize import minimize

from clinvouch.metrics.risk import conformal_risk
from clinvouch.valuesets.index.arrays import Floats, Mask, logistic
from clinvouch.valuesets.learning.examples import Example
from clinvouch.valuesets.ranking.policy import REVIEW_THRESHOLDS, Policy, RecallCurve, calibration_inputs
from clinvouch.valuesets.ranking.ranker import Models
from clinvouch.valuesets.ranking.search import Search

_SHARPNESSES, _CAUTIONS = (0.85, 1.0, 1.2), (0.25, 0.35, 0.5, 0.65, 0.8, 1.0)
_WEIGHTIEST_POOL = 400
"""No set counts for more than this many plausible codes, or a few huge sets would decide everything."""


@dataclass(frozen=True, slots=True)
class Trial:
    scores: Floats
    """Descending."""
    member: Mask
    true_count: int
    situation: str

    def f1(self, policy: Policy) -> float:
        included = policy.included(self.scores)
        return 2 * int(self.member[included].sum()) / (int(included.sum()) + self.true_count)


def run_trial(models: Models, example: Example) -> Trial:
    search = Search(example.request, example.view)
    pool, scores = models.rank(search)
    order = np.argsort(-scores, kind="stable")
    return Trial(
        scores[order], np.isin(pool.rows[order], example.truth), len(example.truth), search.situation
    )


def fit_policy(trials: Sequence[Trial]) -> Policy:
    calibration = _fit_calibration(trials)
    policies = [Policy(calibration, *cut, {}) for cut in product(_SHARPNESSES, _CAUTIONS)]
    policy = max(policies, key=lambda each: sum(trial.f1(each) for trial in trials))
    by_situation = defaultdict(list)
    for trial in trials:
        if trial.member.any():
            by_situation[trial.situation].append(trial)
    return replace(
        policy, curves={name: _recall_curve(policy, group) for name, group in by_situation.items()}
    )


def _fit_calibration(trials: Sequence[Trial]) -> list[float]:
    inputs = np.concatenate([calibration_inputs(trial.scores) for trial in trials])
    member = np.concatenate([trial.member for trial in trials])
    weights = [min(1.0, _WEIGHTIEST_POOL / (1 + (trial.scores > 0.05).sum())) for trial in trials]
    weight = np.repeat(weights, [len(trial.scores) for trial in trials])
    weight /= weight.sum()

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        odds = inputs @ coefficients
        return weight @ (np.logaddexp(0, odds) - member * odds), (weight * (logistic(odds) - member)) @ inputs

    bounds = [(0.1, None), (None, None), (None, None)]
    return [float(each) for each in minimize(loss, [1, 0, 0], jac=True, bounds=bounds).x]


def _recall_curve(policy: Policy, trials: Sequence[Trial]) -> RecallCurve:
    def kept(trial: Trial) -> Floats:
        probabilities = policy.probabilities(trial.scores)
        probabilities[policy.included(trial.scores)] = 1
        return np.asarray((probabilities[trial.member, None] >= REVIEW_THRESHOLDS).sum(axis=0))

    counts = np.array([kept(trial) for trial in trials])
    in_pool, in_all = counts[:, :1], np.array([[trial.true_count] for trial in trials])
    risk, overall = conformal_risk(1 - counts / in_pool), (counts / in_all).mean(axis=0)
    return RecallCurve(len(trials), risk.round(5).tolist(), overall.round(4).tolist())
