"""Choosing a threshold so that a risk is bounded on cases like the calibration cases."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def conformal_risk(losses: ArrayLike) -> NDArray[np.float64]:
    """The bound on the expected loss of a new case at each setting (conformal risk control).

    `losses[case, setting]` lies in [0, 1] and must not fall from one setting to the next.
    """
    table = np.asarray(losses, float)
    return np.asarray((table.sum(axis=0) + 1) / (len(table) + 1))


def boldest_setting(bounds: ArrayLike, risk: float) -> int | None:
    """Walk from the most cautious setting to the last whose bound is within `risk`; None if none is."""
    passed = int(np.cumprod(np.asarray(bounds) <= risk).sum())
    return passed - 1 if passed else None


def learn_then_test(failures: ArrayLike, confidence: float) -> NDArray[np.float64]:
    """The upper bound, at `confidence`, on the rate of failure at each setting (Learn-then-Test).

    `failures[case, setting]` is true or false. A bound is within a risk just when the exact binomial test
    rejects a higher rate, so `boldest_setting` on these bounds is fixed-sequence testing.
    """
    from scipy.special import betaincinv

    table = np.asarray(failures, bool)
    failed = table.sum(axis=0)
    passed = len(table) - failed
    return np.where(passed > 0, betaincinv(failed + 1, passed.clip(1), confidence), 1.0)
