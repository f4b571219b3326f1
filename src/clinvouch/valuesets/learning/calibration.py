"""Fitting a ranker's policy on sets that its trees never saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from scipy.optimize import minimize

from clinvouch.metrics.risk import conformal_risk
from clinvouch.valuesets.index.arrays import Floats, Mask, logistic
from clinvouch.valuesets.learning.examples import Example, run_each
from clinvouch.valuesets.method import DEFAULT_METHOD
from clinvouch.valuesets.ranking.policy import REVIEW_THRESHOLDS, Policy, RecallCurve, calibration_inputs
from clinvouch.valuesets.ranking.ranker import Models, Ranker
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.selection import select

UNCALIBRATED = Policy([1, 0, 0], 1, 1, {})
_CUTS = [
    replace(UNCALIBRATED, sharpness=sharpness, caution=caution)
    for sharpness, caution in product((0.85, 1.0, 1.2), (0.25, 0.35, 0.5, 0.65, 0.8, 1.0))
]
_WEIGHTIEST_POOL = 400
"""No set counts for more than this many plausible codes, or a few huge sets would decide everything."""
_FEWEST_FIRST_RUNS = 100
"""With fewer, their own bound would say more of their number than of their recall."""


@dataclass(frozen=True, slots=True)
class Trial:
    """A draft as its author would get it. Each array follows the pool."""

    scores: Floats
    included: Mask
    member: Mask
    true_count: int
    situation: str
    is_first_run: bool
    """From a title and the official release alone."""


def calibrated(ranker: Ranker, examples: Sequence[Example]) -> Ranker:
    """The cut is chosen on the trees' own scores, and the rest is fitted to whole drafts.

    A request's qualifiers and exclusions move those scores, and the recall is promised of the result.
    """
    f1 = sum(run_each(partial(_f1_by_cut, ranker.models), examples, "Choosing the cut"))
    ranker = replace(ranker, policy=_CUTS[np.argmax(f1)])
    trials = [each for each in run_each(partial(_run_trial, ranker), examples, "Calibrating") if each]
    return replace(ranker, policy=with_calibration(ranker.policy, trials))


def with_calibration(policy: Policy, trials: Sequence[Trial]) -> Policy:
    if not trials:
        return policy
    policy = replace(policy, calibration=_fit_calibration(trials))
    by_situation = defaultdict(list)
    for trial in trials:
        if trial.member.any():
            by_situation[trial.situation].append(trial)
    return replace(
        policy, curves={name: _recall_curve(policy, group) for name, group in by_situation.items()}
    )


def _f1_by_cut(models: Models, example: Example) -> Floats:
    pool, scores = models.rank(Search(example.request, example.view))
    member, included = np.isin(pool.rows, example.truth), np.array([cut.included(scores) for cut in _CUTS])
    return np.asarray(2 * (included & member).sum(axis=1) / (included.sum(axis=1) + len(example.truth)))


def _run_trial(ranker: Ranker, example: Example) -> Trial | None:
    """None for a draft that lists nothing, which promises nothing."""
    selection = select(example.request, example.view, ranker, DEFAULT_METHOD)
    if not selection.listed.any():
        return None
    member, situation = np.isin(selection.pool.rows, example.truth), selection.pool.search.situation
    is_first_run = not len(example.view.visible) and not example.request.scope
    return Trial(selection.scores, selection.included, member, len(example.truth), situation, is_first_run)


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
    """First runs are the hardest drafts of their situation, so the bound must hold for them alone too."""

    def kept(trial: Trial) -> Floats:
        probabilities = policy.probabilities(trial.scores)
        probabilities[trial.included] = 1
        return np.asarray((probabilities[trial.member, None] >= REVIEW_THRESHOLDS).sum(axis=0))

    counts = np.array([kept(trial) for trial in trials])
    in_pool, in_all = counts[:, :1], np.array([[trial.true_count] for trial in trials])
    losses, overall = 1 - counts / in_pool, (counts / in_all).mean(axis=0)
    risk, of_first_runs = conformal_risk(losses), losses[[trial.is_first_run for trial in trials]]
    if len(of_first_runs) >= _FEWEST_FIRST_RUNS:
        risk = np.maximum(risk, conformal_risk(of_first_runs))
    return RecallCurve(len(trials), risk.round(5).tolist(), overall.round(4).tolist())
