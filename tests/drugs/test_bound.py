import numpy as np
import pytest

from clinvouch.drugs.comparing.paraphrase import shipped
from clinvouch.drugs.statements.bounding import THRESHOLDS, choose_bound, current_bound, method_of
from clinvouch.metrics.risk import boldest_setting, learn_then_test
from training.drugs import made_from


@pytest.mark.parametrize("seed", range(5))
def test_learn_then_test_agrees_with_mapie(seed):
    from mapie.risk_control.methods import compute_hoeffding_bentkus_p_value

    failures = np.random.default_rng(seed).beta(1, 5, 700)[:, None] >= THRESHOLDS
    p_values = compute_hoeffding_bentkus_p_value(failures.mean(0), len(failures), 0.02, binary=True)[:, 0]
    assert boldest_setting(learn_then_test(failures, 0.9), 0.02) == boldest_setting(p_values, 0.1) > 0


def test_the_true_risk_passes_the_bound_no_more_often_than_promised():
    random = np.random.default_rng(0)
    bounds = (
        choose_bound(random.random(500), risk=0.05, confidence=0.9, data="", model="") for _ in range(200)
    )
    risks = np.array([1 - bound.threshold for bound in bounds])
    assert 0.02 < (risks > 0.05).mean() <= 0.13


def test_the_weights_were_fitted_on_this_code_and_these_cases():
    assert shipped()["sources"] == made_from(), "Run `python -m training.drugs scores`, and then `bound`."


def test_the_shipped_bound_is_for_the_shipped_method(workspace):
    assert current_bound(workspace).model == method_of(workspace)
