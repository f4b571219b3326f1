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
