import numpy as np

from clinvouch.valuesets.learning.calibration import UNCALIBRATED, Trial, with_calibration
from clinvouch.valuesets.ranking.policy import REVIEW_THRESHOLDS


def trials(count, *, noise, is_first_run):
    random = np.random.default_rng(count)
    for _ in range(count):
        member = np.arange(200) < 20
        scores = 1 / (1 + np.exp(3 - 5 * member + random.normal(0, noise, 200)))
        yield Trial(scores, scores > 0.5, member, 20, "alone", is_first_run)


def test_easier_drafts_of_the_same_situation_do_not_dilute_the_recall_of_first_runs():
    first_runs = list(trials(120, noise=3, is_first_run=True))
    policy = with_calibration(UNCALIBRATED, [*first_runs, *trials(400, noise=1, is_first_run=False)])
    threshold = REVIEW_THRESHOLDS[policy.curves["alone"].setting_for(0.95)]
    listed = [each.included | (policy.probabilities(each.scores) >= threshold) for each in first_runs]
    assert 0.95 <= np.mean([each[:20] for each in listed]) < 0.98
